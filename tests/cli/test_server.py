"""`sextant view`: the server, its guards and the routes that are not the timeline's."""

import json
import os
import re
import shlex
import signal
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from harness import DEMO_TRACE, Sextant
from kernel_traces import KernelTrace
from tiny_trace import write_timed_trace, write_trace
from viewer import Viewer, wait_until

HOSTS_TRACE = DEMO_TRACE.parent / "three-tier-small.tar.xz"
MARKUP = '<img onerror="x">'


@pytest.fixture(scope="module")
def actors(tmp_path_factory):
    with Viewer(Sextant(tmp_path_factory.mktemp("cache")), DEMO_TRACE) as viewer:
        yield viewer


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """The demo's three machines, whose clocks differ."""
    with Viewer(Sextant(tmp_path_factory.mktemp("cache")), HOSTS_TRACE) as viewer:
        yield viewer


def printed(sextant, *arguments):
    lines = sextant("print", "--format", "json", *arguments, status=0).stdout.splitlines()
    return [json.loads(line) for line in lines]


def as_the_command_line_has_it(table):
    def cell(value, column):
        return int(value) if column["type"] in ("time", "duration") and value is not None else value

    columns = table["columns"]
    return [{c["name"]: cell(v, c) for v, c in zip(row, columns, strict=True)} for row in table["rows"]]


def numbers(reply):
    return [int(row["fields"].removeprefix("n = ")) for row in reply["rows"]]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_address_holds_a_new_token_and_the_first_view(sextant, actors, tmp_path, ending):
    trace = write_timed_trace(tmp_path, 0, [100, 200, 900])
    with Viewer(sextant, trace, "--begin", "+50ns", "--thread", "a&b #", ending=ending) as viewer:
        assert re.fullmatch("[0-9a-f]{32}", viewer.token)
        assert viewer.token != actors.token
        assert parse_qs(viewer.address.fragment) == {"begin": ["150"], "end": ["900"], "thread": ["a&b #"]}
    assert not actors.address.fragment


def test_what_cannot_be_served_is_an_error_and_gives_no_address(sextant, actors, tmp_path):
    for arguments, status, reason in [
        ([tmp_path / "absent"], 1, "No such file"),
        ([DEMO_TRACE, "--port", actors.address.port], 1, "cannot listen on port"),
        ([DEMO_TRACE, "--port", 65536], 2, "up to 65535"),
        ([], 2, "needs a trace"),
    ]:
        result = sextant("view", "--no-open", *arguments, status=status)
        assert (result.stdout, reason in result.stderr) == ("", True)


def test_it_listens_on_loopback_alone(actors):
    port = f":{actors.address.port:04X}"
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in sockets if row[1].endswith(port) and row[3] == "0A"]
    assert listening == [f"{struct.unpack('=I', bytes([127, 0, 0, 1]))[0]:08X}{port}"]


@pytest.mark.parametrize("path", ["/", "/index.html", "/api/status", "/api/run/stats", "/api/absent"])
def test_the_page_and_every_route_need_the_token(actors, path):
    token = actors.token
    for wrong in (None, "", token[:-1], token + "0", token[:-1] + "x", "x" + token[1:]):
        assert actors.request(path, {"X-Sextant-Token": wrong}).status == 403
        assert actors.request(f"{path}?token={wrong}", {"X-Sextant-Token": None}).status == 403
    assert actors.request(f"{path}?token={token}", {"X-Sextant-Token": None}).status != 403


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost:9", "http://localhost:9", 200),  # Through a port forward.
        ("127.0.0.1:9", "http://127.0.0.1:9", 200),
        ("[::1]:9", None, 200),
        ("localhost", None, 200),
        ("elsewhere.invalid", None, 403),
        ("elsewhere.invalid:9", "http://elsewhere.invalid:9", 403),
        ("localhost.elsewhere.invalid", None, 403),
        ("127.0.0.1:9@elsewhere.invalid", None, 403),
        ("", None, 403),
        ("localhost:9", "http://localhost:10", 403),
        ("localhost:9", "http://elsewhere.invalid", 403),
        ("localhost:9", "null", 403),
    ],
)
def test_host_and_origin_must_be_this_machine_on_any_port(actors, host, origin, status):
    for path in ("/", "/api/status"):
        assert actors.request(path, {"Host": host, "Origin": origin}).status == status


def test_the_page_is_served_with_a_strict_policy_and_so_are_its_files(actors):
    page = actors.request("/")
    assert page.headers["Content-Type"].startswith("text/html")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|http", policy)
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert page.headers["Referrer-Policy"] == "no-referrer"
    for name in re.findall(r'(?:src|href)="(?!data:)\.?/?([^"]+)"', page.body.decode()):
        assert actors.request(f"/{name}", {"X-Sextant-Token": None}).status == 200


def test_no_other_file_is_served_or_written(actors, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hush")
    for path in (f"/{secret}", f"/../../../..{secret}", f"/assets/%2e%2e/%2e%2e{secret}", "/metadata"):
        assert actors.request(path).status == 404
    for analysis, option in [
        ("stats", "metadata"),
        ("state", "model"),
        ("calls", "elf"),
        ("calls", "symbols"),
        ("calls", "sysroot"),
        ("sync", "rtt-file"),
        ("sync", "plot"),
    ]:
        reply = actors.ask(f"run/{analysis}", **{option: tmp_path / "new"})
        assert (reply.status, reply.json["error"]) == (
            400,
            f"--{option} can only be given on the command line",
        )
    for analysis in ("index", "print"):
        assert actors.ask(f"run/{analysis}").status == 400
    assert os.listdir(tmp_path) == ["secret"]


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ("absent", 404),
        ("status/more", 404),
        ("status?sync=2", 400),
        ("run", 404),
        ("run/stats?absent=1", 400),
        ("run/stats?rows=1000000", 400),
        ("run/stats?begin=soon", 400),
        ("run/stats?filter", 400),
        ("run/latency?top=99999999999", 400),
        ("density?buckets=0", 400),
        ("density?buckets=99999999", 400),
        ("density?begin=2&end=1", 400),
        ("density?begin=1e3", 400),
        ("density?begin=-9223372036854775807&end=9223372036854775806", 400),
        ("events?at=99999999999999999999", 400),
        ("events?count=1000000", 400),
        ("events?skip=-1", 400),
        ("events?filter=1%00", 400),
        ("events?filter=%ff%fe", 400),
        ("events?filter=absent", 404),
        pytest.param("events?filter=" + "(" * 20000, 400, id="deep"),
        pytest.param("events?filter=" + "1" * 40000, 414, id="long"),
        pytest.param("status?" + "a=1&" * 100, 414, id="many"),
    ],
)
def test_a_bad_request_is_told_why(actors, target, status):
    wait_until(lambda: actors.get("status")["ready"])
    reply = actors.request(f"/api/{target}")
    assert (reply.status, set(reply.json)) == (status, {"error", "hint"})


def test_huge_and_malformed_requests_leave_it_serving(actors):
    start = f"GET /api/status?token={actors.token} HTTP/1.1\r\nHost: localhost\r\n"
    for request, status in [
        (start + "Content-Length: 99999999999\r\n\r\n", b"413"),
        (start + "Transfer-Encoding: chunked\r\n\r\n", b"413"),
        (start.replace("GET", "DELETE") + "\r\n", b"405"),
        (start + "Padding: " + "a" * 140000, b"431"),
        ("GET /" + "a" * 140000, b"414"),
    ]:
        with actors.send(request.encode()) as connection:
            assert connection.recv(12).split()[1] == status
    with actors.send(bytes(range(256))), actors.send(start.encode()):
        assert actors.get("status")["hosts"]


def test_status_agrees_with_info(sextant, hosts):
    wait_until(lambda: hosts.get("status")["ready"])
    for sync, option in ((1, "--sync"), (0, "--no-sync")):
        status, traces = hosts.get("status", sync=sync), sextant.json("info", option, HOSTS_TRACE)["traces"]
        assert status["begin"] == str(min(trace["begin"] for trace in traces))
        assert status["end"] == str(max(trace["end"] for trace in traces))
        assert [host["name"] for host in status["hosts"]] == sorted({trace["host"] for trace in traces})
        assert status["synchronized"] == bool(sync)
        assert {"name": "why", "available": True, "missing": None} in status["analyses"]


@pytest.mark.parametrize(
    ("analysis", "parameters"),
    [
        ("why", {}),
        ("latency", {"top": 3}),
        ("stats", {"begin": "+100ms", "filter": '$name == "sched_*"'}),
        ("stats", {"end": "+100ms", "sync": 0}),
        ("syscalls", {}),
        ("sync", {"sync": 0}),
    ],
)
def test_run_gives_the_figures_of_the_command_that_it_names(sextant, hosts, analysis, parameters):
    reply = hosts.get(f"run/{analysis}", **parameters)
    command = shlex.split(reply["command"])
    assert command[:2] == ["sextant", analysis]
    assert ("--no-sync" in command) == (analysis == "stats" and "sync" in parameters)
    tables = {name: as_the_command_line_has_it(table) for name, table in reply["tables"].items()}
    assert any(tables.values())
    assert tables == sextant.json(*command[1:])


def test_run_caps_rows_and_says_so_and_has_prose_on_request(hosts):
    for parameters in ({}, {"table": "causes"}):
        whole, cut = (hosts.get("run/why", rows=n, **parameters)["tables"]["causes"] for n in (2000, 2))
        assert (whole["truncated"], cut["truncated"], cut["rows"]) == (False, True, whole["rows"][:2])
    assert " slow" in hosts.get("run/why", format="text")["prose"][0]


def test_over_alone_keeps_no_more_pairs_than_fit(actors):
    reply = actors.get("run/latency", over="0ns", rows=3, table="worst")
    assert (len(reply["tables"]["worst"]["rows"]), reply["tables"]["worst"]["truncated"]) == (3, True)
    assert " --top 4 " in reply["command"]


def test_why_gives_a_command_that_opens_each_finding(sextant):
    text = sextant("why", HOSTS_TRACE, status=0).stdout
    commands = re.findall(r"^ *sextant view (.*)$", text, re.MULTILINE)
    assert len(commands) == text.count("sextant path ") > 0
    cause = sextant.json("why", HOSTS_TRACE)["causes"][0]
    with Viewer(sextant, *shlex.split(commands[0])) as viewer:
        fragment = parse_qs(viewer.address.fragment)
    assert (fragment["begin"], fragment["end"]) == ([str(cause["start"])], [str(cause["end"])])
    assert {"thread", "host"} < set(fragment)


def test_pairs_are_those_that_latency_names(sextant, hosts):
    said = sextant("latency", HOSTS_TRACE, status=0).stderr
    pairs = hosts.get("pairs")["pairs"]
    named = re.findall(r"--from (\S+) --to (\S+) --key (\S+)", said)
    assert len(named) > 1
    assert [(pair["from"], pair["to"], pair["key"]) for pair in pairs] == named
    assert hosts.get("pairs", **{"from": "app:query_begin"})["pairs"][0]["to"] == "app:query_end"
    assert hosts.get("pairs", **{"from": "absent"})["pairs"] == []


@pytest.mark.parametrize("sync", [0, 1])
def test_the_commands_of_events_and_sql_keep_the_options_of_view(sextant, sync):
    only, query = '$host == "client"', "select min(time) from events where host = 'client'"
    with Viewer(sextant, "--reference", "db", HOSTS_TRACE) as viewer:
        rows = viewer.get("sql", query=query, sync=sync)
        events = viewer.get("events", filter=only, count=1, sync=sync)
    (first,) = printed(sextant, *shlex.split(events["command"])[2:], "--limit", "1")
    assert first["time"] == int(events["rows"][0]["time"]) == int(rows["tables"]["result"]["rows"][0][0])
    assert sextant.json(*shlex.split(rows["command"])[1:])["result"] == [{"min(time)": first["time"]}]
    assert events["exact"]


def test_density_counts_events_when_it_can(sextant, actors):
    times = [event["time"] for event in printed(sextant, DEMO_TRACE)]
    begin = times[len(times) // 3]
    width = (times[-1] - begin) // 20
    reply = actors.get("density", begin=begin, end=begin + 8 * width - 1, buckets=8)
    expected = [sum(0 <= time - begin - i * width < width for time in times) for i in range(8)]
    assert reply == {"unit": "events", "values": expected}


@pytest.fixture(scope="module")
def large_trace(tmp_path_factory):
    """Packets of 4,096 events: 1,200 packets in the first second and 400 in the next."""
    folder = tmp_path_factory.mktemp("large")
    (folder / "metadata").write_text("""/* CTF 1.8 */
        trace { major = 1; minor = 8; byte_order = le; };
        clock { name = c; freq = 1000000000; };
        typealias integer { size = 64; align = 8; map = clock.c.value; } := t64;
        typealias integer { size = 8; align = 8; map = clock.c.value; } := t8;
        typealias integer { size = 32; align = 8; } := u32;
        stream { packet.context := struct { t64 timestamp_begin, timestamp_end;
                                            u32 packet_size, content_size; };
                 event.header := struct { t8 timestamp; }; };
        event { name = "tick"; fields := struct { u32 n; }; };""")
    begins = [i * 10**9 // 1200 for i in range(1200)] + [10**9 + i * 10**9 // 400 for i in range(400)]
    bits = 8 * (24 + 5 * 4096)
    with (folder / "stream").open("wb") as stream:
        for n, begin in enumerate(begins):
            stream.write(
                struct.pack("<QQII", begin, begin, bits, bits) + struct.pack("<BI", begin % 256, n) * 4096
            )
    return folder


def test_a_large_trace_is_estimated_and_searched_in_both_directions(sextant, large_trace):
    with Viewer(sextant, large_trace) as viewer:
        density = viewer.get("density", begin=0, end=2 * 10**9, buckets=2)
        assert density["unit"] == "bytes"
        assert density["values"][0] / density["values"][1] == pytest.approx(3, rel=0.1)
        assert viewer.get("events")["estimated_total"] == pytest.approx(1600 * 4096, rel=0.01)
        for backward, at in ((0, 680_000_000), (1, 820_000_000)):  # More than one window away.
            while not (reply := viewer.get("events", at=at, backward=backward, filter="n == 900"))["rows"]:
                assert reply["more"]
                at = int(reply["scanned_to"]) + 1 - backward
            assert numbers(reply) == [900] * 100


def test_abandoned_requests_stop_and_do_not_hold_up_others(sextant, large_trace):
    slow = "%2B".join(["n/3"] * 200) + "==7"  # Some seconds of work.
    with Viewer(sextant, large_trace) as viewer:
        wait_until(lambda: viewer.get("status")["ready"])
        request = f"GET /api/run/stats?filter={slow}&token={viewer.token} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        clients = [viewer.send(request.encode()) for _ in range(100)]
        wait_until(lambda: viewer.get("status")["calls"] > 90)
        assert numbers(viewer.get("events", count=1)) == [0]
        for client in clients:
            client.close()
        wait_until(
            lambda: viewer.get("status")["calls"] == 0
        )  # Run to the end, they would take far too long.
        last = viewer.send(request.encode())
        wait_until(lambda: viewer.get("status")["calls"] == 1)
    last.close()


def test_indexing_can_be_cancelled_and_events_still_answer(sextant, large_trace, tmp_path):
    model = tmp_path / "slow.yaml"
    model.write_text("events:\n  '*':\n" + "".join(f"    - a{i} += 1\n" for i in range(300)))
    with Viewer(sextant, "--model", model, large_trace) as viewer:
        assert viewer.request("/api/cancel").status == 405
        assert viewer.request("/api/cancel", {"X-Sextant-Token": None}, "POST").status == 403
        assert not viewer.get("status")["ready"]
        assert viewer.request("/api/cancel", method="POST").status == 200
        assert viewer.get("status")["ready"]
        refusal = viewer.ask("rows", view="threads")
        assert (refusal.status, "cancelled" in refusal.json["error"]) == (422, True)
        assert len(viewer.get("events", count=3)["rows"]) == 3


def test_cancelling_after_the_index_is_built_changes_nothing(hosts):
    rows = hosts.get("rows", view="threads")
    assert hosts.request("/api/cancel", method="POST").status == 200
    assert hosts.get("rows", view="threads") == rows


def test_events_are_those_of_print(sextant, hosts):
    condition = '$name == "sched_switch"'
    expected = printed(sextant, "--sync", "--filter", condition, HOSTS_TRACE)
    names = [host["name"] for host in hosts.get("status")["hosts"]]
    wait_until(lambda: hosts.get("status")["ready"])
    middle = len(expected) // 2
    for backward, first in ((0, middle), (1, middle - 50)):
        reply = hosts.get(
            "events", at=expected[middle]["time"], count=50, filter=condition, backward=backward
        )
        assert (len(reply["rows"]), reply["more"], reply["estimated_total"]) == (50, True, len(expected))
        for i, row in enumerate(reply["rows"], first):
            event = expected[i]
            assert (int(row["time"]), names[row["host"]], row["cpu"]) == (
                event["time"],
                event["host"],
                event["cpu"],
            )
            assert int(row["gap"]) == event["time"] - expected[i - 1]["time"]
            assert row["tid"] == event["fields"]["prev_tid"]
            assert f"next_tid = {event['fields']['next_tid']}, " in row["fields"]


def test_pages_of_events_meet_exactly_where_times_are_equal(sextant, tmp_path):
    times = [10, 10, 10, 20, 30, 30, 30, 30, 40]
    with Viewer(sextant, write_timed_trace(tmp_path, 0, times)) as viewer:
        for at in (0, 10, 25, 30, 40, 50):
            for skip in range(3 if at < 40 else 1):
                position = sum(time < at for time in times) + skip
                for count in (1, 2, 4):
                    on, back = (
                        viewer.get("events", at=at, skip=skip, count=count, backward=b) for b in (0, 1)
                    )
                    assert numbers(on) == list(range(len(times))[position : position + count])
                    assert numbers(back) == list(range(max(0, position - count), position))
                    assert (on["more"], back["more"]) == (position + count < len(times), position > count)


def test_a_trace_with_no_clock_kernel_or_pairs_is_served(sextant, tmp_path):
    with Viewer(sextant, write_trace(tmp_path, "u32 n;", struct.pack("<5I", *range(5)))) as viewer:
        wait_until(lambda: viewer.get("status")["ready"])
        status = viewer.get("status")
        assert not status["timed"]
        assert [entry["available"] for entry in status["analyses"] if entry["name"] == "why"] == [False]
        reply = viewer.get("events", at=status["begin"], skip=3)
        assert (numbers(reply), reply["rows"][0]["time"], reply["estimated_total"]) == ([3, 4], None, 5)
        assert viewer.get("density", buckets=2)["values"] == [0, 0]
        assert 400 <= viewer.ask("run/why").status < 500


def test_markup_stays_text_large_integers_stay_exact_and_losses_are_listed(sextant, tmp_path):
    trace = KernelTrace(names={5: MARKUP})
    trace.switch(100, 0, 0, 5)
    trace.event(200, 0, "big", value=2**53 + 1)
    trace.lose(0, 300, 400)
    trace.switch(500, 0, 5, 0)
    trace.write(tmp_path)
    with Viewer(sextant, tmp_path) as viewer:
        (table,) = viewer.get("run/stats", by="value", filter='$name == "big"')["tables"].values()
        assert str(2**53 + 1) in table["rows"][0]
        reply = viewer.ask("events")
        assert reply.headers["Content-Type"] == "application/json"
        assert reply.json["rows"][1]["comm"] == MARKUP
        status = viewer.get("status")
        assert status["losses"] == [{"host": 0, "cpu": 0, "begin": "300", "end": "400"}]
        assert "discarded 1 event" in status["warnings"][0]


def test_several_clients_at_once_get_what_one_would(hosts):
    wait_until(lambda: hosts.get("status", sync=0)["ready"])
    questions = [(route, sync) for route in ("run/stats", "run/cpus", "density", "events") for sync in (0, 1)]

    def ask(question):
        return hosts.get(question[0], sync=question[1])

    alone = list(map(ask, questions))
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, questions * 3)) == alone * 3
