"""Writes the smallest traces that a test of the command line needs: one stream, one kind of event."""

import struct

METADATA = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
trace { major = 1; minor = 8; byte_order = le; };
%s
event { name = "tick"; fields := struct { %s }; };
"""

CLOCK = """clock { name = boot; freq = 1000000000; offset_s = %d; };
stream { event.header := struct { integer { size = 64; align = 8; map = clock.boot.value; } timestamp; }; };
"""


def write_trace(folder, fields, data, clock=""):
    """A trace whose events have `fields`, and no time unless `clock` declares one."""
    (folder / "metadata").write_text(METADATA % (clock, fields))
    (folder / "stream").write_bytes(data)
    return folder


def write_timed_trace(folder, origin_seconds, times):
    """An event at each of `times`, in nanoseconds from the origin. Its field `n` counts from 0."""
    data = b"".join(struct.pack("<QI", time, n) for n, time in enumerate(times))
    return write_trace(folder, "u32 n;", data, CLOCK % origin_seconds)
