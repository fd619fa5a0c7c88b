import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from cmsdk import Diagnosis, Heatmap, Mark, Signal, Spectrum, Table
from cmsdk.diagnosis import WindowVerdict

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    expect.set_options(timeout=30_000)  # A loaded machine is slow, not wrong.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def visit(browser):
    """Open a page. The test fails on any script error, dialog or request for another resource."""
    pages, trouble = [], []

    def open_page(path, width=1100, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda one: one.url == path.as_uri() or trouble.append(one.url))
        page.goto(path.as_uri())
        page.wait_for_function(
            """() => [...document.querySelectorAll("cmsdk-chart")]
                .every(chart => chart.frame || chart.closest("details:not([open])"))"""
        )
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


@pytest.fixture
def pixel():
    """Where on the screen a chart draws an x value, worked out from its printed ticks."""

    def locate(chart, value):
        chart.scroll_into_view_if_needed()
        ticks = chart.locator("text.tick")
        ends = [(float(t.text_content()), t.bounding_box()) for t in (ticks.first, ticks.last)]
        (low, left), (high, right) = ((at, box["x"] + box["width"] / 2) for at, box in ends)
        return left + (value - low) * (right - left) / (high - low), ends[0][1]["y"] - 40

    return locate


@pytest.fixture
def make_diagnosis():
    """A diagnosis with every kind of evidence: a 2 g tone at 1000 Hz, and lines at 107.5 Hz."""

    def make(text="pump", **changes):
        frequencies = np.arange(20_000) / 20
        levels = np.ones(len(frequencies))
        levels[[2150, 4300, 2750]] = 50, 25, 12
        marks = [
            Mark(107.5, "BPFO", "outer_race"),
            Mark(215, text, "outer_race"),
            Mark(137.5, "BPFO+1x", "outer_race", "sideband"),
            Mark(162, "BPFI", text, found=False),
        ]
        heat = np.zeros((3, 4096))
        heat[0, 3001], heat[2, 0] = 9, np.nan
        tone = 2 * np.sin(2 * np.pi * 1000 * np.arange(24_000) / 12_000)
        evidence = [
            Table(title="Rules", columns=[text, "Firing"], rows=[[text, np.float32(0.625)]]),
            Heatmap(
                title="Kurtogram",
                values=heat,
                frequency_range=(0, 4096),
                row_labels=["top", text, "bottom"],
                row_title=text,
                value_label="Kurtosis",
            ),
            Spectrum(
                title="Envelope",
                kind="envelope",
                caption=text,
                supports="outer_race",
                frequencies=frequencies,
                levels=levels,
                level_label=text,
                threshold=np.float32(5),
                band=(2000, 4000),
                marks=marks,
            ),
        ]
        fields = {
            "verdict": "outer_race",
            "faults": ["outer_race"],
            "scores": {"outer_race": 0.93, text: 0.04},
            "confidence": 0.93,
            "reasons": [f"Reason {text}."],
            "notes": [f"Note {text}."],
            "indicators": {"rms": 1.4142, "velocity_rms": 2.2071, "iso_zone": "B", text: text},
            "source": text,
            "channel": "drive-end",
            "rpm": 1800.0,
            "signal": Signal(tone, 12_000, unit="g"),
            "windows": [WindowVerdict(0, 2, "healthy", 0.9), WindowVerdict(2, 4, text, 0.9)],
            "offers": evidence,
        }
        return Diagnosis(**fields | changes)

    return make


@pytest.fixture
def markup():
    """Text that would act, were it taken for HTML, script, a template or TeX."""
    return """</script></template><img src=x onerror=alert(1)><!--"'{{7*7}} $\\oops$ &lt;"""
