import ctypes.util
import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import cmsdk
from cmsdk.testing import check_sensor
from cmsdk_drivers import Digiducer

ACCELEROMETER = "333D01 10123453300066000240101"
CONDITIONER = "Line (485B39 204567808388600419430240101)"
MILLIVOLT_CONDITIONER = "485B39 304567800419430041943240101: USB Audio (hw:1,0)"


@pytest.fixture
def sounddevice():
    if not ctypes.util.find_library("portaudio"):
        pytest.skip("needs the PortAudio library")
    import sounddevice

    return sounddevice


@pytest.fixture
def plug_in(sounddevice, monkeypatch):
    """Stand in for devices whose two channels swing between plus and minus 0.25."""

    def plug(*names, overflow_at=None):
        stream_type = mock.create_autospec(sounddevice.InputStream)
        stream = stream_type.return_value
        stream.samplerate, stream.read_available = 48_000.0, 1000
        frames = np.resize(np.float32([0.25, 0.25, -0.25, -0.25]), (1000, 2))
        stream.read.side_effect = lambda _: (frames, stream.read.call_count == overflow_at)
        devices = [{"name": name, "hostapi": 0, "max_input_channels": 2} for name in names]
        monkeypatch.setattr(sounddevice, "query_devices", lambda: devices)
        monkeypatch.setattr(sounddevice, "InputStream", stream_type)
        return stream_type

    return plug


def test_a_virtual_sound_card_through_the_real_library(sounddevice, tmp_path):
    if sys.platform != "linux":
        pytest.skip("needs ALSA")
    tone = np.sin(2 * np.pi * 1000 * np.arange(5 * 48_000) / 48_000)
    np.stack([0.25 * tone, 0.5 * tone], axis=1).astype("<f4").tofile(tmp_path / "in.raw")
    (tmp_path / ".asoundrc").write_text(
        f'pcm."{ACCELEROMETER}" {{ type file slave.pcm {{ type null }} file "{tmp_path}/out.raw" '
        f'infile "{tmp_path}/in.raw" format raw }}'
    )
    command = [sys.executable, "-m", "cmsdk", "acquire", "digiducer", "serial=012345", "seconds=1"]
    environment = os.environ | {"HOME": str(tmp_path)}
    subprocess.run([*command, "-o", tmp_path / "got.npz"], env=environment, check=True)
    signal = cmsdk.read(tmp_path / "got.npz")["vibration"]
    # The maker's example gives 855,400 / sensitivity as the g at full scale.
    assert signal.samples == pytest.approx(0.25 * 855_400 / 33_000 * tone[:48_000], abs=1e-4)
    assert (signal.fs, signal.unit) == (48_000, "g")


@pytest.mark.parametrize(
    ("name", "volts"), [(CONDITIONER, (2.5, 5)), (MILLIVOLT_CONDITIONER, (2.5, 2.5))]
)
def test_a_conditioners_calibration_and_the_sensors_give_g(plug_in, name, volts):
    stream_type = plug_in("Microphone", name)
    (capture,) = Digiducer(channels={"a": 10, "b": 20}, seconds=0.1, captures=1)
    peaks = [signal.samples.max() for signal in capture.values()]
    assert peaks == pytest.approx([volts[0] / 0.01, volts[1] / 0.02], rel=1e-4)
    assert stream_type.call_args.kwargs["device"] == 1
    assert capture.source == "Digiducer 485B39 045678"


def test_an_overflow_is_a_gap_and_the_device_is_released(plug_in):
    stream = plug_in(ACCELEROMETER, overflow_at=3).return_value
    (capture,) = Digiducer(seconds=0.1, captures=1)
    assert (len(capture[0]), capture[0].gaps) == (4800, (2000,))
    stream.close.assert_called_once()


def test_an_unplugged_device_is_a_sensor_error(plug_in, sounddevice):
    stream = plug_in(ACCELEROMETER).return_value
    stream.read.side_effect = sounddevice.PortAudioError("Device unavailable")
    with pytest.raises(cmsdk.SensorError, match="unavailable"):
        list(Digiducer(retries=2, backoff=0))
    assert stream.close.call_count == 3


def test_conformance(plug_in):
    plug_in(ACCELEROMETER)
    check_sensor(Digiducer(seconds=0.1))


def test_closing_unblocks_a_read(plug_in, closed_while_reading):
    plug_in(ACCELEROMETER).return_value.read_available = 0
    with Digiducer(timeout=600) as sensor:
        assert closed_while_reading(sensor) == []


@pytest.mark.parametrize(
    ("names", "settings", "words"),
    [
        (["Microphone", ACCELEROMETER[:20]], {}, "found: none"),
        ([ACCELEROMETER, CONDITIONER], {}, "serial=012345 or 045678"),
        ([ACCELEROMETER], {"serial": 7}, "000007.*012345"),
        ([CONDITIONER], {}, "give channels"),
        ([ACCELEROMETER], {"channels": 100}, "leave channels out"),
        ([ACCELEROMETER], {"fs": 12_000}, "44100"),
    ],
)
def test_nothing_is_guessed(plug_in, names, settings, words):
    plug_in(*names)
    with pytest.raises(cmsdk.CmsdkError, match=words):
        Digiducer(**settings).open()


def test_a_missing_portaudio_is_a_clear_error(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    with pytest.raises(cmsdk.SensorError, match="libportaudio2"):
        Digiducer().open()
