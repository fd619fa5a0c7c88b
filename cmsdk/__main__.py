"""The process behind `cmsdk` and `python -m cmsdk`."""

import atexit
import gc

from cmsdk.cli.main import main


def run() -> None:
    # Full collections during imports and at exit find next to nothing, and took a third of the
    # time of a short command.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
    main(prog_name="cmsdk")


if __name__ == "__main__":
    run()
