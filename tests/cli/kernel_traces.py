"""Writes small kernel traces in the shape that LTTng gives them: a stream of packets for each CPU.

    trace = KernelTrace(cpus=2)
    trace.switch(100, 0, 0, 7)  # At 100 ns, CPU 0 goes from idle to thread 7.
    trace.syscall(200, 260, 0, "read", 5, fd=3)
    trace.lose(1, 300, 400)
    trace.write(tmp_path)

Times are nanoseconds from the epoch, in any order. A CPU's packets cover `begin` to `end` with no gap.
"""

import struct
import uuid
from collections import defaultdict

RUNNABLE, SLEEPING, UNINTERRUPTIBLE, DEAD = 0, 1, 2, 16
WRITE, READ, FLUSH, PREFLUSH = 1, 4, 256, 1024
DISK = 254 << 20

METADATA = """/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := s64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; u32 stream_id; }; };
env {
    hostname = "%(host)s"; domain = "kernel"; sysname = "Linux"; kernel_release = "%(release)s";
    tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 13;
};
clock { name = "monotonic"; uuid = "%(boot)s"; freq = 1000000000; offset = 0; };
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;
stream {
    id = 0;
    event.header := struct { u32 id; time timestamp; };
    packet.context := struct {
        time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
        u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
    };
};
"""
PACKET_HEAD = struct.Struct("<IIQQQQQQI")


def _declare(name, value):
    if isinstance(value, list):
        return f"s64 _{name}[{len(value)}];"
    return f"{'string' if isinstance(value, str) else 's64'} _{name};"


def _encode(value):
    if isinstance(value, list):
        return b"".join(map(_encode, value))
    if isinstance(value, str):
        return value.encode() + b"\0"
    return struct.pack("<Q", value % 2**64)


class KernelTrace:
    """`names` gives threads their names; any other thread N is called "tN"."""

    def __init__(self, cpus=1, host="box", release="6.1.0", names=None, begin=0, end=None):
        self.cpus, self.host, self.release = cpus, host, release
        self.names = dict(names or {})
        self.begin, self.end = begin, end
        self._classes = {}
        self._events = defaultdict(list)
        self._losses = defaultdict(list)

    def comm(self, tid, cpu=0):
        return self.names.get(tid, f"t{tid}" if tid else f"swapper/{cpu}")

    def declare(self, event, /, **fields):
        """A class of event, which need never occur. Fields are integers, text or lists of integers."""
        declaration = " ".join(_declare(*field) for field in fields.items())
        return self._classes.setdefault((event, declaration), len(self._classes))

    def event(self, time, cpu, event, /, **fields):
        header = struct.pack("<IQ", self.declare(event, **fields), time)
        self._events[cpu].append((time, header + b"".join(map(_encode, fields.values()))))

    def lose(self, cpu, begin, end, count=1):
        """Reports discarded events: a packet ends at `begin`, and the next, ending at `end`, counts them."""
        self._losses[cpu].append((begin, end, count))

    def switch(self, time, cpu, old, new, state=RUNNABLE):
        leaving = {"prev_comm": self.comm(old, cpu), "prev_tid": old, "prev_prio": 20, "prev_state": state}
        coming = {"next_comm": self.comm(new, cpu), "next_tid": new, "next_prio": 20}
        self.event(time, cpu, "sched_switch", **leaving, **coming)

    def wake(self, time, cpu, tid, event="sched_waking"):
        self.event(time, cpu, event, comm=self.comm(tid), tid=tid, prio=20, target_cpu=cpu)

    def fork(self, time, cpu, parent, child, parent_pid=None, child_pid=None):
        """A new process, unless `child_pid` is the parent's."""
        old = {"parent_comm": self.comm(parent), "parent_tid": parent, "parent_pid": parent_pid or parent}
        new = {"child_comm": self.comm(child), "child_tid": child, "child_pid": child_pid or child}
        self.event(time, cpu, "sched_process_fork", **old, **new)

    def exec(self, time, cpu, tid, filename):
        self.event(time, cpu, "sched_process_exec", filename=filename, tid=tid, old_tid=tid)

    def exit(self, time, cpu, tid):
        self.event(time, cpu, "sched_process_exit", comm=self.comm(tid), tid=tid, prio=20)

    def enter(self, time, cpu, call, /, **arguments):
        self.event(time, cpu, f"syscall_entry_{call}", **arguments)

    def leave(self, time, cpu, call, ret=0, /, **results):
        self.event(time, cpu, f"syscall_exit_{call}", ret=ret, **results)

    def syscall(self, start, end, cpu, call, ret=0, /, **arguments):
        self.enter(start, cpu, call, **arguments)
        self.leave(end, cpu, call, ret)

    def irq(self, start, end, cpu, number, name="eth0"):
        """Here and in `softirq` and `vector`, a time of None leaves that event out."""
        if start is not None:
            self.event(start, cpu, "irq_handler_entry", irq=number, name=name)
        if end is not None:
            self.event(end, cpu, "irq_handler_exit", irq=number, ret=1)

    def softirq(self, start, end, cpu, vector):
        self._bracket(start, end, cpu, "irq_softirq", vec=vector)

    def vector(self, start, end, cpu, name="local_timer", number=236):
        self._bracket(start, end, cpu, f"x86_irq_vectors_{name}", vector=number)

    def _bracket(self, start, end, cpu, stem, **fields):
        for time, edge in (start, "entry"), (end, "exit"):
            if time is not None:
                self.event(time, cpu, f"{stem}_{edge}", **fields)

    def issue(self, time, cpu, sector, sectors=8, rwbs=READ, tid=0, dev=DISK):
        request = {"dev": dev, "sector": sector, "nr_sector": sectors, "bytes": 512 * sectors}
        self.event(time, cpu, "block_rq_issue", **request, tid=tid, rwbs=rwbs, comm=self.comm(tid, cpu))

    def complete(self, time, cpu, sector, sectors=8, rwbs=READ, error=0, dev=DISK):
        request = {"dev": dev, "sector": sector, "nr_sector": sectors}
        self.event(time, cpu, "block_rq_complete", **request, error=error, rwbs=rwbs)

    def dump_thread(self, time, cpu, tid, pid=None, ppid=1, status=5):
        """Each process has a table of files, whose address is its pid here."""
        who = {"tid": tid, "pid": pid or tid, "ppid": ppid, "name": self.comm(tid)}
        state = {
            "type": 0,
            "mode": 5,
            "submode": 0,
            "status": status,
            "cpu": 0,
            "file_table_address": pid or tid,
        }
        self.event(time, cpu, "lttng_statedump_process_state", **who, **state)

    def dump_file(self, time, cpu, pid, fd, filename, flags=0):
        fields = {"file_table_address": pid, "fd": fd, "flags": flags, "fmode": 0, "filename": filename}
        self.event(time, cpu, "lttng_statedump_file_descriptor", **fields)

    def dump_disk(self, time, cpu, name, dev=DISK):
        self.event(time, cpu, "lttng_statedump_block_device", dev=dev, diskname=name)

    def _stream(self, cpu, end):
        cuts, discarded = [], 0
        for first, last, count in sorted(self._losses[cpu]):
            cuts += [(first, discarded), (last, discarded + count)]
            discarded += count
        events = sorted(self._events[cpu], key=lambda event: event[0])
        packets, begin, taken = [], self.begin, 0
        for number, (until, discarded_so_far) in enumerate([*cuts, (end, discarded)]):
            first = taken
            while taken < len(events) and events[taken][0] <= until:
                taken += 1
            body = b"".join(data for _, data in events[first:taken])
            bits = 8 * (PACKET_HEAD.size + len(body))
            head = PACKET_HEAD.pack(0xC1FC1FC1, 0, begin, until, bits, bits, number, discarded_so_far, cpu)
            packets.append(head + body)
            begin = until
        return b"".join(packets)

    def write(self, folder):
        """Makes the folder if need be, and returns it."""
        folder.mkdir(parents=True, exist_ok=True)
        boot = uuid.uuid5(uuid.NAMESPACE_DNS, self.host)
        metadata = METADATA % {"host": self.host, "release": self.release, "boot": boot}
        for (name, fields), number in self._classes.items():
            payload = f"fields := struct {{ {fields} }};"
            metadata += f'event {{ name = "{name}"; id = {number}; stream_id = 0; {payload} }};\n'
        (folder / "metadata").write_text(metadata)
        times = [time for events in self._events.values() for time, _ in events]
        times += [last for losses in self._losses.values() for _, last, _ in losses]
        end = max(times, default=self.begin) if self.end is None else self.end
        for cpu in range(self.cpus):
            (folder / f"channel0_{cpu}").write_bytes(self._stream(cpu, end))
        return folder
