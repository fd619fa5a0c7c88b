import numpy as np
import pytest

from cmsdk import Monitor, SettingError, Signal

TIME = np.arange(60_000) / 12_000
NOISE = np.random.default_rng(0).normal(scale=1e-4, size=len(TIME))


def tone(frequency):
    return np.sqrt(2) * np.sin(2 * np.pi * frequency * TIME)


def diagnose(samples, rpm=1782, **settings):
    return Monitor.preset("physics", **settings).diagnose(Signal(samples + NOISE, 12_000, rpm=rpm))


def test_levels_of_known_tones_at_a_rough_speed():
    samples = 0.9 + 0.4 * tone(29.7) + 0.2 * tone(59.4) + 0.1 * tone(89.1)
    indicators = diagnose(samples, rpm=1750).indicators
    expected = {"level_1x": 0.4, "level_2x": 0.2, "level_3x": 0.1, "rms": np.sqrt(0.21)}
    assert {name: indicators[name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert indicators["peak"] == pytest.approx(np.abs(samples - 0.9).max(), rel=0.01)
    assert indicators["crest_factor"] == pytest.approx(indicators["peak"] / indicators["rms"])
    assert "velocity_rms" not in indicators


@pytest.mark.parametrize(
    ("gain", "settings"),
    [
        (1, {"unit": "g"}),
        (1000, {"unit": "mg"}),
        (9.80665, {"unit": "m/s^2"}),
        (0.1, {"unit": "V", "sensitivity": 100}),
        (100, {"unit": "mV", "sensitivity": 100}),
        (9806.65 / (2 * np.pi * 29.7), {"unit": "mm/s"}),
    ],
)
def test_velocity_in_every_unit(gain, settings):
    diagnosis = diagnose(gain * (0.1 * tone(29.7) + 0.1 * tone(2500)), **settings)
    assert diagnosis.indicators["velocity_rms"] == pytest.approx(5.255, rel=0.01)
    [spectrum] = [item for item in diagnosis.evidence if item.title == "Velocity spectrum"]
    assert spectrum.frequencies[spectrum.levels.argmax()] == pytest.approx(29.7, abs=0.2)


@pytest.mark.parametrize("rpm", [300, 600])
def test_velocity_holds_the_whole_shaft_line_of_a_slow_machine(rpm):
    indicators = diagnose(2 * tone(rpm / 60), rpm=rpm, unit="mm/s").indicators
    assert indicators["velocity_rms"] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    ("velocity", "machine_class", "zone"),
    [
        (1.3, "group2-rigid", "A"),
        (1.5, "Group 2 rigid", "B"),
        (4.6, "group2-rigid", "D"),
        (4.6, "group2_flexible", "C"),
        (4.6, "group1-flexible", "B"),
    ],
)
def test_iso_zone(velocity, machine_class, zone):
    diagnosis = diagnose(velocity * tone(29.7), unit="mm/s", machine_class=machine_class)
    assert diagnosis.indicators["iso_zone"] == zone


def test_no_zone_without_a_unit():
    diagnosis = diagnose(tone(29.7), machine_class="group2-rigid")
    assert "iso_zone" not in diagnosis.indicators
    assert "needs the unit" in diagnosis.explanation
    with pytest.raises(SettingError, match="group1-rigid"):
        diagnose(tone(29.7), machine_class="big")


def test_a_fault_line_near_three_times_the_speed_is_not_the_shafts():
    indicators = diagnose(tone(29.7) + 0.1 * tone(89.1) + 0.3 * tone(3.053 * 29.7)).indicators
    assert indicators["level_3x"] == pytest.approx(0.1, rel=0.01)
