"""Holds the events of a perf.data against those that perf itself finds."""

import json
import struct
from pathlib import Path

DUMP = Path(__file__).with_name("perf_script_dump.py")
FIRST_CONTEXT_MARK = 2**64 - 4095
NO_TIME = 2**64 - 1


def read_with_perf(perf, path):
    result = perf("script", "--force", "--no-itrace", "-i", path, "-s", DUMP)
    assert result.status == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]


def events_of(sextant, path, status=0):
    lines = sextant("print", "--format", "json", path, status=status).stdout.splitlines()
    return [json.loads(line) for line in lines]


def _same_field(ours, theirs):
    """perf gives the bytes of an array, and of text with something after its end."""
    if not isinstance(theirs, list) or ours == theirs:
        return ours == theirs
    if isinstance(ours, str):
        return ours == bytes(theirs).split(b"\0")[0].decode()
    return struct.pack(f"<{len(ours)}Q", *ours) == bytes(theirs)


def assert_same_events(events, samples):
    """perf shows no wall time, so times may all differ by one amount, which this gives."""
    assert len(events) == len(samples) > 0
    offset = (events[0]["time"] or 0) - min(sample["time"] for sample in samples)
    # Neither says in which order two CPUs' events of one nanosecond come.
    events = sorted(events, key=lambda event: (event["time"] or 0, event["cpu"] or 0))
    samples = sorted(samples, key=lambda sample: (sample["time"], sample["cpu"]))
    for event, sample in zip(events, samples, strict=False):
        context, fields = event["context"], event["fields"]
        ours = {"name": event["name"], "comm": context["comm"], "pid": context["pid"], "tid": context["tid"]}
        ours["time"] = NO_TIME if event["time"] is None else event["time"] - offset
        ours["cpu"] = -1 if event["cpu"] is None else event["cpu"]
        if sample["fields"] is None:
            ours |= {key: fields[key] for key in ("ip", "period", "addr") if key in fields}
            ours["branches"] = [
                list(b) for b in zip(fields.get("branch_from", []), fields.get("branch_to", []), strict=False)
            ]
        # With a copy of the stack, perf unwinds that.
        if "user_stack_size" not in fields:
            ours["callchain"] = [ip for ip in fields.get("callchain", []) if ip < FIRST_CONTEXT_MARK]
        assert ours == {key: sample[key] for key in ours}
        for key, value in (sample["fields"] or {}).items():
            assert _same_field(fields[key], value), (key, event, sample)
    return offset
