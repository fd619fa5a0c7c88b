import csv

import numpy as np
import pytest
import scipy.io

import cmsdk

# File: channels, samples, rate, the first channel's unit and its first sample.
FORMATS = {
    "cooling tower pump.tdms": (3, 10_000, 5000, "g", 0.039409),
    "daqmx_linear_voltage_2ch.tdms": (2, 10, 1000, "V", -0.8985024),
    "wdt_analog.tdms": (1, 100, 100, None, 0),
    "Sample_UFF58b_bin.uff": (1, 79_292, 65_536, "Pa", -0.01475526),
    "binary8byte.uff": (1, 250, 100, "g", 0),
    "time-history-not-all-columns-filled.uff": (1, 13, 20_000, "m/s2", -3.81956),
    "noise_1Pa_RMS.uff": (1, 20_480, 2048, None, 0.0770220867),
    "long_single_header_multi_ch.lvm": (3, 16_384, 1024, "g", 0.05253),
    "multi_time_column.lvm": (2, 3, 51_200, "V", -0.035229),
    "short.lvm": (2, 10, 25_600, "Newtons", 0.914018),
    "padded24b.wav": (1, 3713, 44_100, None, 0.00333619),
    "1800_HOR_GS_BaLo_WA_00lb.Wfm.csv": (3, 40_000, 20_000, None, 0.85353088),
    "acc_01200.csv": (2, 2560, 25_600, None, 2.981),
}


@pytest.mark.parametrize("name", FORMATS)
def test_files_from_other_programs(data, name):
    capture = cmsdk.read(data / "formats" / name)
    signal = capture[0]
    assert (len(capture), len(signal), signal.fs, signal.unit) == FORMATS[name][:4]
    assert signal.samples[0] == pytest.approx(FORMATS[name][4], rel=1e-5)
    assert not signal.gaps
    shortened = name == "multi_time_column.lvm"  # Its header promises 51,200 samples.
    assert ["truncated" in problem for problem in signal.problems] == [True] * shortened


@pytest.mark.parametrize("name", ["sample_dataset58_psd.uff", "non_ascii_header.uff"])
def test_spectra_are_refused_as_such(data, name):
    with pytest.raises(cmsdk.ReadError, match="spectrum.*not a time record"):
        cmsdk.read(data / "formats" / name)


def test_a_loggers_unix_stamps_show_its_lost_sample(data):
    capture = cmsdk.read(data / "formats" / "ax3_testfile_unix_timestamps.csv")
    assert (len(capture), len(capture[0]), capture[0].gaps) == (3, 210, (22,))
    # The stamps advance by 10 ms for 119 rows, and by 10.08 ms after that.
    assert capture[0].fs == pytest.approx(210 / 2.1075, rel=1e-3)
    assert "uneven" in capture[0].notes[1]
    assert capture[0].start.isoformat() == "2019-02-26T10:55:06+00:00"


def test_lvm_with_comments_and_uneven_time(data):
    capture = cmsdk.read(data / "formats" / "with_comments.lvm")
    assert [(len(one), one.unit) for one in capture.values()] == [(9, "MPa"), (9, "°C"), (9, "ml")]
    assert any("uneven" in remark for remark in capture[0].notes + capture[0].problems)


def test_a_file_without_a_rate_needs_one(data):
    path = data / "formats" / "2004.02.17.07.12.39"
    with pytest.raises(cmsdk.MissingInfoError, match="--fs"):
        cmsdk.read(path)
    samples = [signal.samples for signal in cmsdk.read(path, fs=20_480).values()]
    np.testing.assert_array_equal(samples, np.loadtxt(path).T)


def test_speed_comes_from_the_file(data):
    assert cmsdk.read(data / "formats" / "cooling tower pump.tdms")["MIH"].rpm == 3600
    path = data / "mfpt" / "OuterRaceFault_vload_1.mat"
    (signal,) = cmsdk.read(path).values()
    assert (signal.fs, signal.rpm, signal.unit, str(signal.bearing)) == (48_828, 1500, "g", "MFPT")
    np.testing.assert_array_equal(
        signal.samples, scipy.io.loadmat(path)["bearing"]["gs"].item()[:, 0]
    )


def test_every_listed_recording_opens(data):
    with (data / "recordings.csv").open() as file:
        listed = list(csv.DictReader(file))
    for row, cells in zip(cmsdk.read_manifest(data / "recordings.csv"), listed, strict=True):
        signal = row.read()
        assert (signal.name, signal.fs) == (cells["channel"], float(cells["fs"]))
        assert signal.duration > 1
        assert not signal.notes
