"""`python -m cmsdk` is the `cmsdk` command."""

from cmsdk.cli.main import main

if __name__ == "__main__":
    main(prog_name="cmsdk")
