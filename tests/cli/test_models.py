"""Declared models, through `state`, `cpus` and `threads`."""

import collections
import json
import re
import struct
import subprocess
import sys

import pytest

import manual

HEAD = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 8; align = 8; encoding = ASCII; } := letter;
typealias integer { size = 32; align = 8; } := u32;
trace { major = 1; minor = 8; byte_order = le; };
"""
BARE_STREAM = "stream { event.header := struct { u32 timestamp; u8 id; }; };\n"
PACKET_STREAM = """clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := time;
stream {
    event.header := struct { time timestamp; u8 id; };
    packet.context := struct {
        u32 packet_size; u32 content_size; time timestamp_begin; time timestamp_end;
        u32 events_discarded; u32 cpu_id;
    };
};
"""
MANUAL_MODELS = manual.models("docs/models.md")


def write(folder, stream_class, events, **streams):
    """`events` maps each name to its fields, or to those and more TSDL. Ids count from 0."""
    trace = folder / "trace"
    trace.mkdir()
    declarations = ""
    for number, (name, body) in enumerate(events.items()):
        fields, more = body if isinstance(body, tuple) else (body, "")
        declarations += (
            f'event {{ id = {number}; name = "{name}"; {more} fields := struct {{ {fields} }}; }};\n'
        )
    (trace / "metadata").write_text(HEAD + stream_class + declarations)
    for name, data in streams.items():
        (trace / name).write_bytes(data)
    return trace


def save(folder, text):
    (folder / "model").write_text(text)
    return folder / "model"


def state(sextant, time, *arguments, status=0):
    rows = sextant.json("state", "--at", f"{time}ns", *arguments, status=status)["state"]
    return {row["attribute"]: row["value"] for row in rows}


def pick(row, *columns):
    return tuple(row[column] for column in columns)


def oracle_events(babeltrace2, trace):
    """Time, name and the plain fields of each event."""
    for line in babeltrace2("--clock-seconds", trace).stdout.splitlines():
        seconds, fraction, name = re.match(r"\[(\d+)\.(\d+)\] \S+ \S+ (\S+): ", line).groups()
        yield int(seconds + fraction), name, dict(re.findall(r'(\w+) = "?([^",} ]*)', line))


@pytest.mark.parametrize("ctf", [1, 2])
def test_a_trace_carries_its_own_model(sextant, shared, tmp_path, ctf):
    trace = shared / "traces/actors"
    if ctf == 2:
        subprocess.run(
            [sys.executable, shared / "workloads/actors/as_ctf2.py", trace, tmp_path / "2"], check=True
        )
        trace = tmp_path / "2"
    samples = json.loads((shared / "expected/actors.json").read_text())["semaphores"]
    assert samples
    for sample in samples[:: max(1, len(samples) // 40)]:
        name = f"semaphores/{sample['name']}"
        assert state(sextant, sample["time"], "--attr", name, trace) == {name: sample["count"]}


XML_HANDLERS = "".join(
    f"""<eventHandler eventName="message:{event}"><stateChange>
    <stateAttribute type="constant" value="semaphores"/><stateAttribute type="eventField" value="name"/>
    <stateValue type="int" value="{step}" increment="true"/></stateChange></eventHandler>"""
    for event, step in [("sem_post", 1), ("sem_wait", -1)]
)
XML_SEMAPHORES = f"<tmfxml><stateProvider id='s'>{XML_HANDLERS}</stateProvider></tmfxml>"


@pytest.mark.parametrize(
    "model", [None, MANUAL_MODELS["semaphores"], XML_SEMAPHORES], ids=["annotations", "yaml", "xml"]
)
def test_every_source_counts_as_babeltrace2_reads(sextant, babeltrace2, demo_trace, tmp_path, model):
    steps = {"message:sem_post": 1, "message:sem_wait": -1}
    events = [event for event in oracle_events(babeltrace2, demo_trace) if event[1] in steps]
    options = ["--model", save(tmp_path, model)] if model else []
    for until, _, _ in (events[0], events[len(events) // 2], events[-1]):
        counts = collections.defaultdict(int)
        for time, name, fields in events:
            if time <= until:
                counts[f"semaphores/{fields['name']}"] += steps[name]
        assert state(sextant, until, "--attr", "semaphores/*", *options, demo_trace) == counts


def test_the_manuals_example_gives_cpus_and_threads(sextant, tmp_path):
    runs = [(1, 0, 30), (2, 40, 60), (1, 70, 100)]
    data = b"".join(struct.pack("<IBIIBI", a * 1000, 0, task, b * 1000, 1, task) for task, a, b in runs)
    trace = write(tmp_path, BARE_STREAM, {"task_in": "u32 id;", "task_out": "u32 id;"}, stream=data)
    model = save(tmp_path, MANUAL_MODELS["tasks"])
    (cpu,) = sextant.json("cpus", "--model", model, trace)["cpus"]
    assert pick(cpu, "cpu", "busy", "idle", "unknown") == (0, 80000, 20000, 0)
    threads = {row["tid"]: row for row in sextant.json("threads", "--model", model, trace)["threads"]}
    assert pick(threads[1], "running", "blocked") == (60000, 40000)
    assert pick(threads[2], "running", "switches") == (20000, 1)


def zephyr_trace(folder, annotation=""):
    thread = "u32 thread_id; letter name[20];"
    events = {
        "thread_switched_out": thread,
        "thread_switched_in": thread,
        "isr_enter": ("", annotation),
        "isr_exit": "",
    }
    main, idle, worker = (0x2000_0100, b"main"), (0x2000_0200, b"idle"), (0x2000_0300, b"worker")
    script = [(100, 1, main), (200, 2, None), (210, 2, None), (220, 3, None), (250, 3, None), (400, 0, main)]
    script += [(400, 1, idle), (700, 0, idle), (700, 1, worker), (900, 0, worker)]
    data = b"".join(
        struct.pack("<IB", t, n) + (struct.pack("<I20s", *who) if who else b"") for t, n, who in script
    )
    return write(folder, BARE_STREAM, events, stream=data)


@pytest.mark.parametrize(
    "annotation", ["", 'model.emf.uri = "sextant:x = = 1";'], ids=["plain", "bad annotation"]
)
def test_zephyr_needs_no_option(sextant, tmp_path, annotation):
    trace = zephyr_trace(tmp_path, annotation)
    (cpu,) = sextant.json("cpus", trace)["cpus"]
    assert pick(cpu, "cpu", "busy", "idle", "irq", "unknown") == (0, 450, 300, 50, 0)
    threads = {row["comm"]: row for row in sextant.json("threads", trace)["threads"]}
    assert pick(threads["main"], "tid", "running", "switches") == (0x2000_0100, 300, 1)
    assert threads["worker"]["running"] == 200
    statuses = [state(sextant, time, trace)[f"threads/{0x2000_0100}/status"] for time in (150, 230, 250, 500)]
    assert statuses == ["running", "interrupted", "running", None]
    assert ("annotation of isr_enter" in sextant("state", trace).stderr) == bool(annotation)
    assert sextant("stats", trace, status=0).stderr == ""


def test_a_mutex_has_its_owner_whatever_the_order_of_a_handover(sextant, tmp_path):
    names = ["lock_req", "lock_acq", "unlock"]
    context = "context := struct { u32 vpid; u32 vtid; };"
    events = {
        f"lttng_ust_pthread:pthread_mutex_{name}": ("u32 mutex; u32 status;", context) for name in names
    }
    script = [(0, 1), (1, 1), (1, 1), (0, 2), (2, 1), (1, 2), (2, 1), (2, 2)]
    data = b"".join(struct.pack("<IB4I", t, n, 9, tid, 64, 0) for t, (n, tid) in enumerate(script, 1))
    trace = write(tmp_path, BARE_STREAM, events, stream=data)
    states = [state(sextant, time, trace) for time in range(1, 9)]
    assert [now.get("mutexes/9/64/owner") for now in states] == [None, 1, 1, 1, 1, 2, 2, None]
    assert [now.get("mutexes/9/64/waiters/2") for now in states] == [None] * 3 + [1, 1] + [None] * 3


def test_ros2_callbacks_are_those_that_babeltrace2_reads(sextant, babeltrace2, shared):
    trace = shared / "traces/producers/ros2"
    starts = [
        (time, f) for time, name, f in oracle_events(babeltrace2, trace) if name == "ros2:callback_start"
    ]
    time, last = starts[-1]
    now = state(sextant, time, trace)
    assert now[f"ros2/{last['vpid']}/threads/{last['vtid']}/callback"] == int(last["callback"], 16)
    calls = collections.Counter(
        f"ros2/{f['vpid']}/callbacks/{int(f['callback'], 16)}/calls" for _, f in starts
    )
    assert {name: value for name, value in now.items() if name.endswith("/calls")} == calls


def packet(cpu, begin, end, times, counter=0, event_id=0):
    events = b"".join(struct.pack("<QBI", time, event_id, time) for time in times)
    bits = 8 * (32 + len(events))
    return struct.pack("<IIQQII", bits, bits, begin, end, counter, cpu) + events


@pytest.mark.parametrize(
    ("flaw", "status"), [({"counter": 3}, 0), ({"event_id": 99}, 3)], ids=["lost", "damaged"]
)
def test_a_gap_leaves_unknown_what_its_stream_could_have_written(sextant, tmp_path, flaw, status):
    later = {"counter": flaw.get("counter", 0)}
    lossy = packet(0, 0, 100, [10]) + packet(0, 100, 200, [150], **flaw) + packet(0, 200, 300, [250], **later)
    trace = write(
        tmp_path, PACKET_STREAM, {"tick": "u32 n;"}, cpu0=lossy, cpu1=packet(1, 0, 300, [20, 160, 260])
    )
    model = save(tmp_path, "events:\n  tick: ['count/{$cpu} += 1', 'last/{$cpu} = n', total += 1]")
    names = ["count/0", "count/1", "last/0", "last/1", "total"]
    for time, values in [
        (20, [1, 1, 10, 20, 2]),
        (170, [None, 2, None, 160, None]),
        (260, [None, 3, 250, 260, None]),
    ]:
        assert state(sextant, time, "--model", model, trace, status=status) == dict(
            zip(names, values, strict=True)
        )


@pytest.mark.parametrize(("sequence", "count"), [(0, 2), (5, None)])
def test_a_snapshot_whose_start_is_gone_has_no_counts(sextant, tmp_path, sequence, count):
    numbered = 'env { tracer_name = "lttng-ust"; };' + PACKET_STREAM.replace(
        "events_discarded", "packet_seq_num"
    )
    trace = write(tmp_path, numbered, {"tick": "u32 n;"}, cpu0=packet(0, 100, 200, [110, 120], sequence))
    model = save(tmp_path, "events: {tick: count += 1; last = n}")
    assert state(sextant, 120, "--model", model, trace) == {"count": count, "last": 120}


def test_a_mistake_is_shown_with_its_place(sextant, demo_trace, tmp_path):
    model = save(tmp_path, "events:\n  sem_post: s/{nmae} += 1\n")
    stderr = sextant("state", "--model", model, demo_trace, status=1).stderr
    assert f"{model}:2:16:" in stderr
    assert "did you mean name" in stderr
    save(tmp_path, "events:\n  sem_post: s += 1\n  sem_wiat: s -= 1\n")
    stderr = sextant("state", "--model", model, demo_trace, status=0).stderr
    assert f"{model}:3:3:" in stderr
    assert "message:sem_wait" in stderr
