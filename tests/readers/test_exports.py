"""Text laid out as instruments, loggers and phone apps write it. The samples are simulated."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import cmsdk

FS = 2000
MOMENT = datetime(2024, 3, 25, 10)


def samples(length):
    return np.random.default_rng(0).normal(size=(length, 2)).round(4)


def rows(form, length=300):
    """`form` takes the count n, the time t, ms and moment, and the samples x and y."""
    return "".join(
        form.format(n=n, t=n / FS, ms=n / 2, moment=MOMENT + timedelta(seconds=n / FS), x=x, y=y)
        + "\n"
        for n, (x, y) in enumerate(samples(length))
    )


@pytest.fixture
def read(tmp_path):
    def read(text, **given):
        (tmp_path / "export.csv").write_text(text, encoding="utf-8")
        return cmsdk.read(tmp_path / "export.csv", **given)

    return read


# The lines above the samples, a row's form, and the channels with their units.
EXPORTS = {
    "Rigol": (
        "X,CH1,Start,Increment,\nSequence,Volt,-1.2e-02,5.0e-04",
        "{n},{x:.4e},",
        {"CH1": "V"},
    ),
    "Tektronix": (
        "Model,MDO3024\nHorizontal Units,s,\nSample Interval,0.0005,0.0005\nProbe,1,1\n"
        "Vertical Units,V,V\nVertical Scale,0.5,0.5\nLabel,,\nTIME,CH1,CH2",
        "{t},{x},{y}",
        {"CH1": "V", "CH2": "V"},
    ),
    "PicoScope": ("Time,A,B\n(ms),(V),(mV)\n", "{ms},{x},{y}", {"A": "V", "B": "mV"}),
    "SignalExpress": (
        "channel names:\nai0\tai1\ndt:\n0.000500\ndata:",
        "{x}\t{y}",
        {"0": None, "1": None},
    ),
    "Campbell": (
        '"TOA5","CR6"\n"TIMESTAMP","RECORD","Acc"\n"TS","RN","g"\n"","","Smp"',
        '"{moment}",{n},{x}',
        {"Acc": "g"},
    ),
    "comments after semicolons": (
        ";Title, logger\n;SampleRate, 2000,Hz\n;Headers, time,Ax,Ay",
        "{t},{x},{y}",
        {"Ax": None, "Ay": None},
    ),
    "gains between names and units": (
        "Time,a,b\nSensitivity,100,10\nUnit,g,mm/s",
        "{t},{x},{y}",
        {"a": "g", "b": "mm/s"},
    ),
    "a rate for each channel": ("Sample rate,2000,2000\na,b", "{x},{y}", {"a": None, "b": None}),
    "numbered channels": ("time (ms),101,102", "{ms},{x},{y}", {"101": None, "102": None}),
    "channels from 1": ("fs: 2000\n1,2", "{x},{y}", {"0": None, "1": None}),
    "colon before the fraction": ("time,x", "{moment:%H:%M:%S:%f},{x}", {"x": None}),
    "time in a phrase": ("x,Time since start in ms", "{x},{ms}", {"x": None}),
    "unit in camel case": ("timeMs,accX", "{ms},{x}", {"accX": None}),
    "wide brackets": ("时间\uff08ms\uff09,x\uff08g\uff09", "{ms},{x}", {"x": "g"}),
    "units twice": ("t (ms),x (g)\nms,g", "{ms},{x}", {"x": "g"}),
    "calendar columns": (
        "year,month,day,hour,minute,second,x",
        "2024,3,25,10,0,{t},{x}",
        {"x": None},
    ),
    "process values": (
        "time,sensor_id,x,temp,Oil [°C],Frequency (Hz)",
        "{t},7,{x},{y},{y},50",
        {"x": None},
    ),
}


@pytest.mark.parametrize("length", [300, 30_000])
@pytest.mark.parametrize("name", EXPORTS)
def test_exports_give_their_channels_units_and_rate(read, name, length):
    above, form, units = EXPORTS[name]
    capture = read(f"{above}\n{rows(form, length)}")
    assert {name: signal.unit for name, signal in capture.items()} == units
    for signal, expected in zip(capture.values(), samples(length).T, strict=False):
        assert (signal.fs, signal.gaps, signal.notes, signal.problems) == (FS, (), (), ())
        np.testing.assert_array_equal(signal.samples, expected)


def test_settings_beside_the_samples_are_no_channel(read):
    beside = ["Record Length,2.5e+03,", "Sample Interval,5e-04,", ",,", "Vertical Units,V,"]
    lines = rows(",{t:.9f},{x:.5f},").splitlines(keepends=True)
    text = "".join(map(str.__add__, beside + [",,"] * len(lines), lines))
    (signal,) = read(text).values()
    assert (signal.fs, signal.unit, signal.notes) == (FS, "V", ())
    np.testing.assert_array_equal(signal.samples, samples(300)[:, 0])


@pytest.mark.parametrize(
    "line",
    [
        "Scan Rate: 25.6 kSa/s",
        "Sample rate: 25 600 Hz",
        "Sample rate: 25.6k",
        "Sample Rate = 25600 samples/sec",
        "Sample rate: 0.0256 MS/s",
        "Sample rate: 25600 Hz (per channel)",
        "Date: 2024-03-25  Sample rate: 25600 Hz  Gain: 2",
        "FS: 16 g\nODR: 25600 Hz",
        "Sample Interval,CH1:3.90625E-05",
    ],
)
def test_ways_to_state_the_rate(read, line):
    assert read(f"{line}\nx,y\n{rows('{x},{y}')}")[0].fs == 25_600


@pytest.mark.parametrize("lines", ["fs: 2000\nfs: 4000", "Sample rate,2000,4000"])
def test_settings_that_differ_between_channels_are_not_used(read, lines):
    text = f"Unit: g\nUnit: mm/s\n{lines}\na,b\n{rows('{x},{y}')}"
    with pytest.raises(cmsdk.MissingInfoError, match="both 2000.* and 4000"):
        read(text)
    assert read(text, fs=FS)[0].unit is None


@pytest.mark.parametrize("name", ["rpm_motor", "Vitesse (tr/min)", "Drehzahl [1/min]"])
def test_columns_of_speed(read, name):
    (signal,) = read(f"x,{name}\n{rows('{x},1480')}", fs=FS).values()
    assert signal.rpm == 1480


def test_a_speed_logged_now_and_then_does_not_stop_the_machine(read):
    lines = (f"{x},{0 if n % 50 else 1480}\n" for n, (x, _) in enumerate(samples(300)))
    signal = read(f"x,rpm\n{''.join(lines)}", fs=FS)["x"]
    assert (signal.rpm, "0 in most rows" in signal.notes[0]) == (None, True)


@pytest.mark.parametrize(
    ("counts", "gaps"),
    [
        (np.arange(600) % 4, ()),
        (600 - np.arange(600), ()),
        (np.delete(np.arange(620), range(250, 270)) % 256, (250,)),
    ],
)
def test_counters_that_go_round_or_down(read, counts, gaps):
    lines = (f"{count},{x}\n" for count, (x, _) in zip(counts, samples(600), strict=True))
    (signal,) = read(f"cnt,x\n{''.join(lines)}", fs=FS).values()
    assert (signal.name, signal.gaps) == ("x", gaps)


def test_time_that_runs_backwards_is_not_vibration(read):
    (signal,) = read("".join(rows("{t},{x}").splitlines(keepends=True)[::-1]), fs=FS).values()
    assert "out of order" in signal.problems[0]


@pytest.mark.parametrize("header", ["Hz,g", "X (Hz),Amplitude", "Orders,Amplitude"])
def test_a_spectrum_is_refused_whatever_its_axis_is_called(read, header):
    with pytest.raises(cmsdk.ReadError, match="spectrum"):
        read(f"{header}\n{rows('{ms},{x}')}", fs=FS)


@pytest.mark.parametrize("names", [("DE", "NDE"), (1, 2)])
def test_channels_one_below_the_other_are_not_joined(read, names):
    text = "".join(rows(f"{{t}},{name},{{x}}") for name in names)
    with pytest.raises(cmsdk.ReadError, match="column of its own"):
        read(f"time,sensor,value\n{text}")


@pytest.mark.parametrize("above", ["", "x\n"])
@pytest.mark.parametrize("cell", ["0.1x3", "0.12.34", "20\ufffd8", "-0.5?", "ERR", "Overload"])
def test_a_spoilt_sample_is_no_name_and_no_footer(read, above, cell):
    with pytest.raises(cmsdk.ReadError, match=f"line {1 + bool(above)}, column 1"):
        read(f"{above}{cell}\n{rows('{x}')}", fs=FS)
    with pytest.raises(cmsdk.ReadError, match=f"line {301 + bool(above)}, column 1"):
        read(f"{above}{rows('{x}')}{cell}\n", fs=FS)


@pytest.mark.parametrize("name", ["1X", "101A", "X105", "Ch1.1", "25.6kHz", "6205-2RS", "P1.2"])
def test_a_name_with_digits_is_a_name(read, name):
    signal = read(f"{name}\n{rows('{x}')}", fs=FS)[name]
    assert len(signal) == 300


@pytest.mark.parametrize("row", ["OVER,OVER", "ERR,0.5"])
def test_a_spoilt_first_row_is_no_header(read, row):
    with pytest.raises(cmsdk.ReadError, match="line 1, column 1"):
        read(f"{row}\n{rows('{x},{y}')}", fs=FS)


def test_an_oscilloscopes_mark_for_over_range_is_infinite(read):
    assert read(f"x\n{rows('{x}')}-∞\n", fs=FS)[0].samples[-1] == -np.inf


def test_decimal_marks_that_a_spreadsheet_took_for_thousands(read):
    cells = (f"{x:.6f}" if abs(x) < 1 else f"{x * 1e6:_.0f}" for x, _ in samples(300))
    with pytest.raises(cmsdk.ReadError, match="taken its decimal marks for thousands"):
        read("x\n" + "\n".join(cells).replace("_", "."), fs=FS)


@pytest.mark.parametrize("length", [300, 20_000])
@pytest.mark.parametrize("form", ["{x:.4e}", "{t:.6f};{x:.4f}", "{moment:%F %T.%f},{x:.4e}"])
def test_text_cut_anywhere_in_its_last_line_is_truncated(read, form, length):
    text = rows(form, length).rstrip()
    assert len(read(text, fs=FS)[0]) == length
    for lost in range(1, len(text.rpartition("\n")[2])):
        with pytest.raises(cmsdk.ReadError, match="truncated"):
            read(text[:-lost], fs=FS)


def test_a_last_number_that_is_merely_short_is_not_truncated(read):
    assert read(rows("{x}") + "0.5", fs=FS)[0].samples[-1] == 0.5


def test_text_that_ends_in_zero_bytes_is_truncated(read):
    with pytest.raises(cmsdk.ReadError, match="truncated"):
        read(rows("{t},{x}") + "\0" * 500)


@pytest.mark.parametrize("above", ["25600", "300\n25600", "Sample rate:\n25600", "0"])
def test_a_bare_number_above_the_samples_is_no_impact(read, above):
    biased = "".join(f"{2.5 + x / 100}\n" for x, _ in samples(300))
    with pytest.raises(cmsdk.ReadError, match="may be a setting or a name"):
        read(f"{above}\n{biased}", fs=FS)
    assert read(f"x\n25600\n{biased}", fs=FS)[0].samples[0] == 25_600


@pytest.mark.parametrize("start", ["about 0.12573", "0.5\n0.25\nNote:"])
def test_text_among_the_first_samples_loses_none(read, start):
    with pytest.raises(cmsdk.ReadError, match="is not a number"):
        read(f"x\n{start}\n{rows('{x}')}", fs=FS)


def test_a_column_with_units_in_its_cells_is_reported(read):
    (signal,) = read(f"x,y\n{rows('{x},{y} g')}", fs=FS).values()
    assert signal.notes == ("Column 2 is not read: '-0.1321 g' is not a plain number.",)


def test_stamps_that_run_backwards_on_the_whole_give_no_rate(read):
    stamps = [0, 1e-4, 50, *np.arange(2, 7) * 1e-4]
    with pytest.raises(cmsdk.MissingInfoError, match="--fs"):
        read(
            "time,x\n" + "".join(f"{t},{x}\n" for t, (x, _) in zip(stamps, samples(8), strict=True))
        )


def test_a_first_0_that_may_be_a_name_is_reported(read):
    assert "pandas" in read(f"0\n{rows('{x}')}", fs=FS)[0].notes[0]
