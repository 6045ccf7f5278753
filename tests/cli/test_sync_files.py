"""`sextant sync` on text files of messages: reading, fitting, evaluating and drawing."""

import json
import random
from collections import Counter
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from harness import SHARED

EXPECTED = SHARED / "sync/expected.json"
ANSWERS = json.loads(EXPECTED.read_text())["files"] if EXPECTED.is_file() else {"none": None}

# Host 1 is 100 s ahead. Latencies are 1 ms and 3 ms each way.
PLAIN = """2
0 1 10.5 110.501
1 0 111.5 11.501
0 1 12.5 112.503
1 0 113.5 13.503
0 1 14.5 114.501
1 0 115.5 15.501
"""


@pytest.fixture
def write(tmp_path):
    def write(content, name="messages.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def ppm(slope):
    return pytest.approx((slope - 1) * 1e6, rel=1e-9, abs=1e-6)


@pytest.mark.parametrize("name", ANSWERS)
def test_links_are_those_of_exact_arithmetic(sextant, shared, name):
    tables = sextant.json("sync", shared / "sync" / name)
    links = {(int(link["from"]), int(link["to"])): link for link in tables["links"]}
    inverted = {(int(row["from"]), int(row["to"])): row["inverted_before"] for row in tables["quality"]}
    for row in ANSWERS[name]["eval"]:
        assert inverted.get((row["sender"], row["receiver"]), 0) == row["inversions"]
    answers = ANSWERS[name]["exact"]
    assert len(links) == len(answers)
    for exact in answers:
        link = links[tuple(exact["pair"])]
        least, greatest = (exact.get(limit, {}).get("drift") for limit in ("min", "max"))
        if exact["type"] == "NoLineFits" or (greatest is not None and greatest < 0):
            assert link["kind"] in ("piecewise", "approximate")
            assert [host["error"] for host in tables["hosts"]].count(None) == 1
            if link["kind"] == "approximate" and "fallback" in exact:
                assert link["drift_ppm"] == ppm(exact["fallback"]["drift"])
            if link["kind"] == "piecewise":
                assert tables["total"][0]["inverted_after"] <= link["outliers"]
            continue
        assert link["kind"] == exact["type"].lower()
        assert link["drift_max_ppm"] == (None if greatest is None else ppm(greatest))
        if least is not None:
            assert link["drift_min_ppm"] == ppm(max(least, 0))  # A clock never runs backwards.
        if exact["type"] == "Accurate" and least >= 0:
            assert link["drift_ppm"] == ppm(exact["middle"]["drift"])
    kinds = {link["kind"] for link in links.values()}
    if kinds <= {"accurate", "absent"}:
        assert tables["total"][0]["inverted_after"] == 0


def test_a_plain_file_gives_the_offset_and_its_bound(sextant, write):
    tables = sextant.json("sync", write(PLAIN), "--reference", "0")
    host = tables["hosts"][1]
    assert (host["host"], host["reference"]) == ("1", "0")
    assert abs(host["offset"] - 100 * 10**9) <= host["error"] < 3_000_000
    rows = [
        (r["from"], r["to"], r["messages"], r["inverted_before"], r["inverted_after"])
        for r in tables["quality"]
    ]
    assert rows == [("0", "1", 3, 0, 0), ("1", "0", 3, 3, 0)]
    assert tables["total"][0]["messages"] == 6


TYPED = {
    "crlf": PLAIN.replace("\n", "\r\n\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.strip(),
    "byte order mark": "\ufeff" + PLAIN,
    "comments": "\t# title\n" + PLAIN.replace("\n", " # note\n"),
    "padding": PLAIN.replace(" ", " \t\xa0").replace("\n", "  \n  "),
    "commas": PLAIN.replace(" ", ", "),
    "spreadsheet": PLAIN.replace(" ", ";").replace("2\n", "2;;;\n;;;\n", 1),
    "number forms": PLAIN.replace("0 1 10.5 110.501", '0.0 "1" 0x1.5p3 +.110501E3'),
    "any order": "2\n" + "\n".join(reversed(PLAIN.splitlines()[1:])),
    "line across a read": "#" * (65536 - 10) + "\r\n" + PLAIN,
}


@pytest.mark.parametrize("form", TYPED)
def test_a_file_may_be_typed_in_many_ways(sextant, write, form):
    assert sextant.json("sync", write(TYPED[form])) == sextant.json("sync", write(PLAIN))


def test_a_pipe_is_read(sextant, write):
    assert sextant.json("sync", "/dev/stdin", input=PLAIN.encode()) == sextant.json("sync", write(PLAIN))


@pytest.mark.parametrize("ending", ["", " # not the short cut"])
def test_times_are_exact_to_the_nanosecond(sextant, write, ending):
    rng = random.Random(5)
    times = ["1798198635.698016321", "1.7981986356980163215e9", "0.0000000004999", "7.", "4600000000.9"]
    for _ in range(200):
        fraction = "".join(rng.choices("0123456789", k=rng.randrange(13)))
        times.append(f"{rng.randrange(10 ** rng.randrange(10))}.{fraction}")
    lines = "".join(f"0 {host} 0 {time}{ending}\n" for host, time in enumerate(times, 1))
    rows = sextant.json("sync", write(f"{len(times) + 1}\n{lines}"), "--table", "quality")["quality"]
    assert [row["least_latency_before"] for row in rows] == [
        int(Fraction(time) * 10**9 + Fraction(1, 2)) for time in times
    ]


@pytest.mark.parametrize(
    ("content", "place", "words"),
    [
        ("2\n0 2 1 2\n", ":2:3", "from 0 to 1"),
        ("2\r\n\r\n0 1 1,5 2,5\r\n", ":3:5", "decimal point"),
        ("2\n0 1 1,5\n", ":2:8", "too few"),
        ("2\n0,1,,2\n", ":2:5", "a time in seconds"),
        ("2\n0 1 1 2 3\n", ":2:9", "too many"),
        ("2\n0 1 nan 2\n", ":2:5", "'nan'"),
        ("2\n0 1 1 1798198635698016321\n", ":2:7", "292 years"),
        ("0 1 1 2\n", ":1:1", "number of hosts"),
        ("#" * 65535 + "\r\n2\n", ":1:1", "longer than"),
        ("# nothing\n", "", "empty"),
        (PLAIN.encode("utf-16"), ":1:1", "UTF-8"),
    ],
    ids=range(11),
)
def test_a_mistake_is_shown_where_it_is(sextant, write, content, place, words):
    result = sextant("sync", write(content), status=1)
    assert f"messages.txt{place}" in result.stderr
    assert words in result.stderr


def test_hosts_out_of_reach_keep_their_clocks(sextant, write):
    path = write("4" + PLAIN[1:] + "0 2 1 50\n3 3 1 2\n")
    assert "hosts 2, 3" in sextant("sync", path, status=0).stderr
    tables = sextant.json("sync", path)
    assert [(host["reference"], host["offset"]) for host in tables["hosts"][2:]] == [("2", 0), ("3", 0)]
    assert [link["kind"] for link in tables["links"]] == ["accurate"] + ["absent"] * 5
    assert [row["count"] for row in tables["matching"]] == [7, 1]


@pytest.mark.parametrize("line", ["0 1 5", "10.0.0.0\t11.0.0.0\t5.0 ms # measured", "0 1 9\n0 1 5"])
def test_messages_faster_than_half_a_round_trip_are_counted(sextant, write, line):
    tables = sextant.json("sync", write(PLAIN), "--rtt-file", write(line, "rtt"))
    assert [(row["too_fast_before"], row["too_fast"]) for row in tables["quality"]] == [(0, 2), (None, None)]
    assert "rtt:1:5" in sextant("sync", write(PLAIN), "--rtt-file", write("0 1 -1", "rtt"), status=1).stderr


def test_each_latency_is_in_its_own_bin(sextant, write):
    latencies = [-1, 0, 999, 1000, 999_999, 10**6, 10**6 + 1, 10**11 - 1, 10**11]
    lines = "".join(f"0 1 1 {10**9 + latency}e-9\n" for latency in latencies)
    rows = sextant.json("sync", write("2\n" + lines))["histogram"]
    bins = Counter({(row["low"], row["high"]): row["count"] for row in rows})
    assert bins == Counter(
        [(None, 0), (0, 1000), (0, 1000), (1000, 1250), (800_000, 10**6)]
        + [(10**6, 1_250_000)] * 2
        + [(8 * 10**10, 10**11), (10**11, None)]
    )


def test_match_only_fits_nothing(sextant, write):
    tables = sextant.json("sync", write(PLAIN), "--match-only")
    assert (tables["hosts"], tables["matching"][0]["count"]) == ([], 6)


def test_plots_stay_small_and_replace_nothing_unasked(sextant, write, tmp_path):
    rng = random.Random(1)
    lines = "".join(f"{i % 2} {1 - i % 2} {i} {i + rng.uniform(0.01, 0.4):.6f}\n" for i in range(150_000))
    folder = tmp_path / "new/plots"
    sextant("sync", write("2\n" + lines), "--plot", folder, status=0)
    files = sorted(folder.iterdir())
    assert [file.name for file in files] == ["accuracy-0+1.svg", "histogram-0+1.svg", "messages-0+1.svg"]
    for file in files:
        assert ElementTree.parse(file).getroot().tag.endswith("svg")
        assert file.stat().st_size < 500_000

    precious = write("precious", "other")
    for file in files:
        file.unlink()
    files[1].symlink_to(precious)
    assert "--force" in sextant("sync", write(PLAIN), "--plot", folder, status=1).stderr
    assert list(folder.iterdir()) == [files[1]]
    sextant("sync", write(PLAIN), "--plot", folder, "--force", status=0)
    assert (precious.read_text(), sorted(folder.iterdir())) == ("precious", files)
