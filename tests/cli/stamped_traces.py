"""Traces whose timestamps are as odd as a test likes: any width and frequency, in either language."""

import json
import struct

from ctf2_trace import PREAMBLE, metadata, of_type, structure, uint
from tiny_traces import write_trace

NAMES = ["job_begin", "job_end"]


def tsdl(bits, frequency, packet_fields):
    context = " ".join(f"u{width} {name};" for name, width in packet_fields)
    context = context.replace("u64 timestamp", "t64 timestamp").replace("u32 timestamp", "t32 timestamp")
    events = "".join(
        f"event {{ name = {name}; id = {n}; fields := struct {{ u32 n; }}; }};\n"
        for n, name in enumerate(NAMES)
    )
    aliases = "".join(
        f"typealias integer {{ size = {size}; align = 8; }} := u{size};\n"
        f"typealias integer {{ size = {size}; align = 8; map = clock.c.value; }} := t{size};\n"
        for size in {8, 32, 64, bits}
    )
    return f"""/* CTF 1.8 */
trace {{ major = 1; minor = 8; byte_order = le; }};
clock {{ name = c; freq = {frequency}; }};
{aliases}
stream {{
    {f"packet.context := struct {{ {context} }};" if context else ""}
    event.header := struct {{ u8 id; t{bits} timestamp; }};
}};
{events}"""


def ctf2(bits, frequency, packet_fields):
    roles = {
        "packet_size": ["packet-total-length"],
        "timestamp_begin": ["default-clock-timestamp"],
        "timestamp_end": ["packet-end-default-clock-timestamp"],
        "packet_seq_num": ["packet-sequence-number"],
        "cpu_id": [],
    }
    header = structure(id=uint(8, "event-record-class-id"), timestamp=uint(bits, "default-clock-timestamp"))
    stream = of_type("data-stream-class", default_clock_class_id="c", event_record_header_field_class=header)
    if packet_fields:
        context = {name: uint(width, *roles[name]) for name, width in packet_fields}
        stream["packet-context-field-class"] = structure(**context)
    payload = structure(n=uint(32, alignment=8))
    events = [
        of_type("event-record-class", id=n, name=name, payload_field_class=payload)
        for n, name in enumerate(NAMES)
    ]
    return metadata([PREAMBLE, of_type("clock-class", id="c", frequency=frequency), stream, *events])


def encode(value, bits):
    return (value % 2**bits).to_bytes((bits + 7) // 8, "little")


def stamped_trace(folder, *files, bits=32, frequency=10**9, language=tsdl, bound_bits=64):
    """A file is a list of events, or of packets: dictionaries of `events` and the fields of their context.

    An event is its cycles, or those and its number. An even number begins a job, and the next ends it. They
    count through the trace unless they are given.
    """
    packetized = isinstance(files[0][0], dict)
    widths = {"timestamp_begin": bound_bits, "timestamp_end": bound_bits}
    names = ["packet_size", *(name for name in files[0][0] if name != "events")] if packetized else []
    fields = [(name, widths.get(name, 32)) for name in names]
    streams, count = {}, 0
    for index, file in enumerate(files):
        parts = []
        for packet in file if packetized else [{"events": file}]:
            events = []
            for event in packet["events"]:
                cycles, n = event if isinstance(event, tuple) else (event, count)
                events.append(bytes([n % 2]) + encode(cycles, bits) + struct.pack("<I", n // 2))
                count += 1
            body = b"".join(events)
            size = {"packet_size": sum(width for _, width in fields) + 8 * len(body)}
            parts += [encode({**packet, **size}[name], width) for name, width in fields] + [body]
        streams[f"stream_{index}"] = b"".join(parts)
    return write_trace(folder, language(bits, frequency, fields), streams)


def printed_times(sextant, *arguments):
    lines = sextant("print", "--format", "json", *arguments, status=0).stdout.splitlines()
    return [json.loads(line)["time"] for line in lines]
