"""One wrong entry in LTTng's index changes no answer, wherever it is."""

import struct

import pytest

from tiny_traces import PACKETIZED, lttng_index, packets, read_ticks, time_of, write_trace

CHUNK = 4096  # Packets. A read can start only at the first of a chunk.
STREAM = packets(range(CHUNK + 300)) + packets(range(CHUNK + 302, CHUNK + 700), discarded=17)
BEGIN, END, DISCARDED, SEQUENCE = 24, 32, 40, 64


@pytest.mark.parametrize(
    ("entry", "field", "change"),
    [
        (CHUNK, BEGIN, 900),
        (CHUNK, BEGIN, -900),
        (CHUNK + 1, END, 10**12),
        (CHUNK + 1, DISCARDED, 5),
        (CHUNK + 1, SEQUENCE, 3),
        (CHUNK + 299, END, -900),
        (CHUNK + 300, DISCARDED, -17),
        (CHUNK + 300, SEQUENCE, -2),
    ],
)
def test_answers_are_those_without_an_index(sextant, tmp_path, entry, field, change):
    index, at = lttng_index(STREAM), 16 + 72 * entry + field
    struct.pack_into(">Q", index, at, struct.unpack_from(">Q", index, at)[0] + change)

    def answers():
        ticks = [
            read_ticks(sextant, tmp_path, f"--begin={time_of(n)}ns", f"--end={time_of(n + 3)}ns", status=0)
            for n in (10 * CHUNK - 5, 10 * CHUNK)
        ]
        tables = sextant.json("info", tmp_path)
        return ticks, tables

    write_trace(tmp_path, PACKETIZED, {"stream": STREAM})
    expected = answers()
    write_trace(tmp_path, PACKETIZED, {"index/stream.idx": index})
    assert answers() == expected
