"""Set up `.venv` in this checkout, then run a cmsdk command or the tests in it.

python3 bootstrap.py demo
python3 bootstrap.py test [pytest's arguments]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"

FOR_COMMANDS = ["--editable", "."]
FOR_TESTS = ["--editable", ".[all]", "--group", "test", "--editable", "examples/cmsdk-baselines"]


def install(requirements: list[str]) -> None:
    """Install, unless that was done since pyproject.toml last changed."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + repr(requirements).encode()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    for arguments in (["pip>=25.1"], requirements):  # Older pips lack --group.
        subprocess.run([PYTHON, "-m", "pip", "install", "-q", *arguments], cwd=ROOT, check=True)
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"cmsdk needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        install(FOR_TESTS)
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    install(FOR_COMMANDS)
    return subprocess.call([PYTHON, "-m", "cmsdk", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed; the cause is above.")
    except KeyboardInterrupt:
        sys.exit(130)
