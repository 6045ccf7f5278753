"""`why` and `requests` on recordings of stock servers, against what the servers' own logs say.

tests/lab made the recordings, and planted their causes.
"""

import json
import tarfile
from collections import defaultdict

import pytest

from harness import ROOT

ARCHIVES = {
    "demo": ROOT / "demo/servers/shop.tar.xz",
    "threaded": ROOT / "tests/cli/servers/threaded.tar.xz",
    "pair": ROOT / "tests/cli/servers/pair.tar.xz",
}
SHOPS = ["perf", "perf/perf.data", "lttng", "lttng/trace/kernel", "trace-cmd", "trace-cmd/trace.dat"]
HARMLESS = {"cpu", "preempted", "interrupt", "network", "queue", "disk", "unknown"}


class Recording:
    def __init__(self, truth, *arguments):
        self.truth, self.arguments = json.loads(truth), arguments
        self.requests = {request["id"]: request for request in self.truth["requests"]}

    def match(self, rows, start):
        """The rows of each of the truth's requests. A connection carries one at a time."""
        if "id" in rows[0]:
            return {id: [row for row in rows if row["id"] == id] for id in self.requests}
        ports = defaultdict(lambda: defaultdict(list))
        for row in rows:
            ports[row["client_port"]][row[start]].append(row)

        def distance(time, request):
            return min(abs(time - request["start_ns"]), abs(time - request["start_realtime_ns"]))

        found = {}
        for id, request in self.requests.items():
            times = ports[request["client_port"]]
            found[id] = times.pop(min(times, key=lambda time: distance(time, request)))
        return found


@pytest.fixture(params=[*ARCHIVES, *SHOPS])
def recording(request):
    if request.param in SHOPS:
        shop = request.getfixturevalue("shared") / "traces/servers/shop"
        truth = shop / request.param.split("/")[0] / "truth.json"
        return Recording(truth.read_bytes(), shop / request.param)
    with tarfile.open(ARCHIVES[request.param]) as archive:
        truth = next(member for member in archive if member.name.endswith("truth.json"))
        clock = ("--reference", "front") if request.param == "pair" else ()
        return Recording(archive.extractfile(truth).read(), *clock, ARCHIVES[request.param])


def test_each_planted_cause_comes_first_and_none_is_invented(sextant, recording):
    rows = sextant.json("why", "--top", 1000, *recording.arguments)["causes"]
    assert sum(row["rank"] == 1 for row in rows) == len(recording.requests)
    causes = recording.match(rows, "start")
    for planted in recording.truth["planted"]:
        first = causes[planted["id"]][0]
        assert (first["cause"], first["slow"]) == (planted["cause"], True), planted["sentence"]
        assert first["time"] > planted["extra_ns"] / 2
        assert first["waiter_tid"] == planted["where"]["tid"]
        if planted["cause"] in ("lock", "preempted", "stopped", "throttled"):
            assert first["culprit_tid"] == planted["culprit"]["tid"]
        if planted["cause"] == "cpu" and planted["function"] and first["function"]:
            assert first["function"] in (planted["function"], "[libpricing.so]")
    for id, request in recording.requests.items():
        assert sum(row["time"] for row in causes[id]) == causes[id][0]["latency"]
        assert causes[id][0]["latency"] <= request["latency_ns"] + 1_000_000
        if request["kind"] == "ordinary" and causes[id][0]["slow"]:
            assert causes[id][0]["cause"] in HARMLESS


def workers_of(request):
    if "workers" in request:
        return {each["tid"] for each in request["workers"] if each["role"] in ("worker", "backend", "cache")}
    asks_database = {"select", "update", "report", "list", "query"} & set(request["steps_ns"])
    return {request["worker_tid"], *([request["backend_tid"]] if asks_database else [])}


def test_steps_have_the_right_workers_and_no_others(sextant, recording):
    rows = sextant.json("requests", "--table", "steps", *recording.arguments)["steps"]
    steps = recording.match([row for row in rows if row["client_port"]], "request_start")
    everyone = set().union(*map(workers_of, recording.requests.values()))
    right = [
        {row["tid"] for row in steps[id] if row["service"] not in ("nginx", "haproxy")} & everyone
        == workers_of(request)
        for id, request in recording.requests.items()
    ]
    assert sum(right) >= 0.98 * len(right)


def test_the_demo_is_told_in_sentences(sextant):
    text = sextant("why", ARCHIVES["demo"], status=0).stdout
    assert "\nGET /buy/3 took 812 ms" in text
    assert (
        "postgres (250) waited for a lock that postgres (259) held while it waited for its client,"
        " restock (258), which slept"
    ) in text
    assert "gunicorn (234) was running in match_coupons, called by price_basket." in text
    assert sextant("why", "--jobs", 1, ARCHIVES["demo"]).stdout == text


def test_who_calls_whom(sextant):
    tables = sextant.json("requests", ARCHIVES["threaded"])
    calls = tables["calls"]
    assert (tables["worst"][0]["client"], tables["worst"][0]["label"]) == ("192.0.2.10", "GET /report/*")
    counts = {(row["from"], row["to"]): row["requests"] for row in calls}
    assert (
        counts["load", "haproxy"] == counts["haproxy", "gunicorn"] == counts["gunicorn", "memcached"] == 305
    )
    assert ("gunicorn", "198.51.100.100:7000") in counts


def test_the_victims_of_one_fault_are_one_incident(sextant, shared):
    folder = shared / "traces/servers/shop/perf"
    recording = Recording((folder / "truth.json").read_bytes())
    causes = recording.match(sextant.json("why", "--top", 1000, folder)["causes"], "start")
    planted = recording.truth["planted"]
    assert len({causes[each["id"]][0]["incident"] for each in planted}) == len(planted)
    queue = next(each for each in planted if each["where"]["comm"] == "redis-server")
    first = causes[queue["id"]][0]
    assert "leaderboard" in first["behind"]
    assert sum(causes[id][0]["incident"] == first["incident"] for id in queue["collateral"]) >= 4
    assert causes[248][0]["function"] == "match_coupons"
    assert sextant("why", "--top", 30, folder).stdout.count("redis-server (198) was busy") == 1


def test_a_priority_inversion_names_the_third_thread(sextant, shared):
    rows = sextant.json("why", "--thread", "control", shared / "traces/servers/rt")["causes"]
    late = [
        (row["cause"], row["waiter_comm"], row["culprit_comm"], row["comm"])
        for row in rows
        if row["slow"] and row["rank"] == 1
    ]
    assert late == [("inversion", "control", "compressor", "logger")] * 2
