"""CTF 2: traces made by hand from the specification. test_ctf2_reference.py has those of other tools."""

import json
import random
import struct

import pytest

from ctf2_trace import (
    PREAMBLE,
    STRING,
    at,
    event,
    fixed,
    metadata,
    of_type,
    simple,
    structure,
    text,
    uint,
    variant,
    write,
)

U8 = uint(8)
FLOAT = "floating-point-number"


def printed(sextant, trace, status=0):
    return [
        json.loads(line)
        for line in sextant("print", "--format", "json", trace, status=status).stdout_bytes.splitlines()
    ]


def fields(sextant, trace, **options):
    return [row["fields"] for row in printed(sextant, trace, **options)]


def array(element, length):
    return of_type("static-length-array", length=length, element_field_class=element)


def optional(location, content, **more):
    return of_type("optional", selector_field_location=location, field_class=content, **more)


# Each follows `n`, a byte that holds 2, and is followed by a byte that shows where it ended.
FIELD_CLASSES = {
    "unsigned": (uint(64), b"\xff" * 8, 2**64 - 1),
    "signed": (fixed("signed-integer", 24, "big-endian"), b"\xff\xff\xfe", -2),
    "aligned": (uint(8, alignment=32), b"...\x07", 7),
    "boolean": (fixed("boolean", 16), b"\x00\x40", True),
    "bit array": (fixed("bit-array", 16), b"\x01\x02", 0x201),
    "bit map": (fixed("bit-map", 8, flags={"a": [[0, 1]]}), b"\x06", 6),
    "reversed little": (uint(16, bit_order="last-to-first"), b"\x01\x02", 0x8040),
    "reversed big": (uint(16, byte_order="big-endian", bit_order="first-to-last"), b"\x01\x02", 0x4080),
    "reversed signed": (fixed("signed-integer", 8, bit_order="last-to-first"), b"\x01", -128),
    "reversed float": (fixed(FLOAT, 32, bit_order="last-to-first"), b"\xfc\x03\x00\x00", 1.5),
    "half": (fixed(FLOAT, 16), struct.pack("<e", -0.375), -0.375),
    "subnormal half": (fixed(FLOAT, 16, "big-endian"), b"\x00\x01", 2**-24),
    "single": (fixed(FLOAT, 32), struct.pack("<f", 2.5), 2.5),
    "double": (fixed(FLOAT, 64, "big-endian"), struct.pack(">d", 0.1), 0.1),
    "quadruple big": (fixed(FLOAT, 128, "big-endian"), b"\xc0\x00\x40" + bytes(13), -2.5),
    "quadruple little": (fixed(FLOAT, 128), bytes(13) + b"\x80\xff\x3f", 1.5),
    "LEB128": (of_type("variable-length-unsigned-integer"), b"\xb4\xc7\x72", 1876916),
    "longest LEB128": (of_type("variable-length-unsigned-integer"), b"\xff" * 9 + b"\x01", 2**64 - 1),
    "signed LEB128": (of_type("variable-length-signed-integer"), b"\xb4\xc7\x72", -220236),
    "least LEB128": (of_type("variable-length-signed-integer"), b"\x80" * 9 + b"\x7f", -(2**63)),
    "string": (STRING, "été\0".encode(), "été"),
    "static string": (of_type("static-length-string", length=4), b"a\0bc", "a"),
    "dynamic string": (text(at("n")), b"ab", "ab"),
    "static blob": (of_type("static-length-blob", length=3), b"\0\xab\1", "00ab01"),
    "dynamic blob": (of_type("dynamic-length-blob", length_field_location=at("n")), b"\0\xff", "00ff"),
    "packed array": (array(uint(4), 4), b"\x21\x43", [1, 2, 3, 4]),
    "dynamic array": (
        of_type("dynamic-length-array", length_field_location=at("n"), element_field_class=STRING),
        b"a\0\0",
        ["a", ""],
    ),
    "empty array aligns": (array(uint(8, alignment=16), 0), b".", []),
    "least alignment": ({**structure(), "minimum-alignment": 32}, b"...", {}),
    "present": (optional(at("n"), uint(8, alignment=16), selector_field_ranges=[[1, 2]]), b".\x05", 5),
    "absent": (optional(at("n"), uint(8, alignment=16), selector_field_ranges=[[3, 3]]), b"", None),
    "variant": (variant(at("n"), (0, 1, uint(8, alignment=64)), (2, 9, STRING)), b"v\0", "v"),
    "candidate spelling": (fixed("unsigned-enumeration", 8, mappings={"a": [[1, 1]]}), b"\x09", 9),
    "candidate location": (text(["event-record-payload", "n"]), b"ab", "ab"),
}
for encoding in "utf-16le", "utf-16be", "utf-32le", "utf-32be":
    encoded = "Āa😀\0".encode(encoding)
    FIELD_CLASSES[encoding] = ({**STRING, "encoding": encoding}, encoded, "Āa😀")
    FIELD_CLASSES[f"static {encoding}"] = (
        of_type("static-length-string", length=len(encoded) + 4, encoding=encoding),
        encoded + b"junk",
        "Āa😀",
    )


@pytest.mark.parametrize("name", FIELD_CLASSES)
def test_every_field_class_is_read(sextant, tmp_path, name):
    field_class, data, value = FIELD_CLASSES[name]
    write(tmp_path, simple(n=U8, x=field_class, end=U8), b"\x02" + data + b"\xee")
    assert fields(sextant, tmp_path) == [{"n": 2, "x": value, "end": 0xEE}]


@pytest.mark.parametrize(
    ("field_class", "data", "value"),
    [
        *(FIELD_CLASSES[name] for name in ("static blob", "dynamic blob", "utf-16be", "static utf-32le")),
        (fixed("bit-array", 72), bytes(range(1, 10)), "0x090807060504030201"),
        (fixed("bit-array", 72, "big-endian"), bytes(range(1, 10)), "0x010203040506070809"),
        (fixed("boolean", 72), bytes(8) + b"\x01", True),
        (array(of_type("static-length-blob", length=1), 2), b"\x0a\xb0", '["0a","b0"]'),
    ],
)
def test_an_expression_reads_fields_that_are_no_number_or_plain_text(
    sextant, tmp_path, field_class, data, value
):
    write(tmp_path, simple(n=U8, x=field_class, end=U8), b"\x02" + data + b"\xee")
    rows = sextant.json("stats", "--by", "x,end", tmp_path)["events"]
    assert rows == [{"name": "e", "x": value, "end": 0xEE, "count": 1}]


@pytest.mark.parametrize(
    ("field_class", "data", "words"),
    [
        (variant(at("n"), (0, 1, U8)), b"\x00", "no option for the selector 2"),
        (of_type("variable-length-unsigned-integer"), b"\xff" * 10 + b"\x01", "more than 64 bits"),
    ],
)
def test_a_field_that_cannot_be_read_is_named(sextant, tmp_path, field_class, data, words):
    write(tmp_path, simple(n=U8, x=field_class), b"\x02" + data)
    messages = sextant("print", tmp_path, status=3).stderr
    assert "`x`" in messages and words in messages


SIZED = structure(n=U8)
LOCATIONS = {
    "through a variant": (
        {
            "k": U8,
            "v": variant(at("k"), (0, 0, SIZED), (1, 1, structure(n=uint(16)))),
            "s": text(at("v", "n")),
        },
        b"\0\1a" + b"\1\2\0bc",
        ["a", "bc"],
    ),
    "to a variant": (
        {"k": U8, "v": variant(at("k"), (0, 0, U8), (1, 1, uint(16))), "s": text(at("v"))},
        b"\0\1a" + b"\1\2\0bc",
        ["a", "bc"],
    ),
    "through an optional": (
        {"k": fixed("boolean", 8), "o": optional(at("k"), SIZED), "s": text(at("o", "n"))},
        b"\2\2ab",
        ["ab"],
    ),
    "to the current element": (
        {"s": array(structure(n=U8, t=text(at("s", "n", origin="event-record-payload"))), 2)},
        b"\1a\2bc",
        [[{"n": 1, "t": "a"}, {"n": 2, "t": "bc"}]],
    ),
    "up past an array": (
        {"n": U8, "s": array(structure(n=U8, t=text(at(None, "n"))), 1)},
        b"\2\1ab",
        [[{"n": 1, "t": "ab"}]],
    ),
    "down and up again": ({"n": U8, "m": SIZED, "s": text(at("m", None, "n"))}, b"\2\1ab", ["ab"]),
    "to a signed selector": (
        {"k": fixed("signed-integer", 8), "s": variant(at("k"), (-5, 1, STRING), (2, 3, U8))},
        b"\xfea\0" + b"\2\7",
        ["a", 7],
    ),
    "from inside and outside a variant": (
        {
            "k": U8,
            "v": variant(at("k"), *[(k, k, structure(n=U8, t=text(at("n")))) for k in range(3)]),
            "s": text(at("v", "n")),
        },
        b"\2\1ab" + b"\0\2cdef" + b"\1\3ghijkl",
        ["b", "ef", "jkl"],
    ),
}


@pytest.mark.parametrize("name", LOCATIONS)
def test_a_location_finds_its_field(sextant, tmp_path, name):
    members, data, values = LOCATIONS[name]
    assert [row["s"] for row in fields(sextant, write(tmp_path, simple(**members), data))] == values


def test_a_length_in_an_absent_optional_is_damage_and_not_the_last_one_seen(sextant, tmp_path):
    write(tmp_path, simple(**LOCATIONS["through an optional"][0]), b"\1\1a" + b"\0b")
    assert [row["s"] for row in fields(sextant, tmp_path, status=3)] == ["a"]


def test_event_classes_share_a_target_in_a_variant_of_their_stream(sextant, tmp_path):
    options = [(k, k, structure(n=U8, t=text(at("n")))) for k in range(2)]
    stream = of_type(
        "data-stream-class",
        event_record_header_field_class=structure(id=uint(8, "event-record-class-id")),
        event_record_common_context_field_class=structure(k=U8, v=variant(at("k"), *options)),
    )
    payload = structure(s=text(at("v", "n", origin="event-record-common-context")))
    write(tmp_path, [PREAMBLE, stream, event(payload), event(payload, id=1)], b"\0\1\1ab" + b"\1\0\2cdef")
    assert fields(sextant, tmp_path) == [{"s": "b"}, {"s": "ef"}]


def test_lttng_kernel_style_with_aliases_as_roots_and_no_origins(sextant, tmp_path):
    uuid, time, class_id = bytes(range(16)), "default-clock-timestamp", "event-record-class-id"
    aliases = {
        "u64-ts": uint(64, time, alignment=8),
        "u32-erc-id": uint(32, class_id, alignment=8),
        "pkt-header": structure(
            magic=uint(32, "packet-magic-number"),
            uuid=of_type("static-length-blob", length=16, roles=["metadata-stream-uuid"]),
            stream_id=uint(32, "data-stream-class-id"),
        ),
        "pkt-ctx": structure(
            timestamp_begin="u64-ts", packet_size=uint(64, "packet-total-length"), cpu_id=uint(32)
        ),
        "compact": structure(
            id=uint(5, class_id, alignment=8),
            v=variant(
                at("id"),
                (0, 30, structure(timestamp=uint(27, time))),
                (31, 31, structure(id="u32-erc-id", timestamp="u64-ts")),
            ),
        ),
        "er-header": "compact",
        "sequence": text(at("_s_length")),
    }
    fragments = [
        {**PREAMBLE, "uuid": list(uuid)},
        *(of_type("field-class-alias", name=name, field_class=value) for name, value in aliases.items()),
        of_type("clock-class", id="c", frequency=10**6, offset_from_origin={"seconds": -1, "cycles": 7}),
        of_type("trace-class", packet_header_field_class="pkt-header", environment={"hostname": "box"}),
        of_type(
            "data-stream-class",
            id=4,
            default_clock_class_id="c",
            packet_context_field_class="pkt-ctx",
            event_record_header_field_class="er-header",
        ),
        event(structure(_s_length=U8, s="sequence"), id=1, data_stream_class_id=4, name="near"),
        event(structure(magic=U8, _s_length=U8, s="sequence"), id=99, data_stream_class_id=4, name="far"),
    ]
    events = struct.pack("<I", 1 | 5 << 5) + b"\2ab" + struct.pack("<BIQ", 31, 99, 2**40) + b"\3\1c"
    head = struct.pack("<I16sIQQI", 0xC1FC1FC1, uuid, 4, 2**27 - 1, 8 * (44 + len(events)), 3)
    rows = printed(sextant, write(tmp_path, fragments, head + events))
    assert [(int(row["time"]), row["host"], row["cpu"], row["name"], row["fields"]) for row in rows] == [
        ((2**27 + 5 + 7) * 1000 - 10**9, "box", 3, "near", {"_s_length": 2, "s": "ab"}),
        ((2**40 + 7) * 1000 - 10**9, "box", 3, "far", {"magic": 3, "_s_length": 1, "s": "c"}),
    ]


@pytest.mark.parametrize(
    ("version", "rest"), [(b"\1\x08", b""), (b"\2\0", b""), (b"\2\0", b"\0\0\0\x60\1\0\0")]
)
def test_packets_may_split_the_metadata_anywhere(sextant, tmp_path, version, rest):
    whole = metadata(simple(x=U8)).replace('"x"', '"é"').encode()
    split, size = whole.index("é".encode()) + 1, 37 + len(rest)
    write(tmp_path, "", b"\7")
    with (tmp_path / "metadata").open("wb") as out:
        for part in whole[:split], whole[split:]:
            bits = 8 * (size + len(part))
            out.write(struct.pack("<I20xII3x", 0x75D11D57, bits, bits + 16) + version + rest + part + b"\0\0")
    assert fields(sextant, tmp_path) == [{"é": 7}]


def test_attributes_and_empty_extensions_change_nothing(sextant, tmp_path):
    extra = {"attributes": {"any": [1.5, None, {"type": 3}]}, "extensions": {}}
    fragments = [{**fragment, **extra} for fragment in simple(x={**U8, **extra})]
    assert fields(sextant, write(tmp_path, metadata(fragments).replace("\n\x1e", "\x1e\x1e"), b"\7")) == [
        {"x": 7}
    ]


STREAM = of_type("data-stream-class")
# The cause, and text on the line that the message points to, if that is not a lone bracket.
REFUSALS = [
    ([{**PREAMBLE, "extensions": {"org": {"zip": 1}}}], "extension `zip` of `org`", "zip"),
    (simple(x={**U8, "extensions": {"org": {"zip": 1}}}), "extension `zip` of `org`", "zip"),
    ([{**PREAMBLE, "version": 3}], "CTF 3", "{"),
    ([STREAM], "must start with a preamble", "{"),
    ([PREAMBLE, STREAM, {**STREAM, "name": "other"}], "stream class", "{"),
    ([PREAMBLE, STREAM, event(U8)], "must be a structure", "payload"),
    ([PREAMBLE, {**STREAM, "default-clock-class-id": "c"}], "clock class `c`", "{"),
    ([PREAMBLE, of_type("clock-class", id="c", frequency=0)], "frequency", "{"),
    (simple(x="u9"), "alias `u9`", "u9"),
    (simple(x=of_type("structur")), "structure", "structur"),
    (simple(x=uint(-1)), "`length` must be", "-1"),
    (simple(x=uint(8, alignment=3)), "alignment", "field-class"),
    (simple(x=fixed(FLOAT, 24)), "24 bits", "field-class"),
    (simple(x=of_type("fixed-length-boolean", length=8)), "`byte-order`", "field-class"),
    (simple(x=text(at("n")), n=U8), "no field `n`", "location"),
    (simple(n=U8, x=structure(s=text(at("n")))), "no field `n`", "location"),
    (simple(a=array(SIZED, 1), x=text(at("a", "n"))), "no field `n`", "location"),
    (simple(n=U8, x=text(at(None, "n"))), "leads out", "null"),
    (simple(n=fixed("signed-integer", 8), x=text(at("n"))), "unsigned", "field-class"),
    (simple(k=U8, x=variant(at("k"), (0, 5, U8), (5, 6, STRING))), "overlap", "field-class"),
    (metadata(simple(x=U8)).replace('"e",', '"e";'), "invalid JSON", ";"),
]


@pytest.mark.parametrize(("fragments", "cause", "there"), REFUSALS, ids=[row[1] for row in REFUSALS])
def test_bad_metadata_is_refused_with_its_place(sextant, tmp_path, fragments, cause, there):
    message = sextant("stats", write(tmp_path, fragments), status=1).stderr
    assert cause in message
    line, column = map(int, message.split("/metadata:")[1].split(":")[:2])
    source = (tmp_path / "metadata").read_text().split("\n")[line - 1]
    assert there in source
    assert source[column - 1] in '{"-1n;'


def test_a_last_fragment_cut_short_costs_only_itself(sextant, tmp_path):
    header = structure(id=uint(8, "event-record-class-id"))
    whole = metadata([PREAMBLE, {**STREAM, "event-record-header-field-class": header}, event(SIZED)])
    last = '\x1e{"id":1,"a":[true,null,-1.5e3,"\\u00e9\\n"]}'
    for length in range(2, len(last)):
        assert fields(sextant, write(tmp_path, whole + last[:length], b"\0\7"), status=3) == [{"n": 7}]
    sextant("stats", write(tmp_path, whole + last[:9] + metadata([event(SIZED, id=2)])), status=1)


def random_text(rng):
    return "".join(rng.choices('ab "\\/\b\f\n\r\t\x01\x7fé\u2028\uffff😀', k=rng.randrange(8)))


def random_json(rng, depth=0):
    kind = rng.randrange(6 if depth < 3 else 4)
    if kind < 4:
        return [
            random_text(rng),
            rng.getrandbits(70) - 2**69,
            rng.uniform(-9, 9) * 10.0 ** rng.randint(-30, 30),
            rng.choice([True, False, None, 0]),
        ][kind]
    items = [random_json(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 4 else {random_text(rng): item for item in items}


@pytest.mark.parametrize("ensure_ascii", [False, True])
def test_json_strings_and_integers_are_read_as_python_wrote_them(sextant, tmp_path, ensure_ascii):
    rng = random.Random(2)
    numbers = {f"{i}{random_text(rng)}": rng.getrandbits(rng.choice([8, 53, 64, 64])) for i in range(200)}
    numbers["most"] = 2**64 - 1
    members = {
        "k": uint(64),
        **{name: optional(at("k"), U8, selector_field_ranges=[[n, n]]) for name, n in numbers.items()},
    }
    source = "".join(
        "\x1e" + json.dumps(fragment, ensure_ascii=ensure_ascii, sort_keys=True)
        for fragment in simple(**members)
    )
    rows = [
        {"k": k, **{name: 1 if n == k else None for name, n in numbers.items()}} for k in numbers.values()
    ]
    data = b"".join(struct.pack("<Q", k) + b"\1" * list(numbers.values()).count(k) for k in numbers.values())
    assert fields(sextant, write(tmp_path, source, data)) == rows


def test_json_is_accepted_exactly_when_python_accepts_it(sextant, tmp_path):
    rng, invalid = random.Random(3), set()
    for number in range(600):
        value = json.dumps(random_json(rng), indent=rng.choice([None, 1]))
        place = rng.randrange(len(value))
        value = value[:place] + rng.choice(["", *'"\\,:[]{}0-+.eu \n']) + value[place + rng.randrange(2) :]
        preamble = f'{{"type": "preamble", "version": 2, "attributes": {{"a": {value}}}}}'
        folder = tmp_path / str(number)
        folder.mkdir()
        write(folder, f"\x1e{preamble}" + metadata([STREAM]))
        try:
            json.loads(preamble)
        except ValueError:
            invalid.add(f"{folder}/metadata")
    assert 100 < len(invalid) < 500
    assert {
        row["file"] for row in sextant.json("info", "--table", "damage", tmp_path, status=3)["damage"]
    } == invalid
