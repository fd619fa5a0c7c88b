import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cmsdk
import cmsdk_drivers
import cmsdk_plugins

ROOT = Path(__file__).parents[1]
SAMPLE = re.compile(r"^(<!-- needs:[^\n]*\n+)?```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def samples(page):
    text = page.read_text(encoding="utf-8")
    return [code for needs, code in SAMPLE.findall(text) if not needs]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if samples(page)]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
