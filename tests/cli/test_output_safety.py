"""What Sextant writes costs nobody a file, shows no more than its source did, and leaves nothing behind."""

import csv
import fcntl
import os
import shutil
import signal
import stat
import struct
import subprocess
import tarfile

import pytest

from harness import ROOT, TIMEOUT_SECONDS
from kernel_traces import KernelTrace
from test_rtems_command import PLAIN as RECORDS
from test_sync_files import PLAIN as MESSAGES
from viewer import wait_until

FORMATS = ["ctf", "ctf2", "perfetto"]
ENDINGS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def record(folder, cpus=2):
    trace = KernelTrace(cpus=cpus)
    for cpu in range(cpus):
        trace.switch(100 + cpu, cpu, 0, 7 + cpu)
    folder.mkdir(parents=True)
    trace.write(folder)
    return folder


def tree(root):
    return [root, *root.rglob("*")]


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in tree(root) if path.is_file()}


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("new", FORMATS)
@pytest.mark.parametrize("old", FORMATS)
def test_force_replaces_any_earlier_output_whole(sextant, tmp_path, old, new):
    sextant("convert", "--as", old, "-o", tmp_path / "out", record(tmp_path / "a", cpus=3), status=0)
    trace = record(tmp_path / "b")
    for name in "out", "fresh":
        sextant("convert", "--as", new, "--force", "-o", tmp_path / name, trace, status=0)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")
    assert sorted(os.listdir(tmp_path)) == ["a", "b", "fresh", "out"]


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "index/notes.idx", "plots/a.svg", "metadata.bak"])
def test_force_keeps_the_user_s_files(sextant, tmp_path, name):
    out, trace = tmp_path / "out", record(tmp_path / "b")
    sextant("convert", "-o", out, record(tmp_path / "a", cpus=3), status=0)
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("mine" * 20)
    (out / "empty").mkdir()
    for target in out, tmp_path / "fresh":
        sextant("convert", "--force", "-o", target, trace, status=0)
    assert contents(out) == {**contents(tmp_path / "fresh"), name: b"mine" * 20}
    assert (out / "empty").is_dir()


@pytest.mark.parametrize(
    "case", ["file", "recording", "copied stream", "in the way", "other layout", "format"]
)
def test_force_refuses_rather_than_cost_anything_else(sextant, tmp_path, case):
    work, trace = tmp_path / "work", record(tmp_path / "in", cpus=3)
    out = work / "out"
    work.mkdir()
    if case == "file":
        out.write_text("a thesis")
    elif case == "recording":
        record(out)
    else:
        out.mkdir()
        place = out / "monday" if case == "other layout" else out
        sextant("convert", "--force", "-o", place, record(tmp_path / "old"), status=0)
        streams = sorted(path.name for path in trace.iterdir() if path.name != "metadata")
        if case == "copied stream":
            shutil.copy(out / streams[0], out / "backup")
        else:
            (out / (streams[2] if case == "in the way" else "notes.txt")).write_text("mine")
    before = contents(work)
    kind = "perfetto" if case in ("file", "format") else "ctf"
    refusal = sextant("convert", "--as", kind, "--force", "-o", out, trace, status=1).stderr
    assert "only replaces what Sextant wrote" in refusal
    assert (contents(work), os.listdir(work)) == (before, ["out"])


def test_rtems_and_plots_replace_nobody_else_s_file(sextant, tmp_path):
    (tmp_path / "records").write_bytes(RECORDS)
    (tmp_path / "messages").write_text(MESSAGES)
    for command in ("rtems", tmp_path / "records", "-o"), ("sync", tmp_path / "messages", "--plot"):
        out = tmp_path / command[0]
        sextant(*command, out, status=0)
        for name, ours in contents(out).items():
            (out / name).write_text("mine")
            before = contents(out)
            sextant(*command, out, "--force", status=1)
            assert contents(out) == before
            (out / name).write_bytes(ours)
        sextant(*command, out, "--force", status=0)


def make_source(kind, folder):
    """Gives the start of a command that writes to the next word, and one file that it reads."""
    folder.mkdir(parents=True)
    file = folder / "source"
    if kind == "rtems":
        file.write_bytes(RECORDS)
        return ("rtems", file, "-o"), file
    if kind == "plot":
        file.write_text(MESSAGES)
        return ("sync", file, "--plot"), file
    trace = record(folder / "trace")
    if kind == "report":
        return ("report", trace, "-o"), min(trace.iterdir())
    if kind == "archive":
        with tarfile.open(file, "w") as archive:
            archive.add(trace, "trace")
        return ("convert", file, "-o"), file
    return ("convert", "--as", kind, trace, "-o"), min(trace.iterdir())


def other_group():
    return next((group for group in os.getgroups() if group != os.getegid()), os.getegid() + 1)


def deny_by_acl(path):
    owner, user, group, mask, other, anyone = 0x01, 0x02, 0x04, 0x10, 0x20, 2**32 - 1
    entries = [(owner, 6, anyone), (user, 0, 4711), (group, 4, anyone), (mask, 4, anyone), (other, 4, anyone)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(path, "system.posix_acl_access", acl)


@pytest.mark.parametrize("kind", [*FORMATS, "archive", "rtems", "plot", "report"])
def test_output_is_no_more_readable_than_its_source(sextant, tmp_path, kind):
    cases = [
        (lambda file, above: None, 0o644),
        (lambda file, above: file.chmod(0o600), 0o600),
        (lambda file, above: file.chmod(0o640), 0o640),
        (lambda file, above: file.chmod(0o604), 0o600),
        (lambda file, above: above.chmod(0o700), 0o600),
        (lambda file, above: above.chmod(0o750), 0o640),
        (lambda file, above: deny_by_acl(file), 0o600),
        (lambda file, above: (above.chmod(0o750), os.chown(above, -1, other_group())), 0o600),
    ]
    for number, (restrict, mode) in enumerate(cases):
        above, link, out = (tmp_path / f"{name}{number}" for name in ("above", "link", "out"))
        (above / "below").mkdir(parents=True)
        link.symlink_to(above / "below")
        command, file = make_source(kind, link / "in")
        try:
            restrict(file, above)
        except OSError:  # This user has no second group, or this file system no ACLs.
            assert number >= 6
            continue
        sextant(*command, out, status=0)
        for path in tree(out):
            assert stat.S_IMODE(path.stat().st_mode) == mode | path.is_dir() * (mode >> 2 & 0o111), (
                number,
                path,
            )


def test_records_beside_their_trace_go_unremarked(sextant, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "records.bin").write_bytes(RECORDS)
    (folder / "notes.txt").write_text("the second run\n")
    sextant("rtems", folder / "records.bin", "-o", folder, status=0)
    assert sextant("stats", folder, status=0).stderr == ""
    (folder / "stream_1").write_bytes(RECORDS)
    assert "stream_1" in sextant("stats", folder, status=3).stderr


def test_records_from_a_pipe_stay_private(sextant, tmp_path):
    sextant("rtems", "-", "-o", tmp_path / "out", input=RECORDS, status=0)
    assert not [path for path in tree(tmp_path / "out") if path.stat().st_mode & 0o077]


def test_a_database_made_by_sql_is_as_private(sextant, tmp_path):
    trace, out = record(tmp_path / "in"), tmp_path / "out.db"
    trace.chmod(0o700)
    sextant("sql", "-q", f"attach '{out}' as o; create table o.t as select name from events", trace, status=0)
    assert not out.stat().st_mode & 0o077


def test_looking_for_an_old_trace_does_not_cut_off_a_fifo_s_writer(sextant, tmp_path):
    (tmp_path / ".records").write_bytes(RECORDS)
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen("exec cat .records > fifo", shell=True, cwd=tmp_path) as writer:
        try:
            sextant("rtems", ".records", cwd=tmp_path, status=0)
            with open(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb"):
                assert writer.wait(TIMEOUT_SECONDS) == 0
        finally:
            writer.kill()


def test_a_synchronized_trace_keeps_its_times_beside_its_original(sextant, tmp_path):
    original, out = ROOT / "demo/three-tier-small.tar.xz", tmp_path / "out"
    sextant("convert", "--sync", "-o", out, original, status=0)

    def times(*traces):
        only = "--filter", '$name == "app:*"', "--clock-seconds"
        return sorted(line.split()[0] for line in sextant("print", *only, *traces).stdout.splitlines())

    assert times(original, out) == sorted(times(original) + times(out))


def test_the_cache_is_private(sextant, tmp_path):
    (tmp_path / "records").write_bytes(RECORDS)
    for trace in ROOT / "demo/three-tier-small.tar.xz", tmp_path / "records":
        sextant("index", trace, env={"SEXTANT_CACHE": tmp_path / "new/cache"}, status=0)
    assert not [path for path in tree(tmp_path / "new") if path.stat().st_mode & 0o077]


def stalled(sextant, tmp_path, *command, **env):
    """A run with temporary files, held up by an output that nobody reads. A damaged archive is never kept."""
    archive, scratch = tmp_path / "cut.tar", tmp_path / "tmp"
    scratch.mkdir(exist_ok=True)
    with tarfile.open(archive, "w") as out:
        out.add(ROOT / "demo/actors", "actors")
        out.add(ROOT / "demo/three-tier-small.tar.xz", "last")
    os.truncate(archive, archive.stat().st_size - 20_000)
    process = subprocess.Popen(
        [sextant.path, *command, archive],
        env={**sextant.env, "TMPDIR": scratch, **env},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: [signal.signal(ending, signal.SIG_DFL) for ending in ENDINGS],
    )
    assert process.stdout.read(1)
    assert left(sextant, tmp_path)
    return process


def left(sextant, tmp_path):
    return [*sextant.cache.glob("*.part*"), *(tmp_path / "tmp").iterdir()]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("cache", [{}, {"SEXTANT_CACHE": "/dev/null/cache"}])
@pytest.mark.parametrize("command", [["print"], ["view", "--no-open"]])
def test_a_signal_leaves_no_temporary_file(sextant, tmp_path, ending, cache, command):
    with stalled(sextant, tmp_path, *command, **cache) as process:
        process.send_signal(ending)
        assert process.wait(TIMEOUT_SECONDS) == (-ending if command == ["print"] else 0)
    assert not left(sextant, tmp_path)


@pytest.mark.parametrize("cache", [{}, {"SEXTANT_CACHE": "/dev/null/cache"}])
def test_the_next_run_clears_up_after_a_kill_and_not_before(sextant, tmp_path, demo_trace, cache):
    env = {"TMPDIR": tmp_path / "tmp", **cache}
    with stalled(sextant, tmp_path, "print", **cache) as process:
        sextant("stats", demo_trace, env=env, status=0)
        assert left(sextant, tmp_path)
        process.kill()
    sextant("stats", demo_trace, env=env, status=0)
    assert not left(sextant, tmp_path)


@pytest.mark.parametrize("ending", [*ENDINGS, signal.SIGKILL])
def test_a_stopped_conversion_is_cleared_away(sextant, tmp_path, ending):
    """It is held up in a warning, by a standard error that is full."""
    work, trace = tmp_path / "work", tmp_path / "in"
    work.mkdir()
    sextant("convert", "--as", "ctf2", "-o", trace, record(tmp_path / "first"), status=0)
    (trace / "metadata").write_text((trace / "metadata").read_text().replace("prev_prio", "prev-prio"))
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with subprocess.Popen(
        [sextant.path, "convert", "-o", work / "out", trace],
        env=sextant.env,
        stderr=writer,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        os.close(writer)
        wait_until(lambda: os.listdir(work))
        process.send_signal(ending)
        with open(reader, "rb") as errors:
            errors.read()
    assert len(os.listdir(work)) == (ending == signal.SIGKILL)
    sextant("convert", "-o", work / "next", trace, status=0)
    assert os.listdir(work) == ["next"]


def test_convert_answers_in_the_format_asked_for(sextant, tmp_path):
    trace, out = record(tmp_path / "in"), str(tmp_path / 'a,"b')
    assert sextant.json("convert", "-o", out, trace) == {"output": [{"path": out, "events": 2}]}
    text = sextant("convert", "--force", "--format", "csv", "-o", out, trace, status=0).stdout
    assert list(csv.reader(text.splitlines())) == [["path", "events"], [out, "2"]]


@pytest.mark.parametrize(
    "setting",
    [
        *(f"SEXTANT_CACHE_MB={value}" for value in ("10G", "-1", "1.5", " 5", "0x10")),
        *(
            "SEXTANT_CACHE=~/cache",
            f"SEXTANT_CACHE={ROOT}/Makefile",
            "XDG_CACHE_HOME=cache",
            "TZ=Europe/Berln",
            "TZ=Europe",
            "TZ=+02:00",
        ),
    ],
)
def test_a_bad_setting_is_an_error(sextant, demo_trace, tmp_path, setting):
    name, value = setting.split("=")
    refusal = sextant("stats", demo_trace, env={"SEXTANT_CACHE": "", name: value}, cwd=tmp_path, status=2)
    assert f"{name} is '{value}'" in refusal.stderr


@pytest.mark.parametrize("zone", ["", ":UTC", "EST5EDT", "<+03>-3", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_zones_that_need_no_file_are_taken(sextant, demo_trace, zone):
    sextant("stats", demo_trace, env={"TZ": zone, "TZDIR": "/dev/null", "SEXTANT_CACHE_MB": "0"}, status=0)
