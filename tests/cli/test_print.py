"""`print` on the demo and on hand-made traces, against babeltrace2 or against what was written."""

import csv
import io
import json
import struct
import subprocess

import pytest

HOSTILE = bytes(range(1, 256)) + '€"",\n'.encode()


def make_trace(folder, fields, events, *, clock="freq = 1000000000;", more=""):
    """One stream of (time, payload bytes). With no `clock`, events have no header."""
    folder.mkdir(exist_ok=True)
    aliases = "".join(
        f"typealias integer {{ size = {bits}; align = 8; signed = {signed}; }} := {letter}{bits};"
        for bits in (8, 16, 32, 64)
        for letter, signed in (("u", "false"), ("s", "true"))
    )
    timing = (
        f"clock {{ name = c; {clock} }};"
        "typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;"
        "stream { event.header := struct { stamp timestamp; }; };"
    )
    (folder / "metadata").write_text(
        f"/* CTF 1.8 */ {aliases} trace {{ major = 1; minor = 8; byte_order = le; }};"
        'env { hostname = "h"; domain = "ust"; procname = "p"; vpid = 7; };'
        f'{timing if clock else ""} event {{ name = "e"; {more} fields := struct {{ {fields} }}; }};'
    )
    stream = b"".join((struct.pack("<Q", time) if clock else b"") + data for time, data in events)
    (folder / "stream").write_bytes(stream)
    return folder


def assert_same(sextant, babeltrace2, *arguments, env=None):
    expected = babeltrace2(*arguments, env=env)
    assert expected.status == 0, expected.stderr
    assert expected.stdout
    assert sextant("print", *arguments, env=env, status=0).stdout.split("\n") == expected.stdout.split("\n")


def integer(size, base, signed="true"):
    return f"integer {{ size = {size}; align = 8; base = {base}; signed = {signed}; }}"


QUIRKS = {
    "extremes": ("s8 a; u16 b; s64 c; u64 d;", struct.pack("<bHqQ", -128, 65535, -(2**63), 2**64 - 1)),
    "negative hex": (f"{integer(6, 16)} a; {integer(32, 16)} b;", b"\xff\xfe\xff\xff\xff"),
    "octal": (f"{integer(8, 8)} a; {integer(8, 8)} b; {integer(64, 8)} c;", b"\xff\0" + b"\xff" * 8),
    "binary": (f"{integer(8, 2)} a; {integer(8, 2, 'false')} b;", b"\xfe\x05"),
    "bit fields": ("integer { size = 3; } a; integer { size = 5; signed = true; } b;", b"\xf5"),
    "big endian": ("integer { size = 16; byte_order = be; } a;", b"\x01\x02"),
    "float": ("floating_point { exp_dig = 11; mant_dig = 53; align = 8; } a;", struct.pack("<d", 1e-7 / 3)),
    "escapes": ("string a; u8 b;", HOSTILE + b"\0\1"),
    "long strings": ("string a; string b; string c;", b"".join(b"x" * n + b"\0" for n in (255, 256, 40000))),
    "text arrays": ("integer { size = 8; encoding = UTF8; } a[4], b[4], c[2];", b"ab\0?abcd?x"),
    "labels": ('enum : u8 { b = 1 ... 3, "a?" = 2, b = 2 } a[3];', b"\1\2\7"),
    "sequences": ("u8 n; u8 a[n]; u8 m; u8 b[m];", b"\2\5\6\0"),
    "variant": ("enum : u8 { x, y } t; variant <t> { u8 x; struct { u8 z; } y; } v;", b"\1\x09"),
    "empty structure": ("struct { } a; u8 b;", b"\1"),
    "hidden time": ("stamp a; struct { stamp b; } c; u8 d;", struct.pack("<QQB", 5, 5, 1)),
    "padding": ("u8 a; struct { u8 b; } align(64) c;", b"\1" + bytes(7) + b"\2"),
}


@pytest.mark.parametrize("names", [[], ["--names=none"]], ids=["named", "unnamed"])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_each_kind_of_field_equals_babeltrace2(sextant, babeltrace2, tmp_path, quirk, names):
    fields, data = QUIRKS[quirk]
    assert_same(sextant, babeltrace2, *names, make_trace(tmp_path, fields, [(5, data)]))


OPTIONS = [
    *(f"--names={part}" for part in ("payload", "args,ctx", "scope", "header", "all")),
    *(f"--fields={item}" for item in ("trace", "trace:domain,trace:vpid", "loglevel", "emf", "all")),
    *(f"--clock-{form}" for form in ("cycles", "date", "seconds")),
    "--no-delta",
    "-n all -f all",
    "-n header --no-delta --clock-date",
    "-n header --clock-cycles",
    "--clock-offset=5",
]


@pytest.mark.parametrize("clock", ["freq = 3000000; offset_s = 1700000000;", ""], ids=["timed", "untimed"])
@pytest.mark.parametrize("options", OPTIONS)
def test_each_option_equals_babeltrace2(sextant, babeltrace2, tmp_path, options, clock):
    more = 'loglevel = 4; model.emf.uri = "u:v"; context := struct { u8 c; };'
    events = [(time, b"\1\2") for time in (1, 2, 2, 2999999, 3000000, 10**12)]
    trace = make_trace(tmp_path, "u8 a;", events, clock=clock, more=more)
    assert_same(sextant, babeltrace2, *options.split(), trace)


@pytest.mark.parametrize("options", ["", "--clock-date", "--clock-gmt"])
@pytest.mark.parametrize("zone", ["EST5EDT,M3.2.0,M11.1.0", "NPT-5:45"])
def test_times_follow_the_zone_across_a_change_of_clocks(sextant, babeltrace2, tmp_path, zone, options):
    events = [((1699163998 + second) * 10**9, b"\1") for second in range(4)]
    trace = make_trace(tmp_path, "u8 a;", events)
    assert_same(sextant, babeltrace2, *options.split(), trace, env={"TZ": zone})


@pytest.mark.parametrize("options", ["--jobs=1", "--jobs=2", "--jobs=7"])
def test_the_demo_equals_babeltrace2_on_any_number_of_threads(sextant, babeltrace2, demo_trace, options):
    assert sextant("print", options, demo_trace, status=0).stdout == babeltrace2(demo_trace).stdout


@pytest.mark.parametrize("options", ["--stream-intersection", "--clock-offset=5 --clock-offset-ns=-7"])
def test_options_on_the_demo_equal_babeltrace2(sextant, babeltrace2, demo_trace, options):
    assert_same(sextant, babeltrace2, *options.split(), demo_trace)


def test_empty_strings_and_negative_times_are_right(sextant, tmp_path):
    trace = make_trace(tmp_path, "string a;", [(0, b"x\0"), (10**9 + 5, b"\0"), (2 * 10**9, b"\0")])
    assert sextant("print", "--clock-offset=-2", trace, status=0).stdout.splitlines() == [
        '[-2.000000000] (+?.?????????) h:p:(7) e: { a = "x" }',
        '[-0.999999995] (+1.000000005) h:p:(7) e: { a = "" }',
        '[00:00:00.000000000] (+0.999999995) h:p:(7) e: { a = "" }',
    ]


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    """Event i has the time i and the field i."""
    events = [(i, struct.pack("<I", i)) for i in range(30000)]
    return make_trace(tmp_path_factory.mktemp("counting"), "u32 i;", events)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (["--limit=0"], range(0)),
        (["--limit=4097"], range(4097)),
        (["--filter=i % 3 == 0", "--limit=9000"], range(0, 27000, 3)),
        (["--begin=100ns", "--end=9000ns"], range(100, 9001)),
    ],
)
def test_the_delta_follows_the_lines_that_are_chosen(sextant, counting, options, numbers, jobs):
    deltas = ["?.?????????", *[f"0.{numbers.step:09}"] * len(numbers)]
    expected = [f"[00:00:00.{i:09}] (+{deltas[n]}) h:p:(7) e: {{ i = {i} }}" for n, i in enumerate(numbers)]
    assert sextant("print", "--jobs", jobs, *options, counting, status=0).stdout.splitlines() == expected


@pytest.mark.parametrize("jobs", [1, 3])
def test_huge_events_keep_their_place(sextant, tmp_path, jobs):
    sizes = [1, 400000, 2, 100000, 100000, 400000, 3]
    events = [(i, struct.pack("<I", size) + bytes([i]) * size) for i, size in enumerate(sizes)]
    trace = make_trace(tmp_path, "u32 n; u8 a[n];", events)
    lines = sextant("print", "--format=json", "--jobs", jobs, trace, status=0).stdout.splitlines()
    assert [json.loads(line)["fields"]["a"] for line in lines] == [[i] * n for i, n in enumerate(sizes)]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_closed_pipe_stops_it_quietly(sextant, counting, jobs):
    command = [sextant.path, "print", f"--jobs={jobs}", counting]
    with subprocess.Popen(command, env=sextant.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline().endswith(b"{ i = 0 }\n")
        child.stdout.close()
        assert child.stderr.read() == b""
        assert child.wait() == 0


def test_json_and_csv_hold_any_string(sextant, tmp_path):
    strings = [b"", b"plain", HOSTILE.replace(b"\xc2\xc3", b""), "€".encode() * 9000]
    events = [(9, b"\1" + (string + b"\0") * 2) for string in strings]
    trace = make_trace(tmp_path, "string a; string b[1];", events, more="context := struct { u8 c; };")
    texts = [string.decode(errors="replace") for string in strings]
    common = {"time": 9, "host": "h", "cpu": None, "name": "e", "context": {"c": 1}}
    expected = [{**common, "fields": {"a": text, "b": [text]}} for text in texts]

    lines = sextant("print", "--format=json", trace, status=0).stdout_bytes.splitlines()
    assert [json.loads(line) for line in lines] == expected
    names, *rows = csv.reader(io.StringIO(sextant("print", "--format=csv", trace, status=0).stdout))
    assert names == list(expected[0])
    assert [[*row[:4], *map(json.loads, row[4:])] for row in rows] == [
        ["9", "h", "", "e", event["context"], event["fields"]] for event in expected
    ]


def test_an_empty_answer_says_why(sextant, counting):
    result = sextant("print", "--filter=i > 99999", counting, status=0)
    assert not result.stdout
    assert "filter" in result.stderr


def test_a_mistyped_value_gets_the_nearest(sextant, counting):
    assert "payload" in sextant("print", "--names=paylod", counting, status=2).stderr


@pytest.mark.parametrize("form", ["text", "csv", "json"])
def test_the_reason_for_no_events_is_given_once(sextant, demo_trace, form):
    result = sextant("print", "--filter", "$cpu == 9", "--format", form, demo_trace, status=0)
    assert result.stderr == "sextant: nothing passes --filter\n"
