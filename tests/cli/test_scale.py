"""What keeps large inputs small: hosts share their metadata, and what must grow stops at its limit."""

import resource
import shutil
import subprocess

import pytest

from harness import PROGRAM
from program_trace import event, write_program_trace
from viewer import Viewer

FAILED = 1
REQUESTS = ("--from", "app:request_begin", "--to", "app:request_end", "--key", "id")


def simulate(folder, options):
    program = PROGRAM.with_name("simulate")
    if not program.is_file():
        pytest.fail(f"{program} does not exist: build the target simulate")
    subprocess.run([program, *options.split(), folder], check=True)
    return folder


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.fixture
def cluster(tmp_path):
    return simulate(tmp_path / "cluster", "-h 5 -c 2 -r 100")


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """A host where 501,000 threads start, and none ends."""
    folder = simulate(tmp_path_factory.mktemp("crowd") / "trace", "-r 501 -f 1000 -l")
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_hosts_with_like_metadata_keep_what_is_their_own(sextant, babeltrace2, cluster, jobs):
    edit(cluster / "node002/kernel/metadata", "offset_s = 1700000000", "offset_s = 1700000123")
    edit(cluster / "node003/kernel/metadata", "_prev_prio", "_rank")
    edit(cluster / "node004/ust/metadata", "freq = 1000000000", "freq = 500000000")
    assert sextant("print", "--jobs", jobs, cluster, status=0).stdout == babeltrace2(cluster).stdout


@pytest.mark.parametrize("condition", ['$host == "node003"', "prev_tid == 1000", '$name == "irq_*"'])
def test_a_filter_holds_on_each_host_as_on_that_host_alone(sextant, cluster, condition):
    def count(trace):
        return len(sextant("print", "--filter", condition, trace, status=0).stdout.splitlines())

    assert count(cluster) == sum(map(count, cluster.iterdir())) > 0


def write_process(folder, vpid, fields, data):
    folder.mkdir()
    (folder / "stream").write_bytes(data)
    (folder / "metadata").write_text(
        "/* CTF 1.8 */\ntypealias integer { size = 8; } := u8;\n"
        "trace { major = 1; minor = 8; byte_order = le; };\n"
        f'env {{\n\thostname = "{folder.name}";\n\tvpid = {vpid};\n}};\n'
        f"\nevent {{\n\tname = e;\n\tfields := struct {{ {fields} }};\n}};\n"
    )


def test_a_value_from_the_environment_is_each_hosts_own(sextant, tmp_path):
    for vpid in 1, 2, 3:
        write_process(tmp_path / f"h{vpid}", vpid, "u8 a;", bytes(vpid))
    printed = sextant("print", "--jobs", "1", "--filter", "$pid == 3", tmp_path, status=0).stdout
    assert len(printed.splitlines()) == 3


@pytest.mark.parametrize("length", ["env.vpid", "env . vpid"])
def test_a_length_from_the_environment_is_each_hosts_own(sextant, tmp_path, length):
    for vpid in 1, 2, 3:
        write_process(tmp_path / f"h{vpid}", vpid, f"u8 a[{length}];", bytes(6))
    assert len(sextant("print", "--jobs", "1", tmp_path, status=0).stdout.splitlines()) == 6 + 3 + 2


def test_choosing_a_key_builds_no_history(sextant, tmp_path):
    trace = simulate(tmp_path / "trace", "-r 300")
    assert sextant.json("latency", trace)["summary"][0]["pairs"] == 300
    assert not list(sextant.cache.rglob("*kernel*"))
    sextant("index", trace, status=0)
    assert list(sextant.cache.rglob("*kernel*"))


@pytest.mark.parametrize("command", ["threads", "sched"])
def test_too_many_threads_stop_at_a_limit_with_advice(sextant, crowd, command):
    complaint = sextant(command, crowd, status=FAILED).stderr
    assert "node000 has more than 500,000 threads at once" in complaint
    assert "sextant convert --begin" in complaint


def test_events_that_name_their_thread_need_no_history(sextant, crowd):
    done = sextant(
        "latency", *REQUESTS, "--by", "$tid", "--table", "summary", "--format", "csv", crowd, status=0
    )
    assert sorted(line.split(",")[0] for line in done.stdout.splitlines()[1:]) == [
        "1000",
        "1003",
        "1006",
        "1009",
    ]
    assert done.stderr.count("threads are taken from the events' contexts alone") == 1


def test_events_that_do_not_name_their_thread_are_not_guessed_at(sextant, crowd):
    assert "500,000 threads at once" in sextant("stats", "--by", "$tid", crowd, status=FAILED).stderr


def test_a_query_in_the_viewer_cannot_take_all_memory(sextant, demo_trace):
    # Each value is within the limit on one, and all are held at once.
    values = ", ".join(f"length(max(hex(zeroblob(7000000 + {i} + time % 2))))" for i in range(12))
    with Viewer(sextant, demo_trace) as viewer:
        reply = viewer.ask("sql", query=f"select {values} from (select time from events limit 2)")
        assert (reply.status, b"more than 96 MiB" in reply.body) == (422, True)
        assert viewer.ask("sql", query="select count(*) from events").status == 200


@pytest.mark.parametrize(("times", "sorts"), [([10, 20, 30], False), ([10, 30, 20], True)])
def test_events_are_sorted_by_time_only_if_time_steps_back(sextant, tmp_path, times, sorts):
    trace = write_program_trace(
        tmp_path, [event(5, "free", 1), *(event(t, "free", 1) for t in times), event(40, "free", 1)]
    )
    query = "select time + 0 from events order by time"
    assert (
        "TEMP B-TREE" in sextant("sql", "-q", f"explain query plan {query}", trace, status=0).stdout
    ) == sorts
    rows = sextant("sql", "-q", query, "--format", "csv", trace, status=0).stdout.split("\n")[1:-1]
    assert list(map(int, rows)) == [5, 10, 20, 30, 40]


def test_the_viewer_lists_events_though_the_history_is_too_large(sextant, crowd):
    with Viewer(sextant, crowd) as viewer:
        assert b"500,000 threads at once" in viewer.ask("rows", view="threads").body
        assert len(viewer.get("events", count=50)["rows"]) == 50


def test_wake_ups_between_many_cpus_start_where_the_waker_ran(sextant, tmp_path):
    with Viewer(sextant, simulate(tmp_path / "trace", "-c 16 -r 200 -w 2")) as viewer:
        arrows = viewer.get("arrows", layer="wakeups", rows="c/0/5", pixels=1500)["arrows"]
    # Its helper is woken from the CPU before it, and its client by the helper on the CPU after it.
    assert {arrow["from_row"] for arrow in arrows} == {"c/0/4", "c/0/6"}


def test_hosts_may_outnumber_the_soft_limit_on_open_files(sextant, tmp_path):
    def lower_the_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    sextant("index", simulate(tmp_path / "trace", "-h 20 -c 2 -r 200"), status=0, preexec_fn=lower_the_limit)
    assert len(list(sextant.cache.rglob("*execution*"))) == 20
