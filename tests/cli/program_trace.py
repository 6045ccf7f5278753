"""Writes traces like those of LTTng's user-space helpers, and reads real ones through babeltrace2."""

import re
import struct
from decimal import Decimal

CLASSES = {
    "cyg_profile:func_entry": "addr",
    "cyg_profile:func_exit": "addr",
    "cyg_profile_fast:func_entry": "addr",
    "cyg_profile_fast:func_exit": "",
    "statedump:bin_info": "baddr memsz path is_pic",
    "statedump:build_id": "baddr build_id",
    "dl:dlopen": "baddr memsz path",
    "libc:malloc": "size ptr",
    "libc:calloc": "nmemb size ptr",
    "libc:realloc": "in_ptr size ptr",
    "libc:memalign": "size ptr",
    "libc:posix_memalign": "out_ptr size result",
    "libc:free": "ptr",
}
DECLARATIONS = {"path": "string path;", "build_id": "u8 build_id[20];"}
METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
env { domain = "ust"; tracer_name = "lttng-ust"; };
clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;
stream {
    packet.context := struct {
        stamp timestamp_begin; stamp timestamp_end; u64 packet_size; u64 events_discarded;
    };
    event.header := struct { u8 id; stamp timestamp; };
    event.context := struct { u8 spare; %s };
};
"""


def encode(value):
    if isinstance(value, int):
        return struct.pack("<Q", value)
    return value if isinstance(value, bytes) else f"{value}\0".encode()


def event(time, name, *fields, vpid=1, vtid=1, ip=0):
    number = next(i for i, full in enumerate(CLASSES) if full.endswith(name))
    return time, number, {"vpid": vpid, "vtid": vtid, "ip": ip}, fields


def write_program_trace(folder, *packets, contexts=("vpid", "vtid", "ip")):
    """Each packet is a list of events. An empty one stands for a nanosecond in which an event was lost."""
    folder = folder / "trace"
    folder.mkdir()
    metadata = METADATA % " ".join(f"u64 {name};" for name in contexts)
    for number, (name, fields) in enumerate(CLASSES.items()):
        body = " ".join(DECLARATIONS.get(field, f"u64 {field};") for field in fields.split())
        metadata += f'event {{ name = "lttng_ust_{name}"; id = {number}; fields := struct {{ {body} }}; }};\n'
    (folder / "metadata").write_text(metadata)
    data, lost, end = b"", 0, 0
    for events in packets:
        lost += not events
        begin, end = (events[0][0], events[-1][0] + 1) if events else (end, end + 1)
        body = b"".join(
            struct.pack("<BQB", number, time, 0)
            + b"".join(map(encode, [*(context[name] for name in contexts), *fields]))
            for time, number, context, fields in events
        )
        data += struct.pack("<4Q", begin, end, 8 * (32 + len(body)), lost) + body
    (folder / "stream").write_bytes(data)
    return folder


def read_events(babeltrace2, trace, pattern):
    """The time, name and integer fields of each event whose name matches."""
    text = babeltrace2("--clock-seconds", "--no-delta", trace).stdout
    for time, name, rest in re.findall(rf"^\[([\d.]+)\] \S+ (\S*(?:{pattern})\S*): (.*)", text, re.M):
        fields = {key: int(value, 0) for key, value in re.findall(r"(\w+) = (0x\w+|[1-9]\d*|0)\b", rest)}
        yield int(Decimal(time) * 10**9), name, fields


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
