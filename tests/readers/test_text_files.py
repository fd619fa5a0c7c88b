import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmsdk

FS = 12_000


def table(length=200):
    samples = np.random.default_rng(0).normal(size=(length, 2)).round(5)
    return np.arange(length) / FS, samples[:, 0], samples[:, 1]


def clean(length=200):
    return "time,x,y\n" + "".join(
        f"{t:.8f},{x:.5f},{y:.5f}\n" for t, x, y in zip(*table(length), strict=True)
    )


def body(text):
    return text.partition("\n")[2]


def with_line(text, number, line):
    lines = text.split("\n")
    lines[number - 1] = line
    return "\n".join(lines)


def european(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text):
    return '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1]


@pytest.fixture
def read(tmp_path):
    def read(text, **given):
        path = tmp_path / "recording.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return cmsdk.read(path, **given)

    return read


VARIANTS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": european,
    "decimal commas, no header": lambda text: european(body(text)),
    "decimal commas and spaces": lambda text: european(text).replace(";", " "),
    "decimal commas in quotes": lambda text: quoted(text).replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned": lambda text: text.replace(",", "    ").replace("\n", " \n  "),
    "pipes": lambda text: text.replace(",", " | "),
    "comma and space": lambda text: text.replace(",", ", "),
    "quotes": quoted,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "byte-order mark, no header": lambda text: "\ufeff" + body(text),
    "no header": body,
    "no last line end": str.rstrip,
    "title": lambda text: 'Pump 3, 2" pipe\n\n2024-03-05\n' + text,
    "title, no header": lambda text: "Pump 3,,\n,,\n" + body(text),
    "comments": lambda text: "# one\n" + text.replace("\n0.0010", "\n# two, 3\n0.0010") + "# end",
    "commented header": lambda text: "# " + text,
    "blank rows": lambda text: text.replace("\n0.0010", "\n\n,,\n  \n0.0010") + "\n,,\n",
    "row of units": lambda text: "time,x,y\ns,g,g\n" + body(text),
    "table of settings": lambda text: "gain,range,serial\n1,5.5,1234\n\n" + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "leading separator": lambda text: "," + text.replace("\n", "\n,")[:-1],
    "text column": lambda text: text.replace("\n", ',"fine, thanks"\n'),
    "footer": lambda text: text + "Mean,0.1,0.2\nEnd of file\n",
    "minus signs": lambda text: text.replace("-", "\u2212"),
    "Windows code page": lambda text: ("Prüfstand\n" + text).encode("cp1252"),
    "pandas index": lambda text: pd.read_csv(io.StringIO(text)).to_csv(),
    "pandas numbers": lambda text: pd.read_csv(io.StringIO(body(text)), header=None).to_csv(),
}


@pytest.mark.parametrize("length", [200, 20_000])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_samples_of_the_clean_file(read, variant, length):
    capture = read(VARIANTS[variant](clean(length)))
    _, x, y = table(length)
    assert [signal.fs for signal in capture.values()] == [FS, FS]
    np.testing.assert_array_equal(capture[0].samples, x)
    np.testing.assert_array_equal(capture[1].samples, y)
    assert not capture[0].gaps


@given(
    values=st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=40),
    separator=st.sampled_from(",;\t "),
    repeats=st.sampled_from([1, 400]),
)
def test_numbers_come_back_to_the_last_bit(tmp_path_factory, values, separator, repeats):
    column = np.array([0.5, -0.5, *values] * repeats)
    path = tmp_path_factory.mktemp("text") / "exact.txt"
    np.savetxt(path, np.c_[column, -column], delimiter=separator, header=f"a{separator}b")
    np.testing.assert_array_equal(cmsdk.read(path, fs=FS)["b"].samples, -column)


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("Time (s),Accel (g),y", "Accel", "g"),
        ("time,speed (mm/s),y", "speed", "mm/s"),
        ("x-axis,1,2\nsecond,Volt,counts", "1", "V"),
        ("t [s],a [m/s^2],y", "a", "m/s2"),
        ("time_s,accel_g,y", "accel_g", "g"),
        ("time,v in mm/s,y", "v", "mm/s"),
        ("time,motor_V,y", "motor_V", None),
        ("time,x,y\n[s],[mV],[mV]", "x", "mV"),
    ],
)
def test_names_and_units_come_from_the_header(read, header, name, unit):
    signal = read(f"{header}\n{body(clean())}")[0]
    assert (signal.name, signal.unit, signal.fs) == (name, unit, FS)


@pytest.mark.parametrize(
    "lines",
    [
        "# fs = 25600\n# rpm = 1480",
        "# fs=25600, rpm=1480",
        "Sample rate: 25.6 kHz\nShaft speed: 1480 rpm",
        "Sampling frequency (Hz),25600\nSpeed,1480,rpm",
        "Sample rate 25600 Hz\nRPM:,1480",
        "dt,3.90625e-05\nrpm,1480",
        "fs,rpm\n25600,1480",
    ],
)
def test_settings_come_from_the_lines_above(read, lines):
    rows = "".join(f"{x},{y}\n" for _, x, y in zip(*table(), strict=True))
    signal = read(f"{lines}\nx,y\n{rows}")["x"]
    assert (signal.fs, signal.rpm, len(signal)) == (25_600, 1480, 200)


def test_a_rate_that_can_be_read_in_two_ways_is_not_used(read):
    with pytest.raises(cmsdk.MissingInfoError, match="--fs.*12,000.*two ways"):
        read("Sample rate: 12,000\nx\n0.5\n-0.25\n0.75\n")


def test_a_stated_rate_may_not_contradict_the_stamps(read):
    with pytest.raises(cmsdk.ReadError, match="48000 Hz.*12000 Hz"):
        read("# fs = 48000\n" + clean())


def test_columns_of_speed_labels_and_counts_are_not_channels(read):
    _, x, _ = table()
    frame = pd.DataFrame({"packet": np.arange(200) % 64, "x": x, "RPM": 1500, "label": 2})
    capture = read(frame.to_csv(index=False), fs=FS)
    assert list(capture) == ["x"]
    assert (capture["x"].rpm, capture["x"].gaps) == (1500, ())


def test_a_counter_shows_lost_samples_but_gives_no_rate(read):
    text = pd.DataFrame({"x": table()[1]}).drop(range(50, 60)).to_csv()
    assert read(text, fs=FS)["x"].gaps == (50,)
    with pytest.raises(cmsdk.MissingInfoError, match="fs=.*--fs"):
        read(text)


def test_each_time_column_serves_the_channels_after_it(read):
    time, x, y = table()
    capture = read(pd.DataFrame({"t1": time, "x": x, "t2": 2 * time, "y": y}).to_csv(index=False))
    assert {name: signal.fs for name, signal in capture.items()} == {"x": FS, "y": FS / 2}


def test_pulses_under_the_name_rpm_stay_a_channel(read):
    frame = pd.DataFrame({"x": table()[1], "rpm": 5.0 * (np.arange(200) % 40 < 3)})
    capture = read(frame.to_csv(index=False), fs=FS, tach="rpm")
    assert (list(capture), capture["x"].rpm) == (["x", "rpm"], None)


def test_two_columns_of_counts_are_not_one_with_decimal_commas(read):
    counts = np.random.default_rng(0).integers(1800, 2300, (300, 2))
    capture = read("".join(f"{x},{y}\n" for x, y in counts), fs=FS)
    np.testing.assert_array_equal(capture[1].samples, counts[:, 1])


def test_a_slow_wave_is_not_taken_for_time(read):
    wave = np.sin(np.arange(30_000) / 3000)
    text = pd.DataFrame(np.c_[wave, table(30_000)[1]]).to_csv(index=False, header=False)
    assert len(read(text, fs=FS)) == 2


@pytest.mark.parametrize("length", [200, 20_000])
@pytest.mark.parametrize("cell", ["", "N/A", "#DIV/0!", "?"])
def test_an_empty_cell_stays_missing_and_is_reported(read, cell, length):
    time, _, y = (column[98] for column in table())
    capture = read(with_line(clean(length), 100, f"{time:.8f},{cell},{y}"))
    assert np.flatnonzero(np.isnan(capture["x"].samples)).tolist() == [98]
    assert capture["x"].notes == ("x has 1 empty cell in line 100.",)
    assert (len(capture["x"]), capture["y"].samples[98], capture["y"].notes) == (length, y, ())


@pytest.mark.parametrize("repeats", [1, 30_000])
def test_a_blank_row_in_a_single_column_is_reported(read, repeats):
    rows = "0.5\n-0.25\n" * repeats
    signal = read(f"x\n{rows}\n{rows}", fs=FS)[0]
    assert len(signal) == 4 * repeats
    assert f"line {2 * repeats + 2:,}" in signal.notes[0]


@pytest.mark.parametrize("line", [2, 3, 100, 201])
@pytest.mark.parametrize("row", ["0.1,ERR,0.2", "0.1,0.2,0.3 g"])
def test_text_for_a_number_is_refused_with_its_line(read, line, row):
    with pytest.raises(cmsdk.ReadError, match=f"line {line}, column"):
        read(with_line(clean(), line, row))


def test_a_bad_first_cell_does_not_make_the_row_a_header(read):
    with pytest.raises(cmsdk.ReadError, match="'ERR' in line 2, column 1"):
        read(with_line(clean(), 2, "ERR,0.1,0.2"))


def test_a_row_with_extra_cells_is_refused(read):
    with pytest.raises(cmsdk.ReadError, match="5 cells in line 50"):
        read(with_line(clean(), 50, "0.004,0.1,0.2,0.3,0.4"))


@pytest.mark.parametrize("length", [200, 20_000])
def test_a_file_cut_in_its_last_row_is_truncated(read, length):
    with pytest.raises(cmsdk.ReadError, match="truncated"):
        read(clean(length)[:-12])


def test_joined_files_have_a_gap_where_the_header_comes_again(read):
    signal = read(clean() * 2)["x"]
    assert (len(signal), signal.gaps, signal.fs) == (400, (200,), FS)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("0,125\n-0,5\n1,25\n", [0.125, -0.5, 1.25]),
        ("x\n3,5\n2,25\n4,75\n", [3.5, 2.25, 4.75]),
        ("x,y\n3,5\n2,25\n4,75\n", [3, 2, 4]),
        ("3,5\n2,-25\n4,75\n", [3, 2, 4]),
        ("x;y\n1.234,5;1\n-2.000,25;0\n3,5;2\n", [1234.5, -2000.25, 3.5]),
        ("x\n1.5D+01\n-2.0D-01\n1.0D+00\n", [15, -0.2, 1]),
    ],
)
def test_commas_are_told_apart(read, text, first):
    assert read(text, fs=FS)[0].samples.tolist() == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3,5\n2,25\n4,75\n", "decimal comma, or two numbers"),
        ("0,125,1,5\n-0,5,2,25\n", "both its separator and its decimal mark"),
        ("x;y\n987;1\n1,234;2\n-640;1\n", "thousands separators"),
        ("Frequency (Hz),Amplitude\n0,1\n0.5,3\n1,2\n", "spectrum"),
        ("t,axis,a\n" + "0,x,0.5\n0,y,0.1\n" * 9, "take turns among x, y in axis"),
        ("t,channel,a\n" + "0,1,0.5\n0,2,0.1\n" * 9, "take turns among 1.0, 2.0 in channel"),
        ("a,b\n" + "0.5,0.25\n" * 40 + "0.5\n" * 40, "one way from line 2.*from line 42"),
        ("Dear diary,\nnothing today.\n", "no columns of numbers"),
        ("time\n0\n0.1\n0.2\n", "no series of samples"),
        ("x\n1\n".encode("utf-16"), "save it as UTF-8"),
        ("", "empty"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(cmsdk.ReadError, match=cause):
        read(text, fs=FS)


@pytest.mark.parametrize("length", [500, 20_000])
def test_a_row_vector_is_one_channel(read, length):
    x = table(length)[1]
    np.testing.assert_array_equal(read(",".join(map(str, x)), fs=FS)[0].samples, x)


BEFORE_MIDNIGHT = datetime(2024, 3, 25, 23, 59, 59, 900_000)


@pytest.mark.parametrize("length", [300, 12_000])
@pytest.mark.parametrize(
    ("header", "form", "start"),
    [
        ("stamp", "%Y-%m-%d %H:%M:%S.%f", BEFORE_MIDNIGHT),
        ("stamp", "%Y-%m-%dT%H:%M:%S.%fZ", BEFORE_MIDNIGHT.replace(tzinfo=UTC)),
        (
            "stamp",
            "%Y-%m-%dT%H:%M:%S.%f+02:00",
            BEFORE_MIDNIGHT.replace(tzinfo=UTC) - timedelta(hours=2),
        ),
        ("stamp", "%d.%m.%Y %H:%M:%S,%f", BEFORE_MIDNIGHT),
        ("stamp", "%m/%d/%Y %I:%M:%S.%f %p", BEFORE_MIDNIGHT),
        ("date;time", "%Y-%m-%d;%H:%M:%S.%f", BEFORE_MIDNIGHT),
        ("time", "%H:%M:%S.%f", None),
        ("h;m;s;us", "%H;%M;%S;%f", None),
    ],
)
def test_dates_and_times_give_the_rate_and_start(read, header, form, start, length):
    moments = (BEFORE_MIDNIGHT + timedelta(seconds=n / 2000) for n in range(length))
    rows = (f"{one:{form}};{x}\n" for one, x in zip(moments, table(length)[1], strict=True))
    capture = read(f"{header};x\n{''.join(rows)}")
    assert list(capture) == ["x"]
    assert (capture["x"].fs, capture["x"].start, capture["x"].gaps) == (2000, start, ())


def test_a_date_that_can_be_read_in_two_ways_gives_no_start(read):
    rows = (f"01/02/2024 10:00:00.{n:03},{x}\n" for n, x in enumerate(table()[1]))
    signal = read("".join(rows))[0]
    assert (signal.fs, signal.start) == (1000, None)
