"""CTF 2 against other readers: yactfr, actf, and twins. test_print_corpus.py has babeltrace 2.1's texts."""

import csv
import json
import re
import subprocess
import sys

import pytest

from harness import ROOT, SHARED

CASES = SHARED / "traces/ctf2-cases"
INDEX = (
    list(csv.DictReader((CASES / "index.tsv").read_text().splitlines(), delimiter="\t"))
    if CASES.is_dir()
    else []
)


def text_of(sextant, trace):
    return sextant("print", "--clock-seconds", "--no-delta", trace, status=0).stdout_bytes.splitlines()


@pytest.mark.parametrize("order", ["le", "be"])
def test_packetized_metadata_gives_the_values_of_actf(sextant, shared, order):
    trace = shared / f"traces/producers/ctf2-actf-packetized-{order}"
    expected = re.findall(r"(32-bit [a-z ]+): (-?\d+)", (trace / "refs/out.ref").read_text())
    assert sextant.json("print", trace)["fields"] == {name: int(value) for name, value in expected}


def test_a_release_candidate_reads_as_its_final_twin(sextant, shared):
    candidate, final = (shared / f"traces/producers/ctf2-{kind}-trace-with-index" for kind in ("rc7", "bt"))
    assert text_of(sextant, candidate) == text_of(sextant, final)


def test_the_benchmark_twin_reads_as_its_original(sextant, demo_trace, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "bench.ctf2_twin", demo_trace, tmp_path / "twin"], cwd=ROOT, check=True
    )
    assert sextant.json("info", tmp_path / "twin")["traces"][0]["ctf"] == "2"
    assert text_of(sextant, tmp_path / "twin") == text_of(sextant, demo_trace)


def yactfr_number(kind, words):
    if kind == "FLBM":
        return int(words[1])
    if kind == "FLFPN":
        return pytest.approx(float(words[-1]), rel=1e-5)
    return words[-1] == "true" if kind == "FLB" else int(words[-1])


def yactfr_events(case):
    """For each event: its name, the values of its packet's context, and those after its header."""
    encoding = (re.findall(r"utf-\d\d[lb]e", case) or ["utf-8"])[0]
    events, packet, values, pending, data = [], [], [], None, b""
    for line in (CASES / case / "expected.txt").read_bytes().splitlines():
        item = re.sub(rb"^ *\d+ +", b"", line)
        kind, *words = item.decode(errors="replace").removesuffix(" {").split(":")
        if kind == "RD":
            data += item.split(b":", 2)[2]
        elif pending:
            raw = re.sub(rb"\$([0-9a-f]{2})", lambda match: bytes.fromhex(match[1].decode()), data)
            values.append(
                data.decode() if pending.endswith("B") else raw.decode(encoding, "replace").split("\0")[0]
            )
            pending, data = None, b""
        elif kind in ("NTS", "SLS", "DLS", "SLB", "DLB"):
            pending = kind
        elif kind.startswith(("FL", "VL")):
            values.append(yactfr_number(kind, words))
        elif kind == "P":
            packet = []
        elif kind == "ER":
            events.append({"name": None, "packet": packet, "values": []})
        elif kind == "ERI" and words and words[-1].startswith("#"):
            events[-1]["name"] = words[-1][1:]
        elif kind == "SC":
            values = packet if words == ["1"] else events[-1]["values"] if int(words[0]) > 2 else []
    return events


def leaves(value):
    if isinstance(value, dict | list):
        return [
            leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)
        ]
    return [] if value is None else [value]


@pytest.mark.parametrize("row", INDEX, ids=[row["case"] for row in INDEX])
def test_every_value_that_yactfr_decodes_is_read(sextant, row):
    result = sextant("print", "--format", "json", CASES / row["case"] / "trace")
    if "no data stream class" in row["note"]:
        assert (result.status, "declares no stream class" in result.stderr) == (1, True)
        return
    ours, theirs = [json.loads(line) for line in result.stdout_bytes.splitlines()], yactfr_events(row["case"])
    assert result.status == 0
    if "not a valid file layout" in row["note"]:  # Several streams share the file, and come one by one.
        for expected in theirs:
            values = [leaves([event["context"], event["fields"]]) for event in ours]
            assert any(
                found[len(found) - len(expected["values"]) :] == expected["values"] for found in values
            )
        assert len(ours) == len(theirs)
        return
    assert len(ours) == len(theirs) == int(row["events expected"])
    for event, expected in zip(ours, theirs, strict=True):
        values = leaves([event["context"], event["fields"]])
        from_packet = len(values) - len(expected["values"])
        assert values[from_packet:] == expected["values"]
        remaining = iter(expected["packet"])  # Members with a role are not shown.
        assert all(value in remaining for value in values[:from_packet])
        assert expected["name"] in (None, event["name"])
