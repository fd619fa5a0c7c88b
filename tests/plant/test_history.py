import csv
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import cmsdk
from cmsdk.plant import History, HistoryError, export


def test_an_alarm_gives_back_its_diagnosis_waveform_and_evidence(site):
    site.record("inner_race", 3)
    site.run()
    [direct] = cmsdk.diagnose(site.recordings / "0002.npz")
    with History(site.db) as history:
        stored = history.diagnosis(history.alarm(1).measurement)
    assert stored.to_dict() == direct.to_dict() | {"source": "0002.npz"}
    np.testing.assert_allclose(stored.signal.samples, direct.signal.samples, rtol=1e-7)
    assert [item.title for item in stored.evidence] == [item.title for item in direct.evidence]
    np.testing.assert_array_equal(stored.envelope_spectrum.levels, direct.envelope_spectrum.levels)
    assert list(stored.envelope_spectrum.marks) == list(direct.envelope_spectrum.marks)
    assert "inner" in stored.to_html()


def test_the_waterfall_keeps_the_fault_line_at_its_height_and_place(site):
    site.record("healthy")
    site.record("outer_race")
    site.run()
    with History(site.db) as history:
        waterfall = history.waterfall("pump/drive-end")
    full = cmsdk.diagnose(site.recordings / "0001.npz")[0].envelope_spectrum
    step, bpfo = waterfall.tops[1] / 256, 3.5848 * 1797 / 60
    assert waterfall.levels.shape == (2, 256)
    assert (waterfall.levels[1].argmax() + 0.5) * step == pytest.approx(bpfo, abs=step)
    assert waterfall.levels[1].max() == pytest.approx(full.levels.max(), rel=1e-3)


def test_a_later_schema_and_other_files_are_refused_untouched(site, cli):
    site.run()
    other, text = site.folder / "other.db", site.folder / "text.db"
    for path, sql in ((site.db, "PRAGMA user_version = 99"), (other, "CREATE TABLE mine (x)")):
        with closing(sqlite3.connect(path)) as database:
            database.execute(sql)
    text.write_text("not a database, whatever its name says")
    for path, why in ((site.db, "version 99.*Upgrade"), (other, "not a cmsdk"), (text, "not open")):
        before = path.read_bytes()
        with pytest.raises(HistoryError, match=why):
            History(path, create=True)
        assert path.read_bytes() == before
    assert "no history" in cli("alarms", site.folder / "absent.db").stderr
    assert not (site.folder / "absent.db").exists()


def test_export_gives_the_same_table_in_both_formats(site, cli, monkeypatch):
    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 2)
    site.write(site.POINT.replace("pump/", "=pump/") + 'machine_class = "group2-rigid"')
    (site.recordings / "2026-01-01.npz").write_text("damaged")
    site.record("outer_race", 3)
    site.run()
    for name in ("all.csv", "all.parquet"):
        assert cli("export", site.db, "-o", site.folder / name).exit_code == 0
        assert cli("export", site.db, "--alarms", "-o", site.folder / f"a-{name}").exit_code == 0
    table = pd.read_parquet(site.folder / "all.parquet")
    text = pd.read_csv(site.folder / "all.csv", parse_dates=["time"])
    assert list(table["verdict"]) == list(text["verdict"]) == ["bad_data", *["outer_race"] * 3]
    assert list(table["time"]) == list(text["time"])
    assert table["time"][2] == pd.Timestamp("2026-03-01T00:15Z")
    [direct] = cmsdk.diagnose(site.recordings / "0000.npz")
    assert table["rms"][1] == direct.indicators["rms"] == pytest.approx(text["rms"][1])
    assert table["score_outer_race"][1] == direct.scores["outer_race"]
    assert (table["point"][0], text["point"][0]) == ("=pump/drive-end", "'=pump/drive-end")
    assert list(pd.read_parquet(site.folder / "a-all.parquet")["verdict"]) == ["outer_race"]
    [alarm] = csv.DictReader((site.folder / "a-all.csv").read_text().splitlines())
    assert (alarm["raised_at"][:16], alarm["cleared_at"]) == ("2026-03-01T00:30", "")


@pytest.mark.parametrize("options", [(), ("--alarms",)])
def test_an_empty_history_exports_its_columns(site, cli, options):
    site.run()
    cli("export", site.db, "-o", site.folder / "none.parquet", *options)
    assert "verdict" in pd.read_parquet(site.folder / "none.parquet")
    assert ".csv or .parquet" in cli("export", site.db, "-o", site.toml, *options).stderr
