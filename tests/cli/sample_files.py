"""Writes perf.data with mappings, periods and switches that have call chains."""

import perf_files as perf

KERNEL, USER = 2**64 - 128, 2**64 - 512
MMAP2, KERNEL_MODE, EXEC, HAS_BUILD_ID = 10, 1, 1 << 13, 1 << 14
FIELDS = perf.USUAL | perf.CALLCHAIN
CLOCK = perf.Event(fields=FIELDS)
CYCLES = perf.Event("cycles", perf.HARDWARE, 0, FIELDS)
SWITCH = perf.Event("sched:sched_switch", perf.TRACEPOINT, perf.TICK_ID, FIELDS | perf.RAW)

SWITCH_FORMAT = f"""name: sched_switch
ID: {perf.TICK_ID}
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:pid_t prev_pid;\toffset:8;\tsize:4;\tsigned:1;
\tfield:int prev_state;\toffset:12;\tsize:4;\tsigned:1;
\tfield:pid_t next_pid;\toffset:16;\tsize:4;\tsigned:1;

print fmt: "prev_pid=%d", REC->prev_pid
""".encode()


class Samples(perf.Recording):
    def taken(self, time, chain, period=10, tid=10, event=0, rest=b""):
        """A chain starts with KERNEL or USER, and goes outwards."""
        head = self.pack("QQiiQiIQ", 100 + event, chain[1], tid, tid, time, 0, 0, period)
        return self.record(perf.SAMPLE, head + self.pack(f"{1 + len(chain)}Q", len(chain), *chain) + rest, 2)

    def switch(self, time, tid, following, chain, state=1):
        raw = self.pack("IIiiii", 20, perf.TICK_ID, tid, tid, state, following)
        return self.taken(time, chain, 1, tid, self.events.index(SWITCH), raw)

    def mapping(
        self, time, address, path, build_id=b"", tid=10, length=1 << 20, offset=0, misc=perf.USER_MODE
    ):
        body = self.pack("iiQQQB3x20sII", tid, tid, address, length, offset, len(build_id), build_id, 5, 2)
        misc |= HAS_BUILD_ID if build_id else 0
        return self.sideband(MMAP2, body + str(path).encode() + b"\0", time, tid, misc=misc)

    def kernel(self, address, length):
        return self.mapping(0, address, "[kernel.kallsyms]_text", b"", -1, length, address, KERNEL_MODE)

    def exec(self, time, tid):
        return self.sideband(perf.COMM, self.pack("ii", tid, tid) + b"other\0", time, tid, misc=EXEC)

    def _features(self):
        features = super()._features()
        if SWITCH not in self.events:
            return features
        old, new = (self.pack("Q", len(text)) + text for text in (perf.TICK_FORMAT, SWITCH_FORMAT))
        data = self._tracing_data().replace(old, new).replace(b"test\0", b"sched\0")
        return {1: perf.padded(data)} | features
