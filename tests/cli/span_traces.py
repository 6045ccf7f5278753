"""Writes a program's own events, of any names and fields, in one stream."""

import struct
import uuid

METADATA = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
env { hostname = "box"; %s };
clock { name = monotonic; uuid = "%s"; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := stamp;
stream {
    packet.context := struct {
        stamp timestamp_begin; stamp timestamp_end; u64 packet_size; u64 events_discarded;
    };
    event.header := struct { u64 id; stamp timestamp; };
    event.context := struct { %s };
};
"""
BOOT = uuid.uuid5(uuid.NAMESPACE_DNS, "box")  # As a KernelTrace of that host has it.
LTTNG = 'domain = "ust"; tracer_name = "lttng-ust";'


def encode(values):
    return b"".join(f"{v}\0".encode() if isinstance(v, str) else struct.pack("<Q", v) for v in values)


class Program:
    """Events may come in any order. With `threads`, each has the context of LTTng, and N is "worker-N"."""

    def __init__(self, env=LTTNG, threads=True):
        self.env, self.threads = env, threads
        self.classes, self.events, self.losses = {}, [], []

    def event(self, time, tid, name, /, **fields):
        declaration = " ".join(
            f"{'string' if isinstance(v, str) else 'u64'} _{k};" for k, v in fields.items()
        )
        number = self.classes.setdefault((name, declaration), len(self.classes))
        context = (1, tid, f"worker-{tid}") if self.threads else ()
        self.events.append((time, encode([number, time, *context, *fields.values()])))

    def span(self, start, end, tid, name, /, verbs=("begin", "end"), **fields):
        """A time of None leaves that event out."""
        for time, verb in zip((start, end), verbs, strict=False):
            if time is not None:
                self.event(time, tid, f"{name}_{verb}", **fields)

    def call(self, start, end, tid, address):
        self.span(start, end, tid, "lttng_ust_cyg_profile:func", verbs=("entry", "exit"), addr=address)

    def lose(self, begin, end):
        """No event may lie in between."""
        self.losses.append((begin, end))

    def write(self, folder):
        folder.mkdir(parents=True)
        metadata = METADATA % (self.env, BOOT, "u64 vpid; u64 vtid; string procname;" * self.threads)
        for (name, fields), number in self.classes.items():
            metadata += f'event {{ name = "{name}"; id = {number}; fields := struct {{ {fields} }}; }};\n'
        (folder / "metadata").write_text(metadata)
        events = sorted(self.events, key=lambda event: event[0])
        edges = [0, *(time for loss in self.losses for time in loss), events[-1][0] + 1]
        data = b""
        for i, (begin, end) in enumerate(zip(edges, edges[1:], strict=False)):
            body = b"".join(event for time, event in events if begin <= time < end)
            data += encode([begin, end, 8 * (32 + len(body)), (i + 1) // 2]) + body
        (folder / "stream").write_bytes(data)
        return folder


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def write_symbols(folder, **addresses):
    """A listing in which each function has 0x100 bytes."""
    path = folder / "symbols.txt"
    path.write_text("".join(f"{at:016x} {0x100:016x} T {name}\n" for name, at in addresses.items()))
    return "--symbols", path
