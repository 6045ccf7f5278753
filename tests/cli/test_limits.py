"""Input past a limit of docs/limits.md is refused in clear words, and within 1 GiB of memory."""

import json
import os
import resource
import struct

import pytest

from harness import PROGRAM

MIB = 1 << 20
FAILED, DAMAGED = 1, 3

TSDL = """/* CTF 1.8 */
typealias integer { size = 8; } := u8; typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = le; %s };
"""
U8 = {"type": "fixed-length-unsigned-integer", "length": 8, "byte-order": "little-endian"}
U64 = {**U8, "length": 64}


def tsdl(fields, before="", trace=""):
    return TSDL % trace + f"{before} event {{ name = e; fields := struct {{ {fields} }}; }};\n"


def tsdl_doublings(leaf, times):
    """Declares t0 to tTIMES, each twice the size of the one before."""
    steps = (f"typedef struct {{ t{i} a; t{i} b; }} t{i + 1};" for i in range(times))
    return f"typedef {leaf} t0;" + "".join(steps)


def fragments(*objects):
    return "".join(f"\x1e{json.dumps(each)}\n" for each in ({"type": "preamble", "version": 2}, *objects))


def structure(**members):
    classes = [{"name": name, "field-class": cls} for name, cls in members.items()]
    return {"type": "structure", "member-classes": classes}


def sequence(element):
    location = {"path": ["n"]}
    return {"type": "dynamic-length-array", "length-field-location": location, "element-field-class": element}


def ctf2(payload, *before):
    event = {"type": "event-record-class", "name": "e", "payload-field-class": payload}
    return fragments(*before, {"type": "data-stream-class"}, event)


def ctf2_aliases(leaf, times, wrap):
    """Declares t0 to tTIMES, each `wrap` of the one before."""
    classes = [leaf] + [wrap(f"t{i}") for i in range(times)]
    return [{"type": "field-class-alias", "name": f"t{i}", "field-class": c} for i, c in enumerate(classes)]


def ctf2_doublings(leaf, times):
    return ctf2_aliases(leaf, times, lambda inner: structure(a=inner, b=inner))


@pytest.fixture(scope="session")
def memory_cap():
    """The sanitizers reserve terabytes of address space, so they run without the cap."""
    program = PROGRAM.read_bytes()
    if b"__asan_init" in program or b"__tsan_init" in program:
        return None
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))


@pytest.fixture
def run(sextant, tmp_path, memory_cap):
    def run_on(command, metadata, data, status):
        if metadata:
            (tmp_path / "metadata").write_text(metadata)
            (tmp_path / "stream").write_bytes(data)
        return sextant(*command.split(), "--jobs", 2, tmp_path, status=status, preexec_fn=memory_cap)

    return run_on


NESTING = "more than 100 levels of nesting"
EXPANSION = "more than 2097152 fields once its aliases are expanded"
MANY_LABELS = {**U64, "mappings": {f"label{i}": [[i, i]] for i in range(1000)}}

# Functions, so that only the test that needs a large text makes it.
BAD_METADATA = {
    "tsdl nesting": (lambda: tsdl("struct {" * 100_000 + "u8 x;" + "} x;" * 100_000), NESTING),
    "tsdl nesting of arrays": (lambda: tsdl("u8 x" + "[1]" * 100_000 + ";"), NESTING),
    "tsdl nesting of aliases": (
        lambda: tsdl("t200 x;", "typedef u8 t0;" + "".join(f"typedef t{i} t{i + 1}[1];" for i in range(200))),
        NESTING,
    ),
    "tsdl aliases": (lambda: tsdl("t60 x;", tsdl_doublings("u8", 60)), EXPANSION),
    "ctf2 nesting of json": (lambda: fragments() + "\x1e" + "[" * 100_000, "limit of 512 levels of nesting"),
    "ctf2 nesting of aliases": (
        lambda: ctf2("t200", *ctf2_aliases(U8, 200, lambda inner: structure(x=inner))),
        NESTING,
    ),
    "ctf2 aliases": (lambda: ctf2("t60", *ctf2_doublings(U8, 60)), "expand"),
    "ctf2 aliases with labels": (
        lambda: ctf2("t18", *ctf2_doublings(MANY_LABELS, 18)),
        "expand past the limit",
    ),
    "ctf2 values": (lambda: fragments() + "\x1e[" + "0," * 4 * MIB + "0]", "limit of 4194304 JSON values"),
    "ctf2 width": (lambda: ctf2(structure(x={**U8, "length": 65537})), "more than 65536 bits in one number"),
}


@pytest.mark.parametrize("case", BAD_METADATA)
def test_metadata_past_a_limit_is_refused(run, case):
    metadata, words = BAD_METADATA[case]
    message = run("stats", metadata(), b"\1", FAILED).stderr
    assert words in message
    assert "metadata:" in message


def test_nesting_up_to_the_limit_is_read(run):
    metadata = tsdl("struct {" * 98 + "u8 x;" + "} x;" * 98)
    assert "x = 7" in run("print", metadata, b"\7", 0).stdout


@pytest.mark.parametrize("start", [tsdl("u8 x;"), ctf2(structure(x=U8))], ids=["tsdl", "ctf2"])
def test_a_huge_metadata_file_is_refused(run, tmp_path, start):
    run("stats", start, b"\1", 0)
    os.truncate(tmp_path / "metadata", 4096 * MIB)
    assert "more than 67108864 bytes" in run("stats", None, None, FAILED).stderr


def length(count):
    return struct.pack("<Q", count) + b"\1" * 8


PAST_END = "the data ends inside field `x`"
EMPTY_ELEMENTS = "array `x` of the event passes the limit of 65536"
NO_SIZE = "event `e` has no size"

BAD_EVENTS = {
    "tsdl array": (tsdl(f"u64 x[{1 << 61}];"), length(1), PAST_END),
    "tsdl sequence": (tsdl("u64 n; u64 x[n];"), length(1 << 61), PAST_END),
    "ctf2 sequence": (ctf2(structure(n=U64, x=sequence(U64))), length((1 << 64) - 1), PAST_END),
    "tsdl empty elements": (tsdl("u64 n; struct {} x[n];"), length(65537), EMPTY_ELEMENTS),
    "tsdl empty arrays": (tsdl("u64 n; u8 x[n][n][n][0];"), length(200), EMPTY_ELEMENTS),
    "tsdl large empty elements": (
        tsdl("u64 n; t16 x[n];", tsdl_doublings("struct {}", 16)),
        length(60_000),
        EMPTY_ELEMENTS,
    ),
    "ctf2 empty elements": (ctf2(structure(n=U64, x=sequence(structure()))), length(1 << 62), EMPTY_ELEMENTS),
    "tsdl empty event": (tsdl(""), b"\1", NO_SIZE),
    "ctf2 empty event": (ctf2(structure()), b"\1", NO_SIZE),
}


@pytest.mark.parametrize("command", ["stats", "print"])
@pytest.mark.parametrize("case", BAD_EVENTS)
def test_an_event_past_a_limit_is_damage(run, case, command):
    metadata, data, words = BAD_EVENTS[case]
    assert words in run(command, metadata, data, DAMAGED).stderr


def test_an_event_header_may_hold_a_structure_of_no_size(run):
    metadata = tsdl("u8 x;", "stream { event.header := struct { struct {} nothing; u8 id; }; };")
    assert run("print", metadata, b"\0\7\0\6", 0).stdout == "e: { x = 7 }\ne: { x = 6 }\n"


def test_empty_elements_up_to_the_limit_are_read(run):
    result = run("print", tsdl("u64 n; struct {} x[n];"), struct.pack("<Q", 65536), 0)
    assert result.stdout.count("{ }") == 65536


@pytest.mark.parametrize("command", ["stats", "print"])
@pytest.mark.parametrize(
    ("metadata", "words"),
    [
        (tsdl("u64 n; u8 x[n];"), "the event passes the limit of 67108864 bytes"),
        (
            tsdl("u8 x;", trace="packet.header := struct { u64 n; u8 x[n]; };"),
            "the packet header passes the limit of 1048576 bytes",
        ),
    ],
    ids=["event", "packet header"],
)
def test_a_size_past_its_limit_is_damage_though_the_file_holds_it(run, tmp_path, metadata, words, command):
    (tmp_path / "metadata").write_text(metadata)
    with (tmp_path / "stream").open("wb") as stream:
        stream.write(length(1500 * MIB))
        stream.seek(1600 * MIB)
        stream.write(b"\1")
    assert words in run(command, None, None, DAMAGED).stderr


def timed_tsdl(fields):
    """Without packets. Its event has the id 65, which is `A`."""
    return TSDL % "" + (
        "clock { name = c; };"
        "stream { event.header := struct { u8 id; integer { size = 32; map = clock.c.value; } time; }; };"
        f"event {{ name = e; id = 65; fields := struct {{ {fields} }}; }};"
    )


LONG_HEADER = "packet.header := struct { integer { size = 32; } magic; string s; };"


@pytest.mark.parametrize(
    ("metadata", "start", "junk"),
    [
        (timed_tsdl("string s;"), b"B", b"A"),
        (timed_tsdl("string s[65000];"), b"B", b"AA\0"),
        (tsdl("u8 x;", trace=LONG_HEADER), b"", struct.pack("<I", 0xC1FC1FC1)),
    ],
    ids=["endless string", "many strings", "magic numbers"],
)
def test_a_search_ends_in_junk_where_every_place_starts_something_long(run, metadata, start, junk):
    data = start + junk * (MIB // len(junk) - 1)
    assert f"skipped {len(data)} bytes" in run("stats", metadata, data, DAMAGED).stderr


CLASSES = 50_000


def many_tsdl_classes():
    events = (
        f"event {{ name = e{i}; id = {i}; fields := struct {{ u8 f{i}; }}; }};\n" for i in range(CLASSES)
    )
    return TSDL % "" + "stream { event.header := struct { u64 id; }; };\n" + "".join(events)


def many_ctf2_classes():
    header = structure(id={**U64, "roles": ["event-record-class-id"]})
    events = (
        {
            "type": "event-record-class",
            "id": i,
            "name": f"e{i}",
            "payload-field-class": structure(**{f"f{i}": U8}),
        }
        for i in range(CLASSES)
    )
    return fragments({"type": "data-stream-class", "event-record-header-field-class": header}, *events)


@pytest.mark.parametrize("metadata", [many_tsdl_classes, many_ctf2_classes])
def test_fifty_thousand_event_classes_load(run, metadata):
    data = b"".join(struct.pack("<QB", i, i % 256) for i in range(CLASSES))
    lines = run("print", metadata(), data, 0).stdout.splitlines()
    assert lines == [f"e{i}: {{ f{i} = {i % 256} }}" for i in range(CLASSES)]
