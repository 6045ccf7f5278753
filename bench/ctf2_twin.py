"""Gives a recording of the actor workload CTF 2 metadata: python3 -m bench.ctf2_twin TRACE TWIN.

The streams are linked, not copied. Events and their fields come from the recording's own TSDL; the headers
are those of LTTng-UST on a 64-bit little-endian machine.
"""

import json
import re
import struct
import sys
from pathlib import Path

Json = dict[str, object]

CLASS_ID, TIME = "event-record-class-id", "default-clock-timestamp"


def _tsdl(path: Path) -> str:
    data, text = path.read_bytes(), b""
    while data.startswith(struct.pack("<I", 0x75D11D57)):
        content_bits, packet_bits = struct.unpack_from("<II", data, 24)
        text, data = text + data[37 : content_bits // 8], data[packet_bits // 8 :]
    return (text + data).decode()


def _blocks(tsdl: str, keyword: str) -> list[str]:
    return re.findall(rf"^{keyword} {{\n(.*?)^}};", tsdl, re.MULTILINE | re.DOTALL)


def _attributes(block: str) -> dict[str, int | str]:
    pairs = re.findall(r'^\t([\w.]+) = (\d+|".*");', block, re.MULTILINE)
    return {name: json.loads(value) for name, value in pairs}


def _integer(bits: int, *roles: str, sign: str = "unsigned") -> Json:
    layout: Json = {"length": bits, "byte-order": "little-endian", "alignment": 1 if bits % 8 else 8}
    return {"type": f"fixed-length-{sign}-integer", **layout, **({"roles": roles} if roles else {})}


def _structure(members: dict[str, Json]) -> Json:
    classes = [{"name": name, "field-class": member} for name, member in members.items()]
    return {"type": "structure", "member-classes": classes, "minimum-alignment": 8}


def _field(declaration: str) -> Json:
    if declaration == "string":
        return {"type": "null-terminated-string"}
    if match := re.match(r"integer { size = (\d+); align = 8; signed = (\d);", declaration):
        return _integer(int(match[1]), sign="signed" if match[2] == "1" else "unsigned")
    raise ValueError(f"the actor workload has no field like `{declaration}`")


def _members(block: str) -> Json:
    declarations = re.findall(r"^\t\t(.*) _(\S+);", block, re.MULTILINE)
    return _structure({name: _field(kind) for kind, name in declarations})


def _event(block: str) -> Json:
    facts = _attributes(block)
    uri = facts.get("model.emf.uri")
    return {
        "type": "event-record-class",
        "id": facts["id"],
        "name": facts["name"],
        "attributes": {"lttng.org,2009": {"emf-uri": uri} if uri else {}},
        "payload-field-class": _members(block),
    }


def _stream(block: str) -> Json:
    id_bits, time_bits = (16, 32) if "event_header_large" in block else (5, 27)
    escape = 2**id_bits - 1
    short: Json = {**_structure({"timestamp": _integer(time_bits, TIME)}), "minimum-alignment": 1}
    long = _structure({"id": _integer(32, CLASS_ID), "timestamp": _integer(64, TIME)})
    rest: Json = {
        "type": "variant",
        "selector-field-location": {"path": ["id"]},
        "options": [
            {"selector-field-ranges": [[0, escape - 1]], "field-class": short},
            {"selector-field-ranges": [[escape, escape]], "field-class": long},
        ],
    }
    roles = {
        "timestamp_begin": TIME,
        "timestamp_end": "packet-end-default-clock-timestamp",
        "content_size": "packet-content-length",
        "packet_size": "packet-total-length",
        "packet_seq_num": "packet-sequence-number",
        "events_discarded": "discarded-event-record-counter-snapshot",
    }
    context = {name: _integer(64, role) for name, role in roles.items()} | {"cpu_id": _integer(32)}
    common: Json = {"event-record-common-context-field-class": _members(block)}
    return {
        "type": "data-stream-class",
        "default-clock-class-id": "clock",
        "packet-context-field-class": _structure(context),
        "event-record-header-field-class": _structure({"id": _integer(id_bits, CLASS_ID), "v": rest}),
        **(common if "event.context" in block else {}),
    }


def write_twin(trace: Path, twin: Path) -> None:
    (metadata,) = trace.resolve().rglob("metadata")
    tsdl = _tsdl(metadata)
    (env,), (clock,), (stream,) = (_blocks(tsdl, keyword) for keyword in ("env", "clock", "stream"))
    frequency, offset = (int(_attributes(clock)[name]) for name in ("freq", "offset"))
    header: dict[str, Json] = {
        "magic": _integer(32, "packet-magic-number"),
        "uuid": {"type": "static-length-blob", "length": 16},
        "stream_id": _integer(32, "data-stream-class-id"),
        "stream_instance_id": _integer(64, "data-stream-id"),
    }
    fragments = [
        {"type": "preamble", "version": 2},
        {
            "type": "trace-class",
            "environment": _attributes(env),
            "packet-header-field-class": _structure(header),
        },
        {
            "type": "clock-class",
            "id": "clock",
            "frequency": frequency,
            "origin": "unix-epoch",
            "offset-from-origin": {"seconds": offset // frequency, "cycles": offset % frequency},
        },
        _stream(stream),
        *map(_event, _blocks(tsdl, "event")),
    ]
    twin.mkdir(parents=True)
    (twin / "metadata").write_text("".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments))
    for path in metadata.parent.iterdir():
        if path != metadata:
            (twin / path.name).symlink_to(path)


if __name__ == "__main__":
    write_twin(Path(sys.argv[1]), Path(sys.argv[2]))
