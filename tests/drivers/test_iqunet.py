"""Against a real OPC UA server on loopback, laid out as iQunet's examples show theirs."""

import itertools
import socket
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from asyncua import sync, ua

import cmsdk
from cmsdk.testing import check_sensor
from cmsdk_drivers import IQunet, SimulatedRig

EPOCH = datetime(2026, 5, 1, tzinfo=UTC)
WAVE = [0, 128, -256, 64]
MACS = (f"ab:cd:12:{number:02x}" for number in itertools.count())


@pytest.fixture(scope="module")
def server():
    server = sync.Server()
    server.set_endpoint("opc.tcp://127.0.0.1:0/freeopcua/server")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    with server:
        yield server


class Station:
    """One wireless sensor on the server."""

    def __init__(self, server):
        self.server, self.mac = server, next(MACS)
        self.url = f"opc.tcp://127.0.0.1:{server.aio_obj.bserver.port}/freeopcua/server"
        space = server.register_namespace("http://www.iqunet.com")
        device = server.nodes.objects.add_object(space, self.mac)
        variable = device.add_variable(space, "accelerationPack", [0])
        variable.write_attribute(ua.AttributeIds.Historizing, ua.DataValue(True))
        for level in (ua.AttributeIds.AccessLevel, ua.AttributeIds.UserAccessLevel):
            server.tloop.post(variable.aio_obj.set_attr_bit(level, ua.AccessLevel.HistoryRead))
        self.node = variable.nodeid
        self.history = server.aio_obj.iserver.history_manager.storage
        server.tloop.post(self.history.new_historized_node(self.node, None))

    def store(self, minute, counts=WAVE, axis=0, stated=None, pack=None):
        pack = pack or [stated or len(counts), *counts, 3200, 4, 0, axis, 0, 0]
        value = ua.DataValue(ua.Variant(pack), SourceTimestamp=EPOCH + timedelta(minutes=minute))
        self.server.tloop.post(self.history.save_node_value(self.node, value))

    def sensor(self, **settings):
        return IQunet(self.url, **{"mac": self.mac, "poll": 0.01, "timeout": 60} | settings)


@pytest.fixture
def station(server):
    return Station(server)


def minute(capture):
    return (capture[0].start - EPOCH).total_seconds() / 60


def test_the_latest_waveform_comes_first_and_new_ones_follow(station):
    station.store(0)
    station.store(1, axis=2)
    captures = iter(station.sensor(captures=3))
    first = next(captures)
    assert (list(first), minute(first), first["z"].fs, first["z"].unit) == (["z"], 1, 3200, "g")
    assert list(first["z"].samples) == [0, 1, -2, 0.5]
    station.store(2)
    station.store(3, axis=1)
    assert [(*capture, minute(capture)) for capture in captures] == [("x", 2), ("y", 3)]


def test_since_gives_the_backlog_of_one_axis(station):
    for when in range(9):
        station.store(when, axis=when % 3)
    sensor = station.sensor(axis="Y", since="2026-05-01T00:04:00", captures=2)
    assert [minute(capture) for capture in sensor] == [4, 7]


def test_opening_again_never_repeats_a_waveform(station):
    station.store(0)
    station.store(1, axis=1)
    sensor = station.sensor(axis="x", captures=1, patience=0.05)
    assert [minute(capture) for capture in sensor] == [0]
    with pytest.raises(cmsdk.SensorError, match="no new waveform"):
        list(sensor)
    station.store(2)
    station.store(3)
    assert [minute(capture) for capture in sensor] == [3]


def test_damaged_waveforms_are_flagged_and_junk_is_skipped(station):
    station.store(0, stated=1024)
    station.store(1, pack=[1, 2])
    station.store(2, pack="text")
    station.store(3, axis=9)
    station.store(4, counts=[511, -512, 3, 511])
    short, clipped = station.sensor(since=EPOCH, captures=2)
    assert "4 of its 1024" in short[0].problems[0]
    assert "overloaded" in clipped[0].problems[0]


def test_a_fault_is_diagnosed_from_the_server(station):
    samples = SimulatedRig(fs=3200, seconds=2.56, resonances=1000).signal().samples
    station.store(0, counts=np.rint(samples * 128).astype(int).tolist())
    sensor = station.sensor(captures=1)
    (diagnosis,) = cmsdk.Monitor.preset("physics", sensor=sensor, rpm=1797, bearing="6205").run()
    assert diagnosis.verdict == "outer_race"


def test_it_carries_on_after_the_server_drops_the_connection(station, server):
    station.store(0)
    captures = iter(station.sensor(captures=2, backoff=0, timeout=2, retries=30))
    next(captures)
    for transport in list(server.aio_obj.iserver.asyncio_transports):
        server.tloop.loop.call_soon_threadsafe(transport.abort)
    station.store(1)
    assert [minute(capture) for capture in captures] == [1]


def test_closing_unblocks_a_wait_and_releases_the_server(
    station, server, closed_while_reading, eventually
):
    with station.sensor(poll=600) as sensor:
        assert closed_while_reading(sensor) == []
    eventually(lambda: not server.aio_obj.iserver.asyncio_transports)


def test_conformance(station):
    for when in range(20):
        station.store(when)
    check_sensor(station.sensor(since=EPOCH))


def test_an_unknown_sensor_is_told_from_those_present(station):
    with pytest.raises(cmsdk.SensorError, match=station.mac):
        station.sensor(mac="00:00:00:00").open()


def test_a_silent_server_times_out_without_showing_the_password():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"opc.tcp://user:secret@127.0.0.1:{silent.getsockname()[1]}/"
        with pytest.raises(cmsdk.SensorError) as caught:
            IQunet(url, mac="ab:cd:12:34", timeout=0.05, retries=0).open()
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("setting", [{"url": "http://127.0.0.1:1"}, {"mac": "ab"}, {"axis": "w"}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(cmsdk.SettingError):
        IQunet(**{"url": "opc.tcp://127.0.0.1:1", "mac": "ab:cd:12:34"} | setting)
