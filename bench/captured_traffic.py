"""A capture of a busy server, as `tcpdump -s 96` writes it: 64 connections at a time, of 50 requests each."""

import random
import struct
from collections.abc import Iterator
from pathlib import Path

SNAP, CONNECTIONS, REQUESTS = 96, 64, 50
FIN, SYN, PUSH, ACK = 1, 2, 8, 16
SERVER, FIRST_CLIENT, PORT = 0xC0000201, 0xC6120000, 7777
ETHERNET = b"\2\0\0\0\0\1\2\0\0\0\0\2\x08\0"
HEADERS = struct.Struct(">14sHHHHBBHII HHIIBBHI")


def _frames(rng: random.Random) -> Iterator[tuple[bytes, int]]:
    """What is kept of each frame, and its length on the wire."""
    while True:
        addresses = FIRST_CLIENT + rng.getrandbits(12), SERVER
        ports = 32768 + rng.getrandbits(14), PORT
        seqs, data = [rng.getrandbits(31), rng.getrandbits(31)], rng.randbytes(SNAP - HEADERS.size)
        steps = [(0, SYN, 0), (1, SYN | ACK, 0), (0, ACK, 0)]
        for _ in range(REQUESTS):
            steps += [
                (0, PUSH | ACK, 20 + rng.getrandbits(7)),
                (1, PUSH | ACK, 1 + rng.getrandbits(10)),
                (0, ACK, 0),
            ]
        for ident, (side, flags, size) in enumerate(
            [*steps, (0, FIN | ACK, 0), (1, FIN | ACK, 0), (0, ACK, 0)]
        ):
            ip = 0x4500, 40 + size, ident, 0x4000, 64, 6, 0, addresses[side], addresses[1 - side]
            tcp = (
                ports[side],
                ports[1 - side],
                seqs[side],
                seqs[1 - side] * (flags != SYN),
                0x50,
                flags,
                65535,
                0,
            )
            yield HEADERS.pack(ETHERNET, *ip, *tcp) + data[:size], HEADERS.size + size
            seqs[side] += size + bool(flags & (SYN | FIN))


def write_capture(path: Path, packets: int) -> None:
    rng, pack = random.Random(1), struct.Struct("<4I").pack
    connections = [_frames(rng) for _ in range(CONNECTIONS)]
    now = 1_700_000_000 * 10**9
    with path.open("wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, SNAP, 1))
        for _ in range(packets):
            now += 500 + rng.getrandbits(14)
            kept, length = next(connections[now % CONNECTIONS])
            out.write(pack(*divmod(now, 10**9), len(kept), length) + kept)
