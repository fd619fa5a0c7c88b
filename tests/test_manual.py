import os
import re
import subprocess
import sys
from pathlib import Path

import nptdms
import pytest
import soundfile

import cmsdk
import cmsdk_drivers
import cmsdk_plugins
from cmsdk_drivers import SimulatedRig

ROOT = Path(__file__).parents[1]
PLANT = """history = "plant.db"
[[point]]
name = "pump-1/drive-end"
sensor = { kind = "simulated-rig", seconds = 1, captures = 4 }
"""


def samples(page, language="python"):
    """The page's code blocks, but for those under a comment that says what else they need."""
    block = rf"^(<!-- needs:[^\n]*\n+)?```{language}\n(.*?)^```"
    found = re.findall(block, page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [code for needs, code in found if not needs]


def pages(language):
    every = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    chosen = [page for page in every if samples(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture
def readers_folder(tmp_path):
    """The files that the manual's commands take for granted, all simulated."""
    (tmp_path / "archive").mkdir()
    rows = ["path,label,specimen"]
    for seed, label in enumerate(["healthy", "outer_race"] * 2):
        capture = SimulatedRig(label, rpm=1480, seconds=2, seed=seed).capture()
        cmsdk.write_capture(tmp_path / "archive" / f"{seed}.npz", capture)
        rows.append(f"archive/{seed}.npz,{label},{seed}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    soundfile.write(tmp_path / "new.wav", SimulatedRig(rpm=1780).signal().samples / 10, 12_000)
    with nptdms.TdmsWriter(tmp_path / "pump.tdms") as writer:
        step = {"wf_increment": 1 / 12_000}
        writer.write_segment([nptdms.ChannelObject("pump", "x", capture[0].samples, step)])
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "plant.toml").write_text(PLANT)
    return tmp_path


@pytest.mark.slow
@pages("sh")
def test_shell_samples_run(page, readers_folder, program):
    script = "\n".join(samples(page, "sh"))
    if "plant.db" in script and "cmsdk run" not in script:
        script = f"cmsdk run plant.toml\n{script}"
    result = subprocess.run(
        [program("bash"), "-ec", f"trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}"],
        cwd=readers_folder,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search("_race|plant-report.html", result.stdout + result.stderr)


@pytest.mark.slow
@pages("python")
def test_code_samples_run(page, tmp_path):
    code = "\n".join(samples(page))
    (tmp_path / "samples.py").write_text(code, encoding="utf-8")
    runner = ["-m", "pytest"] if "\ndef test_" in code else []
    result = subprocess.run(
        [sys.executable, *runner, "samples.py"],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", ["acme.py", "pyproject.toml"])
def test_the_tutorial_shows_the_example_plugin(name):
    page = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert (ROOT / "examples" / "acme" / name).read_text() in page


def test_commands_in_the_manual_use_options_that_exist(cli):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages).replace("\\\n", " ")
    calls = re.findall(r"(?:^|`)cmsdk ([a-z-]+)([^`\n|]*)", text, re.MULTILINE)
    blocks = "".join(re.findall(r"```(?:sh|console|bash)\n.*?```|`[^`\n]+`", text, re.DOTALL))
    calls = [(command, rest) for command, rest in calls if f"cmsdk {command}{rest}" in blocks]
    assert len(calls) > 20
    for command, rest in calls:
        usage = cli(command, "--help")
        assert usage.exit_code == 0, command
        for option in re.findall(r" (--[a-z-]+)", rest):
            assert option in usage.stdout, (command, option)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["diagnose_a_bearing", "live_daq", "train_and_evaluate"])
def test_the_simulated_examples_run(name, tmp_path):
    command = [sys.executable, ROOT / "examples" / f"{name}.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "inner_race" in result.stdout


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for package in (cmsdk, cmsdk_plugins, cmsdk_drivers):
        assert [name for name in package.__all__ if not re.search(rf"\b{name}\b", page)] == []
