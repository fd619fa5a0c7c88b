import json

import numpy as np
import pytest

from cmsdk_drivers import SimulatedRig

KNOWN = ["--fs", 12_000, "--rpm", 1797, "--bearing", "6205"]


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["path,label,specimen,set"]
    for seed, fault in enumerate(["healthy", "outer_race"] * 2):
        np.save(f"{seed}.npy", SimulatedRig(fault, seconds=2, seed=seed).signal().samples)
        lines.append(f"{seed}.npy,{fault},bearing {seed},rig {seed // 2}")
    (tmp_path / "m.csv").write_text("\n".join(lines))
    return tmp_path / "m.csv"


def test_a_trained_monitor_diagnoses_and_can_be_tested(cli, manifest):
    trained = json.loads(cli("train", manifest, "-o", "m.cmsdk", "--json", *KNOWN).stdout)
    assert trained["labels"] == {"healthy": 2, "outer_race": 2}
    found = cli("diagnose", "1.npy", "--model", "m.cmsdk", "--json", *KNOWN)
    assert json.loads(found.stdout)["verdict"] == "outer_race"
    tested = cli("evaluate", manifest, "--model", "m.cmsdk", *KNOWN).stdout
    assert "balanced accuracy 100.0%" in tested and "trained before" in tested


def test_training_says_when_no_label_names_a_sound_bearing(cli, manifest):
    assert "counts as a fault" not in cli("train", manifest, "-o", "m.cmsdk", *KNOWN).stderr
    manifest.write_text(manifest.read_text().replace("healthy", "K001"))
    assert "counts as a fault" in cli("train", manifest, "-o", "m.cmsdk", *KNOWN).stderr


def test_evaluate_gives_json_and_a_plot(cli, manifest):
    found = json.loads(cli("evaluate", manifest, "--json", "--plot", "c.png", *KNOWN).stdout)
    assert (found["split"], found["balanced_accuracy"], found["auroc"]) == ("bearing", 1, 1)
    assert (manifest.parent / "c.png").read_bytes().startswith(b"\x89PNG")


def test_physics_gets_a_table_of_sets(cli, manifest):
    lines = cli("evaluate", manifest, "--preset", "physics", *KNOWN).stdout.splitlines()
    table = [" ".join(line.split()) for line in lines[2:5]]
    assert table == [
        "set total right wrong uncertain missed bad_data",
        "rig 0 2 2 0 0 0 0",
        "rig 1 2 2 0 0 0 0",
    ]


@pytest.mark.parametrize("command", [["train", "-o", "m.cmsdk"], ["evaluate"]])
def test_every_unreadable_file_is_named_at_once(command, cli, manifest):
    (manifest.parent / "0.npy").unlink()
    (manifest.parent / "3.npy").write_bytes(b"not an array")
    result = cli(*command, manifest, *KNOWN)
    assert result.exit_code == 1 and not result.stdout
    assert all(text in result.stderr for text in ("2 of 4", "line 2", "0.npy", "line 5", "3.npy"))


def test_bad_data_stops_training_and_spares_the_old_model(cli, manifest):
    np.save("2.npy", np.zeros(24_000))
    (manifest.parent / "m.cmsdk").write_text("old")
    result = cli("train", manifest, "-o", "m.cmsdk", *KNOWN)
    assert result.exit_code == 1 and "2.npy" in result.stderr
    assert (manifest.parent / "m.cmsdk").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "-o", "m.csv"], "also an input"),
        (["train", "-o", "1.npy"], "also an input"),
        (["train", "-o", "absent/m.cmsdk"], "does not exist"),
        (["train", "-o", "m.cmsdk", "--preset", "physics"], "cannot be trained"),
        (["evaluate", "--plot", "c.docx"], "must end in"),
        (["evaluate", "--model", "m.cmsdk", "--preset", "efb"], "not both"),
    ],
)
def test_misuse_is_explained(arguments, message, cli, manifest):
    result = cli(*arguments, manifest, *KNOWN)
    assert result.exit_code and message in result.stderr
