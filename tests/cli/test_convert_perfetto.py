"""`convert --as perfetto`, decoded by protoc and held to what `print` shows."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from kernel_traces import KernelTrace

# The part of Perfetto's format that is written.
SCHEMA = """
syntax = "proto3";
message Trace { repeated Packet packet = 1; }
message Packet {
  Bundle ftrace = 1; uint64 time = 8; uint32 sequence = 10; Event event = 11; Track track = 60;
  uint32 machine = 98; System system = 45; Tree tree = 2;
}
message System { Utsname utsname = 1; string name = 17; }
message Utsname { string system = 1; string release = 3; }
message Tree { Thread thread = 2; }
message Thread { int32 tid = 1; string name = 2; int32 pid = 3; }
message Track {
  uint64 uuid = 1; string name = 2; Owner process = 3; Owner thread = 4; uint64 parent = 5; Owner counter = 8;
}
message Owner { int32 pid = 1; int32 tid = 2; string thread_name = 5; string process_name = 6; }
message Event {
  repeated Note note = 4; int32 type = 9; uint64 track = 11; string name = 23; int64 count = 30;
  double real = 44; fixed64 flow = 47; fixed64 last_of_flow = 48;
}
message Note { bool b = 2; uint64 u = 3; int64 i = 4; double d = 5; string s = 6; string name = 10; }
message Bundle { uint32 cpu = 1; Ftrace event = 2; bool lost = 3; }
message Ftrace { uint64 time = 1; uint32 tid = 2; Sched switch = 4; Wake wakeup = 17; Wake waking = 20; }
message Wake { string comm = 1; int32 tid = 2; int32 prio = 3; int32 cpu = 5; }
message Sched {
  string comm = 1; int32 tid = 2; int32 prio = 3; int64 state = 4;
  string next_comm = 5; int32 next_tid = 6; int32 next_prio = 7;
}
"""
BEGIN, END, INSTANT, COUNTER = "1234"


def packets(sextant, folder, *arguments):
    """Each is a dictionary from a path such as `event.name` to its last value."""
    if not shutil.which("protoc"):
        pytest.skip("protoc is not installed")
    sextant("convert", "--as", "perfetto", "-o", folder / "out", *arguments, status=0)
    (folder / "trace.proto").write_text(SCHEMA)
    command = ["protoc", "--decode=Trace", "trace.proto"]
    done = subprocess.run(
        command, input=(folder / "out").read_bytes(), cwd=folder, capture_output=True, check=True
    )
    found, path = [], []
    for line in map(str.strip, done.stdout.decode().splitlines()):
        assert not line[0].isdigit(), "a field that the schema lacks"
        if line == "packet {":
            found.append({})
        if line.endswith("{"):
            path.append(line[:-2])
        elif line == "}":
            path.pop()
        else:
            key, _, value = line.partition(": ")
            found[-1][".".join([*path[1:], key])] = value.strip('"')
    return found


def program(folder, names, events):
    """Events are (time, name, tid, id)."""
    folder.mkdir()
    (folder / "metadata").write_text(
        "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; };"
        "typealias integer { size = 8; } := u8;"
        "stream { event.header := struct { u8 id; integer { size = 8; map = clock.c.value; } timestamp; };"
        "event.context := struct { u8 vtid; }; };"
        + "".join(
            f'event {{ name = "{name}"; id = {n}; fields := struct {{ u8 id; }}; }};'
            for n, name in enumerate(names)
        )
    )
    (folder / "stream").write_bytes(b"".join(bytes([names.index(e[1]), e[0], *e[2:]]) for e in events))
    return folder


def test_slices_flows_counters_and_instants(sextant, tmp_path):
    steps = [("job_begin", 7), ("msg_send", 7), ("job_end", 7), ("msg_receive", 8), ("gauge", 8), ("hi", 8)]
    events = [(10 * n + k + 1, *step, n + 1) for n in range(20) for k, step in enumerate(steps)]
    found = packets(sextant, tmp_path, program(tmp_path / "in", [name for name, _ in steps], events))
    tracks = {p["track.uuid"]: p for p in found if "track.uuid" in p}

    def tid(packet):
        track = tracks[packet["event.track"]]
        return int(tracks.get(track.get("track.parent"), track)["track.thread.tid"])

    def marks(kind, value="event.note.u"):
        return sorted((int(p["time"]), tid(p), int(p[value])) for p in found if p.get("event.type") == kind)

    def written(*names):
        return [(time, thread, number) for time, name, thread, number in events if name in names]

    assert marks(BEGIN) == written("job_begin")
    assert marks(END) == written("job_end")
    assert marks(INSTANT) == written("msg_send", "msg_receive", "gauge", "hi")
    assert marks(COUNTER, "event.count") == written("gauge")
    starts = {p["event.flow"]: int(p["time"]) for p in found if "event.flow" in p}
    flows = [(starts[p["event.last_of_flow"]], int(p["time"])) for p in found if "event.last_of_flow" in p]
    assert sorted(flows) == [(10 * n + 2, 10 * n + 4) for n in range(20)]


def test_every_selected_event_of_the_demo_is_there_once(sextant, demo_trace, tmp_path):
    chosen = ("--filter", "$time % 8 == 0", demo_trace)
    found = packets(sextant, tmp_path, *chosen)
    text = sextant("print", "--clock-seconds", *chosen).stdout
    assert sum("event.type" in p or "ftrace.event.time" in p for p in found) == text.count("\n") > 0


def test_switches_are_those_that_print_shows(sextant, shared, tmp_path):
    chosen = ("--filter", "$time % 8 == 0", shared / "traces/lab/three-tier-small")
    found = packets(sextant, tmp_path, *chosen)
    text = sextant("print", *chosen).stdout
    switches = Counter(
        (p.get("ftrace.cpu", "0"), p.get("ftrace.event.switch.next_tid", "0"))
        for p in found
        if "ftrace.event.switch.next_comm" in p
    )
    assert switches == Counter(re.findall(r"sched_switch: \{ cpu_id = (\d+).*next_tid = (\d+)", text))
    assert switches


def state_letters(state, release):
    """As Perfetto's trace processor reads `prev_state`, in its task_state.cc."""
    version = tuple(map(int, release.split(".")[:2])) if release else (4, 4)
    if version >= (4, 14):
        high = {0x40: "P", 0x80: "I", 0x100: "R+"}
    else:
        high = {0x40: "x", 0x200: "P", 0x402: "I", 0x1000 if version >= (4, 8) else 0x800: "R+"}
    return {0: "R", 1: "S", 2: "D", 16: "X", **high}[state]


@pytest.mark.parametrize(
    ("release", "states"),
    [
        ("6.1.0", {0: "R", 1: "S", 2: "D", 16: "X", 64: "P", 128: "I", 256: "R+"}),
        ("4.15.0", {1026: "I", 4096: "R+"}),  # As older versions of LTTng gave them.
        ("4.9.0", {64: "x", 130: "D", 512: "P", 1026: "I", 4096: "R+"}),
        ("4.4.0", {2048: "R+"}),
        ("3.13.0", {512: "P", 1024: "R+"}),
        ("3.2.0", {512: "R+"}),
        ("", {128: "I", 256: "R+"}),
    ],
)
def test_thread_states_arrive_for_any_kernel(sextant, tmp_path, release, states):
    trace = KernelTrace(release=release)
    for number, state in enumerate(states):
        trace.switch(100 + number, 0, 10 + number, 11 + number, state)
    trace.write(tmp_path / "in")
    found = packets(sextant, tmp_path, tmp_path / "in")
    told = found[0].get("system.utsname.release")
    switches = [p for p in found if "ftrace.event.switch.tid" in p]
    letters = [state_letters(int(p.get("ftrace.event.switch.state", 0)), told) for p in switches]
    assert letters == list(states.values())


def test_hosts_new_threads_and_losses_arrive(sextant, tmp_path):
    for host in "db", "web":
        trace = KernelTrace(cpus=2, host=host, end=1000)
        trace.switch(100, 1, 0, 10)
        trace.fork(110, 1, 10, 11, child_pid=10)
        trace.wake(120, 1, 11, "sched_wakeup_new")
        trace.wake(130, 1, 12)
        trace.event(140, 1, "compat_syscall_entry_read", fd=3)
        trace.event(150, 1, "compat_syscall_exit_read", ret=0)
        if host == "web":
            trace.lose(1, 300, 400, count=7)
        trace.write(tmp_path / "in" / host)
    found = packets(sextant, tmp_path, tmp_path / "in")

    def rows(*keys):
        return [tuple(p[key] for key in keys) for p in found if all(key in p for key in keys)]

    assert [(p.get("machine"), p["system.name"]) for p in found[:4:2]] == [(None, "db"), ("1", "web")]
    assert rows("machine", "ftrace.event.tid", "ftrace.event.waking.tid") == [
        ("1", "10", "11"),
        ("1", "10", "12"),
    ]
    assert rows("machine", "tree.thread.tid", "tree.thread.pid") == [("1", "11", "10")]
    assert rows("machine", "ftrace.cpu", "ftrace.lost") == [("1", "1", "true")]
    edges = [row for row in rows("machine", "time", "event.type") if row[2] in (BEGIN, END)]
    assert edges == [("1", "140", BEGIN), ("1", "150", END), ("1", "300", BEGIN), ("1", "400", END)]
    assert ("Lost events", "7") in rows("event.name", "event.note.u")
