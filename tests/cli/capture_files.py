"""Frames, and pcap and pcapng files of them."""

import ipaddress
import struct

NULL, ETHERNET, RAW, LOOP, COOKED, COOKED_2 = 0, 1, 101, 108, 113, 276
FIN, SYN, PSH, ACK = 1, 2, 8, 16


def tcp(sport, dport, seq=1, ack=0, flags=ACK, data=b"", options=b""):
    words = 5 + len(options) // 4
    return 6, struct.pack(
        ">HHIIHHHH", sport, dport, seq, ack, words << 12 | flags, 502, 0, 0
    ) + options + data


def udp(sport, dport, data=b"", length=None):
    return 17, struct.pack(">HHHH", sport, dport, length or 8 + len(data), 0x1234) + data


def ip(source, destination, transport, ident=7, options=b"", fragment=0, length=None, extensions=()):
    """`fragment` is IPv4's whole word. Each of `extensions` is a kind, and what follows its first byte."""
    protocol, body = transport
    source, destination = ipaddress.ip_address(source), ipaddress.ip_address(destination)
    ends = source.packed + destination.packed
    if source.version == 4:
        size = 20 + len(options)
        length = size + len(body) if length is None else length
        return (
            struct.pack(">BBHHHBBH", 0x40 | size // 4, 0, length, ident, fragment, 64, protocol, 0)
            + ends
            + options
            + body
        )
    for kind, rest in reversed(extensions):
        protocol, body = kind, bytes([protocol]) + rest + body
    return struct.pack(">IHBB", 6 << 28, len(body) if length is None else length, protocol, 64) + ends + body


def frame(link, packet, vlans=(), outgoing=False, interface=2):
    kind = 0x0800 if packet[0] >> 4 == 4 else 0x86DD
    family = 2 if kind == 0x0800 else 30
    for depth, vlan in enumerate(reversed(vlans)):
        kind, packet = 0x88A8 if depth else 0x8100, struct.pack(">HH", vlan, kind) + packet
    return {
        NULL: struct.pack("<I", family),
        LOOP: struct.pack(">I", family),
        RAW: b"",
        ETHERNET: b"\2\0\0\0\0\1\2\0\0\0\0\2" + struct.pack(">H", kind),
        COOKED: struct.pack(">HHH8xH", 4 * outgoing, 1, 6, kind),
        COOKED_2: struct.pack(">HHIHBB8x", kind, 0, interface, 1, 4 * outgoing, 6),
    }[link] + packet


def pcap(records, link=ETHERNET, order="<", nano=True, snaplen=65535):
    """Each record is a time in nanoseconds and a frame."""
    parts = [struct.pack(order + "IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, snaplen, link)]
    for time, data in records:
        seconds, rest = divmod(time, 10**9)
        kept = data[:snaplen]
        parts.append(
            struct.pack(order + "4I", seconds, rest if nano else rest // 1000, len(kept), len(data)) + kept
        )
    return b"".join(parts)


def padded(data):
    return data + bytes(-len(data) % 4)


class Pcapng:
    """One section. Options are given by their codes, each as a format for `struct` and a value."""

    def __init__(self, order="<"):
        self.order, self.data = order, b""
        self.block(0x0A0D0D0A, self.pack("IHHq", 0x1A2B3C4D, 1, 0, -1))

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def block(self, kind, body, options=None):
        body = padded(body)
        for code, (layout, value) in (options or {}).items():
            body += self.pack("HH", code, struct.calcsize("=" + layout)) + padded(self.pack(layout, value))
        size = self.pack("I", len(body) + 12)
        self.data += self.pack("I", kind) + size + body + size

    def interface(self, link, options=None):
        self.block(1, self.pack("HHI", link, 0, 0), options)

    def packet(self, interface, stamp, data, options=None):
        self.block(
            6, self.pack("5I", interface, *divmod(stamp, 1 << 32), len(data), len(data)) + data, options
        )

    def statistics(self, interface, stamp, dropped):
        self.block(5, self.pack("3I", interface, *divmod(stamp, 1 << 32)), {5: ("Q", dropped)})
