"""Packets are matched by their headers, and a false match never reaches the clock fit."""

import ipaddress
import struct

import pytest

from kernel_traces import KernelTrace

FIN, SYN, PSH, ACK = 1, 2, 8, 16
AHEAD = 3 * 3600 * 10**9
A, B, C = "10.0.0.1", "10.0.0.2", "10.0.0.3"

TRANSPORT = """enum : u32 { tcp, udp } transport_type; variant <transport_type> {
    struct { u32 source_port; u32 dest_port; u32 seq; u32 ack_seq; u32 data_offset; u32 flags; } tcp;
    struct { u32 source_port; u32 dest_port; u32 len; u32 check; } udp;
} transport_header;"""
BYTE, WORD = "integer { size = 8; }", "integer { size = 16; byte_order = be; }"
HEADERS = f"""u32 len; string name; enum : u32 {{ ipv4, ipv6 }} network_type; variant <network_type> {{
    struct {{ u32 ihl; u32 tot_len; u32 id; {BYTE} saddr[4]; {BYTE} daddr[4]; {TRANSPORT} }} ipv4;
    struct {{ u32 payload_len; {WORD} saddr[8]; {WORD} daddr[8]; {TRANSPORT} }} ipv6;
}} network_header;"""


def packet(source, destination, ip_id=0, size=0, seq=None, ack=0, flags=ACK, check=0):
    """TCP if it has a sequence number, and else UDP."""
    if seq is None:
        transport, size = struct.pack("<5I", 1, 70, 80, 8 + size, check), size + 8
    else:
        transport, size = (
            struct.pack("<7I", 0, *((70, 80) if source < destination else (80, 70)), seq, ack, 5, flags),
            size + 20,
        )
    network = struct.pack("<2I", 1, size) if ":" in source else struct.pack("<4I", 0, 5, 20 + size, ip_id)
    return (
        network + ipaddress.ip_address(source).packed + ipaddress.ip_address(destination).packed + transport
    )


class Host(KernelTrace):
    def __init__(self, name, ahead=0):
        super().__init__(host=name)
        self.ahead = ahead

    def _net(self, event, time, data, interface):
        number = self._classes.setdefault((event, HEADERS), len(self._classes))
        time += self.ahead
        self._events[0].append(
            (time, struct.pack("<IQI", number, time, 0) + interface.encode() + b"\0" + data)
        )

    def send(self, time, data, interface="eth0"):
        self._net("net_dev_queue", time, data, interface)

    def receive(self, time, data, interface="eth0"):
        self._net("net_if_receive_skb", time, data, interface)


@pytest.fixture
def hosts():
    return Host("a"), Host("b", AHEAD), Host("c", 5)


@pytest.fixture
def matched(sextant, tmp_path, hosts):
    """Gives the packets that paths may follow, as (sender, time, receiver, true time), and the tallies."""

    def ask():
        for host in hosts:
            host.send(1, packet("127.0.0.1", "127.0.0.1", 1), "lo")
            host.receive(2, packet("127.0.0.1", "127.0.0.1", 1), "lo")
            host.write(tmp_path / host.host)
        ahead = {host.host: host.ahead for host in hosts}
        rows = sextant.json("edges", "--graph", "packets", "--no-sync", tmp_path)["edges"]
        trips = [
            (r["from_host"], r["start"] - ahead[r["from_host"]], r["to_host"], r["end"] - ahead[r["to_host"]])
            for r in rows
            if r["kind"] == "packet"
        ]
        assert all((name, 1, name, 2) in trips for name in ahead)
        (tallies,) = (table for table in sextant.json("sync", "--match-only", tmp_path).values() if table)
        return sorted(trip for trip in trips if trip[1] > 1), {row["what"]: row["count"] for row in tallies}

    return ask


@pytest.mark.parametrize(("one", "other"), [(A, B), ("fd00::1", "fd00::2")])
def test_a_segment_and_its_acknowledgement_match_with_clocks_hours_apart(hosts, matched, one, other):
    a, b, _ = hosts
    bare, data = packet(one, other, 1, 0, seq=100, ack=7), packet(one, other, 2, 50, seq=100, ack=7)
    answer = packet(other, one, 9, 0, seq=7, ack=150)
    for sender, time, receiver, what in (a, 10, b, bare), (a, 20, b, data), (b, 40, a, answer):
        sender.send(time, what)
        receiver.receive(time + 5, what)
    trips, tallies = matched()
    assert trips == [("a", 10, "b", 15), ("a", 20, "b", 25), ("b", 40, "a", 45)]
    assert (tallies["TCP messages"], tallies["exchanges"]) == (3, 1)


def test_a_retransmission_is_told_from_its_original(hosts, matched):
    a, b, _ = hosts
    a.send(10, packet(A, B, 1, 50, seq=100))
    a.send(500, packet(A, B, 2, 50, seq=100))
    b.receive(505, packet(A, B, 2, 50, seq=100))
    trips, tallies = matched()
    assert trips == [("a", 500, "b", 505)]
    assert tallies["sent but not seen received"] == 1


def test_a_repeat_whose_original_send_was_not_traced_is_kept_from_the_fit(hosts, matched):
    a, b, _ = hosts
    data = packet("fd00::1", "fd00::2", size=50, seq=100)
    b.receive(15, data)
    a.send(500, data)
    b.receive(505, data)
    assert matched()[1]["TCP messages"] == 0


def test_a_packet_on_several_interfaces_is_one_message(hosts, matched):
    a, b, _ = hosts
    data = packet(A, B, 1, 50, seq=100)
    a.send(10, data, "veth0")
    a.receive(11, data, "br0")
    a.send(12, data, "eth0")
    b.receive(20, data, "eth0")
    b.receive(21, data, "vlan5")
    trips, tallies = matched()
    assert ("a", 10, "b", 20) in trips
    assert tallies["TCP messages"] == 1


def test_later_pieces_of_a_large_send_serve_paths_but_not_the_fit(hosts, matched):
    a, b, _ = hosts
    a.send(10, packet(A, B, 1, 6000, seq=100, flags=ACK | PSH | FIN))
    b.receive(20, packet(A, B, 1, 1448, seq=100))
    b.receive(30, packet(A, B, 2, 4552, seq=1548, flags=ACK | PSH | FIN))
    b.receive(40, packet(A, B, 6, 10, seq=6100))
    trips, tallies = matched()
    assert trips == [("a", 10, "b", 20), ("a", 10, "b", 30)]
    assert (tallies["TCP messages"], tallies["received but not seen sent"]) == (1, 1)


def test_a_broadcast_is_grouped_without_the_senders_own_copy(hosts, matched):
    a, b, c = hosts
    call = packet(A, "10.0.0.255", 4, 32, check=77)
    a.receive(9, call)
    a.send(10, call)
    b.receive(20, call)
    c.receive(25, call)
    trips, tallies = matched()
    assert trips == [("a", 10, "b", 20), ("a", 10, "c", 25)]
    assert (tallies["UDP messages"], tallies["broadcasts"]) == (2, 1)


def test_datagrams_that_cannot_be_told_apart_are_kept_from_the_fit(hosts, matched):
    a, b, c = hosts
    heartbeat, claimed_twice = packet("fd00::1", "fd00::2", size=8, check=5), packet("0.0.0.0", C, 3, 8)
    a.send(10, heartbeat)
    a.send(1000, heartbeat)
    b.receive(1005, heartbeat)
    a.send(50, claimed_twice)
    b.send(60, claimed_twice)
    c.receive(65, claimed_twice)
    assert matched()[1]["UDP messages"] == 0


def test_the_message_graph_has_an_edge_for_each_pair(sextant, demo_trace):
    pairs = sextant.json("latency", "--table", "pairs", demo_trace)["pairs"]
    edges = sextant.json("edges", "--graph", "messages", demo_trace)["edges"]
    assert len(edges) == 3998
    assert sorted((e["start"], e["end"], e["from_id"], e["to_id"]) for e in edges) == sorted(
        (p["start"], p["end"], p["from_tid"], p["to_tid"]) for p in pairs
    )
