import contextlib
import re
import socket
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmsdk import Signal
from cmsdk_drivers.wireless import messages
from cmsdk_drivers.wireless.framing import MAGIC, MAX_PAYLOAD, Frame, FrameParser

payloads = st.lists(st.binary(max_size=60), min_size=1, max_size=8)
noise = st.lists(st.binary(max_size=30) | st.sampled_from([MAGIC, MAGIC[:2]])).map(b"".join)


def frames_of(contents):
    return [Frame(0x82, number, payload) for number, payload in enumerate(contents)]


def parse(stream, step):
    parser = FrameParser()
    return [f for at in range(0, len(stream), step) for f in parser.feed(stream[at : at + step])]


@settings(max_examples=200)
@given(payloads, noise, st.integers(1, 50))
def test_frames_are_found_among_any_bytes_however_they_arrive(contents, junk, step):
    frames = frames_of(contents)
    assert parse(b"".join(junk + frame.encode() for frame in frames), step) == frames


@settings(max_examples=200)
@given(noise, st.integers(1, 50))
def test_arbitrary_bytes_give_no_frame(junk, step):
    assert parse(junk, step) == []


def test_any_flipped_bit_costs_exactly_its_own_frame():
    before, hit, after = frames_of([b"one", b"two", b"three"])
    for bit in range(8 * len(hit.encode())):
        damaged = bytearray(hit.encode())
        damaged[bit // 8] ^= 1 << bit % 8
        assert parse(before.encode() + damaged + after.encode(), 7) == [before, after]


@settings(max_examples=200)
@given(payloads, st.integers(0), st.integers(1, 100), noise)
def test_a_spliced_stream_gives_only_frames_that_were_sent(contents, at, cut, junk):
    frames = frames_of(contents)
    stream = b"".join(frame.encode() for frame in frames)
    at %= len(stream)
    assert set(parse(stream[:at] + junk + stream[at + cut :], 64)) <= set(frames)


def test_repeats_are_dropped_and_the_sequence_wraps():
    numbers = [2**32 - 2, 2**32 - 2, 2**32 - 1, 0, 2**32 - 1, 5]
    stream = b"".join(Frame(1, number, b"").encode() for number in numbers)
    assert [frame.sequence for frame in parse(stream, 99)] == [2**32 - 2, 2**32 - 1, 0, 5]


def test_the_parser_holds_at_most_one_frame():
    parser = FrameParser()
    unfinished = Frame(1, 0, bytes(MAX_PAYLOAD)).encode()[:20]
    for chunk in [unfinished, MAGIC * 300, bytes(5000)] * 100:
        parser.feed(chunk)
        assert parser.pending < MAX_PAYLOAD + 20


@settings(max_examples=300)
@given(st.sampled_from([0, 1, 2, 0x81, 0x82, 0x83, 0x84]), st.binary(min_size=25, max_size=60))
def test_any_payload_decodes_or_is_called_malformed(kind, payload):
    with contextlib.suppress(messages.MalformedMessage):
        message = messages.decode(Frame(kind, 0, payload))
        if isinstance(message, messages.Data):
            message.samples()
        assert (message is None) == (kind == 0)
        assert kind == 0 or payload.startswith(message.frame(0).payload)


@given(st.lists(st.tuples(*[st.integers(-(2**23), 2**23 - 1)] * 2, st.booleans()), min_size=1))
def test_samples_are_24_bit_little_endian_and_interleaved(rows):
    first, second, tach = map(np.array, zip(*rows, strict=True))
    packed = messages.pack_samples(np.array([first, second]), tach)
    plain = b"".join(v.to_bytes(3, "little", signed=True) for row in rows for v in row[:2])
    assert packed.startswith(plain)
    data = messages.Data(1, 0, 1000, 1, len(rows), 0b1000_1010, bytes(8), packed)
    counts, level = data.samples()
    assert [list(counts[1]), list(counts[3]), list(level)] == [
        list(first),
        list(second),
        list(tach),
    ]


def test_the_exchange_in_the_manual_is_what_the_mock_does(mock_daq):
    manual = (Path(__file__).parents[2] / "docs" / "hardware.md").read_text(encoding="utf-8")
    lines = re.findall(r"^(host|DAQ) +((?:[0-9a-f]{2,} *)+)$", manual, re.MULTILINE)
    sent, expected = (
        bytes.fromhex("".join(text for who, text in lines if who == side))
        for side in ("host", "DAQ")
    )
    # The first frame, built from the manual's table with no help from the package.
    fields = struct.pack("<4sBBHI", b"CMDQ", 1, 1, 0, 0)
    assert sent.startswith(fields + struct.pack("<I", zlib.crc32(fields)) * 2)
    daq = mock_daq(Signal([1, -1], fs=2000, rpm=1500), ideal=True)
    host, port = daq.address.split(":")
    with socket.create_connection((host, int(port)), 30) as link, link.makefile("rb") as replies:
        link.sendall(sent)
        assert replies.read(len(expected)) == expected


@pytest.mark.parametrize(
    "frame",
    [Frame(1, 0, b"", version=2), Frame(2, 0, b"short"), messages.Start(1, 0, 0, 0, 1).frame(0)],
)
def test_the_mock_refuses_a_bad_request(mock_daq, ramp, frame):
    host, port = mock_daq(ramp).address.split(":")
    with socket.create_connection((host, int(port)), 30) as link, link.makefile("rb") as replies:
        link.sendall(frame.encode())
        (reply,) = FrameParser().feed(replies.read())
    assert messages.decode(reply).code == messages.REFUSED
