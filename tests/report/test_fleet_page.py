import itertools
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

import cmsdk
from cmsdk import Bearing, Diagnosis, Mark, Signal, Spectrum
from cmsdk.plant import History
from cmsdk.plant.config import Config
from cmsdk.plant.recorder import Outage, Recorder, Result
from cmsdk.report import write_fleet_report
from cmsdk.report.clock import Clock
from cmsdk.report.fleet import Fleet

START = datetime(2025, 3, 29, tzinfo=UTC).timestamp()  # Berlin's clocks go forward at hour 25.
HOUR = 3600
BEARING = Bearing.from_orders(bpfo=3.6, bpfi=5.4, bsf=2.4, ftf=0.4)


def reading(verdict="healthy", rms=1.0, rpm=1800.0, unit="g", top=1000, **changes):
    """A diagnosis whose envelope has a line at order 3.6 if the verdict is outer_race."""
    frequencies = np.arange(top + 1.0)
    levels = np.ones(top + 1)
    line = round(3.6 * (rpm or 1800) / 60)
    levels[line] = 40 if verdict == "outer_race" else 1
    marks = [Mark(line, "BPFO", "outer_race", found=verdict == "outer_race")]
    envelope = Spectrum(
        title="Envelope",
        kind="envelope",
        frequencies=frequencies,
        levels=levels,
        level_label="Level",
        marks=marks,
    )
    fields = {
        "verdict": verdict,
        "faults": [verdict] if cmsdk.is_fault(verdict) else [],
        "scores": {"outer_race": float(verdict == "outer_race")},
        "reasons": [f"It looks {verdict}."],
        "indicators": {"rms": rms},
        "rpm": rpm,
        "bearing": BEARING,
        "signal": Signal(np.sin(np.arange(64.0)), 1000, unit=unit),
        "offers": [envelope],
    }
    return Diagnosis(**fields | changes)


@pytest.fixture
def plant(tmp_path):
    """Store each point's hourly readings. None skips an hour, and text is a sensor's failure."""

    def store(points, timezone="UTC"):
        tables = [{"name": name, "sensor": {"kind": "folder"}} for name in points]
        config = Config(history=tmp_path / "plant.db", timezone=timezone, point=tables)
        hours = [(n, name, one) for name in points for n, one in enumerate(points[name]) if one]
        with History(config.history, create=True) as history:
            recorder = Recorder(history, config)
            recorder.enrol()
            recorder.store(
                (Outage if isinstance(one, str) else Result)(name, START + hour * HOUR, one)
                for hour, name, one in sorted(hours, key=lambda entry: entry[0])
            )
        return config.history

    return store


@pytest.fixture
def show(visit, tmp_path):
    def open_report(history, **options):
        write_fleet_report(history, tmp_path / "fleet.html")
        return visit(tmp_path / "fleet.html", **options)

    return open_report


def chart(page, title):
    return page.locator(f"cmsdk-chart[aria-label='{title}']").first


def listed(page):
    return page.locator("a.row:not([hidden]) b").all_text_contents()


def panels_of(path):
    with History(path) as history:
        fleet = Fleet(history)
        return {panel.title: panel for panel in fleet.describe(fleet.standings[0])["panels"]}


SOUND, FAULTY = [reading()] * 30, [reading("outer_race")] * 18


@pytest.fixture
def mixed(plant):
    plant({"gone/a": SOUND})
    return plant(
        {
            "calm/a": SOUND + SOUND[:18],
            "doubtful/a": SOUND + [reading("uncertain")] * 18,
            "failing/a": SOUND + FAULTY,
            "idle/a": SOUND + [reading("uncertain", stopped=True)] * 18,
            "mute/a": [*SOUND, "The cable is cut."],
            "new/a": [],
            "once/a": SOUND + SOUND[:17] + FAULTY[:1],
            "silent/a": SOUND,
            "wrecked/a": SOUND + [reading("ball", rms=20)] * 18,
        },
        timezone="Europe/Berlin",
    )


def test_fleet_is_ranked_and_no_silent_point_passes_for_healthy(mixed, show):
    page = show(mixed)
    states = [row.get_attribute("data-state") for row in page.locator("a.row").all()]
    assert list(zip(listed(page), states, strict=True)) == [
        ("wrecked/a", "Danger"),
        ("failing/a", "Warning"),
        ("mute/a", "Check sensor"),
        ("once/a", "Watch"),
        ("doubtful/a", "Uncertain"),
        ("silent/a", "Overdue"),
        ("calm/a", "Healthy"),
        ("idle/a", "Stopped"),
        ("new/a", "No readings"),
        ("gone/a", "Removed"),
    ]
    assert page.text_content(".point h2") == "wrecked/a"
    for name in listed(page):
        page.get_by_role("link", name=name).click()
        expect(page.locator(".point h2")).to_have_text(name)
    page.go_back()
    expect(page.locator(".point h2")).to_have_text("new/a")

    page.get_by_role("searchbox").fill("OUTER fail")
    assert listed(page) == ["failing/a"]
    page.get_by_role("button", name="Healthy").click()
    expect(page.get_by_text("No point matches")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    assert listed(page) == ["calm/a"]


def test_onset_and_evidence_are_on_the_plants_clock_wherever_the_page_is_read(plant, show):
    history = plant({"pump/de": SOUND + FAULTY}, timezone="Europe/Berlin")
    page = show(history, timezone_id="Asia/Tokyo")
    onset = "2025-03-30 08:00"  # Hour 30 is 06:00 UTC, in summer time.
    assert f"Outer race fault since {onset}" in page.text_content("a.row")
    rms = chart(page, "RMS")
    rms.scroll_into_view_if_needed()
    tick = rms.get_by_text("30 Mar").bounding_box()
    page.mouse.move(tick["x"] + tick["width"] / 2, tick["y"] - 40)
    assert rms.locator("output").text_content() == "2025-03-30 00:00 · 1 g"
    assert "Healthy" in chart(page, "Verdicts").locator("output").text_content()
    page.mouse.down()
    page.mouse.move(tick["x"] + 150, tick["y"] - 40)
    page.mouse.up()
    expect(chart(page, "Envelope waterfall").get_by_text("Reset")).to_be_visible()
    alarm = page.locator("details.alarm")
    assert "It looks outer_race." in alarm.inner_text()
    expect(alarm.locator("svg text", has_text="BPFO")).to_be_visible()


def test_waterfall_keeps_a_line_at_its_order_whatever_the_speed_and_the_spectrums_end(plant):
    changing = [reading("outer_race", rpm=rpm, top=500) for rpm in (600, 1200, 1800, 3000, 900)]
    waterfall = panels_of(plant({"pump/de": SOUND[:2] + changing}))["Envelope waterfall"].chart
    values = waterfall.image.values[::-1]
    step = waterfall.y.span[1] / len(values)
    assert (np.nanargmax(values[:, 2:], axis=0) + 0.5) * step == pytest.approx([3.6] * 5, abs=step)
    assert np.nanmax(values, axis=0) == pytest.approx([1, 1, *[40] * 5], rel=0.01)
    assert np.isnan(values[-1, 5])  # At 3000 rpm the spectrum ends at order 10.


def test_without_a_speed_the_waterfall_is_in_hertz(plant):
    history = plant({"pump/de": [reading("outer_race", rpm=None, bearing=None)]})
    waterfall = panels_of(history)["Envelope waterfall"].chart
    rows = len(waterfall.image.values)
    assert waterfall.y.title == "Frequency (Hz)"
    assert (rows - waterfall.image.values.argmax()) * 1000 / rows == pytest.approx(108, abs=8)


def test_trends_leave_out_bad_data_and_other_units_and_show_an_outage_as_a_gap(plant):
    readings = [reading(rms=900, unit="mg"), reading("bad_data", rms=50), *SOUND[:5]]
    panels = panels_of(plant({"pump/de": readings + [None] * 20 + [reading(rms=1.5)]}))
    np.testing.assert_equal(panels["RMS"].chart.lines[0].y, [np.nan, np.nan, *[1] * 5, 1.5])
    healthy = [bar for bar in panels["Verdicts"].chart.bars if bar.label == "Healthy"]
    hours = [((bar.start - START) / HOUR, (bar.stop - START) / HOUR) for bar in healthy]
    assert hours == [(0, 1), (2, 7), (27, 28)]


def test_one_bad_reading_in_a_long_history_survives_thinning(plant):
    with History(plant({"pump/de": SOUND * 10 + FAULTY[:1] + SOUND * 10})) as history:
        bars = Fleet(history).standings[0].readings.bars(20)
    assert len(bars) == 3
    assert bars[-1].label == "Outer race"
    assert bars[-1].start <= START + 300 * HOUR < bars[-1].stop


def test_users_text_stays_text_and_fits_a_phone(plant, show, markup):
    name = markup.replace("/", "|") + "/</template>"
    history = plant({name: [reading(markup, scores={markup: 1.0})] * 4 + [markup]})
    with History(history) as opened:
        opened.query(
            "INSERT INTO confirmations (point, label, since, until, note, made_at) "
            "VALUES (1, ?1, 0, 0, ?1, 0)",
            markup,
        )
    page = show(history, width=360)
    assert page.locator("img").count() == 0
    assert listed(page) == [name] == page.locator(".point h2").all_text_contents()
    assert page.text_content(".inspections").count(markup) == 2
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_empty_history_gives_a_page(tmp_path, show):
    with History(tmp_path / "plant.db", create=True):
        assert "no points yet" in show(tmp_path / "plant.db").inner_text("main")


def test_command_writes_beside_the_history_and_never_over_it(plant, cli, tmp_path):
    history = plant({"pump/de": SOUND})
    before = history.read_bytes()
    assert cli("report", history).stdout == f"{tmp_path / 'plant-report.html'}\n"
    assert "pump/de" in (tmp_path / "plant-report.html").read_text(encoding="utf-8")
    refused = cli("report", history, "-o", history)
    assert refused.exit_code == 1
    assert "overwrite the history" in refused.stderr
    assert history.read_bytes() == before
    assert "There is no history" in cli("report", tmp_path / "absent.db").stderr
    assert not list(tmp_path.glob("absent*"))


def test_a_write_in_progress_does_not_hold_up_the_report(plant, tmp_path):
    with History(plant({"pump/de": SOUND})) as writer:
        writer.query("BEGIN IMMEDIATE")
        writer.query("UPDATE points SET name = 'not/committed'")
        write_fleet_report(tmp_path / "plant.db", tmp_path / "fleet.html")
    assert "not/committed" not in (tmp_path / "fleet.html").read_text(encoding="utf-8")


def test_clock_finds_both_changes_of_a_year_to_the_second():
    year = [datetime(number, 1, 1, tzinfo=UTC).timestamp() for number in (2025, 2026)]
    changes = [datetime(2025, *day, 1, tzinfo=UTC).timestamp() for day in ((3, 30), (10, 26))]
    expected = [(year[0], HOUR), (changes[0], 2 * HOUR), (changes[1], HOUR)]
    assert Clock(ZoneInfo("Europe/Berlin"), year).offsets == expected


@pytest.mark.slow
def test_ims_run_shows_when_and_where_on_the_first_screen(data, cli, tmp_path, visit):
    point = """
        [[point]]
        name = "ims/{0}"
        bearing = "ZA-2115"
        rpm = 2000
        channel = "{0}"
        sensor = {{ kind = "folder", path = '{1}', fs = 20480, unit = "mg" }}"""
    tables = "".join(point.format(name, data / "ims") for name in ("bearing2", "bearing1"))
    (tmp_path / "plant.toml").write_text(f'history = "plant.db"\ntimezone = "UTC"{tables}')
    assert cli("run", tmp_path / "plant.toml", "--once").exit_code == 0
    assert cli("report", tmp_path / "plant.db").exit_code == 0
    page = visit(tmp_path / "plant-report.html")
    assert listed(page) == ["ims/bearing1", "ims/bearing2"]
    assert page.locator("a.row .badge.fault").count() == 1
    since = re.search("Outer race fault since (.{16})", page.text_content("a.row"))[1]
    assert "2004-02-16 01:00" < since < "2004-02-16 08:00"  # Records 520 to 560.
    expect(chart(page, "Envelope waterfall")).to_be_in_viewport(ratio=1)

    waterfall = panels_of(tmp_path / "plant.db")["Envelope waterfall"].chart
    late = np.nanmedian(waterfall.image.values[::-1, -80:], axis=1)
    assert (late.argmax() + 0.5) * waterfall.y.span[1] / len(late) == pytest.approx(7.09, abs=0.3)


def test_a_clock_that_is_far_ahead_makes_no_other_point_overdue(plant):
    with History(plant({"ahead/a": SOUND, "right/a": SOUND})) as history:
        history.query("UPDATE measurements SET time = time + 3e9 WHERE point = 1")
        assert [standing.state for standing in Fleet(history).standings] == ["Healthy"] * 2


def test_the_dates_of_a_history_of_years_stand_apart(plant, show):
    path = plant({"old/a": SOUND})
    with History(path) as history:
        history.query("UPDATE measurements SET time = time - id * 5e6")
    ticks = chart(show(path), "Verdicts").locator("text.tick")
    expect(ticks.first).to_be_visible()
    boxes = [tick.bounding_box() for tick in ticks.all()]
    assert min(b["x"] - a["x"] - a["width"] for a, b in itertools.pairwise(boxes)) > 5
