"""Small traces of one event class, `tick`, built byte by byte so that tests can then break them."""

import json
import struct

MAGIC = 0xC1FC1FC1
PACKET_BYTES = 256
HEAD_BYTES = 60
EVENT_BYTES = 13
EVENTS_PER_PACKET = 10

TYPES = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
clock { name = c; freq = 1000000000; };
typealias integer { size = 32; map = clock.c.value; } := t32;
typealias integer { size = 64; map = clock.c.value; } := t64;
"""
TICK = 'event { name = "tick"; id = 1; fields := struct { u32 n; }; };\n'

PACKETIZED = f"""{TYPES}
trace {{ major = 1; minor = 8; byte_order = le; uuid = "00000000-0000-4000-8000-000000000001";
    packet.header := struct {{ u32 magic; u64 stream_instance_id; }}; }};
stream {{
    packet.context := struct {{
        t64 timestamp_begin; t64 timestamp_end; u64 content_size; u64 packet_size; u64 packet_seq_num;
        u64 events_discarded;
    }};
    event.header := struct {{ u8 id; t64 timestamp; }};
}};
{TICK}"""


def packetless_metadata(time_type="t32"):
    """As Zephyr writes: no packets at all, and the time before the id."""
    return f"""{TYPES}
trace {{ major = 1; minor = 8; byte_order = le; }};
stream {{ event.header := struct {{ {time_type} timestamp; u8 id; }}; }};
{TICK}
event {{ name = "note"; id = 2; fields := struct {{ string text; }}; }};
"""


def time_of(n):
    return 1000 + 100 * n


def packet(sequence, stream=0, discarded=0):
    """Packet k holds the ticks 10k to 10k + 9."""
    numbers = range(EVENTS_PER_PACKET * sequence, EVENTS_PER_PACKET * (sequence + 1))
    events = b"".join(struct.pack("<BQI", 1, time_of(n), n) for n in numbers)
    times = (time_of(numbers[0]) - 50, time_of(numbers[-1]) + 50)
    sizes = (8 * (HEAD_BYTES + len(events)), 8 * PACKET_BYTES)
    head = struct.pack("<I7Q", MAGIC, stream, *times, *sizes, sequence, discarded)
    return (head + events).ljust(PACKET_BYTES, b"\0")


def packets(sequences, **options):
    return bytearray(b"".join(packet(sequence, **options) for sequence in sequences))


def lttng_index(stream):
    """The index file that LTTng would write for these packets."""
    index = struct.pack(">4I", 0xC1F1DCC1, 1, 1, 72)
    for offset in range(0, len(stream), PACKET_BYTES):
        _, instance, begin, end, content, size, sequence, lost = struct.unpack_from("<I7Q", stream, offset)
        index += struct.pack(">9Q", offset, size, content, begin, end, lost, 0, instance, sequence)
    return bytearray(index)


def write_trace(folder, metadata, files):
    for name, data in {"metadata": metadata.encode(), **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def read_ticks(sextant, *arguments, status):
    """The number and time of each tick, and the lines of standard error."""
    result = sextant("print", "--format", "json", *arguments, status=status)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    ticks = [event for event in events if event["name"] == "tick"]
    return [t["fields"]["n"] for t in ticks], [t["time"] for t in ticks], result.stderr.splitlines()
