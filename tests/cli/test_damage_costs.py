"""Damage unmakes nothing before it, and what costs no event is no damage."""

import io
import json
import random
import struct
import tarfile

import pytest

from kernel_traces import SLEEPING, KernelTrace
from program_trace import columns
from record_stream import counting
from stamped_traces import printed_times, stamped_trace
from tiny_traces import PACKETIZED, packetless_metadata, packets, read_ticks, write_trace

ZEPHYR = """/* CTF 1.8 */
typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;
trace { major = 1; minor = 8; byte_order = le; };
stream { %s event.header := struct { u32 timestamp; u8 id; }; };
event { name = thread_switched_out; id = 16; fields := struct { u32 thread_id; string name; }; };
event { name = thread_switched_in; id = 17; fields := struct { u32 thread_id; string name; }; };
"""
THREAD = "tid", "comm", "running", "switches"


def switches(times_and_threads):
    return b"".join(
        struct.pack("<IBI", time, 17 - n % 2, thread) + b"t%d\0" % thread
        for n, (time, thread) in enumerate(times_and_threads)
    )


@pytest.mark.parametrize(
    "tail", [b"\x10\x27\0\0\x11\x01", b"\xff" * 40, bytes(500)], ids=["cut", "junk", "zeros"]
)
@pytest.mark.parametrize("sized", [False, True])
def test_damage_at_the_end_changes_nothing_in_a_declared_model(sextant, tmp_path, tail, sized):
    events = switches([(1000, 1), (2000, 1), (3000, 2), (3500, 2), (4000, 1), (6000, 1), (7000, 3)])
    metadata = ZEPHYR % ("packet.context := struct { u32 packet_size; };" if sized else "")
    whole, cut = events, events + tail
    if sized:
        whole, cut = struct.pack("<I", 32 + 8 * len(whole)) + whole, struct.pack("<I", 80000) + cut
    if sized and not any(tail):
        cut = whole + tail
    expected = sextant.json("threads", write_trace(tmp_path / "whole", metadata, {"s": whole}))["threads"]
    found = sextant.json("threads", write_trace(tmp_path / "cut", metadata, {"s": cut}), status=3)["threads"]
    assert {("t1", 3000), ("t2", 500), ("t3", 0)} <= set(columns(expected, "comm", "running"))
    assert columns(found, *THREAD) == columns(expected, *THREAD)


def test_a_thread_keeps_its_name_in_the_list_when_another_stream_goes_on(sextant, tmp_path):
    files = {"a": switches([(1000, 1), (2000, 1)]) + b"\1\2\3", "b": switches([(5000, 2), (6000, 2)])}
    rows = sextant.json("threads", write_trace(tmp_path, ZEPHYR % "", files), status=3)["threads"]
    assert ("t1", 1000) in columns(rows, "comm", "running")


def test_a_cut_in_a_kernel_packet_keeps_what_came_before_it(sextant, tmp_path):
    trace = KernelTrace(names={7: "worker"})
    for start in range(1000, 6000, 1000):
        trace.switch(start, 0, 0, 7)
        trace.syscall(start + 100, start + 300, 0, "read", fd=3)
        trace.switch(start + 500, 0, 7, 0, SLEEPING)
    trace.wake(9000, 0, 7)
    stream = trace.write(tmp_path) / "channel0_0"
    stream.write_bytes(stream.read_bytes()[:-5])
    assert ("worker", 2500) in columns(
        sextant.json("threads", tmp_path, status=3)["threads"], "comm", "running"
    )
    assert columns(sextant.json("syscalls", tmp_path, status=3)["summary"], "count", "max") == [(5, 200)]


@pytest.mark.parametrize("bounds", [False, True])
def test_a_cut_casts_no_doubt_on_the_pairs_before_it(sextant, tmp_path, bounds):
    runs = [list(range(start, start + 1000, 100)) for start in (1000, 2000)]
    extra = [{"timestamp_begin": run[0], "timestamp_end": run[-1]} if bounds else {} for run in runs]
    stream = (
        stamped_trace(tmp_path, [{"events": run, **more} for run, more in zip(runs, extra, strict=True)])
        / "stream_0"
    )
    stream.write_bytes(stream.read_bytes()[:-2])
    assert columns(sextant.json("latency", tmp_path, status=3)["summary"], "pairs", "doubtful") == [(9, 0)]


def test_a_bad_event_in_a_real_packet_costs_little_and_moves_nothing(sextant, demo_trace, tmp_path):
    files = {path.name: path.read_bytes() for path in demo_trace.iterdir() if path.is_file()}
    whole = sextant("print", "--no-delta", demo_trace).stdout.splitlines()
    chance = random.Random(3)
    for _ in range(8):
        data = bytearray(files["messages_0"])
        at = chance.randrange(200, len(data) - 5000)
        data[at : at + 60] = b"\xee" * 60
        write_trace(tmp_path, "", {**files, "messages_0": data})
        lines = sextant("print", "--no-delta", tmp_path, status=3).stdout.splitlines()
        assert len(set(whole) - set(lines)) <= 5
        assert len(set(lines) - set(whole)) <= 1  # The event in whose fields the junk starts.


def tar_of(data):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        member = tarfile.TarInfo("stream_0")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


STRAYS = {
    "records.bin": random.Random(1).randbytes(3000),
    "NOTES": b"Recorded on Monday,\nwith the fan off.\n",
    "firmware": b"\x7fELF" + bytes(100),
    "backup.tar": tar_of(packets([5])),
    "Thumbs.db": b"\xd0\xcf\x11\xe0" + bytes(50),
}


@pytest.mark.parametrize("name", STRAYS)
def test_a_stray_file_is_no_damage(sextant, tmp_path, name):
    trace = write_trace(tmp_path, PACKETIZED, {"stream_0": packets([0]), name: STRAYS[name]})
    (trace / "latest.link").symlink_to("nowhere")
    assert read_ticks(sextant, trace, status=0)[0] == list(range(10))


@pytest.mark.parametrize("name", ["NOTES", "firmware", "backup.tar"])
def test_a_stray_file_beside_a_capture_gives_no_events(sextant, tmp_path, name):
    trace = write_trace(
        tmp_path, packetless_metadata(), {"s": struct.pack("<IBI", 5, 1, 7), name: STRAYS[name]}
    )
    assert read_ticks(sextant, trace, status=0)[0] == [7]


@pytest.mark.parametrize("name", ["stream_1", "other_0", "stream_1.gz"])
def test_a_stream_that_was_overwritten_is_damage(sextant, tmp_path, name):
    trace = write_trace(tmp_path, PACKETIZED, {"stream_0": packets([0]), name: STRAYS["records.bin"]})
    assert read_ticks(sextant, trace, status=3)[0] == list(range(10))


def test_what_a_killed_convert_left_is_not_read(sextant, tmp_path):
    write_trace(tmp_path / "trace", PACKETIZED, {"stream": packets([0])})
    write_trace(
        tmp_path / ".sextant-partial-abc123/out", packetless_metadata(), {"s": struct.pack("<IBI", 5, 1, 77)}
    )
    assert read_ticks(sextant, tmp_path, status=0)[0] == list(range(10))


def test_a_link_to_a_neighbour_in_an_archive_is_no_damage(sextant, tmp_path):
    write_trace(tmp_path / "all/monday", PACKETIZED, {"stream": packets([0])})
    (tmp_path / "all/latest").symlink_to("monday")
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.add(tmp_path / "all", "all")
    assert read_ticks(sextant, tmp_path / "all.tar", status=0)[0] == list(range(10))


@pytest.mark.parametrize("name", ["records.bin", "run2", "stream.bin"])
def test_rtems_output_may_lie_beside_its_input(sextant, tmp_path, name):
    (tmp_path / name).write_bytes(counting(50))
    sextant("rtems", "-o", tmp_path, tmp_path / name, status=0)
    assert sextant.json("stats", tmp_path)["events"] == sextant.json("stats", tmp_path / name)["events"]


@pytest.mark.parametrize("leap", [2**30, 2**31 - 1, 7 * 2**29])
def test_junk_that_passes_for_an_event_moves_no_later_one_by_a_wrap(sextant, tmp_path, leap):
    times = list(range(10_000, 200_000, 1000))
    packet = {"timestamp_begin": 0, "timestamp_end": times[-1], "events": times}
    stream = stamped_trace(tmp_path, [packet]) / "stream_0"
    data = bytearray(stream.read_bytes())
    struct.pack_into("<IIB", data, 20 + 9 * 50 + 1, leap, 0, 0x77)
    stream.write_bytes(data)
    lines = sextant("print", "--format", "json", tmp_path, status=3).stdout.splitlines()
    assert {json.loads(line)["time"] for line in lines} - set(times) == {leap}


@pytest.mark.parametrize("flip", [0x10, 0x40, 0xC0])
def test_a_damaged_stamp_of_lttngs_moves_no_other_past_the_packets_end(sextant, tmp_path, flip):
    metadata = """/* CTF 1.8 */
        typealias integer { size = 16; } := u16; typealias integer { size = 32; } := u32;
        typealias integer { size = 64; } := u64;
        trace { major = 1; minor = 8; byte_order = le; }; env { tracer_name = "lttng-ust"; };
        stream {
            packet.context := struct { u64 timestamp_begin; u64 timestamp_end; };
            event.header := struct {
                enum : u16 { compact = 0 ... 65534, extended = 65535 } id;
                variant <id> {
                    struct { u32 timestamp; } compact; struct { u32 id; u64 timestamp; } extended;
                } v;
            };
        };
        event { name = e; id = 0; };"""
    times = [2**40 + 1000 * n for n in range(10)]
    data = bytearray(struct.pack("<QQ", times[0], times[-1]))
    data += b"".join(struct.pack("<HI", 0, time % 2**32) for time in times)
    data[16 + 6 * 4 + 5] ^= flip
    found = printed_times(sextant, write_trace(tmp_path, metadata, {"s": data}))
    assert found[:4] + found[5:] == times[:4] + times[5:]


@pytest.mark.parametrize("in_packet", [False, True])
@pytest.mark.parametrize(("bits", "junk"), [(32, 0x6B3A_91C4), (64, 0x16B3_A91C_4D2E_7F05)])
def test_damage_that_begins_in_a_stamp_costs_only_its_events(sextant, tmp_path, bits, junk, in_packet):
    times = sorted(random.Random(bits).sample(range(10**8), 200))
    packet = {"timestamp_begin": 0, "timestamp_end": times[-1], "events": times}
    stream = stamped_trace(tmp_path, [packet] if in_packet else times, bits=bits) / "stream_0"
    data, size = bytearray(stream.read_bytes()), 5 + bits // 8
    at = len(data) - 150 * size + 1
    data[at : at + 2 * size] = junk.to_bytes(bits // 8, "little").ljust(2 * size, b"\x77")
    stream.write_bytes(data)
    lines = sextant("print", "--format", "json", tmp_path, status=3).stdout.splitlines()
    found = [json.loads(line)["time"] for line in lines]
    assert found[:50] + found[-146:] == times[:50] + times[-146:]
    assert set(found) - set(times) == {junk}
