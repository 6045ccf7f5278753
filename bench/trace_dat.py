"""A long trace.dat, made of a real one's pages again and again, each time later."""

import struct
from collections.abc import Iterator
from pathlib import Path

PAGE, PAGE_HEAD = 4096, 16
PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31


def _absolute_stamps(pages: bytes) -> Iterator[int]:
    """The places of the entries that hold a whole time, and not the time since the last."""
    for page in range(0, len(pages), PAGE):
        at = page + PAGE_HEAD
        end = at + struct.unpack_from("<H", pages, page + 8)[0]
        while at + 8 <= end:
            head, word = struct.unpack_from("<II", pages, at)
            kind = head & 31
            if kind == TIME_STAMP:
                yield at
            at += 8 if kind >= TIME_EXTEND else 4 + (word if kind in (0, PADDING) else 4 * kind)


def _later(pages: bytes, stamps: list[int], shift: int) -> bytearray:
    copy = bytearray(pages)
    for at in range(0, len(pages), PAGE):
        struct.pack_into("<Q", copy, at, struct.unpack_from("<Q", pages, at)[0] + shift)
    for at in stamps:  # The time fills the two words, but for the five bits of the kind.
        struct.pack_into("<Q", copy, at, struct.unpack_from("<Q", pages, at)[0] + (shift << 5))
    return copy


def repeat_recording(source: Path, path: Path, copies: int, cpus: int) -> None:
    """`source` is of version 6, from a little-endian kernel of 64 bits, with no instances."""
    data = source.read_bytes()
    table = data.index(b"flyrecord\0") + 10
    places = [struct.unpack_from("<QQ", data, table + 16 * cpu) for cpu in range(cpus)]
    buffers = [data[offset : offset + size] for offset, size in places]
    times = [struct.unpack_from("<Q", pages, at)[0] for pages in buffers for at in range(0, len(pages), PAGE)]
    period = max(times) - min(times) + 2 * 10**9  # The last page starts before the recording ends.
    head = bytearray(data[: places[0][0]])
    offset = len(head)
    for cpu, pages in enumerate(buffers):
        struct.pack_into("<QQ", head, table + 16 * cpu, offset, copies * len(pages))
        offset += copies * len(pages)
    with path.open("wb") as out:
        out.write(head)
        for pages in buffers:
            stamps = list(_absolute_stamps(pages))
            out.writelines(_later(pages, stamps, copy * period) for copy in range(copies))
