import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cmsdk
from cmsdk import hookspecs, registry

HOOK = "import cmsdk\n@cmsdk.hookimpl\ndef {}: return {}\n"
THIRD_PARTY = {
    "raises": ("raise RuntimeError('no licence')", "no licence"),
    "exits": ("raise SystemExit('giving up')", "giving up"),
    "outdated": ("from cmsdk import Gone", "Gone"),
    "misspelt": (HOOK.format("cmsdk_sensor()", "{}"), "unknown hook 'cmsdk_sensor'"),
    "arguments": (HOOK.format("cmsdk_sensors(config)", "{}"), "take no arguments"),
    "unmarked": ("def cmsdk_sensors(): return {}", "marks none"),
    "listed": (HOOK.format("cmsdk_sensors()", "[1]"), "must return a dict"),
    "classy:Thing": ("class Thing: pass", "is a class"),
    "aaa_twin": (HOOK.format("cmsdk_classifiers()", "{'efb': dict}"), "already taken"),
    "dangling": (HOOK.format("cmsdk_sinks()", "{'x': 'nowhere.at_all:X'}"), "nowhere"),
    "nameless": (HOOK.format("cmsdk_sinks()", "{'y': 'nameless:Y'}"), "defines no Y"),
    "impostor": (HOOK.format("cmsdk_sensors()", "{'z': dict}"), "subclass of cmsdk.Sensor"),
    "commanding": (HOOK.format("cmsdk_commands()", "{'fly': 'wings:fly'}"), "wings"),
}


def python(*arguments, folder=""):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout


def test_broken_plugins_are_listed_and_the_rest_work(tmp_path):
    for target, (source, _) in THIRD_PARTY.items():
        name = target.split(":")[0]
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-2.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 2.0\n")
        (info / "entry_points.txt").write_text(f"[cmsdk]\n{name} = {target}\n")
    listing = python("-m", "cmsdk", "plugins", "--json", folder=tmp_path)
    errors = {one["origin"]: one for one in map(json.loads, listing.splitlines()) if one["error"]}
    assert len(errors) == len(THIRD_PARTY)
    for target, (_, cause) in THIRD_PARTY.items():
        record = errors[target.split(":")[0]]
        assert cause in record["error"]
        assert record["version"] == "2.0"
    assert "no licence" in python("-m", "cmsdk", "plugins", folder=tmp_path)
    assert "diagnose" in python("-m", "cmsdk", "--help", folder=tmp_path)
    code = "import cmsdk; print(cmsdk.find_plugin('classifier', 'efb').__name__)"
    assert python("-c", code, folder=tmp_path) == "EFB\n"


def modules_after(*arguments):
    code = (
        "import sys; from cmsdk.cli.main import main\n"
        f"main({list(arguments)!r}, standalone_mode=False); print(*sys.modules)"
    )
    return set(python("-c", code).splitlines()[-1].split())


@pytest.mark.parametrize("command", ["--help", "plugins"])
def test_listing_imports_nothing_heavy(command):
    assert not modules_after(command) & {"numpy", "numba", "sklearn", "nidaqmx", "pydantic"}


def test_the_untrained_diagnosis_imports_nothing_heavy(tmp_path, noise):
    cmsdk.write_capture(tmp_path / "a.npz", cmsdk.Capture({"x": noise(rpm=1800, bearing="6205")}))
    loaded = modules_after("diagnose", str(tmp_path / "a.npz"))
    assert "cmsdk_plugins.physics.rules" in loaded
    assert not loaded & {"sklearn", "pandas", "matplotlib", "scipy.signal"}


def test_parameters_read_from_source_are_the_real_ones(cli):
    def names(*options):
        result = cli("plugins", "--json", *options)
        assert result.exit_code == 0, result.stdout
        records = map(json.loads, result.stdout.splitlines())
        return {
            (one["kind"], one["name"]): {text.split("=")[0] for text in one["parameters"]}
            for one in records
        }

    listed = names()
    assert listed == names("--check")
    assert "granularity" in listed["classifier", "efb"]
    assert {"address", "seconds", "timeout"} <= listed["sensor", "wireless-daq"]


def test_registering_in_process(level):
    class Rival:
        @cmsdk.hookimpl
        def cmsdk_feature_extractors(self):
            return {"kurtosis": level}

    assert isinstance(cmsdk.Monitor(extractors=["level"]).extractors[0], level)
    with pytest.raises(cmsdk.PluginError, match="already taken"):
        cmsdk.register(Rival())


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda rows: {"odd": rows}, r"Odd returned shape \(4, 6000\) for 'odd'"),
        (lambda rows: {"fine": rows[:, 0], "odd": 1.0}, r"Odd returned shape \(\) for 'odd'"),
        (lambda rows: {"odd": rows[:, 0] * np.nan}, "Odd returned NaN or infinity for 'odd'"),
        (lambda rows: {"odd": rows[:, 0] * 1j}, "Odd must return real"),
        (lambda rows: rows[:, :2], "Odd must return a dict"),
        (lambda rows: 1 / 0, "Odd failed: ZeroDivisionError"),
    ],
)
def test_a_misbehaving_extractor_is_named(noise, result, message):
    class Odd(cmsdk.FeatureExtractor):
        def extract(self, segments):
            return result(segments.samples)

    with pytest.raises(cmsdk.PluginError, match=message):
        cmsdk.Monitor(extractors=[Odd()], seconds=0.5).features(noise())


@pytest.mark.parametrize(("kind", "hook"), registry.HOOKS.items())
def test_every_hook_is_documented_and_used(kind, hook):
    assert {name for name in vars(hookspecs) if name.startswith("cmsdk_")} == {
        *registry.HOOKS.values()
    }
    assert getattr(hookspecs, hook).__doc__
    assert hook in (Path(__file__).parents[2] / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert [entry.load() for entry in registry.plugins(kind)]


def test_names_that_change_and_unknown_needs_are_refused(noise):
    class Odd(cmsdk.FeatureExtractor):
        def extract(self, segments):
            return {f"level{segments.samples[0, 0]}": segments.samples[:, 0]}

    with pytest.raises(cmsdk.PluginError, match="changed its feature names"):
        cmsdk.Monitor(extractors=[Odd()]).features(noise(gaps=[12_000]))
    Odd.needs = "rpm"
    with pytest.raises(cmsdk.PluginError, match=r"Odd\.needs must be a tuple"):
        cmsdk.Monitor(extractors=[Odd()])


def test_a_plugins_indicators_become_json():
    indicators = {"single": np.float32(0.5), "undefined": np.nan}
    record = cmsdk.Diagnosis(verdict="healthy", indicators=indicators).to_dict()
    assert json.dumps(record["indicators"]) == '{"single": 0.5, "undefined": null}'
