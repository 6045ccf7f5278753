"""`sextant-mpi` gives the bytes and the status of `sextant`, and no rank does another's work."""

import json
import random
import re
import shutil
import tarfile

import pytest

from installed import THREE_TIER
from mpi_job import Job
from talking_hosts import converse
from test_clocks import EVENTS, MS, START
from test_latency import LOSS, write_trace
from test_packets import Host, packet
from test_recordings_together import record
from viewer import Viewer, wait_until

QUESTION = ["--from", "job:send", "--to", "job:recv", "--key", "id"]
CSV, JSON = ["--format", "csv"], ["--format", "json"]
WORK = {"SEXTANT_MPI_WORK": "1"}


@pytest.fixture
def mpi(sextant, tmp_path_factory):
    return Job(sextant, tmp_path_factory.mktemp("mpi"))


def forget(sextant):
    """Empties the cache, but for unpacked archives, whose files the other entries are named after."""
    for entry in sextant.cache.iterdir():
        if entry.is_file():
            entry.unlink()


@pytest.fixture
def same(sextant, mpi):
    """Runs both programs from a cold cache, and gives what the ranks did."""

    def run(ranks, *arguments, status=0):
        forget(sextant)
        alone = sextant(*arguments, status=status)
        forget(sextant)
        together = mpi(ranks, *arguments, status=status)
        assert together.stdout_bytes == alone.stdout_bytes
        assert together.stderr == alone.stderr
        return together

    return run


def write_cluster(folder, hosts, messages, clock=lambda host, time: time + host * 40 * MS):
    """Hosts that send to each other at random. Times are coarse, so that many are equal."""
    chance = random.Random(messages)
    events = [[] for _ in range(hosts)]
    for number in range(messages):
        source, target = chance.choices(range(hosts), weights=range(2, hosts + 2), k=2)
        sent = START + number // 4 * MS
        fields = {"id": number, "lane": f"lane {number % 37}", "size": number % 5, "vtid": 100 + number % 3}
        if chance.random() > 0.01:
            events[source].append((sent, "job:send", fields))
        if chance.random() > 0.01:
            events[target].append((sent + chance.randint(1, 4) * MS, "job:recv", fields))
        if number % 10 == 0:
            events[source] += [(sent, "job:work_begin", fields), (sent + MS, "job:work_end", fields)]
    events[1].append((START + 50 * MS + 1, LOSS, 3))
    for host, own in enumerate(events):
        own = [(clock(host, time), *rest) for time, *rest in sorted(own, key=lambda event: event[0])]
        write_trace(folder / f"node{host}", own, f"node{host}")
    return folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return write_cluster(tmp_path_factory.mktemp("cluster"), 5, 3000)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A rank's ends fill several batches."""
    return write_cluster(tmp_path_factory.mktemp("large"), 4, 60_000)


@pytest.fixture(scope="module")
def tiers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiers")
    with tarfile.open(THREE_TIER) as archive:
        archive.extractall(folder)
    return next(folder.glob("**/client")).parent


def work_of(result, measure):
    return [int(number) for number in re.findall(rf"rank \d+ on .*{measure} (\d+) bytes", result.stderr)]


@pytest.mark.parametrize(
    ("ranks", "arguments"),
    [
        (1, ["stats"]),
        (2, ["stats", "--by", "lane,$host", "--filter", "size > 1", *CSV]),
        (4, ["stats", *EVENTS, "--by", "size", "--begin", "+100ms", "--end", "+300ms", *JSON]),
        (4, ["stats", "--filter", "size > 9"]),
        (1, ["latency", *JSON]),
        (2, ["latency"]),
        (4, ["latency", *QUESTION, "--by", "lane,$host", "--over", "3ms", *JSON]),
        (4, ["latency", *QUESTION, "--filter", "size == 2", "--begin", "+10ms", "--top", "50", *CSV]),
        (4, ["latency", *QUESTION, "--by", "size", "--table", "pairs", *CSV]),
        (4, ["latency", *QUESTION[:-1], "lane", "--no-sync", *JSON]),
        (2, ["latency", *QUESTION[:-1], "10 / size", "--pairing", "latest", "--table", "unmatched"]),
        (4, ["latency", "--from", "job:work_begin", "--by", "$host", *JSON]),
        (1, ["sync", *EVENTS]),
        (2, ["sync", *EVENTS, "--reference", "node3", "--end", "+200ms", *JSON]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else None,
)
def test_the_answer_is_that_of_one_program(same, cluster, ranks, arguments):
    assert same(ranks, *arguments, cluster).stdout


@pytest.mark.parametrize(
    ("ranks", "arguments"),
    [
        (4, ["stats", "--by", "$comm", "--end", "+2s"]),
        (4, ["sync", *JSON]),
        (2, ["sync", "--table", "routes", *CSV]),
        (2, ["latency", "--from", "sched_waking", *JSON]),
        (4, ["latency", "--from", "syscall_entry_futex", "--key", "$tid", "--table", "pairs", *CSV]),
        (1, ["index", *CSV]),
        (2, ["index", *JSON]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else None,
)
def test_so_it_is_for_kernel_traces_and_with_more_ranks_than_hosts(same, tiers, ranks, arguments):
    assert same(ranks, *arguments, tiers).stdout


def test_many_batches_keep_the_order_of_a_reused_key(same, large):
    tables = json.loads(same(4, "latency", *QUESTION[:-1], "lane", *EVENTS, *JSON, large).stdout)
    assert tables["summary"][0]["pairs"] > 50_000


def test_more_unmatched_events_than_a_list_holds_are_all_shown(same, large):
    question = [*QUESTION, "--to-key", "id + 1000000", "--no-sync"]
    assert same(2, "latency", *question, "--table", "unmatched", *CSV, large).stdout.count("\n") > 100_000


def test_a_time_that_steps_back_pairs_as_in_one_program(sextant, mpi, tmp_path):
    """Key 0 has an inverted pair, which thousands of open keys may settle before its better end turns up."""
    starts = [(START + 30 * MS + n, "job:send", {"id": n}) for n in range(1, 5000)]
    ends = [(START + time * MS, "job:recv", {"id": key}) for time, key in [(0, 0), (40, 1), (15, 0)]]
    write_trace(tmp_path / "a", [(START + 10 * MS, "job:send", {"id": 0}), *starts], "a")
    write_trace(tmp_path / "b", ends, "b")
    arguments = ["latency", *QUESTION, "--no-sync", *CSV, tmp_path]
    result = mpi(4, *arguments, status=0)
    assert result.stdout == sextant(*arguments, status=0).stdout
    assert result.stderr.count("time steps back") == 1


def test_clocks_that_no_line_fits_get_the_same_pieces(same, tmp_path):
    def bent(host, time):
        return time + host * abs(time - START - (150 + 100 * host) * MS) // 12

    links = json.loads(same(4, "sync", *EVENTS, *JSON, write_cluster(tmp_path, 3, 3000, bent)).stdout)[
        "links"
    ]
    assert "piecewise" in {link["kind"] for link in links}


def test_broadcasts_are_listed_alike(same, tmp_path):
    hosts = [Host(f"h{number}", number * 1000) for number in range(3)]
    for number in range(30):
        data = packet(f"10.0.0.{number % 3 + 1}", "10.0.0.255", ip_id=number + 1, size=8)
        for index, host in enumerate(hosts):
            time = (number + 1) * MS
            host.send(time, data) if index == number % 3 else host.receive(time + 500 + index * number, data)
    for host in hosts:
        host.write(tmp_path / host.host)
    assert same(2, "sync", "--table", "broadcasts", *CSV, tmp_path).stdout.count("\n") == 31


def test_a_failed_check_and_a_wrong_question_have_their_statuses(same, cluster):
    same(4, "latency", *QUESTION, "--check", "max < 1ms", cluster, status=4)
    same(2, "latency", "--from", "job:sent", cluster, status=1)
    same(2, "stats", "--by", "1 +", cluster, status=2)
    same(2, "stats", cluster / "absent", status=1)


def test_ranks_read_only_their_hosts_and_the_largest_are_kept_apart(mpi, large):
    sizes = sorted(stream.stat().st_size for stream in large.glob("*/stream"))
    idle = work_of(mpi(2, "--version", env=WORK, status=0), "read")
    busy = work_of(mpi(2, "stats", large, env=WORK, status=0), "read")
    # Each gets a large host and a small one. It reads the last packet twice, and here there is only one.
    for before, after in zip(idle, busy, strict=True):
        assert (sizes[0] + sizes[3]) * 0.9 < after - before < (sizes[0] + sizes[3]) * 2.2
    assert abs(busy[0] - busy[1]) < sizes[0] / 2


def test_pairs_within_a_host_do_not_travel(mpi, large):
    question = ["--from", "job:work_begin", "--to", "job:work_end", "--key", "id"]
    assert max(work_of(mpi(2, "latency", *question, large, env=WORK, status=0), "sent")) < 30_000


def test_after_the_shuffle_only_hulls_travel_for_the_fit(mpi, large):
    matched = work_of(mpi(2, "sync", *EVENTS, "--match-only", large, env=WORK, status=0), "sent")
    fitted = work_of(mpi(2, "sync", *EVENTS, large, env=WORK, status=0), "sent")
    assert min(matched) > 500_000
    assert 0 < sum(fitted) - sum(matched) < 20_000


def own_disks(tmp_path, traces, *shares):
    """A folder for each rank, in which `traces` holds only some hosts."""
    for rank, names in enumerate(shares):
        (tmp_path / str(rank)).mkdir()
        for name in names:
            shutil.copytree(traces / name, tmp_path / str(rank) / "traces" / name)
    return [tmp_path / str(rank) for rank in range(len(shares))]


@pytest.mark.parametrize(
    "arguments", [["stats", "--by", "$host"], ["latency", *JSON], ["sync", *JSON]], ids=str
)
def test_ranks_may_each_see_only_their_own_disk(sextant, mpi, tiers, tmp_path, arguments):
    disks = own_disks(tmp_path, tiers, [], ["web"], ["db", "client"])
    result = mpi.each(*((disk, [*arguments, "traces"]) for disk in (*disks, disks[2])), status=0)
    assert result.stdout == sextant(*arguments, tiers, status=0).stdout
    assert re.search(r"rank 0 on \S+ sees no trace", result.stderr)


def test_one_path_on_two_disks_is_two_traces_and_damage_says_whose(sextant, mpi, cluster, tmp_path):
    for rank in range(2):
        stream = shutil.copytree(cluster / f"node{rank}", tmp_path / str(rank) / "trace") / "stream"
        stream.write_bytes(stream.read_bytes()[:-100])
    result = mpi.each(*((tmp_path / str(rank), ["latency", *JSON, "trace"]) for rank in range(2)), status=3)
    assert result.stdout == sextant("latency", *JSON, tmp_path, status=3).stdout
    assert re.findall(r"damaged input: rank (\d) on \S+ trace/stream", result.stderr) == ["0", "1"]


def test_a_host_that_no_rank_sees_whole_is_refused(mpi, tiers, tmp_path):
    disks = own_disks(tmp_path, tiers, ["web/kernel"], ["web/ust"])
    result = mpi.each(*((disk, ["stats", "traces"]) for disk in disks), status=1)
    assert (result.stdout, result.stderr.count("no rank sees them all")) == ("", 1)


@pytest.mark.parametrize("arguments", [["stats"], ["latency", *JSON], ["sync", *EVENTS]], ids=str)
def test_damage_on_some_ranks_is_reported_and_the_rest_is_used(same, cluster, tmp_path, arguments):
    damaged = shutil.copytree(cluster, tmp_path / "damaged")
    data = (damaged / "node2/stream").read_bytes()
    (damaged / "node2/stream").write_bytes(data[:9000] + b"\xff" * 100 + data[9100:])
    (damaged / "node3/metadata").write_text("/* CTF 1.8 */ trace {")
    result = same(4, *arguments, damaged, status=3)
    assert "node2/stream" in result.stderr
    assert "node3/metadata" in result.stderr


def test_a_failure_on_one_rank_ends_them_all_and_says_which(mpi, tiers, tmp_path):
    no_room = ["env", "SEXTANT_CACHE=/dev/null/cache", "TMPDIR=/dev/null/tmp"]
    ranks = [(tmp_path, ["index", tiers], no_room if rank == 2 else []) for rank in range(4)]
    result = mpi.each(*ranks, status=1)
    assert result.stdout == ""
    assert re.fullmatch(
        r"sextant: rank 2 on \S+ /dev/null/tmp: cannot write.*\n.*SEXTANT_CACHE.*\n", result.stderr
    )


def test_after_index_one_machine_starts_warm(sextant, mpi, same):
    def entries():
        return {entry.name: entry.stat().st_ino for entry in sextant.cache.iterdir()}

    cold = sextant("why", THREE_TIER, status=0).stdout
    assert same(4, "index", THREE_TIER).stdout.count("built") == 7
    built = entries()
    assert sextant("why", THREE_TIER, status=0).stdout == cold
    with Viewer(sextant, THREE_TIER) as viewer:
        wait_until(lambda: viewer.get("status")["ready"])
    assert entries() == built
    assert mpi(2, "index", THREE_TIER, status=0).stdout.count("cached") == 7


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["why"], "one machine only"),
        (["sync", "--plot", "plots"], "--plot needs"),
        (["sync", "--method", "regression"], "regression needs"),
    ],
)
def test_what_ranks_cannot_do_is_refused_once(mpi, cluster, arguments, words):
    result = mpi(2, *arguments, cluster, status=2)
    assert (result.stdout, result.stderr.count(words)) == ("", 1)


def test_ranks_that_are_asked_different_things_do_not_answer(mpi, cluster):
    result = mpi.each((cluster, ["stats", "."]), (cluster, ["stats", "--by", "size", "."]), status=2)
    assert (result.stdout, "ranks differ" in result.stderr) == ("", True)


def test_help_is_said_once_and_no_command_is_wrong_usage(mpi):
    assert mpi(2, "--help", status=0).stdout.count("Usage: mpirun") == 1
    assert mpi(2, status=2).stderr.count("a command is needed") == 1


def test_recordings_and_captures_keep_their_hosts(same, tmp_path):
    for host in converse()[:2]:
        record(tmp_path / host.name, host, {"tied": False})
    assert json.loads(same(2, "sync", tmp_path, *JSON).stdout)["total"][0]["messages"] == 300
