import os
import subprocess
import sys

KERNEL = """
import numpy as np
from cmsdk import dsp

@dsp.kernel
def total(values):
    result = 0.0
    for value in values:
        result += value
    return result

def in_blocks(_=None):
    values = np.arange(100_000.0)
    return sum(dsp.map_blocks(lambda block: total(values[block]), len(values)))
"""


def run(folder, code, **environment):
    (folder / "summing.py").write_text(KERNEL)
    command = [sys.executable, "-c", f"from summing import *\n{code}"]
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
        timeout=300,
    )


def test_threads_and_forks_after_first_use(tmp_path):
    code = """
import multiprocessing, concurrent.futures
results = list(concurrent.futures.ThreadPoolExecutor(4).map(in_blocks, range(40)))
with multiprocessing.get_context("fork").Pool(2) as pool:
    results += pool.map(in_blocks, range(4))
print(set(results), total(np.array([1, np.nan])))
"""
    result = run(tmp_path, code, NUMBA_THREADING_LAYER="workqueue")
    assert result.stdout == "{4999950000.0} nan\n"


def test_kernels_work_with_nowhere_to_cache(tmp_path):
    # Files where the folders would go stop even root from writing.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    home = str(tmp_path / "home")
    code = "import logging; logging.basicConfig(level='INFO'); print(in_blocks())"
    result = run(tmp_path, code, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")
    assert result.stdout == "4999950000.0\n"
    assert "set NUMBA_CACHE_DIR" in result.stderr


def test_only_the_first_run_compiles_and_says_so(tmp_path):
    (tmp_path / "use.py").write_text(
        "import logging, summing; logging.basicConfig(level='INFO'); summing.in_blocks()"
    )
    first = run(tmp_path, "import use").stderr
    again = subprocess.run([sys.executable, "use.py"], cwd=tmp_path, capture_output=True, text=True)
    assert first.count("Compiling") == 1
    assert (again.returncode, again.stderr) == (0, "")
