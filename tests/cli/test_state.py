"""state, threads, cpus and the thread of any event, on hand-made kernel traces."""

import struct

import pytest

from kernel_traces import DEAD, SLEEPING, KernelTrace


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def by_tid(sextant, *arguments):
    return {row["tid"]: row for row in sextant.json("threads", *arguments)["threads"]}


def holders(sextant, trace, time):
    return [row["tid"] for row in sextant.json("cpus", "--at", f"{time}ns", trace)["cpus"]]


def values(sextant, *arguments):
    return columns(sextant.json("state", *arguments)["state"], "attribute", "value")


@pytest.fixture
def story(tmp_path):
    """Thread 7 reads, is interrupted, sleeps and is woken. Thread 8 is preempted by it."""
    trace = KernelTrace()
    trace.wake(100, 0, 7)
    trace.switch(200, 0, 0, 7)
    trace.syscall(300, 850, 0, "read")
    trace.irq(340, 360, 0, 25)
    trace.switch(400, 0, 7, 8, SLEEPING)
    trace.wake(700, 0, 7)
    trace.switch(800, 0, 8, 7)
    trace.switch(900, 0, 7, 0, SLEEPING)
    trace.wake(1000, 0, 7)
    return trace.write(tmp_path / "story")


def test_a_cpus_time_is_split_and_clipped_to_the_span(sextant, story):
    def split(*span):
        return columns(sextant.json("cpus", *span, story)["cpus"], "busy", "idle", "irq", "unknown")

    assert split() == [(680, 200, 20, 0)]
    assert split("--begin", "150ns", "--end", "350ns") == [(140, 50, 10, 0)]
    assert split("--begin", "950ns", "--end", "5000ns") == [(0, 50, 0, 0)]
    assert split("--begin", "5000ns") == [(0, 0, 0, 0)]


def test_a_threads_time_is_split_and_clipped_to_the_span(sextant, story):
    names = "comm", "running", "runnable", "blocked", "switches"
    whole = by_tid(sextant, story)
    assert columns([whole[7], whole[0]], *names) == [("t7", 300, 200, 400, 2), ("idle", 200, None, None, 1)]
    part = by_tid(sextant, "--begin", "400ns", "--end", "800ns", story)
    assert columns([part[7], part[8]], *names) == [("t7", 0, 100, 300, 1), ("t8", 400, 0, 0, 1)]


def test_a_switch_that_opens_the_trace_counts(sextant, tmp_path):
    trace = KernelTrace()
    trace.switch(100, 0, 5, 6)
    trace.switch(200, 0, 6, 7)
    threads = by_tid(sextant, trace.write(tmp_path))
    assert [threads[tid]["switches"] for tid in (5, 6, 7)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("time", "status", "syscall"),
    [
        (199, "runnable", None),
        (200, "running", None),
        (300, "syscall", "read"),
        (350, "interrupted", "read"),
        (400, "blocked", "read"),
        (1001, "unknown", None),
    ],
)
def test_a_change_holds_from_its_own_instant(sextant, story, time, status, syscall):
    thread = by_tid(sextant, "--at", f"{time}ns", story)[7]
    assert (thread["status"], thread["syscall"]) == (status, syscall)


def test_nothing_is_known_outside_the_kernel_trace(sextant, story):
    assert [holders(sextant, story, time) for time in (99, 100, 1000, 1001)] == [[None], [0], [0], [None]]
    assert "outside the kernel trace" in sextant("cpus", "--at", "99ns", story, status=0).stderr


def test_state_lists_whole_intervals_that_touch_the_span(sextant, story):
    rows = sextant.json("state", "--attr", "cpus/*/thread", "--begin", "399ns", "--end", "800ns", story)
    assert columns(rows["state"], "value", "start", "end") == [(7, 200, 400), (8, 400, 800), (7, 800, 900)]


def test_a_prefix_of_whole_components_selects_its_subtree(sextant, story):
    assert values(sextant, "--attr", "cpus", "--at", "250ns", story) == [("cpus/0/thread", 7)]
    both = values(sextant, "--attr", "cpus/0/", "--attr", "*/8/name", "--at", "250ns", story)
    assert sorted(both) == [("cpus/0/thread", 7), ("threads/8/name", "t8")]
    assert "threads" in sextant("state", "--attr", "cpu", story, status=1).stderr


def test_lost_events_give_null_and_no_switch(sextant, tmp_path):
    trace = KernelTrace()
    trace.wake(50, 0, 7)
    trace.switch(100, 0, 0, 7)
    trace.lose(0, 200, 400)
    trace.switch(500, 0, 8, 9)
    trace.switch(600, 0, 9, 0)
    trace.write(tmp_path)
    assert values(sextant, "--attr", "cpus/0/thread", "--at", "300ns", tmp_path) == [("cpus/0/thread", None)]
    assert by_tid(sextant, tmp_path)[7]["switches"] == 0
    assert sextant.json("cpus", tmp_path)["cpus"][0]["unknown"] >= 199


def test_a_reused_tid_has_a_row_for_each_life(sextant, tmp_path):
    trace = KernelTrace()
    for start, name, length in (100, "first", 50), (500, "second", 70):
        trace.names[7] = name
        trace.fork(start, 0, 1, 7)
        trace.switch(start + 10, 0, 1, 7)
        trace.exit(start + 20, 0, 7)
        trace.switch(start + 10 + length, 0, 7, 1, DEAD)
    rows = [row for row in sextant.json("threads", trace.write(tmp_path))["threads"] if row["tid"] == 7]
    assert columns(rows, "comm", "running", "switches") == [("second", 70, 1), ("first", 50, 1)]
    assert 7 not in by_tid(sextant, "--at", "300ns", tmp_path)


def test_an_exit_without_an_entry_is_counted_and_spoils_nothing(sextant, tmp_path):
    trace = KernelTrace()
    trace.irq(None, 100, 0, 25)
    for time, old, new in (200, 0, 1), (300, 1, 2), (450, 2, 0):
        trace.switch(time, 0, old, new)
    threads = by_tid(sextant, trace.write(tmp_path))
    assert (threads[1]["running"], threads[2]["running"]) == (100, 150)
    assert "unmatched_irq_exits 1" in sextant("threads", tmp_path, status=0).stderr


def test_a_switch_inside_an_interrupt_takes_effect_at_its_exit(sextant, tmp_path):
    trace = KernelTrace()
    trace.switch(100, 0, 0, 1)
    trace.irq(200, 300, 0, 25)
    trace.switch(250, 0, 1, 2)
    trace.exit(400, 0, 2)
    trace.switch(410, 0, 2, 1, DEAD)
    trace.write(tmp_path)
    statuses = [
        {tid: row["status"] for tid, row in by_tid(sextant, "--at", f"{time}ns", tmp_path).items()}
        for time in (299, 300, 410)
    ]
    assert statuses == [{1: "runnable", 2: "interrupted"}, {1: "runnable", 2: "running"}, {1: "running"}]


@pytest.mark.parametrize(
    ("state", "status"), [(0, "runnable"), (1, "blocked"), (1026, "blocked"), (4096, "runnable")]
)
def test_other_kernels_ids_and_states_are_understood(sextant, tmp_path, state, status):
    task = 0x0A010001
    trace = KernelTrace(cpus=2)
    trace.switch(100, 0, 0, task)
    trace.switch(200, 0, task, 0, state)
    trace.switch(300, 1, 0, task + 1)
    trace.write(tmp_path)
    assert by_tid(sextant, "--at", "250ns", tmp_path)[task]["status"] == status
    assert holders(sextant, tmp_path, 250) == [0, 0]


def test_a_state_dump_may_lack_fields(sextant, tmp_path):
    trace = KernelTrace()
    trace.event(100, 0, "lttng_statedump_process_state", tid=7, name="bare", status=1569)
    trace.switch(200, 0, 0, 8)
    assert columns([by_tid(sextant, trace.write(tmp_path))[7]], "comm", "pid") == [("bare", None)]


def test_hosts_that_never_overlap_keep_their_own_spans(sextant, tmp_path):
    for host, start in ("a", 100), ("b", 3600 * 10**9):
        trace = KernelTrace(host=host, begin=start)
        trace.switch(start, 0, 0, 7)
        trace.irq(start + 10, start + 13, 0, 25)
        trace.switch(start + 50, 0, 7, 0)
        trace.write(tmp_path / host)
    rows = sextant.json("cpus", tmp_path)["cpus"]
    assert columns(rows, "host", "busy", "irq", "unknown") == [("a", 47, 3, 0), ("b", 47, 3, 0)]
    assert holders(sextant, tmp_path, 120) == [7, None]


@pytest.mark.parametrize("command", ["cpus", "threads"])
def test_a_trace_without_switches_is_told_how_to_record_them(sextant, demo_trace, command):
    complaint = sextant(command, demo_trace, status=1).stderr
    assert "lttng enable-event --kernel sched_switch" in complaint
    (row,) = [row for row in sextant.json("info", demo_trace)["analyses"] if row["name"] == command]
    assert not row["available"]
    assert complaint.split()[1:] == row["missing"].split()


def test_a_filter_chooses_rows_and_leaves_their_figures(sextant, story):
    whole = by_tid(sextant, story)
    assert by_tid(sextant, "--filter", "$tid == 8 || !$tid", story) == {0: whole[0], 8: whole[8]}
    assert by_tid(sextant, "--filter", f'$comm == "*{whole[7]["comm"][1:]}"', story) == {7: whole[7]}
    assert list(by_tid(sextant, "--at", "500ns", "--filter", "$tid > 7", story)) == [8]
    assert sextant.json("cpus", "--filter", "$cpu == 0", story) == sextant.json("cpus", story)
    assert sextant.json("cpus", "--filter", "$cpu == 5", story) == {"cpus": []}
    assert values(sextant, "--filter", '$host == "no such"', story) == []


@pytest.mark.parametrize("condition", ["next_tid == 7", "$cpu == 0 && $tid == 7"])
def test_a_filter_on_events_is_said_to_change_nothing(sextant, story, condition):
    filtered = sextant("cpus", "--filter", condition, story, status=0)
    assert filtered.stdout == sextant("cpus", story).stdout
    assert "--filter changes nothing" in filtered.stderr


def test_declared_models_give_cpus_and_threads(sextant, tmp_path):
    trace = KernelTrace()
    for time, task in (100, 3), (150, 0), (170, 4), (200, 3):
        trace.event(time, 0, "dispatch", task=task)
    trace.write(tmp_path / "trace")
    first, second = tmp_path / "a,b.yaml", tmp_path / "c.yaml"
    first.write_text("name: a\nevents:\n  dispatch: cpus/{$cpu}/thread = task\n")
    second.write_text('name: c\nevents:\n  dispatch: threads/{task}/name = "job" if task\n')
    given = "--model", first, "--model", second, tmp_path / "trace"
    assert columns(sextant.json("cpus", *given)["cpus"], "busy", "idle") == [(80, 20)]
    threads = by_tid(sextant, *given)
    assert columns([threads[3], threads[4]], "comm", "running", "blocked") == [
        ("job", 50, None),
        ("job", 30, None),
    ]
    assert by_tid(sextant, "--at", "180ns", *given)[4]["status"] == "running"
    assert "--model FILE" in sextant("state", tmp_path / "trace", status=1).stderr


def add_program(kernel, events, contexts=(), offset=0):
    """A user-space trace beside `kernel`, of events (time, cpu, *contexts), with its own clock offset."""
    head = (kernel / "metadata").read_text().split("event { name")[0]
    head = head.replace('"kernel"', '"ust"').replace("lttng-modules", "lttng-ust")
    head = head.replace("offset = 0", f"offset = {offset}")
    fields = " ".join(f"s64 _{name};" for name in contexts)
    if fields:
        head = head.replace("    packet.context", f"event.context := struct {{ {fields} }}; packet.context")
    folder = kernel.parent / "ust"
    folder.mkdir()
    mark = 'event { name = "app:mark"; id = 0; stream_id = 0; fields := struct { s64 _n; }; };\n'
    (folder / "metadata").write_text(head + mark)
    for cpu in {event[1] for event in events}:
        body = b"".join(
            struct.pack(f"<IQ{len(ids) + 1}q", 0, time, *ids, time) for time, on, *ids in events if on == cpu
        )
        bits = 8 * (60 + len(body))
        packet = struct.pack("<IIQQQQQQI", 0xC1FC1FC1, 0, 0, 10**6, bits, bits, 0, 0, cpu)
        (folder / f"channel0_{cpu}").write_bytes(packet + body)
    return kernel.parent


def threads_of(sextant, trace, name="app:mark"):
    rows = sextant.json("stats", "--filter", f'$name == "{name}"', "--by", "$time,$tid,$pid,$comm", trace)
    return sorted(columns(rows["events"], "time", "tid", "pid", "comm"))


@pytest.fixture
def kernel(tmp_path):
    """Thread 42 of process 40 runs on CPU 1 from 100 and renames itself, then runs on CPU 0 from 310."""
    trace = KernelTrace(cpus=2)
    trace.dump_thread(50, 0, 42, pid=40)
    trace.dump_thread(60, 0, 43, pid=40)
    trace.switch(100, 1, 0, 42)
    trace.names[42] = "worker"
    trace.switch(300, 1, 42, 43)
    trace.switch(310, 0, 0, 42)
    trace.switch(400, 1, 43, 0)
    return trace.write(tmp_path / "kernel")


def test_an_event_without_contexts_gets_its_thread_from_the_kernel(sextant, kernel):
    session = add_program(kernel, [(20, 1), (200, 1), (350, 1), (500, 1)], offset=7000)
    assert threads_of(sextant, session) == [
        (20, None, None, None),
        (200, 42, 40, "worker"),
        (350, 43, 40, "t43"),
        (500, None, None, None),
    ]
    # print keeps each trace's own offset, which must not mislead it.
    lines = sextant("print", "--filter", '$name == "app:*" && $tid == 43', session, status=0).stdout
    assert [line.split("n = ")[1] for line in lines.splitlines()] == ["350 }"]


def test_the_kernel_wins_over_a_container_but_not_over_a_thread_that_just_moved(sextant, kernel):
    session = add_program(kernel, [(200, 1, 2, 1), (320, 1, 42, 40), (500, 1, 9, 9)], ["vtid", "vpid"])
    assert [row[:3] for row in threads_of(sextant, session)] == [(200, 42, 40), (320, 42, 40), (500, 9, 9)]


def test_a_switch_belongs_to_the_thread_that_leaves(sextant, kernel):
    assert threads_of(sextant, kernel, "sched_switch")[:2] == [
        (100, 0, 0, "swapper/1"),
        (300, 42, 40, "worker"),
    ]


def test_a_rename_dates_from_its_prctl(sextant, tmp_path):
    trace = KernelTrace()
    trace.switch(100, 0, 0, 7)
    trace.syscall(200, 210, 0, "prctl")
    trace.names[7] = "worker"
    trace.switch(300, 0, 7, 0)
    rows = sextant.json("state", "--attr", "threads/7/name", trace.write(tmp_path))["state"]
    assert columns(rows, "value", "start") == [("t7", 100), ("worker", 210)]


def test_a_model_can_use_the_kernels_threads(sextant, kernel, tmp_path):
    session = add_program(kernel, [(200, 1), (350, 1), (360, 1)])
    model = tmp_path / "marks.yaml"
    model.write_text("name: marks\nevents:\n  app:mark: marks/{$tid} += 1\n")
    assert values(sextant, "--model", model, "--at", "400ns", session) == [("marks/42", 1), ("marks/43", 2)]


def test_latency_names_a_few_threads_without_building_a_history(sextant, story):
    question = "latency", "--from", "irq_handler_entry", "--to", "syscall_exit_read", "--key", "$cpu", story
    assert columns(sextant.json(*question)["worst"], "from_tid", "to_tid") == [(7, 7)]
    assert not list(sextant.cache.iterdir())
