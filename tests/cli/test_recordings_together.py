"""Recordings that are given together: their hosts, their clocks, and paths between them."""

import gzip
import json
import shutil

import pytest

from capture_files import COOKED_2, ETHERNET, RAW
from talking_hosts import MS, SECOND, TID, US, converse


def record(folder, host, perf=None, capture=None):
    """Either may be False, to leave it out."""
    folder.mkdir(exist_ok=True)
    if perf is not False:
        (folder / "perf.data").write_bytes(host.perf_data(**perf or {}))
    if capture is not False:
        (folder / f"{host.name}.pcap").write_bytes(host.capture(**capture or {}))
    return folder


def hosts_of(sextant, *paths):
    return {row["path"].split("/")[-1]: row["host"] for row in traces_of(sextant, *paths)}


def traces_of(sextant, *paths):
    return sextant.json("info", *paths)["traces"]


def assert_one_clock(answer, distance, packets=300):
    """`distance` is how far front's clock really is ahead of back's."""
    first, second = sorted(answer["hosts"], key=lambda row: row["host"])
    assert first["reference"] == second["reference"]
    error = max(first["error"], second["error"])
    assert abs(second["offset"] - first["offset"] - distance) <= error
    assert (answer["total"][0]["messages"], answer["total"][0]["inverted_after"]) == (packets, 0)
    return error


@pytest.mark.parametrize(
    ("tied", "link", "held"),
    [(True, ETHERNET, 0), (False, COOKED_2, 0)] + [(tied, ETHERNET, 20 * MS) for tied in (True, False)],
)
def test_a_path_crosses_between_hosts_with_different_clocks(sextant, tmp_path, tied, link, held):
    front, back, truth = converse(held=held)
    for host in (front, back):
        record(tmp_path / host.name, host, {"tied": tied}, {"link": link})
    distance = -back.ahead if tied else front.uptime - back.uptime
    assert assert_one_clock(sextant.json("sync", tmp_path), distance) < 1.1 * (400 * US + held)
    rows = sextant.json("path", "--host", "front", "--thread", TID, tmp_path)["summary"]
    worked = sum(row["time"] for row in rows if (row["host"], row["state"]) == ("back", "running"))
    assert worked == pytest.approx(sum(work for _, _, work in truth), rel=0.001)


@pytest.mark.parametrize("perf", [False, {"without": ["net"]}])
@pytest.mark.parametrize("link", [ETHERNET, COOKED_2, RAW])
def test_captures_fit_clocks_with_no_kernel_events(sextant, tmp_path, link, perf):
    front, back, _ = converse(ahead=300 * MS)
    for host in (front, back):
        record(tmp_path / host.name, host, perf, {"link": link})
    assert assert_one_clock(sextant.json("sync", tmp_path), -back.ahead) < 500 * US


def test_a_packet_that_two_captures_saw_is_one_packet(sextant, tmp_path):
    front, back, _ = converse()
    for host in (front, back):
        record(tmp_path / host.name, host)
        (tmp_path / host.name / "any.pcap").write_bytes(host.capture(COOKED_2, first=40))
    assert len(traces_of(sextant, tmp_path)) == 6
    answer = sextant.json("sync", tmp_path)
    assert_one_clock(answer, -back.ahead)
    assert answer["total"][0]["exchanges"] == 299


@pytest.mark.parametrize("drift", [0, 60e-6, -150e-6])
def test_a_fitted_capture_is_within_its_stated_bound(sextant, tmp_path, drift):
    front, _, _ = converse(requests=3000)
    record(tmp_path, front, {"tied": False, "drift": drift}, {"first": 700})
    number, unit = sextant("stats", tmp_path, status=0).stderr.split("to within ")[1].split()[:2]
    bound = float(number) * {"us": US, "ms": MS}[unit]
    assert bound < 50 * US + abs(drift) * 13 * SECOND
    (capture,) = (row for row in traces_of(sextant, tmp_path) if row["tracer"] == "pcap")
    for end, (time, _, _) in (("begin", front.packets[700]), ("end", front.packets[-1])):
        assert abs(capture[end] - (front.uptime + time * (1 + drift))) <= bound


def test_a_wall_clock_that_was_set_meanwhile_is_fitted(sextant, tmp_path):
    record(tmp_path, converse()[0], {"late": 50 * MS})
    assert "was fitted" in sextant("stats", tmp_path, status=0).stderr
    assert hosts_of(sextant, tmp_path)["front.pcap"] == "front"


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize(("ahead", "folder"), [(0, "back"), (100 * MS, "back"), (100 * MS, "front")])
def test_a_capture_of_the_far_end_is_another_host(sextant, tmp_path, tied, ahead, folder):
    front, back, _ = converse(flight=50 * US, ahead=ahead)
    record(tmp_path / "front", front, {"tied": tied})
    record(tmp_path / folder, back, perf=False)
    assert hosts_of(sextant, tmp_path) == {
        "perf.data": "front",
        "front.pcap": "front",
        "back.pcap": "back.pcap",
    }


@pytest.mark.parametrize("tied", [True, False])
def test_a_capture_of_other_traffic_is_another_host(sextant, tmp_path, tied):
    record(tmp_path, converse(seed=1)[0], {"tied": tied}, capture=False)
    record(tmp_path, converse(seed=2)[0], perf=False)
    assert "no kernel trace has its packets" in sextant("stats", tmp_path, status=0).stderr
    assert hosts_of(sextant, tmp_path)["front.pcap"] == "front.pcap"


def test_a_trace_with_nothing_to_fit_on_says_what_to_record(sextant, tmp_path):
    record(tmp_path, converse()[0], {"tied": False, "without": ["net"]})
    assert "record net:net_dev_queue" in sextant("stats", tmp_path, status=0).stderr


def test_a_copy_counts_once(sextant, tmp_path):
    record(tmp_path / "a", converse()[0])
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    result = sextant("stats", tmp_path, status=0)
    assert result.stdout == sextant("stats", tmp_path / "a").stdout
    assert result.stderr.count("is the same recording as") == 2


def test_two_tracers_at_once_count_once_unless_they_trace_other_things(sextant, tmp_path):
    front = converse()[0]
    record(tmp_path / "a", front, {"without": ["net", "irq"]}, capture=False)
    record(tmp_path / "b", front, {"late": 3 * US}, capture=False)
    assert "records the same machine at the same time" in sextant("stats", tmp_path, status=0).stderr
    assert [row["events"] for row in traces_of(sextant, tmp_path)] == [len(front.events)]
    record(tmp_path / "b", front, {"without": ["sched"]}, capture=False)
    assert [row["host"] for row in traces_of(sextant, tmp_path)] == ["front", "front"]


def test_machines_of_one_name_stay_apart(sextant, tmp_path):
    front, back, _ = converse(ahead=0, flight=50 * US)
    back.name = "front"
    rows = traces_of(sextant, record(tmp_path / "a", front), record(tmp_path / "b", back))
    assert [row["host"] for row in rows] == ["front", "front", "front-2", "front-2"]


def test_no_payload_shows_or_is_cached(sextant, tmp_path):
    front, back, _ = converse(requests=20)
    folders = [record(tmp_path / host.name, host) for host in (front, back)]
    env = {"SEXTANT_CACHE": str(tmp_path / "cache")}
    for command in ("print", "info", "sync", f"path --host front --thread {TID}"):
        assert "hunter" not in sextant(*command.split(), *folders, env=env, status=0).stdout
    files = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert files
    assert not any(b"hunter" in path.read_bytes() for path in files)


def test_real_recordings_are_one_host_a_boot(sextant, shared):
    servers = shared / "traces/servers"
    hosts = {}
    for row in traces_of(sextant, servers / "regression", servers / "shop/perf", servers / "shop/trace-cmd"):
        hosts.setdefault(row["host"], []).append(row["path"].split("/")[-2:])
    assert len(hosts) == 5
    for (folder, first), (same_folder, second) in hosts.values():
        assert (folder, first) == (same_folder, "bridge.pcap")
        assert second in ("perf.data", "trace.dat")


def test_a_real_capture_is_fitted_to_where_the_logs_put_it(sextant, shared):
    folder = shared / "traces/servers/shop/trace-cmd"
    request = json.loads((folder / "truth.json").read_text())["requests"][0]
    alone, fitted = traces_of(sextant, folder / "bridge.pcap")[0], traces_of(sextant, folder)[0]
    assert (
        abs(alone["begin"] - fitted["begin"] - (request["start_realtime_ns"] - request["start_ns"]))
        < 200 * US
    )


def test_a_report_beside_its_recording_is_left_out(sextant, shared, tmp_path):
    folder = shared / "traces/servers/shop/trace-cmd"
    (tmp_path / "report").write_bytes(gzip.decompress((folder / "report.txt.gz").read_bytes()))
    rows = traces_of(sextant, tmp_path / "report", folder / "trace.dat")
    assert [row["path"] for row in rows] == [str(folder / "trace.dat")]
