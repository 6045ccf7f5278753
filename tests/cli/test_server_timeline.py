"""The timeline's routes: `rows`, `slices`, `arrows`, `matches`, `flames` and `clocks`."""

import json
import random
import subprocess
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from itertools import pairwise
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from kernel_traces import SLEEPING, KernelTrace
from program_trace import event, write_program_trace
from test_calls import script
from test_models import zephyr_trace
from test_packets import AHEAD, A, B, Host, packet


class Timeline:
    def __init__(self, address):
        self.address = urlsplit(address)

    def fetch(self, route, **parameters):
        query = urlencode({**parameters, "token": parse_qs(self.address.query)["token"][0]})
        for _ in range(3000):
            connection = HTTPConnection("127.0.0.1", self.address.port, timeout=60)
            connection.request("GET", f"/api/{route}?{query}")
            reply = connection.getresponse()
            body = reply.read()
            connection.close()
            if reply.status != 503:
                return reply.status, body
            time.sleep(0.02)
        pytest.fail("the server never became ready")

    def __call__(self, route, **parameters):
        status, body = self.fetch(route, **parameters)
        assert status == 200, body
        return json.loads(body)

    def rows(self, view):
        return {row["label"]: row for row in self("rows", view=view)["rows"]}

    def slices(self, row, **window):
        found = self("slices", rows=row, **window)["rows"][row]["slices"]
        return [(int(start), int(end), *rest) for start, end, *rest in found]

    def exact(self, row, **window):
        found = self.slices(row, **window)
        assert not any(merged or sparse for *_, merged, sparse in found)
        return [piece[:4] for piece in found]

    def arrows(self, layer, rows, **more):
        found = self("arrows", layer=layer, rows=rows, **more)["arrows"]
        return sorted((int(a["start"]), int(a["end"]), a["from_row"], a["to_row"]) for a in found)


@pytest.fixture
def serve(sextant):
    with ExitStack() as stack:

        def start(*arguments):
            command = [sextant.path, "view", "--no-open", "--port", "0", *arguments]
            server = stack.enter_context(subprocess.Popen(command, env=sextant.env, stdout=subprocess.PIPE))
            stack.callback(server.terminate)
            return Timeline(next(w for line in server.stdout for w in line.decode().split() if "token=" in w))

        yield start


@pytest.fixture
def story(tmp_path):
    """The reader waits in read, and the writer, on the other CPU, wakes it."""
    trace = KernelTrace(cpus=2, names={7: "reader", 8: "<b>writer"}, end=1000)
    trace.switch(0, 0, 0, 7)
    trace.switch(0, 1, 0, 8)
    trace.dump_thread(5, 0, 7)
    trace.dump_thread(6, 0, 8, pid=7)
    trace.syscall(100, 500, 0, "read")
    trace.switch(200, 0, 7, 0, SLEEPING)
    trace.wake(300, 1, 7)
    trace.switch(400, 0, 0, 7)
    trace.irq(600, 650, 0, 25)
    trace.irq(640, 700, 1, 25)
    trace.switch(1000, 1, 8, 0)
    return trace


def test_threads_cpus_and_interrupts_are_sliced_exactly(serve, story, tmp_path):
    view = serve(story.write(tmp_path))
    threads = view.rows("threads")
    assert {name: (row["id"], row["group"]) for name, row in threads.items()} == {
        "reader": ("t/0/7", "reader (7)"),
        "<b>writer": ("t/0/8", "reader (7)"),
    }
    assert threads["reader"]["activity"] == pytest.approx(0.75)
    assert view.exact("t/0/7", begin=100, end=650) == [
        (100, 200, "syscall", "read"),
        (200, 300, "blocked", "read"),
        (300, 400, "runnable", None),
        (400, 500, "syscall", "read"),
        (500, 600, "running", None),
        (600, 650, "interrupted", None),
    ]
    assert view.exact("c/0/0", begin=250, end=650) == [
        (200, 400, "idle", None),
        (400, 600, "busy", "reader"),
        (600, 650, "irq", "irq 25 eth0"),
    ]
    assert view.exact(view.rows("resources")["irq 25 eth0"]["id"]) == [(600, 700, "irq", "irq 25 eth0")]
    curve = view("slices", rows="u/0", begin=100, end=500, pixels=4)["rows"]["u/0"]["curve"]
    assert curve == [[100, 100], [50, 50], [50, 50], [100, 100]]


def test_wakeups_join_threads_or_their_cpus(serve, story, tmp_path):
    view = serve(story.write(tmp_path))
    assert view.arrows("wakeups", "t/0/7,t/0/8") == [(300, 300, "t/0/8", "t/0/7")]
    assert view.arrows("wakeups", "c/0/0,c/0/1") == [(300, 400, "c/0/1", "c/0/0")]
    assert view.arrows("wakeups", "t/0/7", begin=301, end=900) == []


def test_a_disk_shows_its_requests_in_flight_and_lost_events_stay_unknown(serve, story, tmp_path):
    story.issue(110, 0, sector=0, sectors=16)
    story.issue(120, 0, sector=64)
    story.issue(125, 0, sector=64)  # Turned down, and issued again.
    story.complete(130, 1, sector=0)  # The first half.
    story.complete(140, 1, sector=64)
    story.complete(150, 1, sector=8)
    story.complete(160, 1, sector=999)  # Issued before the trace began.
    story.dump_disk(170, 1, "vda")
    story.lose(1, 800, 900)
    view = serve(story.write(tmp_path))
    *known, lost = view.exact(view.rows("resources")["vda"]["id"])
    assert known == [(110, 120, "disk", "1"), (120, 140, "disk", "2"), (140, 150, "disk", "1")]
    assert lost[2] == "unknown"
    assert lost[0] <= 801 < 900 <= lost[1]
    assert [piece[2] for piece in view.slices("c/0/1", begin=840, end=860)] == ["unknown"]


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Two threads take turns 20,000 times, with one long turn and one rare interrupt among many others."""
    trace, chance, now = KernelTrace(), random.Random(1), 0
    for turn in range(20000):
        running, next_one = 7 + turn % 2, 8 - turn % 2
        trace.irq(now + 2, now + (3 if turn == 5000 else 8), 0, 99 if turn == 5000 else turn % 12)
        now += 500_000 if turn == 12000 else chance.randrange(20, 80)
        trace.wake(now - 5, 0, next_one)
        trace.switch(now, 0, running, next_one, SLEEPING)
    return trace.write(tmp_path_factory.mktemp("crowd"))


def statuses(sextant, trace, *window):
    rows = sextant.json("state", "--attr", "threads/7/status", *window, trace)["state"]
    return [(row["start"], row["end"], row["value"] or "unknown") for row in rows]


def test_slices_are_the_intervals_of_state(sextant, serve, crowd):
    expected = statuses(sextant, crowd, "--begin", "100000ns", "--end", "109999ns")
    assert len(expected) > 300
    assert [piece[:3] for piece in serve(crowd).exact("t/0/7", begin=100000, end=110000)] == expected


@pytest.mark.parametrize("pixels", [1, 7, 100, 1500])
def test_pixels_bound_a_reply_and_what_is_not_merged_is_exact(sextant, serve, crowd, pixels):
    view = serve(crowd)
    found = view.slices("t/0/7", pixels=pixels)
    assert 0 < len(found) <= pixels
    assert all(before[0] < before[1] == after[0] for before, after in pairwise(found))
    truth = statuses(sextant, crowd)
    long_turn = [piece for piece in truth[1:-1] if piece[1] - piece[0] > 400_000]
    exact = {piece[:3] for piece in found if not piece[4]}
    assert exact <= set(truth)
    assert long_turn[0] in exact or pixels < 100

    (rare,) = [
        p for p in view.slices(view.rows("resources")["irq 99 eth0"]["id"], pixels=pixels) if p[2] == "irq"
    ]
    (event,) = sextant.json("state", "--attr", "cpus/0/irq", crowd)["state"][5000:5001]
    assert rare[0] <= event["start"] + 100 and event["start"] - 100 <= rare[1]

    reply = view("arrows", layer="wakeups", rows="t/0/7", pixels=pixels)
    assert reply["truncated"]
    assert 0 < len(reply["arrows"]) <= pixels
    wakeups = {start for start, _, status in truth if status == "runnable"}
    assert {int(arrow["end"]) for arrow in reply["arrows"]} <= wakeups


def test_brief_work_on_an_idle_cpu_does_not_vanish(serve, tmp_path):
    trace = KernelTrace()
    for now in range(0, 100_000, 100):
        trace.switch(now, 0, 0, 7)
        trace.switch(now + 1, 0, 7, 0, SLEEPING)
    for now in range(100_000, 200_000, 100):
        trace.switch(now, 0, 0, 7)
        trace.switch(now + 99, 0, 7, 0, SLEEPING)
    found = serve(trace.write(tmp_path)).slices("c/0/0", pixels=30)
    assert [piece[2:] for piece in found] == [("busy", "t7", True, True), ("busy", "t7", True, False)]


def test_a_fine_summary_is_one_pixel_wide_and_shows_the_work_of_a_burst(serve, tmp_path):
    trace = KernelTrace()
    trace.switch(0, 0, 7, 0, SLEEPING)
    for now in range(50_100, 50_500, 10):
        trace.wake(now, 0, 7)
        trace.switch(now + 1, 0, 0, 7)
        trace.switch(now + 8, 0, 7, 0, SLEEPING)
    trace.switch(100_000, 0, 0, 8)
    view = serve(trace.write(tmp_path))
    for fine, pixels in ((0, 3), (1, 1)):
        (burst,) = [piece for piece in view.slices("t/0/7", pixels=99, fine=fine) if piece[4]]
        assert burst[0] <= 50_100 < 50_498 <= burst[1] <= burst[0] + pixels * 1011
        assert burst[2] == "running"


def test_without_a_scheduler_rows_show_the_events_of_each_thread_or_name(serve, tmp_path):
    events = [event(10, "free", 1, vtid=5), event(20, "malloc", 1, 1, vtid=6), event(30, "free", 1, vtid=5)]
    view = serve(write_program_trace(tmp_path, events))
    assert [(row["id"], row["instants"]) for row in view("rows", view="threads")["rows"]] == [
        ("t/0/5", True),
        ("t/0/6", True),
    ]
    free = "lttng_ust_libc:free"
    assert view.exact("t/0/5") == [(10, 11, "event", free), (30, 31, "event", free)]
    assert view.exact("t/0/7") == view.exact("e/0/0") == []

    (tmp_path / "bare").mkdir()
    view = serve(write_program_trace(tmp_path / "bare", events, contexts=()))
    rows = view.rows("threads")
    assert list(rows) == [free, "lttng_ust_libc:malloc"]
    assert [piece[0] for piece in view.exact(rows[free]["id"])] == [10, 30]
    assert view("matches", filter="size == 1")["matched"] == [rows["lttng_ust_libc:malloc"]["id"]]


def test_matches_are_placed_by_thread_and_cpu_and_joined_by_pixel(serve, story, tmp_path):
    for now, cpu in ((110, 0), (120, 0), (450, 0), (460, 1)):
        story.event(now, cpu, "note", n=now)
    view = serve(story.write(tmp_path))
    reply = view("matches", filter="n > 0", rows="t/0/7,c/0/1,t/0/99", pixels=10)
    assert (reply["count"], reply["runs"]) == (4, [["110", "120"], ["450", "460"]])
    assert reply["rows"] == {
        "t/0/7": [["110", "120"], ["450", "450"]],
        "c/0/1": [["460", "460"]],
        "t/0/99": [],
    }
    assert sorted(reply["matched"]) == ["c/0/0", "c/0/1", "t/0/7", "t/0/8"]
    assert view("matches", filter="n > 0", begin=120, end=450)["count"] == 2
    assert view.fetch("matches", filter="n >")[0] == 400


def test_a_row_is_the_same_whatever_is_asked_with_it(serve, crowd):
    view = serve(crowd)
    ids = [row["id"] for row in view.rows("resources").values()]
    assert len(ids) == 14
    alone = {row: view("slices", rows=row, pixels=300)["rows"][row] for row in ids}
    assert view("slices", rows=",".join(ids), pixels=300)["rows"] == alone


@pytest.fixture
def exchange(tmp_path):
    """Thread 7 on a sends to thread 9 on b, three times, and each is answered. One more packet is lost."""
    a, b = Host("a"), Host("b", AHEAD)
    a.switch(0, 0, 0, 7)
    b.switch(AHEAD, 0, 0, 9)
    for turn in range(3):
        now, there = 10_000 * (turn + 1), AHEAD + 10_000 * (turn + 1)
        ask, answer = packet(A, B, turn, 50, seq=50 * turn), packet(B, A, turn, 0, seq=0, ack=50 * turn + 50)
        b.switch(there - 500, 0, 9, 0, SLEEPING)
        a.send(now, ask)
        b.softirq(there + 90, there + 130, 0, 3)
        b.receive(now + 100, ask)
        b.wake(there + 120, 0, 9)
        b.switch(there + 150, 0, 0, 9)
        b.send(now + 200, answer)
        a.receive(now + 300, answer)
    a.send(25_000, packet(A, B, 77, 9, seq=9999))
    a.write(tmp_path / "traces/a")
    b.write(tmp_path / "traces/b")
    return tmp_path / "traces"


def test_packets_join_the_thread_that_sent_and_the_one_woken(sextant, serve, exchange):
    view = serve(exchange)
    edges = sextant.json("edges", "--graph", "packets", "--host", "b", exchange)["edges"]
    trips = [(edge["start"], edge["end"]) for edge in edges if edge["kind"] == "packet"]
    assert len(trips) == 3
    assert view.arrows("packets", "t/1/9") == [(*trip, "t/0/7", "t/1/9") for trip in trips]
    assert view.arrows("packets", "c/1/0") == [(*trip, "c/0/0", "c/1/0") for trip in trips]
    assert all(0 < int(a["error"]) < 1000 for a in view("arrows", layer="packets", rows="t/1/9")["arrows"])
    raw = view("arrows", layer="packets", rows="t/1/9", sync=0)["arrows"]
    assert [(int(a["end"]) - int(a["start"]), a["error"]) for a in raw] == [(AHEAD + 100, None)] * 3
    woken = [piece[0] for piece in view.exact("t/1/9") if piece[2] == "runnable"]
    assert woken == pytest.approx([end + 20 for _, end in trips], abs=1, rel=0)


def test_an_unmatched_packet_shows_at_any_zoom(serve, exchange):
    view = serve(exchange)
    assert [piece[2] for piece in view.exact("n/0")] == ["packet"] * 4 + ["unmatched"] + ["packet"] * 2
    assert [piece[2] for piece in view.slices("n/0", pixels=1)] == ["unmatched"]
    assert [arrow[2:] for arrow in view.arrows("packets", "n/0")] == [("c/0/0", "n/0")]


def test_the_plots_of_clocks_are_those_of_sync(sextant, serve, exchange, tmp_path):
    sextant("sync", "--plot", tmp_path / "plots", exchange, status=0)
    view = serve(exchange)
    plots = {name: view.fetch("clocks", plot=name)[1] for name in view("clocks")["plots"]}
    assert plots == {file.stem: file.read_bytes() for file in (tmp_path / "plots").iterdir()}
    assert len(plots) >= 2
    assert view.fetch("clocks", plot="none")[0] == 404


def test_messages_join_threads_or_their_cpus(serve, story, tmp_path):
    story.event(150, 1, "post", letter=1)
    story.event(550, 0, "deliver", letter=1)
    view = serve(story.write(tmp_path))
    question = {"from": "post", "to": "deliver", "key": "letter"}
    assert view.arrows("messages", "t/0/7,t/0/8", **question) == [(150, 550, "t/0/8", "t/0/7")]
    assert view.arrows("messages", "c/0/0,c/0/1", **question) == [(150, 550, "c/0/1", "c/0/0")]
    # It arrives after the window, and crosses it.
    assert len(view.arrows("messages", "t/0/7", begin=200, end=300, **question)) == 1


def test_flames_keep_unfinished_calls_and_merge_narrow_ones(serve, tmp_path):
    many = " ".join(f"{at}+c {at + 1}-c" for at in range(1000, 3000, 2))
    view = serve(write_program_trace(tmp_path, list(script(f"10+a 20+b 900-b {many}"))))
    reply = view("flames", host=0, tid=1, pixels=60)
    assert reply["threads"] == [{"host": 0, "tid": 1}]
    outer, wide, narrow = reply["frames"]
    assert outer == [0, "10", "2999", "0xa", False]
    assert wide == [1, "20", "900", "0xb", False]
    assert (narrow[0], *narrow[3:]) == (1, "0xc", True)
    assert view("flames", begin=1000, end=1002)["frames"][1:] == [[1, "1000", "1001", "0xc", False]]


def test_a_declared_model_gets_the_same_rows_and_its_numbers_are_curves(serve, tmp_path):
    view = serve(zephyr_trace(tmp_path, 'model.emf.uri = "sextant:counts/isr += 1";'))
    assert view.exact(view.rows("threads")["main"]["id"], begin=100, end=400) == [
        (100, 200, "running", None),
        (200, 250, "interrupted", None),
        (250, 400, "running", None),
    ]
    assert view.exact("c/0/0", begin=400, end=900) == [(400, 700, "idle", None), (700, 900, "busy", "worker")]
    rows = view.rows("state")
    assert view.exact(rows["0/irq"]["id"]) == [(200, 250, "value", "isr")]
    assert rows["isr"]["kind"] == "curve"
    reply = view("slices", rows=rows["isr"]["id"], begin=100, end=400, pixels=3)
    assert reply["rows"][rows["isr"]["id"]]["curve"] == [None, [1, 2], [2, 2]]


@pytest.mark.parametrize("rows", ["x/0/1", "t/1/7", "t/0", "t/0/7x", "t/0/" + "9" * 30, ",", "n/0/1"])
def test_a_malformed_row_is_refused(serve, story, tmp_path, rows):
    assert serve(story.write(tmp_path)).fetch("slices", rows=rows)[0] == 400


def test_rows_that_do_not_exist_and_extreme_windows_are_harmless(serve, story, tmp_path):
    view = serve(story.write(tmp_path))
    missing = view("slices", rows="t/0/99,c/0/9,d/0/9999,a/0/1,v/0/-1,i/0/999,n/0")["rows"]
    assert list(missing.values()) == [{"slices": [], "curve": []}] * 7
    assert view.fetch("slices", rows=",".join(f"t/0/{tid}" for tid in range(201)))[0] == 400
    everything = {"begin": -(2**61), "end": 2**62}
    assert view.slices("t/0/7", **everything) == view.slices("t/0/7")
    assert len(view.slices("t/0/7", pixels=1, **everything)) == 1
    assert len(view.arrows("wakeups", "t/0/7", **everything)) == 1


def test_a_slash_in_the_name_of_a_group_stays_out_of_its_labels(serve, tmp_path):
    trace = KernelTrace()
    trace.switch(100, 0, 0, 7)
    trace.event(200, 0, "door", position="up/down")
    trace.switch(300, 0, 7, 0)
    model = tmp_path / "doors.yaml"
    model.write_text("events:\n  door: '{position}/seen = 1'\n")
    view = serve("--model", model, trace.write(tmp_path / "trace"))
    assert view.rows("state")["seen"]["group"] == "up/down"


def test_a_model_file_shows_beside_the_linux_model(sextant, serve, tmp_path):
    trace = KernelTrace()
    trace.switch(100, 0, 0, 7)
    trace.event(200, 0, "door", position="open")
    trace.switch(300, 0, 7, 0)
    model = tmp_path / "doors.yaml"
    model.write_text("events:\n  door: front = position\n")
    view = serve("--model", model, trace.write(tmp_path / "trace"))
    assert "front" in view.rows("state")
    assert any(row["tid"] in (7, "7") for row in view.rows("threads").values())
    assert [row[1:3] for row in view("run/state", at="250ns")["tables"]["state"]["rows"]] == [
        ["front", "open"]
    ]
    model.write_text("events:\n  door: front = = 1\n")
    assert "doors.yaml:2" in sextant("view", "--no-open", "--model", model, tmp_path / "trace").stderr
