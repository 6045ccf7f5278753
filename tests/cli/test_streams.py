"""How files become streams, and streams that are odd without being damaged."""

import resource
import struct

from tiny_traces import PACKETIZED, packetless_metadata, packets, read_ticks, time_of, write_trace


def test_a_stream_split_over_files_and_chunks_is_one_stream(sextant, tmp_path):
    write_trace(tmp_path / "chunk-b", PACKETIZED, {"s_10": packets([1]), "s_9": packets([0])})
    write_trace(tmp_path / "deep/chunk-a", PACKETIZED, {"s_0": packets([2, 3])})
    assert read_ticks(sextant, tmp_path, status=0)[0] == list(range(40))
    rows = sextant.json("info", tmp_path)["traces"]
    assert [(row["streams"], row["packets"], row["lost_packets"]) for row in rows] == [(1, 4, 0)]


def test_packets_that_snapshots_share_count_once(sextant, tmp_path):
    for name, sequences in {"a": range(4), "b": range(2, 6), "c": range(3, 5), "d": range(5, 7)}.items():
        write_trace(tmp_path / name, PACKETIZED, {"stream": packets(sequences)})
    assert read_ticks(sextant, tmp_path, status=0)[0] == list(range(70))


def test_two_producers_with_one_uuid_lose_nothing(sextant, tmp_path):
    other = packets(range(2))
    struct.pack_into("<Q", other, 12, time_of(0) - 49)
    write_trace(tmp_path / "a", PACKETIZED, {"stream": packets(range(2))})
    write_trace(tmp_path / "b", PACKETIZED, {"stream": other})
    assert read_ticks(sextant, tmp_path, status=0)[0] == sorted(2 * list(range(20)))


def test_a_trace_given_twice_or_through_a_loop_of_links_is_read_once(sextant, tmp_path):
    trace = write_trace(tmp_path / "trace", packetless_metadata(), {"stream": struct.pack("<IBI", 5, 1, 7)})
    (trace / "up").symlink_to(tmp_path)
    assert read_ticks(sextant, tmp_path, trace, trace / "metadata", status=0)[0] == [7]


def test_streams_saved_without_metadata_open_with_it(sextant, tmp_path):
    (tmp_path / "capture").mkdir()
    (tmp_path / "capture/serial.bin").write_bytes(packets([0]))
    metadata = tmp_path / "capture/layout"
    metadata.write_text(PACKETIZED)
    assert "--metadata" in sextant("print", tmp_path / "capture", status=1).stderr
    for given in ("capture", "capture/serial.bin"):
        assert read_ticks(sextant, tmp_path / given, "--metadata", metadata, status=0)[0] == list(range(10))


def test_notes_beside_the_streams_cost_one_line_of_warning(sextant, tmp_path):
    files = {"stream": packets([0]), "README": b"Recorded on Monday.\n", "notes.txt": b"slow\n", "empty": b""}
    numbers, _, warnings = read_ticks(sextant, write_trace(tmp_path, PACKETIZED, files), status=0)
    assert numbers == list(range(10))
    assert len(warnings) == 1


def test_begin_seeks_past_what_it_does_not_need(sextant, tmp_path):
    stream = packets(range(20000))
    stream[60] = 9  # Reading the first packet would now give exit status 3.
    trace = write_trace(tmp_path, PACKETIZED, {"stream": stream})
    span = ("--begin", f"{time_of(150_005)}ns", "--end", f"{time_of(150_021)}ns")
    assert read_ticks(sextant, trace, *span, status=0)[0] == list(range(150_005, 150_022))


def test_five_thousand_streams_need_no_more_than_1024_open_files(sextant, tmp_path):
    trace = write_trace(tmp_path, PACKETIZED, {f"s_{i}": packets([0], stream=i) for i in range(5000)})

    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    lines = sextant("print", trace, status=0, preexec_fn=limit_files).stdout.splitlines()
    assert [line.rsplit("n = ", 1)[1] for line in lines] == [f"{i // 5000} }}" for i in range(50_000)]


def ticks_at(folder, times, time_type):
    layout = "<IBI" if time_type == "t32" else "<QBI"
    stream = b"".join(struct.pack(layout, time, 1, n) for n, time in enumerate(times))
    return write_trace(folder, packetless_metadata(time_type), {"stream": stream})


def test_time_that_jumps_back_is_reported_and_can_be_unwrapped(sextant, tmp_path):
    trace = ticks_at(tmp_path, [100, 200, 5, 50], "t64")
    _, times, warnings = read_ticks(sextant, trace, status=0)
    assert times == [100, 200, 5, 50]
    assert len(warnings) == 1
    assert "byte 26: time steps back by 195" in warnings[0]
    assert read_ticks(sextant, trace, "--unwrap", "32", status=0)[1:] == (
        [100, 200, 2**32 + 5, 2**32 + 50],
        [],
    )


def test_a_step_of_almost_a_full_wrap_is_a_step_back(sextant, tmp_path):
    trace = ticks_at(tmp_path, [1000, 3000, 2000, 4000], "t32")
    _, times, warnings = read_ticks(sextant, trace, status=0)
    assert times == [1000, 3000, 2000, 4000]
    assert len(warnings) == 1
    assert "steps back by 1000 cycles" in warnings[0]
    assert read_ticks(sextant, trace, "--reordered", status=0)[1:] == ([1000, 3000, 2000, 4000], [])
