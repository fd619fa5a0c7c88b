import importlib.util
import os
import shutil
import sys
import time
from pathlib import Path

import hypothesis
import pytest
from click.testing import CliRunner

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "agg")

# Accuracy tests share their protocols with the benchmarks. Putting the checkout on sys.path
# instead would hide the installed wheel.
_spec = importlib.util.spec_from_file_location(
    "benchmarks", Path(__file__).parents[1] / "benchmarks" / "__init__.py"
)
sys.modules["benchmarks"] = importlib.util.module_from_spec(_spec)

DATA = Path(os.environ.get("CMSDK_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not (DATA / "recordings.csv").exists():
        pytest.skip("needs real recordings: set CMSDK_DATA to their folder")
    return DATA.resolve()


@pytest.fixture(scope="session")
def program():
    """Find a system program, or skip."""

    def find(name):
        search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        return shutil.which(name, path=search) or pytest.skip(f"needs {name} on PATH")

    return find


@pytest.fixture
def cli():
    """Run the command line in this process; the result has stdout, stderr and exit_code."""
    from cmsdk.cli.main import main

    return lambda *args: CliRunner().invoke(main, [str(a) for a in args], catch_exceptions=False)


@pytest.fixture
def eventually():
    """Wait until a condition holds, for up to a minute."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.005)

    return wait


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CMSDK_FAIL_ON_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, although everything should be present: {report.longrepr}"
    return report
