"""Hosts on one clock, in every command: on hand-made traces, and on recordings whose clocks are known."""

import csv
import json
import re
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pytest

from test_latency import SECOND, write_trace

MS = 10**6
START = 1_700_000_000 * SECOND
AHEAD = 5 * 3600 * SECOND
EVENTS = ["--sync-from", "job:send", "--sync-to", "job:recv", "--sync-key", "id"]


def fast_clock(time):
    return time + AHEAD + (time - START) // 10_000  # 100 ppm


def write_job(folder, names=("a", "b"), key=lambda number: number, lost=()):
    """Two hosts send in turn, every 50 ms. A message takes 1 ms, but number 7 takes 20."""
    hosts = [[], []]
    for number in range(60):
        sent = START + number * 50 * MS
        if number not in lost:
            hosts[number % 2].append((sent, "job:send", {"id": key(number)}))
        hosts[1 - number % 2].append(
            (sent + (20 if number == 7 else 1) * MS, "job:recv", {"id": key(number)})
        )
    write_trace(folder / "0", hosts[0], names[0])
    write_trace(folder / "1", [(fast_clock(time), *rest) for time, *rest in hosts[1]], names[1])
    return folder


@pytest.fixture
def job(tmp_path):
    return write_job(tmp_path / "job")


def printed(sextant, *arguments):
    lines = sextant("print", "--format", "json", *arguments, status=0).stdout.splitlines()
    return [json.loads(line) for line in lines]


def cached_fits(sextant):
    return {path: path.stat().st_ino for path in sextant.cache.rglob("*clocks*")}


def test_own_events_synchronize_clocks_hours_apart(sextant, job):
    tables = sextant.json("sync", job, *EVENTS, "--reference", "a")
    host, link = tables["hosts"][1], tables["links"][0]
    assert abs(host["offset"] - AHEAD - 150_000) <= host["error"] < 2 * MS
    assert link["drift_min_ppm"] < 100 < link["drift_max_ppm"]
    assert [(row["inverted_before"], row["inverted_after"]) for row in tables["quality"]] == [(0, 0), (30, 0)]


@pytest.mark.parametrize(("reference", "clock"), [("a", lambda time: time), ("b", fast_clock)])
def test_times_are_on_the_clock_of_the_reference(sextant, job, reference, clock):
    sends = printed(sextant, job, *EVENTS, "--reference", reference, "--filter", '$name == "job:send"')
    assert len(sends) == 60
    for number, event in enumerate(sends):
        slack = 0 if event["host"] == reference else MS // 10
        assert abs(event["time"] - clock(START + number * 50 * MS)) <= slack


def test_latency_synchronizes_on_its_own_events_and_says_so(sextant, job):
    assert " ".join(EVENTS) in sextant("latency", job, status=0).stderr
    pairs = sextant.json("latency", job, "--table", "pairs")["pairs"]
    assert len(pairs) == 60
    for pair in pairs:
        assert abs(pair["latency"] - (20 if pair["id"] == 7 else 1) * MS) <= pair["error"] < 2 * MS
    question = ["--from", "job:send", "--to", "job:recv", "--key", "id"]
    worst = sextant.json("latency", job, *question, "--no-sync")["worst"][0]
    assert (worst["latency"] > AHEAD, worst["error"]) == (True, None)


def test_latency_finds_the_key_when_one_host_would_fill_its_sample(sextant, tmp_path):
    hosts = [[], []]
    for number in range(12_000):
        sent, fields = START + number * MS, {"id": number, "size": number % 7}
        hosts[number % 2].append((sent, "job:send", fields))
        hosts[1 - number % 2].append((sent + 30_000, "job:recv", fields))
    write_trace(tmp_path / "a", hosts[0], "a")
    write_trace(tmp_path / "b", [(time + AHEAD, *rest) for time, *rest in hosts[1]], "b")
    summary = sextant.json("latency", tmp_path)["summary"][0]
    assert summary["pairs"] == 12_000
    assert 29_990 <= summary["min"] <= summary["max"] <= 30_010


def test_a_time_from_one_command_works_in_the_next(sextant, job):
    worst = sextant.json("latency", job)["worst"][0]
    span = ["--begin", f"{worst['start']}ns", "--end", f"{worst['end']}ns"]
    events = printed(sextant, job, *EVENTS, *span)
    assert [(event["host"], event["fields"]["id"]) for event in events] == [("b", 7), ("a", 7)]
    assert sextant.json("sync", job, *EVENTS, *span)["total"][0]["messages"] == 1


def test_a_reused_key_makes_no_false_match(sextant, tmp_path):
    job = write_job(tmp_path / "some", key=lambda number: number % 40)
    tables = sextant.json("sync", job, *EVENTS)
    assert {row["what"]: row["count"] for row in tables["matching"]}["events with a reused key"] == 80
    assert (tables["links"][0]["messages"], tables["links"][0]["kind"]) == (20, "accurate")

    job = write_job(tmp_path / "all", key=lambda number: number % 30, lost=range(10))
    assert sextant.json("sync", job, *EVENTS)["total"][0]["messages"] == 0
    assert "sequence number" in sextant("stats", job, *EVENTS, status=0).stderr


def test_with_nothing_to_go_by_clocks_stay_and_little_is_said(sextant, job):
    assert len(sextant("stats", job, status=0).stderr.splitlines()) == 1
    assert sextant("print", job, status=0).stderr == sextant("stats", job / "0", status=0).stderr == ""
    assert printed(sextant, job, "--sync") == printed(sextant, job)
    assert "net_dev_queue" in sextant("sync", job, status=0).stderr
    assert not cached_fits(sextant)


def test_a_host_out_of_reach_is_named_and_keeps_its_clock(sextant, job):
    write_trace(job / "2", [(77, "job:recv", {"id": 1000})], "lonely")
    assert "host lonely" in sextant("stats", job, *EVENTS, status=0).stderr
    assert printed(sextant, job, *EVENTS)[0]["time"] == 77


def test_the_fit_is_cached_until_something_changes(sextant, job):
    first = printed(sextant, job, *EVENTS)
    fits = cached_fits(sextant)
    assert len(fits) == 1
    assert (printed(sextant, job, *EVENTS), cached_fits(sextant)) == (first, fits)
    (path,) = fits
    for place in (9, -3):
        damaged = bytearray(path.read_bytes())
        damaged[place] ^= 1
        path.write_bytes(damaged)
        assert printed(sextant, job, *EVENTS) == first
        assert path.read_bytes() != damaged
    write_job(job, lost=range(20))
    printed(sextant, job, *EVENTS)
    assert len(cached_fits(sextant)) == 2


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--reference", "c"], 1, "the hosts are a, b"),
        (["--sync", "--no-sync"], 2, "contradict"),
        (["--sync-key", "id +"], 2, "--sync-key"),
        ([*EVENTS, "--sync-from", "job:sned"], 1, "job:send"),
    ],
)
def test_wrong_options_are_explained(sextant, job, options, status, words):
    assert words in sextant("stats", job, *options, status=status).stderr


def test_plots_keep_names_as_text_and_stay_out_of_traces(sextant, tmp_path):
    job = write_job(tmp_path / "job", names=("../<b>&", "..*<b>&"))
    sextant("sync", job, *EVENTS, "--plot", tmp_path / "plots", status=0)
    files = list((tmp_path / "plots").iterdir())
    assert len(files) == 3
    for file in files:
        assert re.fullmatch(r"[\w.+@-]+\.svg", file.name)
        assert "../<b>&" in ElementTree.parse(file).getroot()[0].text
    (tmp_path / "link").symlink_to(job / "0")
    for folder in (job / "0", job / "0/a/b", tmp_path / "link/a", job / "new/../0"):
        assert sextant("sync", job, *EVENTS, "--plot", folder).status in (1, 2)
    assert sorted(path.name for path in job.rglob("*")) == ["0", "1", *["metadata"] * 2, *["stream"] * 2]


def on_reference_clock(truth, host, cycles):
    first, last = truth["hosts"][host]["clock"]["same_instants"]
    own, reference = "monotonic_ns", "reference_host_monotonic_ns"
    slope = Fraction(last[reference] - first[reference], last[own] - first[own])
    return first[reference] + slope * (cycles - first[own])


def end_times(sextant, folder, host):
    """The corrected times of a host's first and last events, their raw ones, and those as recorded."""
    ends = []
    for options in (["--reference", "client"], ["--clock-cycles"], []):
        only = ["--filter", f'$host == "{host}" && $name == "sched_switch"']
        style = [] if "--clock-cycles" in options else ["--clock-seconds"]
        lines = sextant("print", folder, *only, *style, *options, status=0).stdout.splitlines()
        ends.append([int(line[1 : line.index("]")].replace(".", "")) for line in (lines[0], lines[-1])])
    return ends


@pytest.mark.parametrize(("name", "widest"), [("three-tier", MS), ("three-tier-small", 2 * MS)])
def test_corrected_times_are_near_the_truth_and_within_their_bound(sextant, shared, name, widest):
    folder = shared / "traces/lab" / name
    truth = json.loads((folder / "truth.json").read_text())
    tables = sextant.json("sync", folder, "--reference", "client")
    total = tables["total"][0]
    assert total["inverted_before"] > total["inverted_after"] == 0
    assert total["mean_spread_after"] < 10 * MS < SECOND < total["mean_spread_before"]
    _, raw, recorded = end_times(sextant, folder, "client")
    for host in tables["hosts"][1:]:
        corrected, cycles, _ = end_times(sextant, folder, host["host"])
        true = [on_reference_clock(truth, host["host"], one) + recorded[0] - raw[0] for one in cycles]
        worst = max(abs(ours - right) for ours, right in zip(corrected, true, strict=True))
        print(f"{name} {host['host']}: off by {float(worst):.0f} ns, bound {host['error']} ns")
        assert worst <= host["error"] <= widest
        assert worst <= 100_000


def test_packets_correct_every_command_but_print_and_info(sextant, shared):
    folder = shared / "traces/lab/three-tier-small"
    question = ["--from", "handle_begin", "--to", "query_begin", "--key", "id", "--table", "pairs"]
    pairs = sextant.json("latency", folder, *question)["pairs"]
    assert pairs
    assert all(0 < pair["error"] < pair["latency"] < SECOND for pair in pairs)
    for command in (["print", "--limit", "1"], ["info"], ["stats", "--no-sync"]):
        assert "clocks disagree" in sextant(*command, folder, status=0).stderr
    assert sextant("stats", folder, status=0).stderr == ""


def test_synctraces_agrees_with_trace_compass(sextant, shared):
    def expected(name):
        return list(
            csv.DictReader((shared / "expected/trace-compass/synctraces" / name).read_text().splitlines())
        )

    folder = shared / "traces/tracecompass/synctraces"
    hosts = {
        name: sextant.json("info", folder / name)["traces"][0]["host"] for name in ("scp_src", "scp_dest")
    }
    tables = sextant.json("sync", folder, "--reference", hosts["scp_dest"])
    ours = {
        row["from"]: (row["messages"], row["inverted_before"], row["inverted_after"])
        for row in tables["quality"]
    }
    assert ours == {
        hosts[row["sender"]]: (int(row["matched"]), int(row["backwards_before"]), 0)
        for row in expected("matches.csv")
    }
    (link,), (pair,) = tables["links"], expected("sync-pairs.csv")
    slopes = [1 + link[limit] / 1e6 for limit in ("drift_min_ppm", "drift_max_ppm")]
    least, greatest = slopes if link["from"] == hosts["scp_dest"] else sorted(1 / slope for slope in slopes)
    assert link["kind"] == pair["quality"].lower()
    assert greatest - least == pytest.approx(float(pair["accuracy"]), abs=1e-9)
    assert (least + greatest) / 2 == pytest.approx(float(pair["alpha"]), abs=1e-9)

    # Trace Compass averages the two limits where we bisect them, which differs by a few ppm here.
    theirs = {row["host"]: row for row in expected("sync.csv")}
    for trace in sextant.json("info", folder, "--reference", hosts["scp_dest"])["traces"]:
        row = theirs[Path(trace["path"]).name]
        assert abs(trace["begin"] - int(row["first_synced"])) < 100_000
        assert abs(trace["end"] - int(row["last_synced"])) < 100_000
