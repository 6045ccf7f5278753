"""Writes perf.data as the kernel's perf.data-file-format.txt and perf_event.h describe it."""

import struct
import sys
from dataclasses import dataclass
from pathlib import Path

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK = (
    1 << n for n in range(12)
)
REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER = (1 << n for n in range(12, 17))
CGROUP, WEIGHT_STRUCT = 1 << 21, 1 << 24
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
LOST, COMM, FORK, SAMPLE = 2, 3, 7, 9
ATTR, TRACING_DATA, FINISHED_ROUND, AUXTRACE, FEATURE, COMPRESSED, COMPRESSED2 = 64, 66, 68, 71, 80, 81, 83
SAMPLE_ID_ALL_BIT, USE_CLOCKID_BIT, MONOTONIC = 18, 25, 1
USER_MODE = 2

TICK_ID = 7
TICK_FORMAT = f"""name: tick
ID: {TICK_ID}
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:int number;\toffset:8;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] label;\toffset:12;\tsize:4;\tsigned:1;

print fmt: "number=%d label=%s", REC->number, __get_str(label)
""".encode()
HEADER_PAGE = b"""\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;
"""


def padded(data, remainder=0):
    return data + bytes((remainder - len(data)) % 8)


@dataclass
class Event:
    name: str = "cpu-clock"
    type: int = SOFTWARE
    config: int = 0
    fields: int = USUAL
    branch_type: int = 0
    user_regs: int = 0


TICK = Event("test:tick", TRACEPOINT, TICK_ID, USUAL | RAW)


class Recording:
    """Methods named for a record give its bytes. Event number n has the id 100 + n."""

    def __init__(self, *events, order="<", attr_size=128, wall_offset=None):
        self.events, self.order = events or (Event(),), order
        self.attr_size, self.wall_offset = attr_size, wall_offset

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def _present(self, event, *parts):
        return b"".join(data for bit, data in parts if self.events[event].fields & bit)

    def sample(self, time, tid=10, cpu=0, event=0, ip=0x1000, chain=(), rest=b""):
        body = self._present(
            event,
            (IDENTIFIER, self.pack("Q", 100 + event)),
            (IP, self.pack("Q", ip)),
            (TID, self.pack("ii", tid, tid)),
            (TIME, self.pack("Q", time)),
            (ID, self.pack("Q", 100 + event)),
            (CPU, self.pack("iI", cpu, 0)),
            (PERIOD, self.pack("Q", 1)),
            (CALLCHAIN, self.pack(f"{1 + len(chain)}Q", len(chain), *chain)),
        )
        return self.record(SAMPLE, body + rest, USER_MODE)

    def tick(self, time, number, label, tid=10, **where):
        raw = self.pack("HBBiiI", TICK_ID, 0, 0, tid, number, len(label) + 1 << 16 | 16) + label + b"\0"
        raw = padded(raw, 4)
        return self.sample(
            time, tid, event=self.events.index(TICK), rest=self.pack("I", len(raw)) + raw, **where
        )

    def sideband(self, kind, body, time, tid=10, cpu=0, misc=0):
        trailer = self._present(
            0,
            (TID, self.pack("ii", tid, tid)),
            (TIME, self.pack("Q", time)),
            (ID, self.pack("Q", 100)),
            (CPU, self.pack("iI", cpu, 0)),
            (IDENTIFIER, self.pack("Q", 100)),
        )
        return self.record(kind, padded(body) + trailer, misc)

    def comm(self, time, tid, name):
        return self.sideband(COMM, self.pack("ii", tid, tid) + name + b"\0", time, tid)

    def fork(self, time, tid, parent):
        return self.sideband(FORK, self.pack("iiiiQ", tid, parent, tid, parent, time), time, parent)

    def lost(self, time, count, cpu):
        return self.sideband(LOST, self.pack("QQ", 100, count), time, cpu=cpu)

    def _attr(self, event):
        bits = [SAMPLE_ID_ALL_BIT] + [USE_CLOCKID_BIT] * (self.wall_offset is not None)
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        whole = self.pack("IIQQQQQ", event.type, self.attr_size, event.config, 1, event.fields, 4, flags)
        whole += bytes(24) + self.pack("QQIi", event.branch_type, event.user_regs, 0, MONOTONIC)
        return whole.ljust(self.attr_size, b"\0")[: self.attr_size]

    def _string(self, text):
        data = padded(text.encode() + b"\0")
        return self.pack("I", len(data)) + data

    def _tracing_data(self):
        def block(data):
            return self.pack("Q", len(data)) + data

        data = b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        data += b"header_page\0" + block(HEADER_PAGE) + b"header_event\0" + block(b"")
        data += self.pack("II", 0, 1) + b"test\0" + self.pack("I", 1) + block(TICK_FORMAT)
        return padded(data + bytes(16))

    def _features(self):
        names = self.pack("II", len(self.events), self.attr_size)
        for n, event in enumerate(self.events):
            names += (
                self._attr(event) + self.pack("I", 1) + self._string(event.name) + self.pack("Q", 100 + n)
            )
        features = {1: self._tracing_data()} if TICK in self.events else {}
        features |= {3: self._string("box"), 4: self._string("6.1.0"), 6: self._string("x86_64"), 12: names}
        if self.wall_offset is not None:
            features[29] = self.pack("IIQQ", 1, MONOTONIC, self.wall_offset + 5, 5)
        return features

    def _magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def file(self, *records, finished=True):
        data, features = b"".join(records), self._features() if finished else {}
        ids = b"".join(self.pack("Q", 100 + n) for n in range(len(self.events)))
        attrs = b"".join(self._attr(e) + self.pack("QQ", 104 + 8 * n, 8) for n, e in enumerate(self.events))
        start = 104 + len(ids) + len(attrs)
        head = self._magic() + self.pack("4Q", 104, self.attr_size + 16, 104 + len(ids), len(attrs))
        head += self.pack("8Q", start, len(data) * finished, 0, 0, sum(1 << n for n in features), 0, 0, 0)
        table, at = b"", start + len(data) + 16 * len(features)
        for section in features.values():
            table += self.pack("QQ", at, len(section))
            at += len(section)
        return head + ids + attrs + data + table + b"".join(features.values())

    def pipe(self, *records):
        out = self._magic() + self.pack("Q", 16)
        for n, event in enumerate(self.events):
            out += self.record(ATTR, self._attr(event) + self.pack("Q", 100 + n))
        for number, data in self._features().items():
            if number == 1:
                out += self.record(TRACING_DATA, self.pack("II", len(data), 0)) + data
            else:
                out += self.record(FEATURE, self.pack("Q", number) + padded(data))
        return out + b"".join(records)


def write_seeds(folder):
    """Small files for the fuzzer."""
    for name, order, form in ("little", "<", "file"), ("big", ">", "file"), ("pipe", "<", "pipe"):
        r = Recording(Event(fields=USUAL | CALLCHAIN | BRANCH_STACK), TICK, order=order, wall_offset=10**18)
        records = [r.comm(1, 10, b"first"), r.sample(5, chain=[1, 2], rest=r.pack("4Q", 1, 2, 3, 4))]
        records += [r.tick(8, 1, b"one"), r.fork(6, 11, 10), r.lost(9, 3, 0), r.tick(10, 2, b"two", tid=11)]
        (Path(folder) / f"{name}.data").write_bytes(getattr(r, form)(*records))


if __name__ == "__main__":
    write_seeds(sys.argv[1])
