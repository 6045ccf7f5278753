"""ftrace's text, in the forms that kernels, trace-cmd and atrace write."""

import gzip
import json
import zlib

import pytest

HEADER = "# tracer: nop\n#\n#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION\n"
WAKING = "sched_waking: comm=a b pid=9 prio=120 target_cpu=001"
TWO = f"{HEADER}  café-7 [001] d..2. 5.000001: {WAKING}\n  café-7 [001] d..2. 5.000002: tick: n=2\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "trace").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "trace"

    return save


@pytest.fixture
def events(sextant, saved):
    def read(text, status=0):
        lines = sextant("print", "--format", "json", saved(text), status=status).stdout.splitlines()
        return [json.loads(line) for line in lines]

    return read


def lines(*rows):
    """Each row is a time in microseconds, a thread, a CPU and the rest of the line."""
    return "".join(
        f"{'t':>14}{tid}-{tid} [{cpu:03}] ..... 1.{time:06}: {body}\n" for time, tid, cpu, body in rows
    )


def calls(sextant, path):
    return {
        r["function"]: (r["calls"], r["self"], r["total"]) for r in sextant.json("calls", path)["functions"]
    }


@pytest.mark.parametrize(
    ("heading", "time", "context"),
    [
        ("            bash-12    [003]    5.000001:", 5_000_001_000, {"comm": "bash"}),
        ("            bash-12    [003]    5.000001002:", 5_000_001_002, {"comm": "bash"}),
        ("  a [1] b-3:x-12      [003] d.h1 5.000001:", 5_000_001_000, {"comm": "a [1] b-3:x", "flags": 9}),
        ("bash-12 (   10) [003] dNs2. 5.000001:", 5_000_001_000, {"comm": "bash", "pid": 10, "flags": 0x35}),
        ("<...>-12 (-----) [003] ....... 5.000001:", 5_000_001_000, {"comm": "<...>", "pid": -1, "flags": 0}),
        ("extra:             bash-12    [003]    5.000001:", 5_000_001_000, {"comm": "bash"}),
        ("    bash-12      3d..2.   17us+:", 17_000, {"comm": "bash", "flags": 1}),
        ("    bash-12      3d..2. 5.000001:", 5_000_001_000, {"comm": "bash", "flags": 1}),
        ("extra:     bash-12      3d..2. 5.000001:", 5_000_001_000, {"comm": "bash", "flags": 1}),
        ("bash-12 [003] .... 123456:", 123_456, {"comm": "bash", "flags": 0}),
    ],
)
def test_every_heading_is_understood(events, heading, time, context):
    (event,) = events(f"{heading} {WAKING}\n")
    assert (event["time"], event["cpu"], event["context"]) == (time, 3, {"tid": 12, **context})
    assert event["fields"] == {"comm": "a b", "pid": 9, "prio": 120, "target_cpu": 1}


SWITCH = {"prev_comm": "a:1 x=2", "prev_pid": 3, "prev_prio": -1, "prev_state": 2}
SWITCH |= {"next_comm": "42", "next_pid": 4, "next_prio": 120}
BODIES = [
    (
        "sched_switch: prev_comm=a:1 x=2 prev_pid=3 prev_prio=-1 prev_state=D ==> "
        "next_comm=42 next_pid=4 next_prio=120",
        "sched_switch",
        SWITCH,
    ),
    ("sched_switch:         a:1 x=2:3 [-1] D ==> 42:4 [120]", "sched_switch", SWITCH),
    (
        "sched_switch: prev_comm=a:1 x=2 prev_pid=3 prev_prio=-1 prev_state=2 "
        "next_comm=42 next_pid=4 next_prio=120",
        "sched_switch",
        SWITCH,
    ),
    (
        "sched_wakeup: k/0:1:9 [120] CPU:002",
        "sched_wakeup",
        {"comm": "k/0:1", "pid": 9, "prio": 120, "target_cpu": 2},
    ),
    ("sys_read(fd: 10, buf: 7f00, count: 0x20)", "sys_enter_read", {"fd": 16, "buf": 0x7F00, "count": 32}),
    ("sys_getpid()", "sys_enter_getpid", {}),
    ("sys_read -> 0xfffffffffffffff5", "sys_exit_read", {"ret": -11}),
    ("sys_enter: NR 1 (a, 10, 0, 0, 0, 0)", "sys_enter", {"id": 1, "args": [10, 16, 0, 0, 0, 0]}),
    ("sys_exit: NR 1 = -9", "sys_exit", {"id": 1, "ret": -9}),
    ("softirq_entry: vec=3 [action=NET_RX]", "softirq_entry", {"vec": 3}),
    ("irq_handler_exit: irq=9 ret=unhandled", "irq_handler_exit", {"irq": 9, "ret": 0}),
    (
        "block_rq_complete: 8,16 WS () 64 + 8 be,0,4 [-5]",
        "block_rq_complete",
        {"dev": 8 << 20 | 16, "rwbs": "WS", "cmd": "", "sector": 64, "nr_sector": 8, "error": -5},
    ),
    (
        "mutex_unlock <-rb_simple_write",
        "function",
        {"function": "mutex_unlock", "parent_function": "rb_simple_write"},
    ),
    (
        "own: lead in a=x=y b=-3 c=0x10 d=two words",
        "own",
        {"text": "lead in", "a": "x=y", "b": -3, "c": 16, "d": "two words"},
    ),
    ("own: a=1 a=2", "own", {"a": 1, "a_": 2}),
    ("bprint: fair: cpu=0\n gid=4", "bprint", {"function": "fair", "buf": "cpu=0\n gid=4"}),
    (
        "<stack trace>\n => inner\n => outer",
        "kernel_stack",
        {"_caller_length": 0, "caller": [], "functions": "inner outer"},
    ),
    (
        "0: C|5|queue|-3",
        "tracing_mark_write",
        {"buf": "C|5|queue|-3", "tgid": 5, "name": "queue", "value": -3},
    ),
]


def test_fields_get_the_values_that_the_kernel_recorded(events):
    shown = events(lines(*((time, 7, 0, body) for time, (body, _, _) in enumerate(BODIES))))
    assert [(event["name"], event["fields"]) for event in shown] == [row[1:] for row in BODIES]


@pytest.mark.parametrize(
    "data",
    [
        TWO.replace(HEADER, ""),
        TWO.replace("\n", "\r\n"),
        TWO.replace("\n", "\r\r\n"),
        TWO.rstrip(),
        TWO.encode("utf-8-sig"),
        TWO.encode("utf-16"),
        gzip.compress(TWO.encode()),
        f"capturing trace... done\nTRACE:\n{TWO}",
        b"capturing trace... done\nTRACE:\n" + zlib.compress(TWO.encode()),
        f"<!DOCTYPE html>\n{'<p>viewer' * 20_000}\n"
        f"// a-1 [000] 1.000001: quoted: n=1\n<script>\n"
        f"{TWO}  </script>\n<script>\n{{}}\n</script>\n</html>\n",
        "version = 6\nCPU 0 is empty\ncpus=2\n" + TWO.replace(HEADER, ""),
    ],
    ids=range(11),
)
def test_wrapping_and_encoding_change_nothing(events, data):
    assert [(e["time"], e["context"]["comm"], e["fields"]) for e in events(data)] == [
        (5_000_001_000, "café", {"comm": "a b", "pid": 9, "prio": 120, "target_cpu": 1}),
        (5_000_002_000, "café", {"n": 2}),
    ]


def test_text_is_read_only_when_named(sextant, saved):
    assert "no trace here" in sextant("stats", saved(TWO).parent, status=1).stderr


def test_a_header_alone_is_an_empty_trace(events):
    assert events(HEADER) == []


def test_other_text_is_refused(sextant, saved):
    assert "holds no" in sextant("stats", saved("Dear reader,\nthis is no trace.\n"), status=1).stderr
    assert "context-info" in sextant("stats", saved(f"{HEADER}{WAKING}\n"), status=1).stderr


def test_a_damaged_line_costs_no_other(sextant, saved, events):
    text = TWO.replace(
        "\n  café-7 [001] d..2. 5.000002", "\n001] d..2. 5.000001: x\n  café-7 [001] d..2. 5.000002"
    )
    assert len(events(text, status=3)) == 2
    assert "trace:5: " in sextant("stats", saved(text), status=3).stderr


def test_colour_codes_are_named(sextant, saved):
    assert "colour codes" in sextant("stats", saved(TWO.replace("d..2.", "\033[1md..2.", 1)), status=3).stderr


def test_a_last_line_that_is_cut_is_left_out(events):
    assert len(events(lines((1, 7, 0, WAKING), (2, 7, 0, WAKING))[:-20], status=3)) == 1


@pytest.mark.parametrize("notice", ["CPU:0 [LOST 12 EVENTS]", "CPU:0 [12 EVENTS DROPPED]"])
def test_lost_events_are_losses(sextant, saved, notice):
    path = saved(lines((1, 7, 0, WAKING)) + notice + "\n" + lines((5, 7, 0, WAKING)))
    (loss,) = sextant.json("info", path)["losses"]
    assert (loss["begin"], loss["end"], loss["count"]) == (1_000_001_000, 1_000_005_000, 12)


@pytest.mark.parametrize(
    ("sign", "unknown"),
    [
        ("", 0),
        ("##### CPU 1 buffer started ####\n", 90_000),
        ("# entries-in-buffer/entries-written: 4/9\n", 90_000),
    ],
)
def test_a_cpu_is_unknown_where_its_events_were_overwritten(sextant, saved, sign, unknown):
    rows = [(0, 7, 0, 8), (90, 17, 1, 18), (100, 8, 0, 7), (100, 18, 1, 17)]
    text = lines(
        *((time, a, cpu, f"sched_switch: t:{a} [120] S ==> t:{b} [120]") for time, a, cpu, b in rows)
    )
    assert [row["unknown"] for row in sextant.json("cpus", saved(sign + text))["cpus"]] == [0, unknown]


def test_lines_out_of_order_keep_their_times(events):
    shown = events(lines(*((time, 7, 0, f"tick: n={time}") for time in (5, 3, 9, 4))))
    assert [(event["time"] - 10**9, event["fields"]["n"]) for event in shown] == [
        (t * 1000, t) for t in (3, 4, 5, 9)
    ]


@pytest.mark.parametrize("writer", ["tracing_mark_write:", "print: tracing_mark_write:"])
def test_markers_are_spans(sextant, saved, writer):
    marks = [(0, 7, "B|7|frame"), (1, 8, "B|7|look at me"), (2, 7, "B|7|draw"), (5, 7, "E|7"), (6, 8, "E")]
    marks += [(7, 7, "S|7|load|1"), (8, 7, "hello"), (10, 7, "E"), (30, 8, "F|7|load|1")]
    path = saved(lines(*((time, tid, time % 2, f"{writer} {text}") for time, tid, text in marks)))
    assert calls(sextant, path) == {
        "frame": (1, 7000, 10_000),
        "draw": (1, 3000, 3000),
        "look at me": (1, 5000, 5000),
    }
    assert [row["latency"] for row in sextant.json("latency", path)["worst"]] == [10_000, 5000, 3000]
    assert [
        row["latency"] for row in sextant.json("latency", "--from", "async_marker_start", path)["worst"]
    ] == [23_000]
    counts = sextant.json("stats", "--by", "$comm", path)["events"]
    assert [(row["comm"], row["count"]) for row in counts] == [("t7", 6), ("t8", 3)]


GRAPHS = {
    "plain": """# tracer: function_graph
 0)               |  outer() {
 1)               |  other() {
 0)   2.000 us    |    inner(flags=A|B);
 0)               |    /* a remark */
 1)   4.000 us    |  }
 0) + 11.500 us   |  }
""",
    "with times and threads": """
 5.000000 |   0)    sh-7    |  d..1. |               |  outer() {
 5.000001 |   1)  <idle>-0  |  d..1. |               |  other() {
 5.000002 |   0)    sh-7    |  d..1. |   2.000 us    |    inner(); /* = 0x0 */
 5.000005 |   1)  <idle>-0  |  d..1. |   4.000 us    |  } /* other */
 5.0000115 |  1)    sh-7    |  d..1. | + 11.500 us   |  }
""",
    "trace-cmd": """cpus=2
     sh-7 [000] 5.000000000: funcgraph_entry:                   |  outer() {
 <idle>-0 [001] 5.000001000: funcgraph_entry:                   |  other() {
     sh-7 [000] 5.000002000: funcgraph_entry:        2.000 us   |    inner();
 <idle>-0 [001] 5.000005000: funcgraph_exit:         4.000 us   |  }
     sh-7 [000] 5.000011500: funcgraph_exit:       + 11.500 us  |  }
""",
}


@pytest.mark.parametrize("form", GRAPHS)
def test_function_graphs_are_spans(sextant, saved, form):
    path = saved(GRAPHS[form])
    assert calls(sextant, path) == {
        "outer": (1, 9500, 11_500),
        "inner": (1, 2000, 2000),
        "other": (1, 4000, 4000),
    }
    assert [row["latency"] for row in sextant.json("latency", path)["worst"]] == [11_500, 4000, 2000]


def test_a_call_without_times_lasts_through_a_switch(sextant, saved):
    def switch(cpu, threads):
        return f" {'-' * 42}\n {cpu})  {threads}\n {'-' * 42}\n\n"

    text = switch(0, "x-1 => a-7") + " 0)               |  sleep() {\n" + switch(0, "a-7 => b-8")
    text += " 0)   3.000 us    |  quick();\n 0)               |  work() {\n 0)   5.000 us    |  }\n"
    text += switch(1, "y-2 => a-7") + " 1) + 20.000 us   |  } /* sleep */\n"
    totals = {name: row[2] for name, row in calls(sextant, saved(text)).items()}
    assert totals == {"sleep": 20_000, "quick": 3000, "work": 5000}


@pytest.mark.parametrize(
    ("numbers", "names"),
    [
        ([257], {"openat"}),
        ([56], {"openat"}),
        ([322], {"openat"}),
        ([56, 322], {"syscall_56", "syscall_322"}),
    ],
)
def test_system_calls_are_named_where_their_arguments_tell_the_machine(sextant, saved, numbers, names):
    rows = []
    for i, number in enumerate(numbers):
        rows += [(2 * i, 7, 0, f"sys_enter: NR {number} (ffffff9c, 7f00, 0, 0, 0, 0)")]
        rows += [(2 * i + 1, 7, 0, f"sys_exit: NR {number} = 3")]
    tables = sextant.json("syscalls", saved(lines(*rows)))
    assert {row["name"] for row in tables["summary"]} == names
    assert {row["comm"] for row in tables["worst"]} == {"t7"}


def test_a_wait_for_a_cpu_is_timed_with_no_option(sextant, saved):
    path = saved(
        lines(
            (0, 7, 0, "sched_switch: t9:9 [120] S ==> t7:7 [120]"),
            (10, 7, 0, "sched_waking: comm=t9 pid=9 prio=120 target_cpu=000"),
            (35, 7, 0, "sched_switch: t7:7 [120] S ==> t9:9 [120]"),
        )
    )
    assert [(row["tid"], row["duration"]) for row in sextant.json("sched", path)["worst"]] == [(9, 25_000)]
    assert [row["latency"] for row in sextant.json("latency", path)["worst"]] == [25_000]
