"""A long perf.data, made by repeating the records of a short one at later and later times."""

import struct
from array import array
from pathlib import Path

SAMPLE, FINISHED_ROUND = 9, 68
FIRST_FIELDS = 1 << 16 | 0b111  # IDENTIFIER, IP, TID and TIME, which put the time in a sample's fifth word.
TIME_WORD = 4
PAUSE_NS = 1_000_000


def repeat_recording(source: Path, target: Path, copies: int) -> None:
    whole = source.read_bytes()
    attr_size, attrs, attrs_size, start, size = struct.unpack_from("<5Q", whole, 16)
    for attr in range(attrs, attrs + attrs_size, attr_size):
        if struct.unpack_from("<Q", whole, attr + 24)[0] & FIRST_FIELDS != FIRST_FIELDS:
            raise ValueError(f"{source}: the samples have another layout")

    kept, time_places = bytearray(), []
    at, end = start, start + size
    while at < end:
        kind, length = struct.unpack_from("<I2xH", whole, at)
        if kind == SAMPLE:
            time_places.append(len(kept) // 8 + TIME_WORD)
        if kind in (SAMPLE, FINISHED_ROUND):
            kept += whole[at : at + length]
        at += length
    words = array("Q", kept)
    times = [words[place] for place in time_places]
    step = max(times) - min(times) + PAUSE_NS

    added = (copies - 1) * len(kept)
    head, features = bytearray(whole[:end]), bytearray(whole[end:])
    struct.pack_into("<Q", head, 48, size + added)
    for entry in range(0, 16 * int.from_bytes(whole[72:104], "little").bit_count(), 16):
        struct.pack_into("<Q", features, entry, struct.unpack_from("<Q", features, entry)[0] + added)
    with target.open("wb") as out:
        out.write(head)
        for _ in range(copies - 1):
            for place in time_places:
                words[place] += step
            out.write(words)
        out.write(features)
