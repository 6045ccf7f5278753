"""Runs sextant and its oracles for the tests. conftest.py hands these out as fixtures."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SEXTANT", ROOT / "build/sextant")).resolve()
SHARED = Path(os.environ.get("SEXTANT_SHARED", ROOT.parent / "shared")).absolute()
DEMO_TRACE = ROOT / "demo/actors"
NO_SHARED = f"no reference traces at {SHARED} (set SEXTANT_SHARED to their folder)"

TIMEOUT_SECONDS = 120
ORACLE_MEMORY_BYTES = 4 << 30
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|:\d+:\d+: runtime error: ")


@dataclass(frozen=True)
class Result:
    """How a program ended. A negative status is a signal. Bytes that are not UTF-8 survive in the text."""

    status: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self):
        return self.stdout_bytes.decode(errors="surrogateescape")


def _run(command, env, timeout, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    try:
        done = subprocess.run(command, env=env, timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        pytest.fail(f"still running after {timeout} s: {shlex.join(command)}")
    return Result(done.returncode, done.stdout or b"", (done.stderr or b"").decode(errors="surrogateescape"))


def _environment(**more):
    return {**os.environ, "TZ": "UTC", **{name: str(value) for name, value in more.items()}}


class Sextant:
    """The program, with a cache of its own. A test that starts it itself uses `path` and `env`."""

    def __init__(self, cache):
        self.path = PROGRAM
        self.cache = cache
        self.env = _environment(SEXTANT_CACHE=cache, UBSAN_OPTIONS="print_stacktrace=1")

    def __call__(self, *arguments, status=None, env=None, timeout=TIMEOUT_SECONDS, **options):
        """Fails the test on a signal, a sanitizer report, a hang, or another `status` than the one given.

        `env` adds to the environment. Other options are those of subprocess.run.
        """
        command = [str(word) for word in (self.path, *arguments)]
        result = _run(command, {**self.env, **(env or {})}, timeout, **options)
        if result.status < 0:
            problem = f"killed by {signal.Signals(-result.status).name}"
        elif SANITIZER_REPORT.search(result.stderr):
            problem = "sanitizer report"
        elif status is not None and result.status != status:
            problem = f"exit status {result.status}, not {status}"
        else:
            return result
        pytest.fail(f"{problem}: {shlex.join(command)}\n{result.stderr}")

    def json(self, *arguments, status=0, **options):
        """The tables of `--format json`: a list of rows for each name."""
        return json.loads(self(*arguments, "--format", "json", status=status, **options).stdout_bytes)


class Oracle:
    """Another reader of traces. Some inputs make it crash or eat memory, so the caller judges its status."""

    def __init__(self, name):
        self.path = shutil.which(name)
        if not self.path:
            pytest.skip(f"{name} is not installed")

    def __call__(self, *arguments, env=None, timeout=TIMEOUT_SECONDS, **options):
        limits = ["prlimit", f"--as={ORACLE_MEMORY_BYTES}", "--core=0"]
        command = [str(word) for word in (*limits, self.path, *arguments)]
        return _run(command, _environment(**(env or {})), timeout, **options)
