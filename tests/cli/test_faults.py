"""When memory, a disk or a thread fails anywhere, the answer is right or the failure is told.

Each question tries a few of its sites (tests/preload/faults.c). SEXTANT_FAULTS=all tries every one, in some
minutes. `addr2line -fipe build/sextant FRAME...` says where a site is.
"""

import os
import platform
import random
import re
import shlex
import shutil
import subprocess
import tarfile

import pytest

import record_stream
from harness import DEMO_TRACE, PROGRAM, ROOT, TIMEOUT_SECONDS
from installed import THREE_TIER, run
from program_trace import event, write_program_trace

SITES_EACH = 4
CAUSES = {
    "memory": "memory",
    "open": "Too many open files",
    "read": "Input/output error",
    "write": "No space left",
    "thread": "thread",
}
PRINT_ALL = "print --jobs 2 ACTORS"
QUESTIONS = [
    "stats ARCHIVE",
    "stats --by '$tid, $host' --filter '$name == \"app:*\"' --jobs 2 HOSTS",
    "info HOSTS",
    PRINT_ALL,
    "print --format json --sync HOSTS",
    "print --format csv --filter '$comm == \"w*\"' HOSTS",
    "why HOSTS",
    "why --thread 219 HOSTS",
    "requests HOSTS",
    "diff --check 'regressions == 0' HOSTS HOSTS",
    "diff --format json PROGRAM PROGRAM",
    "baseline --output out HOSTS",
    "sched --check 'max < 1h' HOSTS",
    "requests --process 219 --format json HOSTS",
    "latency --by '$tid' --check 'max > 1ns' ACTORS",
    "path --host client --thread 219 HOSTS",
    "threads HOSTS",
    "cpus --format csv HOSTS",
    "syscalls --by comm HOSTS",
    "sched HOSTS",
    "irqs HOSTS",
    "io HOSTS",
    "state --at +1s --format json HOSTS",
    "state --model MODEL ACTORS",
    "calls PROGRAM",
    "spans --by tid PROGRAM",
    "spans HOSTS",
    "memory PROGRAM",
    "sync --plot out HOSTS",
    "edges --graph packets HOSTS",
    "convert --output out HOSTS",
    "convert --as ctf2 --output out ACTORS",
    "convert --as perfetto --output out HOSTS",
    "report --output out HOSTS",
    "info CTF2",
    "rtems --output out RECORDS",
    "print RECORDS",
    "sql -q 'select name, count(*) from events group by 1' HOSTS",
    "sql -q 'select * from threads' HOSTS",
]
MODEL = """
events:
  "*": count/{$name} += 1
"""


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    if re.search(r"lib[at]san|__[at]san_", run("readelf", "--dynamic", "--dyn-syms", "-W", PROGRAM).stdout):
        pytest.skip("a sanitizer has an allocator of its own")
    name, version = platform.libc_ver()
    if name != "glibc" or [int(part) for part in version.split(".")[:2]] < [2, 35]:
        pytest.skip("making calls fail needs glibc 2.35")
    library = tmp_path_factory.mktemp("preload") / "faults.so"
    run("cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", ROOT / "tests/preload/faults.c", "-o", library)
    return library


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with tarfile.open(THREE_TIER) as archive:
        archive.extractall(folder / "hosts")
    calls = [event(10, "profile:func_entry", 0x10), event(20, "malloc", 8, 0x100), event(30, "free", 0x100)]
    calls += [event(35, "malloc", 16, 0x200), event(40, "profile:func_exit", 0x10)]
    (folder / "records").write_bytes(record_stream.log(record_stream.dump(record_stream.counting(50), True)))
    (folder / "model.yaml").write_text(MODEL)
    run(PROGRAM, "convert", "--as", "ctf2", "--output", folder / "ctf2", DEMO_TRACE)
    return {
        "ARCHIVE": THREE_TIER,
        "ACTORS": DEMO_TRACE,
        "HOSTS": folder / "hosts",
        "PROGRAM": write_program_trace(folder, calls),
        "RECORDS": folder / "records",
        "MODEL": folder / "model.yaml",
        "CTF2": folder / "ctf2",
    }


@pytest.fixture(scope="module")
def tried():
    """Questions have most of their sites in common."""
    return set()


def ask(sextant, words, folder, **env):
    """The status, the answer with the size of each file that was written, and the messages."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    command, env = [sextant.path, *words], {**sextant.env, **env}
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS)
    files = {file: file.stat().st_size for file in folder.rglob("*") if file.is_file()}
    return done.returncode, (done.stdout, files), done.stderr.decode(errors="replace")


def complaint(kind, status, is_right, messages):
    if status == 0:
        return None if is_right else "a wrong answer, with status 0"
    if status not in (1, 3):
        return f"status {status}"
    return None if CAUSES[kind] in messages else "the cause is not told"


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_failure_is_survived_or_told(sextant, preload, inputs, tried, tmp_path, question):
    words = [inputs.get(word, word) for word in shlex.split(question)]
    words += [] if "--jobs" in words or words[0] == "rtems" else ["--jobs", "1"]
    folder, listed = tmp_path / "work", tmp_path / "sites"
    status, right, messages = ask(sextant, words, folder, LD_PRELOAD=preload, FAULT_LIST=listed)
    assert status == 0, messages
    sites = sorted({*listed.read_text().splitlines()})
    assert len(sites) > 20
    if os.environ.get("SEXTANT_FAULTS") == "all":
        sites = [site for site in sites if site not in tried]
        tried.update(sites)
    else:
        # Printing shows every event that a failed read of the trace would lose.
        reads = [site for site in sites if question == PRINT_ALL and site.split()[1] in ("open", "read")]
        sites = random.Random(question).sample(sites, SITES_EACH) + reads

    problems = []
    for site in sites:
        number, kind, frames = site.split(maxsplit=2)
        shutil.rmtree(sextant.cache, ignore_errors=True)
        status, answer, messages = ask(sextant, words, folder, LD_PRELOAD=preload, FAULT_SITE=number)
        problem = complaint(kind, status, answer == right, messages)
        cached = status != 1 and any(sextant.cache.glob("*"))
        if not problem and cached and ask(sextant, words, folder)[:2] != (0, right):
            problem = "the next run is wrong"
        if problem:
            problems.append(f"{problem}: {kind} at {frames}\n{messages[-400:]}")
    assert not problems, "\n".join(problems)
