"""The record stream of a busy RTEMS target: version 10, 32 bits, four CPUs."""

import random
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

CPUS, TASKS, HZ, CHUNK_ITEMS = 4, 16, 100_000_000, 4000
WRAP = 1 << 22
IDLE, TASK = 0x09010001, 0x0A010001

# Event numbers.
VERSION, FREQUENCY, PER_CPU_COUNT, PROCESSOR, PROCESSOR_MAXIMUM = 1, 4, 6, 9, 10
THREAD_ID, THREAD_NAME, THREAD_STACK_CURRENT, THREAD_SWITCH_IN, THREAD_SWITCH_OUT = 11, 12, 299, 305, 306
FUNCTION_ENTRY, FUNCTION_EXIT, INTERRUPT_ENTRY, INTERRUPT_EXIT = 63, 64, 71, 72
UPTIME_HIGH, UPTIME_LOW, USER_0 = 322, 323, 512

Item = tuple[int, int, int]  # The count, the event and the data.


def _opening() -> Iterator[Item]:
    yield from (
        (0, VERSION, 10),
        (0, PROCESSOR_MAXIMUM, CPUS - 1),
        (0, PER_CPU_COUNT, 8192),
        (0, FREQUENCY, HZ),
    )
    names = {IDLE + cpu: b"IDLE" for cpu in range(CPUS)} | {TASK + i: b"T%03d" % i for i in range(TASKS)}
    for thread, name in names.items():
        yield from ((0, THREAD_ID, thread), (0, THREAD_NAME, int.from_bytes(name, "little")))


def _work(cpu: int) -> Iterator[Item]:
    rng = random.Random(cpu)
    threads = [IDLE + cpu, *range(TASK + cpu, TASK + TASKS, CPUS)]
    now, due, running = HZ, 0, threads[0]
    while True:
        now += 1 + rng.getrandbits(14)
        if now >= due:
            uptime, due = (now << 32) // HZ, now + WRAP * 9 // 10
            yield from ((now, UPTIME_LOW, uptime & 0xFFFFFFFF), (now, UPTIME_HIGH, uptime >> 32))
        choice = rng.random()
        if choice < 0.45:
            yield from ((now, THREAD_SWITCH_OUT, running), (now, THREAD_STACK_CURRENT, rng.getrandbits(12)))
            running = rng.choice(threads)
            yield now, THREAD_SWITCH_IN, running
        elif choice < 0.7:
            yield from ((now, INTERRUPT_ENTRY, 29), (now + 1, INTERRUPT_EXIT, 29))
        elif choice < 0.85:
            code = 0x40000000 + rng.getrandbits(16)
            yield from ((now, FUNCTION_ENTRY, code), (now + 1, FUNCTION_EXIT, code))
        else:
            yield now, USER_0, rng.getrandbits(32)


def write_records(path: Path, items: int) -> None:
    pack = struct.Struct("<II").pack
    cpus = [_work(cpu) for cpu in range(CPUS)]
    with path.open("wb") as out:
        out.write(pack(0x11111111, 0x82E14EC1))
        out.writelines(pack(event, data) for _, event, data in _opening())
        for turn in range(items // CHUNK_ITEMS):
            chunk = islice(cpus[turn % CPUS], CHUNK_ITEMS)
            out.write(pack(PROCESSOR, turn % CPUS))
            out.write(b"".join([pack(count % WRAP << 10 | event, data) for count, event, data in chunk]))
