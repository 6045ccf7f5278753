"""Small RTEMS record streams, in version 10 and 32 bits, and the forms that they come in."""

import base64
import struct
import zlib

VERSION, FREQUENCY, RING_SIZE, PROCESSOR, LAST_PROCESSOR, THREAD_ID, THREAD_NAME = 1, 4, 6, 9, 10, 11, 12
CALL, RETURN, IRQ_ENTRY, IRQ_EXIT, SWITCH_IN, SWITCH_OUT = 63, 64, 71, 72, 305, 306
UPTIME_HIGH, UPTIME_LOW, USER = 322, 323, 512
IDLE, TASK, NAMELESS = 0x09010001, 0x0A010002, 0x0B010003

# A tick is a whole number of nanoseconds, and exact in the format's binary fractions.
HERTZ = 512
TICK = 10**9 // HERTZ


def item(event, data=0, tick=0):
    return struct.pack("<II", tick << 10 | event, data)


def switch(tick, leaving, coming):
    return item(SWITCH_OUT, leaving, tick) + item(SWITCH_IN, coming, tick)


def stream(body, second=1):
    """One CPU, whose tick 0 is at `second`. TASK is named WORK."""
    opening = [(VERSION, 10), (LAST_PROCESSOR, 0), (RING_SIZE, 4096), (FREQUENCY, HERTZ), (PROCESSOR, 0)]
    names = [(THREAD_ID, TASK), (THREAD_NAME, int.from_bytes(b"WORK", "little"))]
    items = [*opening, *names, (UPTIME_LOW, 0), (UPTIME_HIGH, second)]
    return struct.pack("<II", 0x11111111, 0x82E14EC1) + b"".join(item(*each) for each in items) + body


def counting(count, second=1):
    """USER_0 events whose data counts up from 0."""
    return stream(b"".join(item(USER, i, 1 + i // 100) for i in range(count)), second)


def dump(plain, packed=False):
    """The lines that a target prints."""
    kind = "BASE64 ZLIB" if packed else "BASE64"
    lines = base64.encodebytes(zlib.compress(plain) if packed else plain).decode().split()
    return [f"*** BEGIN OF RECORDS {kind} ***", *lines, f"*** END OF RECORDS {kind} ***"]


def log(lines, end="\n"):
    return "".join(line + end for line in ["boot: 256 MiB", *lines, "*** FATAL ***"]).encode()
