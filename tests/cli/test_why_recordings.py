"""`why` and `path` on real recordings, against what the traced programs logged themselves."""

import json
from collections import Counter, defaultdict

import pytest

from harness import ROOT

MS = 1_000_000


def recording(shared, name):
    folder = shared / "traces/lab" / name
    return folder, json.loads((folder / "truth.json").read_text())


@pytest.fixture(params=["demo", "three-tier"])
def tiers(request):
    """A recording of three hosts and its truth: the demo, and a longer one of the same programs."""
    if request.param != "demo":
        return recording(request.getfixturevalue("shared"), request.param)
    truth = json.loads((ROOT / "tests/cli/three_tier_truth.json").read_text())
    return ROOT / "demo/three-tier-small.tar.xz", truth


def causes_by_request(sextant, folder):
    requests = defaultdict(list)
    for row in sextant.json("why", "--top", 200, "--reference", "client", folder)["causes"]:
        requests[row["id"]].append(row)
    return requests


def assert_tiles(path, start, end):
    assert [row["start"] for row in path] + [end] == [start] + [row["end"] for row in path]
    assert all(row["start"] < row["end"] for row in path)


def test_rank_one_is_the_planted_cause(sextant, tiers):
    folder, truth = tiers
    requests = causes_by_request(sextant, folder)
    assert list(requests)[:4] == truth["latency_ns"]["slowest_ids"][:4]
    for planted in truth["planted"]:
        first, culprit = requests[planted["id"]][0], planted.get("culprit", {})
        worker = f"{planted['thread']} ({planted['tid']})"
        expected = {
            "timer": (planted["thread"], "timer", "clock_nanosleep"),
            "mutex": (
                culprit.get("thread"),
                "running",
                f"{worker} waits in futex {culprit.get('futex_address')}",
            ),
            "preempt": (planted["thread"], "preempted", f"by {culprit.get('thread')} ({culprit.get('tid')})"),
            "disk": ("jbd2/vda-8", "disk", f"vda; {worker} waits in fsync"),
        }[planted["cause"]]
        assert (first["host"], first["comm"], first["state"]) == (planted["host"], *expected[:2])
        assert first["detail"].startswith(expected[2])
        assert 0.9 < first["time"] / planted["measured_delay_ns"] <= 1
        assert first["typical"] == 0


def test_every_path_passes_through_its_workers_and_is_known(sextant, tiers):
    folder, truth = tiers
    requests = causes_by_request(sextant, folder)
    for request in truth["requests"]:
        causes = requests[request["id"]]
        latency = causes[0]["latency"]
        assert request["latency_lower_bound_ns"] <= latency <= request["latency_ns"]
        assert sum(row["time"] for row in causes) == latency
        assert sum(row["time"] for row in causes if row["state"] == "unknown") < 0.02 * latency
        threads = {(row["host"], row["tid"]) for row in causes}
        assert ("web", request["web"]["tid"]) in threads
        assert ("db", request["db"]["tid"]) in threads
        # A thread that serves no request can preempt one, but is never on its path.
        assert not {row["comm"] for row in causes} & {"beacon-rx", "beacon-tx", "db-monitor", "db-status"}


def test_only_the_planted_requests_are_told_as_findings(sextant, tiers):
    folder, truth = tiers
    lines = sextant("why", folder, status=0).stdout.split("\n")
    told = [int(line.split()[1]) for line in lines if line.startswith("Request ")]
    assert told == truth["latency_ns"]["slowest_ids"][:4]


def test_segments_tile_the_stretch_across_hosts(sextant, tiers):
    folder, truth = tiers
    pairs = sextant.json("latency", folder)["worst"]
    # The last starts and ends in the middle of waits, and holds many requests.
    stretches = [(row["start"], row["end"]) for row in pairs] + [
        (pairs[3]["end"] - 99 * MS, pairs[1]["end"] - 99 * MS)
    ]
    client = ("--host", "client", "--thread", truth["requests"][0]["tid"])
    for start, end in stretches:
        tables = sextant.json("path", *client, "--begin", start, "--end", end, folder)
        assert_tiles(tables["path"], start, end)
        assert sum(row["time"] for row in tables["summary"]) == end - start


class Workloads:
    def __init__(self, sextant, folder, truth):
        self.sextant, self.folder = sextant, folder
        self.threads = {thread["name"]: thread for phase in truth["phases"] for thread in phase["threads"]}
        lives = sextant.json("latency", "--from=app:thread_begin", "--to=app:thread_end", "--top=99", folder)
        self.lives = {row["name"]: (row["start"], row["end"]) for row in lives["worst"]}

    def path(self, name):
        start, end = self.lives[name]
        options = ("--thread", self.threads[name]["tid"], "--begin", start, "--end", end)
        path = self.sextant.json("path", *options, self.folder)["path"]
        assert_tiles(path, start, end)
        return path

    def times(self, name):
        """By thread and state. A program's own clock counts its interrupts as running."""
        times = Counter()
        for row in self.path(name):
            times[row["comm"], row["state"].replace("interrupted", "running")] += row["end"] - row["start"]
        return times

    def logged(self, name, what):
        return sum(
            span["measured_ns"] for span in self.threads[name]["spans"] if span["what"].startswith(what)
        )


@pytest.fixture
def workloads(sextant, shared):
    return Workloads(sextant, *recording(shared, "workloads"))


def about(nanoseconds, share=0.1):
    return pytest.approx(nanoseconds, rel=share)


def test_pipe_passes_back_and_forth(workloads):
    running = [row["comm"] for row in workloads.path("ping") if row["state"] == "running"]
    turns = sum(pair == ("ping", "pong") for pair in zip(running, running[1:], strict=False))
    assert set(running) == {"ping", "pong"}
    assert turns == pytest.approx(workloads.threads["ping"]["voluntary_switches"], abs=1)


def test_mutex_follows_the_chain_of_holders(workloads):
    times = workloads.times("chain-a")
    for name in "chain-a", "chain-b", "chain-c":
        assert times[name, "running"] == about(workloads.logged(name, "computes"))


def test_pipeline_is_first_the_sleeping_stage_and_then_the_computing_one(workloads):
    times = workloads.times("spawner")
    assert times.most_common(1) == [(("st-gen", "timer"), about(120 * MS))]
    assert times["st-filter", "running"] == about(80 * MS)


def test_preempt_names_the_hog(workloads):
    path = workloads.path("victim")
    lost = sum(row["end"] - row["start"] for row in path if (row["detail"] or "").startswith("by hog (231)"))
    assert lost == about(workloads.logged("hog", "computes"))
    assert {row["comm"] for row in path} == {"victim"}


def test_disk_is_the_wait_of_the_journal(workloads):
    first = workloads.times("disk-writer").most_common(1)
    assert first == [(("jbd2/vda-8", "disk"), about(workloads.logged("disk-writer", "fsync")))]


def test_tcp_reaches_the_server(workloads):
    assert workloads.times("tcp-client")["tcp-server", "running"] == about(
        workloads.logged("tcp-server", "computes")
    )


def test_sleep_is_a_timer(workloads):
    assert workloads.times("sleeper")["sleeper", "timer"] == about(
        workloads.logged("sleeper", "clock_"), 0.02
    )


def test_semaphore_is_the_timers_of_its_holders(workloads):
    times = workloads.times("sem-user-3")
    others = sum(time for (name, state), time in times.items() if state == "timer" and name != "sem-user-3")
    assert others == about(workloads.logged("sem-user-3", "sem_wait"), 0.15)


def test_where_events_were_lost_no_one_is_blamed(sextant, shared):
    folder, _ = recording(shared, "awkward/lossy")
    causes = defaultdict(list)
    for row in sextant.json("why", folder / "trace")["causes"]:
        causes[row["name"]].append((row["tid"], row["state"]))
    assert causes["chain-a"] == causes["burst-1"] == [(None, "unknown")]


@pytest.mark.parametrize("thread", ["sleeper", "burst-0", "chain-a", "chain-b", "chain-c"])
def test_a_lossy_path_names_no_thread_that_the_complete_one_does_not(sextant, shared, thread):
    folder, truth = recording(shared, "awkward/lossy")
    (tid,) = [each["tid"] for phase in truth["phases"] for each in phase["threads"] if each["name"] == thread]
    complete = sextant.json("path", "--thread", tid, folder / "complete")["path"]
    lossy = sextant.json("path", "--thread", tid, folder / "trace")["path"]
    # The two recordings' clocks differ by microseconds.
    for row in lossy:
        middle = (row["start"] + row["end"]) // 2
        if row["state"] != "unknown" and row["end"] - row["start"] > MS:
            near = [each for each in complete if each["start"] - MS // 4 < middle < each["end"] + MS // 4]
            assert (row["tid"], row["state"]) in {(each["tid"], each["state"]) for each in near}
    assert any(row["state"] == "unknown" for row in lossy)
