import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

import cmsdk
from cmsdk import Diagnoses, Diagnosis, Heatmap, Signal, Spectrum, Table


@pytest.fixture
def show(visit, tmp_path):
    def open_report(diagnosis, **options):
        diagnosis.to_html(tmp_path / "report.html")
        return visit(tmp_path / "report.html", **options)

    return open_report


def chart(page, title):
    return page.locator(f"cmsdk-chart[aria-label='{title}']")


def ticks(element):
    return [float(text) for text in element.locator("text.tick").all_text_contents()]


def read_out(page, element, place):
    page.mouse.move(*place)
    return element.locator("output").text_content()


def test_page_tells_the_whole_diagnosis_with_the_verdicts_evidence_first(show, make_diagnosis):
    page = show(make_diagnosis(faults=["outer_race", "ball"]))
    text = " ".join(page.inner_text("main").split())
    for expected in (
        "Outer race fault Confidence 93%. Also found: Ball.",
        "Reason pump. Note pump.",
        "1800 rpm (30.00 Hz)",
        "RMS 1.41 g Velocity RMS 2.21 mm/s ISO 20816-3 zone B",
        "Band: 2000 to 4000 Hz",
        "pump 0.625",
    ):
        assert expected in text
    assert page.locator("figure h3").all_text_contents() == [
        "Envelope",
        "Verdict through the recording",
        "Waveform",
        "Spectrum",
        "Kurtogram",
        "Rules",
    ]


def test_marks_sit_on_their_peaks_and_the_cursor_reads_hertz_and_orders(
    show, make_diagnosis, pixel
):
    page = show(make_diagnosis())
    envelope = chart(page, "Envelope")
    x, y = pixel(envelope, 107.5)
    for selector, frequency in (("circle.line", 107.5), ("path.sideband", 137.5)):
        box = envelope.locator(selector).first.bounding_box()
        assert box["x"] + box["width"] / 2 == pytest.approx(pixel(envelope, frequency)[0], abs=1.5)
    times = "\N{MULTIPLICATION SIGN}"
    assert read_out(page, envelope, (x + 3, y)) == f"107.5 Hz · 3.583{times} shaft · 50 · BPFO"
    spectrum = chart(page, "Spectrum")
    assert read_out(page, spectrum, pixel(spectrum, 1000)) == f"1000 Hz · 33.33{times} shaft · 2 g"


def test_zoom_by_mouse_and_keyboard_and_back(show, make_diagnosis, pixel):
    page = show(make_diagnosis())
    envelope = chart(page, "Envelope")
    home = ticks(envelope)
    page.mouse.move(*pixel(envelope, 120))
    page.mouse.down()
    page.mouse.move(*pixel(envelope, 100))
    page.mouse.up()
    assert ticks(envelope)[0] == pytest.approx(100, abs=2)
    assert ticks(envelope)[-1] == pytest.approx(120, abs=2)
    page.keyboard.press("ArrowRight")
    assert ticks(envelope)[-1] == pytest.approx(125, abs=2)
    envelope.get_by_text("Reset").click()
    assert ticks(envelope) == home
    for _ in range(2):
        envelope.get_by_text("Zoom out").click()
    assert ticks(envelope)[-1] >= 900
    envelope.get_by_text("Log").click()
    assert "10" in envelope.locator("text:not(.tick)").all_text_contents()
    assert "20" not in envelope.locator("text:not(.tick)").all_text_contents()


def test_a_phone_needs_no_sideways_scrolling_and_zooms_by_touch(show, make_diagnosis, pixel):
    page = show(make_diagnosis("a/long/path/" * 8), width=360, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    envelope = chart(page, "Envelope")
    (first, y), (last, _) = pixel(envelope, 100), pixel(envelope, 200)
    device = page.context.new_cdp_session(page)
    moves = [("touchMove", [{"x": x, "y": y}]) for x in np.linspace(first, last, 5).tolist()]
    for kind, points in [("touchStart", moves[0][1]), *moves[1:], ("touchEnd", [])]:
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(envelope.get_by_text("Reset")).to_be_visible()
    assert 98 <= ticks(envelope)[0] < ticks(envelope)[-1] <= 202


def test_print_drops_the_buttons_and_keeps_the_charts(show, make_diagnosis):
    page = show(make_diagnosis())
    page.emulate_media(media="print")
    expect(chart(page, "Envelope").get_by_text("Log")).to_be_hidden()
    expect(chart(page, "Envelope").locator("path.trace")).to_be_visible()


def test_one_high_sample_in_a_million_is_drawn_at_its_place_and_height(show, pixel):
    samples = np.random.default_rng(0).uniform(-1, 1, 1_000_003)
    samples[654_321] = 37
    page = show(Diagnosis(verdict="uncertain", signal=Signal(samples, 10_000, unit="g")))
    waveform = chart(page, "Waveform")
    assert read_out(page, waveform, pixel(waveform, 65.4)) == "65.432 s · 37 g"
    gridline = waveform.locator("text:not(.tick)", has_text="30").bounding_box()
    assert waveform.locator("path.trace").bounding_box()["y"] < gridline["y"]


def test_one_hot_cell_of_a_wide_heatmap_is_drawn(show, make_diagnosis):
    image = chart(show(make_diagnosis()), "Kurtogram").locator("image")
    darkest = image.evaluate(
        """async (element) => {
            const picture = Object.assign(new Image(), {src: element.getAttribute("href")});
            await picture.decode();
            const {width, height} = picture;
            const canvas = new OffscreenCanvas(width, height).getContext("2d");
            canvas.drawImage(picture, 0, 0);
            const reds = canvas.getImageData(0, 0, width, height).data.filter((_, n) => n % 4 == 0);
            const at = reds.indexOf(Math.min(...reds));
            return [reds[at], Math.floor(at / width), (at % width) / width];
        }"""
    )
    assert darkest == [8, 0, pytest.approx(3001 / 4096, abs=0.01)]


def test_users_text_stays_text(show, make_diagnosis, markup):
    page = show(make_diagnosis(markup, verdict=markup))
    assert page.locator("img").count() == 0
    assert page.text_content(".verdict h2") == markup
    assert page.title().startswith(markup)
    assert markup in chart(page, "Envelope").locator("svg text").all_text_contents()
    assert markup in page.locator("td").all_text_contents()


def test_unusable_signals_and_empty_evidence_still_give_a_page(show):
    holes = np.sin(np.arange(5000.0))
    holes[100:900], holes[2000] = np.nan, np.inf
    records = [[], [1.0], [np.nan] * 99, np.zeros(99), np.full(99, 1e308), [1, 2], holes]
    none = np.empty(0)
    evidence = [
        Spectrum(title="a", frequencies=none, levels=none, level_label=""),
        Spectrum(title="b", frequencies=[1, 2], levels=[np.nan] * 2, level_label="", threshold=0),
        Table(title="c", columns=["x"], rows=[]),
        cmsdk.Evidence(title="d", caption="A kind that the report has never met."),
        *(
            Heatmap(
                title="e",
                values=np.full((1, 1), value),
                frequency_range=(0, 1),
                row_labels=["r"],
                row_title="",
                value_label="",
            )
            for value in (np.nan, 0)
        ),
    ]
    diagnoses = Diagnoses(
        [Diagnosis(verdict="bad_data", signal=Signal(one, 1000)) for one in records]
        + [Diagnosis(verdict=3, rpm=0, scores={3: np.nan, 4: -2.0}, offers=evidence)]
    )
    page = show(diagnoses)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    expect(page.locator("cmsdk-chart > svg")).to_have_count(page.locator("cmsdk-chart").count())
    text = page.inner_text("main")
    assert "Missing samples: 801" in text
    assert "never met" in text
    assert text.count("too few valid samples") == 4
    for diagnosis in diagnoses:
        assert diagnosis.plot()._repr_png_().startswith(b"\x89PNG")


def test_many_diagnoses_come_worst_first_and_draw_when_opened(show, make_diagnosis):
    verdicts = ["healthy", "uncertain", "healthy", "cage", "bad_data"]
    page = show(Diagnoses(make_diagnosis(f"file{n}", verdict=v) for n, v in enumerate(verdicts)))
    order = [text.split(",")[0] for text in page.locator("summary b").all_text_contents()]
    assert order == ["file3", "file4", "file1", "file0", "file2"]
    assert "Healthy: 2" in page.inner_text(".tally")
    expect(page.locator("cmsdk-chart > svg")).to_have_count(5)  # The worst one is open.
    page.locator("summary").last.click()
    expect(page.locator("cmsdk-chart > svg")).to_have_count(10)


def test_a_real_inner_race_fault_is_marked_at_its_frequency(show, data, pixel):
    page = show(cmsdk.diagnose(cmsdk.read(data / "cwru/105.mat")[0], bearing="6205"))
    assert page.text_content(".verdict h2") == "Inner race fault"
    evidence = page.locator("cmsdk-chart").first
    published = 5.4152 * 1797 / 60
    hertz, *_, label = read_out(page, evidence, pixel(evidence, published)).split(" · ")
    assert float(hertz.removesuffix(" Hz")) == pytest.approx(published, rel=0.01)
    assert "BPFI" in label


@pytest.mark.parametrize(
    ("verdict", "confidence", "shown"),
    [("ball", 0.9999, "over 99%"), ("uncertain", 0.9, "neither cleared nor")],
)
def test_doubt_is_never_shown_as_certainty(verdict, confidence, shown):
    body = Diagnosis(verdict=verdict, confidence=confidence).to_html().partition("<main>")[2]
    assert shown in body
    assert "100%" not in body
    assert "90%" not in body


def test_the_file_holds_what_is_returned_also_for_a_name_that_is_not_unicode(tmp_path):
    html = Diagnosis(verdict="healthy", source="größe\udcff.wav").to_html(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_bytes().decode() == html
    assert "größe?.wav" in html


def test_a_failure_leaves_the_earlier_report(tmp_path):
    (tmp_path / "a.html").write_text("earlier")
    with pytest.raises(ZeroDivisionError):
        Diagnosis(verdict="ball", offers=[lambda: 1 / 0]).to_html(tmp_path / "a.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_page_needs_neither_matplotlib_nor_the_monitor_nor_the_plant():
    script = """import cmsdk, sys
cmsdk.Diagnosis(verdict="ball", signal=cmsdk.Signal([1, 2, 3], 10)).to_html()
print(*{"matplotlib", "pandas", "cmsdk.monitor", "cmsdk.plant"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
