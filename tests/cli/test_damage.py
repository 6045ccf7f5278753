"""Damage costs as little as it can, is reported once with its place, and gives exit status 3."""

import random
import re
import struct
import subprocess

import pytest

from tiny_traces import (
    EVENT_BYTES,
    HEAD_BYTES,
    PACKET_BYTES,
    PACKETIZED,
    lttng_index,
    packetless_metadata,
    packets,
    read_ticks,
    time_of,
    write_trace,
)

SIZE_AT = 36


def survivors(sextant, folder, stream, offset, words, metadata=PACKETIZED, more=None):
    trace = write_trace(folder, metadata, {"stream": stream, **(more or {})})
    numbers, _, warnings = read_ticks(sextant, trace, status=3)
    assert len(warnings) == 1
    assert f"{trace}/stream, byte {offset}: " in warnings[0]
    assert re.search(words, warnings[0])
    assert sextant.json("stats", trace, status=3)["events"][0]["count"] == len(numbers)
    return numbers


def test_a_cut_file_keeps_every_whole_event(sextant, tmp_path):
    stream = packets(range(3))[: 2 * PACKET_BYTES + HEAD_BYTES + 4 * EVENT_BYTES + 5]
    assert survivors(sextant, tmp_path, stream, 2 * PACKET_BYTES, "claims 256 bytes") == list(range(24))


@pytest.mark.parametrize("bad", range(10))
def test_a_bad_event_costs_only_itself(sextant, tmp_path, bad):
    stream, offset = packets(range(3)), PACKET_BYTES + HEAD_BYTES + bad * EVENT_BYTES
    stream[offset] = 9
    words = f"no event with the id 9.*; skipped {EVENT_BYTES} bytes"
    assert survivors(sextant, tmp_path, stream, offset, words) == [n for n in range(30) if n != 10 + bad]


@pytest.mark.parametrize("bad", [0, 1, 2])
@pytest.mark.parametrize("indexed", [False, True])
def test_a_bad_header_costs_the_bytes_up_to_the_next_sound_one(sextant, tmp_path, bad, indexed):
    stream = packets(range(3))
    index = {"index/stream.idx": lttng_index(stream)} if indexed else None
    stream[bad * PACKET_BYTES] ^= 1
    numbers = survivors(sextant, tmp_path, stream, bad * PACKET_BYTES, "skipped 256 bytes", more=index)
    assert numbers == [n for n in range(30) if n // 10 != bad]
    assert sextant.json("info", tmp_path, status=3)["traces"][0]["lost_packets"] == 0


@pytest.mark.parametrize("size", [PACKET_BYTES + 8, 2 * PACKET_BYTES, 3 * PACKET_BYTES, 1 << 40])
def test_a_packet_size_that_is_too_large_costs_no_event(sextant, tmp_path, size):
    stream = packets(range(4))
    struct.pack_into("<Q", stream, PACKET_BYTES + SIZE_AT, 8 * size)
    assert survivors(sextant, tmp_path, stream, PACKET_BYTES, "the next one starts") == list(range(40))


def test_a_zero_tail_is_the_end(sextant, tmp_path):
    stream = packets(range(2)) + bytes(5000)
    assert survivors(sextant, tmp_path, stream, 2 * PACKET_BYTES, "skipped 5000 bytes") == list(range(20))


@pytest.mark.parametrize("flaw", ["stale", "times", "offsets", "junk", "empty"])
def test_a_wrong_index_is_ignored(sextant, tmp_path, flaw):
    stream = packets(range(4))
    index = lttng_index(packets(range(2)) if flaw == "stale" else stream)
    if flaw in ("times", "offsets"):
        struct.pack_into(">Q", index, 16 + 72 + (24 if flaw == "times" else 0), 1200)
    index = {"junk": b"junk" * 50, "empty": b""}.get(flaw, index)
    trace = write_trace(tmp_path, PACKETIZED, {"stream": stream, "index/stream.idx": index})
    numbers, _, warnings = read_ticks(sextant, trace, "--begin", f"{time_of(5)}ns", status=0)
    assert (numbers, warnings) == (list(range(5, 40)), [])


def test_an_index_shows_that_a_file_was_cut_between_packets(sextant, tmp_path):
    index = {"index/stream.idx": lttng_index(packets(range(6)))}
    stream = packets(range(4))
    assert survivors(sextant, tmp_path, stream, len(stream), "512 bytes more", more=index) == list(range(40))


def test_a_sound_index_gives_the_packets_and_losses(sextant, tmp_path):
    stream = packets(range(600)) + packets(range(603, 700), discarded=17)
    trace = write_trace(tmp_path, PACKETIZED, {"stream": stream, "index/stream.idx": lttng_index(stream)})
    row = sextant.json("info", trace)["traces"][0]
    assert (row["packets"], row["lost_packets"], row["discarded_events"]) == (697, 3, 17)


def test_a_trace_with_bad_metadata_does_not_hide_the_others(sextant, tmp_path):
    write_trace(tmp_path / "good", PACKETIZED, {"stream": packets(range(1))})
    write_trace(tmp_path / "bad", "/* CTF 1.8 */\ntrace { major = ; };", {"stream": b"x"})
    numbers, _, warnings = read_ticks(sextant, tmp_path, status=3)
    assert numbers == list(range(10))
    assert "bad/metadata:2:" in warnings[0]
    assert "bad/metadata:2:" in sextant("print", tmp_path / "bad", status=1).stderr


def test_a_file_that_shrinks_while_it_is_read_is_damage(sextant, tmp_path):
    trace = write_trace(tmp_path, PACKETIZED, {"stream": packets(range(20000))})
    command = [sextant.path, "print", "--jobs", "1", trace]
    with subprocess.Popen(command, env=sextant.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        # The pipe fills, which holds the program near the start until the file has been cut.
        child.stdout.peek(1)
        with open(trace / "stream", "r+b") as stream:
            stream.truncate(10000 * PACKET_BYTES + HEAD_BYTES + 2 * EVENT_BYTES + 1)
        output, warnings = child.stdout.read(), child.stderr.read().decode()
    assert child.returncode == 3
    assert output.count(b"\n") == 100002
    assert len(warnings.splitlines()) == 1
    assert "shrank" in warnings


def serial_capture(with_notes):
    """Each event's bytes, with irregular times as a real target has."""
    chance, time, events = random.Random(7), 3_000_000_000, []
    for n in range(200):
        time += chance.randrange(2_000, 60_000)
        events.append(struct.pack("<IBI", time, 1, n))
        if with_notes and n % 3 == 0:
            events[-1] += struct.pack("<IB", time + 500, 2) + b"note %d\0" % n
    return events


@pytest.mark.parametrize("with_notes", [False, True])
@pytest.mark.parametrize("start", [b"*** Booting Zephyr OS ***\r\n", b"\xff", b"junk\x01junk!!", 3, 5])
def test_a_capture_that_starts_in_junk_is_resynchronised(sextant, tmp_path, start, with_notes):
    whole = b"".join(serial_capture(with_notes))
    stream = whole[start:] if isinstance(start, int) else start + whole
    numbers = survivors(sextant, tmp_path, stream, 0, "skipped", packetless_metadata())
    assert numbers == list(range(isinstance(start, int), 200))


@pytest.mark.parametrize("bad", [2, 100])
def test_an_undeclared_event_in_a_capture_costs_only_itself(sextant, tmp_path, bad):
    events = serial_capture(with_notes=False)
    events[bad] = events[bad][:4] + b"\x77unknown payload"
    words = "no event with the id 119.*; skipped 20 bytes"
    numbers = survivors(sextant, tmp_path, b"".join(events), 9 * bad, words, packetless_metadata())
    assert numbers == [n for n in range(200) if n != bad]


@pytest.mark.parametrize("tail", [bytes(4096), random.Random(1).randbytes(50_000)], ids=["zeros", "noise"])
def test_no_event_is_made_up_from_a_captures_tail(sextant, tmp_path, tail):
    stream = b"".join(serial_capture(with_notes=False))
    words = f"skipped {len(tail)} bytes"
    assert survivors(sextant, tmp_path, stream + tail, 1800, words, packetless_metadata()) == list(range(200))
