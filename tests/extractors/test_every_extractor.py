import json
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cmsdk import DataError, Segments, SettingError
from cmsdk_plugins import HHT, SES, WPD, Kurtosis, TimeFrequencyStats

every_extractor = pytest.mark.parametrize(
    "extractor",
    [Kurtosis(), SES(), HHT(), WPD(), TimeFrequencyStats()],
    ids=lambda extractor: type(extractor).__name__,
)
IN_THE_SAMPLES_UNIT = 9  # TimeFrequencyStats' first features.


def segments(rows, fs=12_000, rpm=1797):
    return Segments(rows, fs, rpm, "6205")


def table(extractor, rows):
    return np.column_stack(list(extractor.extract(segments(rows)).values()))


def noise(*shape):
    return np.random.default_rng(0).standard_t(6, shape)


@every_extractor
@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (1e4, 0), (-1, 0), (1, 900), (1e-100, 0)])
def test_scale_free_features_ignore_gain_offset_and_sign(extractor, gain, offset):
    rows = noise(3, 4001)
    expected, changed = table(extractor, rows), table(extractor, gain * rows + offset)
    if isinstance(extractor, TimeFrequencyStats):
        expected, changed = expected[:, IN_THE_SAMPLES_UNIT:], changed[:, IN_THE_SAMPLES_UNIT:]
        changed[:, 0] *= np.sign(gain)  # Skewness.
    np.testing.assert_allclose(changed, expected, rtol=1e-6, atol=1e-9)


@every_extractor
@pytest.mark.parametrize("level", [0, 0.1, -1e9])
def test_a_constant_gives_zeros(extractor, level):
    skipped = IN_THE_SAMPLES_UNIT if isinstance(extractor, TimeFrequencyStats) else 0
    assert not table(extractor, np.full((2, 1001), level))[:, skipped:].any()


@every_extractor
@given(
    row=arrays(np.float64, st.integers(8, 200), elements=st.floats(-1e30, 1e30)),
    fs=st.floats(1, 1e7),
    rpm=st.floats(0.1, 1e5),
)
def test_any_finite_segment_gives_finite_features_under_the_same_names(extractor, row, fs, rpm):
    features = extractor.examine(segments(row, fs, rpm)).features
    assert list(features) == list(extractor.extract(segments(noise(500))))
    assert np.isfinite(list(features.values())).all()


@every_extractor
@pytest.mark.parametrize("shape", [(1, 0), (1, 1), (3, 7), (0, 100)])
def test_too_few_samples_get_a_clear_error(extractor, shape):
    with pytest.raises(DataError, match="at least 8 samples"):
        extractor.extract(segments(np.ones(shape)))


@every_extractor
def test_batches_and_threads_give_what_single_segments_do(extractor, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    rows = noise(101, 2003)
    with ThreadPoolExecutor(2) as callers:
        together = list(callers.map(table, [extractor] * 2, [rows] * 2))
    singly = np.vstack([table(extractor, row) for row in rows])
    np.testing.assert_allclose(together, [singly] * 2, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize(
    "extractor",
    [
        SES(band=np.array([500, 900]), harmonics=np.int64(2), slip=np.float32(0.25) / 4),
        HHT(band=[10, 90], sifts=np.uint8(4), method="eemd"),
        WPD("sym8", 4, measures="energy"),
    ],
)
def test_parameters_survive_json(extractor):
    restored = type(extractor)(**json.loads(json.dumps(attrs.asdict(extractor))))
    assert {restored} == {extractor}


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (SES, "band", (8000, 2000)),
        (SES, "band", 2000),
        (SES, "band", "28"),
        (SES, "harmonics", 0),
        (SES, "slip", 2),
        (HHT, "band", (0, np.inf)),
        (HHT, "resolution", 1e-9),
        (HHT, "resolution", np.nan),
        (HHT, "bands", 0),
        (HHT, "imfs", 0),
        (HHT, "sifts", 2.5),
        (HHT, "method", "vmd"),
        (HHT, "seed", None),
        (WPD, "wavelet", "bior2.2"),
        (WPD, "level", 40),
        (WPD, "level", True),
        (WPD, "measures", []),
        (WPD, "measures", ["power"]),
    ],
)
def test_bad_parameters_are_named(kind, name, value):
    with pytest.raises(SettingError, match=f"^{name} must be"):
        kind(**{name: value})
