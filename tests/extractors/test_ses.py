import numpy as np
import pytest
from scipy.io import loadmat

from cmsdk import Bearing, DataError, MissingInfoError, Segments
from cmsdk_plugins import SES

RPM = 1797
BEARING = Bearing.of("6205")
LINES = {"shaft": RPM / 60} | BEARING.fault_frequencies(RPM)


def modulated(hertz, fs=12_000, length=24_000, carrier=3500):
    """A tone whose squared envelope is 1 + 0.5 cos(2 pi hertz t)."""
    phase = 2 * np.pi * np.arange(length) / fs
    return np.sqrt(1 + 0.5 * np.cos(hertz * phase)) * np.sin(carrier * phase)


def read(samples, fs=12_000, **settings):
    features = SES(**settings).extract(Segments(samples, fs, RPM, BEARING))
    return {name: values.mean() for name, values in features.items()}


@pytest.mark.parametrize("family", LINES)
@pytest.mark.parametrize("harmonic", [1, 2])
def test_reads_the_depth_of_modulation_at_its_line_alone(family, harmonic):
    features = read(modulated(harmonic * LINES[family], length=48_000), slip=0.001)
    assert features.pop(f"ses_{family}_{harmonic}") == pytest.approx(0.5, rel=0.04)
    assert features.pop("ses_band_energy") == pytest.approx(1, rel=0.01)
    assert max(features.values()) < 0.02


@pytest.mark.parametrize(("fs", "length"), [(10_240, 6841), (48_000, 49_999), (97_656, 65_000)])
def test_levels_do_not_depend_on_rate_or_length(fs, length):
    features = read(modulated(LINES["outer_race"], fs, length), fs)
    assert features["ses_band_energy"] == pytest.approx(1, rel=0.01)
    assert features["ses_outer_race_1"] == pytest.approx(0.5, rel=0.04)


def test_tolerates_as_much_slip_as_it_is_told():
    slipping = modulated(0.983 * 3 * LINES["inner_race"])
    assert read(slipping)["ses_inner_race_3"] == pytest.approx(0.5, rel=0.04)
    assert read(slipping, slip=0.005)["ses_inner_race_3"] < 0.02


def test_ignores_what_lies_outside_the_band():
    samples = modulated(LINES["ball"]) + 3 * modulated(LINES["outer_race"], carrier=900)
    features = read(samples)
    assert features["ses_ball_1"] == pytest.approx(0.5, rel=0.04)
    assert features["ses_outer_race_1"] < 0.01
    assert features["ses_band_energy"] == pytest.approx(0.1, rel=0.02)
    assert read(samples, band=(400, 1500))["ses_outer_race_1"] == pytest.approx(0.5, rel=0.04)


def test_fast_modulation_does_not_alias_onto_the_lines():
    phase = 2 * np.pi * np.arange(12_000) / 12_000
    beats = [np.sin(2001 * phase) + np.sin(hertz * phase) for hertz in range(2600, 5760, 3)]
    features = SES().extract(Segments(beats[::4], 12_000, RPM, BEARING))
    del features["ses_band_energy"]
    assert np.max(list(features.values())) < 1e-3


@pytest.mark.parametrize(
    ("fs", "band"),
    [(48_000, (2000, 8000)), (12_000, (2000, 5760)), (10_240, (2000, 4915.2)), (2000, (480, 960))],
)
def test_the_band_fits_the_rate_and_is_stated(fs, band):
    samples = np.random.default_rng(0).standard_normal((8, 8000))
    (spectrum,) = SES().examine(Segments(samples, fs, RPM, BEARING)).evidence
    assert spectrum.band == pytest.approx(band)
    assert f"{band[0]:.0f}-{band[1]:.0f} Hz" in spectrum.title
    assert spectrum.marks
    assert not any(mark.found for mark in spectrum.marks)


def test_a_chosen_band_is_cut_to_fit_and_never_moved():
    assert SES(band=(5000, 8000)).band_at(12_000) == (5000, 5760)
    with pytest.raises(DataError, match="5000 Hz.*10240 Hz"):
        SES(band=(5000, 8000)).band_at(10_240)


@pytest.mark.parametrize(
    ("rpm", "bearing", "lacks"), [(None, BEARING, "rpm="), (RPM, None, "bearing=")]
)
def test_says_what_is_missing(rpm, bearing, lacks):
    with pytest.raises(MissingInfoError, match=lacks):
        SES().extract(Segments(np.ones(100), 12_000, rpm, bearing))


@pytest.mark.parametrize(("number", "fault"), [(105, "inner_race"), (130, "outer_race")])
def test_real_faults_have_the_highest_line_and_it_is_marked(data, number, fault):
    rows = loadmat(data / f"cwru/{number}.mat")[f"X{number}_DE_time"][:120_000].reshape(-1, 8000)
    features = read(rows)
    assert max(LINES, key=lambda family: features[f"ses_{family}_1"]) == fault
    (spectrum,) = SES().examine(Segments(rows, 12_000, RPM, BEARING)).evidence
    mark = next(mark for mark in spectrum.marks if mark.family == fault)
    assert {mark.family for mark in spectrum.marks if mark.found} - {"shaft", "cage"} == {fault}
    assert mark.frequency == spectrum.frequencies[spectrum.levels.argmax()]
