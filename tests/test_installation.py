"""A newcomer's path: the built wheel and the tutorial plugin in a fresh environment."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import uv

import cmsdk
from cmsdk_drivers import SimulatedRig

ROOT = Path(__file__).parents[1]
PACKAGES = ["cmsdk", "plugins/cmsdk_plugins", "hardware_drivers/cmsdk_drivers"]

pytestmark = pytest.mark.slow


def call(*command, folder=None, check=True):
    result = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0 or not check, result.stderr
    return result


def test_the_wheel_and_the_tutorial_plugin_in_a_fresh_environment(tmp_path):
    installer, programs = (
        uv.find_uv_bin(),
        tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin"),
    )
    python, program = programs / "python", programs / "cmsdk"
    call(installer, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    sources = {
        file.relative_to((ROOT / package).parent).as_posix()
        for package in PACKAGES
        for file in (ROOT / package).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert sources - set(zipfile.ZipFile(wheel).namelist()) == set()

    call(installer, "venv", "--python", sys.executable, tmp_path / "env")
    call(installer, "pip", "install", "--python", python, wheel, ROOT / "examples" / "acme")
    assert "outer_race" in call(program, "demo", folder=tmp_path).stdout
    assert list(tmp_path.glob("*.html"))
    call(program, "plugins", "--check")

    for name, label, seed in [("a", "healthy", 0), ("b", "ball", 1), ("new", "ball", 2)]:
        cmsdk.write_capture(tmp_path / f"{name}.npz", SimulatedRig(label, seed=seed).capture(0))
    (tmp_path / "train.csv").write_text("path,label\na.npz,healthy\nb.npz,ball\n")
    call(program, "train", "train.csv", "--preset", "acme", "-o", "m.cmsdk", folder=tmp_path)
    diagnose = [program, "diagnose", "new.npz", "--model", "m.cmsdk"]
    assert json.loads(call(*diagnose, "--json", folder=tmp_path).stdout)["verdict"] == "ball"
    code = "import cmsdk; print(cmsdk.Monitor.load('m.cmsdk').extractors[0])"
    assert call(python, "-c", code, folder=tmp_path).stdout == "Rms()\n"

    no_extra = call(*diagnose, "--scheduler", "127.0.0.1:1", folder=tmp_path, check=False)
    assert "'dask' extra" in no_extra.stderr
    call(installer, "pip", "uninstall", "--python", python, "acme")
    no_plugin = call(*diagnose, folder=tmp_path, check=False)
    assert "It came from acme" in no_plugin.stderr
    assert "Traceback" not in no_extra.stderr + no_plugin.stderr
