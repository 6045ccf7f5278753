"""The viewer keeps its token to its user, never mixes old files with new ones, and passes warnings on."""

import http.client
import os
import shutil
import socket
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import DEMO_TRACE, ROOT, TIMEOUT_SECONDS
from kernel_traces import KernelTrace
from viewer import Viewer, wait_until

NOBODY = 65534


@contextmanager
def browsing(sextant, tmp_path):
    """Gives the address that is printed, and the one that the browser is started with."""
    stand_in = tmp_path / "not a browser; false"
    stand_in.write_text('#!/bin/sh\necho "$@" > "$0.part" && mv "$0.part" "$0.seen"\n')
    stand_in.chmod(0o755)
    seen = Path(f"{stand_in}.seen")
    command = [sextant.path, "view", "--filter", "$cpu == 0", DEMO_TRACE]
    with subprocess.Popen(
        command, env={**sextant.env, "BROWSER": stand_in}, stdout=subprocess.PIPE
    ) as server:
        try:
            printed = server.stdout.readline().decode()
            wait_until(seen.exists)
            yield urlsplit(printed.strip()), urlsplit(seen.read_text().strip())
        finally:
            server.terminate()


def fetch(address, path="/", query=None, method="GET", user=None, family=socket.AF_INET):
    connection = http.client.HTTPConnection("127.0.0.1", address.port, timeout=TIMEOUT_SECONDS)
    me = os.geteuid()
    os.seteuid(me if user is None else user)
    try:
        connection.sock = socket.socket(family)
    finally:
        os.seteuid(me)
    with connection.sock:
        connection.sock.connect(
            ("127.0.0.1" if family == socket.AF_INET else "::ffff:127.0.0.1", address.port)
        )
        connection.request(method, f"{path}?{query or address.query}")
        reply = connection.getresponse()
        return reply.status, reply.headers["Location"]


def test_the_browser_s_address_leads_to_the_token_once(sextant, tmp_path):
    with browsing(sextant, tmp_path) as (printed, given):
        token, code = (address.query.partition("=")[2] for address in (printed, given))
        assert token not in given.geturl()
        assert (given.netloc, given.fragment) == (printed.netloc, printed.fragment)
        assert fetch(given, "/api/status") == fetch(given, "/api/status", f"token={code}") == (403, None)
        assert fetch(given, method="HEAD") == fetch(given, query=f"invitation={'0' * 32}") == (403, None)
        assert fetch(given) == (303, f"./?token={token}")
        assert fetch(given) == (403, None)
        assert fetch(printed) == (200, None)


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs a second user")
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6])
def test_another_user_can_neither_use_it_nor_use_it_up(sextant, tmp_path, family):
    with browsing(sextant, tmp_path) as (_, given):
        assert fetch(given, user=NOBODY, family=family) == (403, None)
        assert fetch(given, family=family)[0] == 303


def record(folder, host="box", tid=7, lossy=False):
    trace = KernelTrace(cpus=2, host=host, end=1000)
    for number in range(3):
        trace.event(100 * number + 10, 0, "job_begin", id=number)
        trace.event(100 * number + 50, 0, "job_end", id=number)
    trace.switch(5, 0, 0, tid)
    if lossy:
        trace.lose(0, 120, 130, count=4)
    trace.write(folder)
    return folder


def append(path):
    with path.open("ab") as file:
        file.write(path.read_bytes())


def pack(archive, trace):
    with tarfile.open(archive, "w") as out:
        out.add(trace, "trace")
    return archive


def overwrite_with_same_size_and_time(session):
    stream = session / "one/channel0_0"
    before = stream.stat()
    stream.write_bytes((record(session.parent / "other", tid=8) / stream.name).read_bytes())
    os.utime(stream, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "grown": lambda session: append(session / "one/channel0_0"),
    "cut": lambda session: os.truncate(session / "one/channel0_1", 10),
    "overwritten": overwrite_with_same_size_and_time,
    "overwritten with more": lambda session: append(record(session / "one", tid=8) / "channel0_0"),
    "metadata": lambda session: append(session / "one/metadata"),
    "removed": lambda session: (session / "one/channel0_1").unlink(),
    "all gone": shutil.rmtree,
    "replaced": lambda session: (session.rename(session.parent / "old"), record(session / "one", tid=8)),
    "new stream": lambda session: shutil.copy(
        record(session.parent / "other", tid=8) / "channel0_0", session / "one/channel1_0"
    ),
    "new host": lambda session: record(session / "later/two", host="other"),
}
ROUTES = [
    ("run/stats", {}),
    ("run/stats", {"sync": 0}),
    ("sql", {"query": "select count(*) from events"}),
    ("events", {}),
    ("density", {}),
    ("rows", {"view": "threads"}),
    ("slices", {"rows": "c/0/0"}),
    ("matches", {"filter": "id == 1"}),
    ("pairs", {}),
]


def assert_noticed(viewer, lasting=()):
    """`lasting` holds the replies, by route, that must still come."""
    for route, parameters in ROUTES:
        reply = viewer.ask(route, **parameters)
        if route in lasting:
            assert reply.json == lasting[route]
        else:
            assert (reply.status, reply.json.get("changed")) == (409, True), route
    status = viewer.get("status")
    assert status["changed"]
    assert sum("have changed" in warning for warning in status["warnings"]) == 1


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_the_files_ends_the_answers(sextant, tmp_path, change):
    session = record(tmp_path / "session/one").parent
    (session / "later").mkdir()
    with Viewer(sextant, session) as viewer:
        wait_until(lambda: viewer.get("status")["ready"])
        before = {route: viewer.get(route, **parameters) for route, parameters in ROUTES[3:]}
        CHANGES[change](session)
        if change in ("grown", "metadata", "new stream", "new host"):
            assert_noticed(viewer, before)
            os.truncate(session / "one/channel0_0", 10)
        assert_noticed(viewer)


def test_an_archive_and_a_model_are_watched_too(sextant, tmp_path):
    archive = pack(tmp_path / "trace.tar", record(tmp_path / "one"))
    with Viewer(sextant, archive) as viewer:
        viewer.get("run/stats")
        pack(archive, record(tmp_path / "two", tid=8))
        assert_noticed(viewer)
    model = tmp_path / "jobs.yaml"
    model.write_text("events: {job_begin: [jobs/last = id]}")
    with Viewer(sextant, "--model", model, archive) as viewer:
        viewer.get("run/stats")
        model.write_text("")
        assert_noticed(viewer)


def test_other_files_beside_the_traces_are_no_change(sextant, tmp_path):
    session = record(tmp_path / "session/one").parent
    with Viewer(sextant, session) as viewer:
        before = viewer.get("run/stats")["tables"]
        for name in "notes.txt", "one/notes.txt", "one/.notes.swp":
            (session / name).write_text("mine")
        assert viewer.get("run/stats")["tables"] == before
        assert not viewer.get("status")["changed"]


@pytest.mark.parametrize("query", ["select * from events", "select * from latency"])
@pytest.mark.parametrize("rows", [0, 100])
def test_sql_has_the_warnings_of_the_command_line(sextant, tmp_path, query, rows):
    trace = record(tmp_path / "trace", lossy=True)
    told = sextant("sql", "-q", query, trace, status=0).stderr
    with Viewer(sextant, trace) as viewer:
        warnings = viewer.get("sql", query=query, rows=rows)["warnings"]
        assert any("discarded 4 events" in text for text in viewer.get("run/stats", rows=rows)["warnings"])
    assert any("discarded 4 events" in text for text in warnings)
    assert all(f"warning: {text}" in told for text in warnings)
    assert not rows or len(warnings) == told.count("warning: ")


@pytest.mark.parametrize("options", [(), ("--no-sync",)])
def test_status_says_whether_clocks_are_corrected(sextant, options):
    with Viewer(sextant, *options, ROOT / "demo/three-tier-small.tar.xz") as viewer:
        status = viewer.get("status")
    assert (status["synchronized"], status["no_sync"]) == (not options, bool(options))
