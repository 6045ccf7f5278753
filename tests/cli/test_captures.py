"""pcap and pcapng files as traces. tshark is the oracle."""

import json
import random
import shutil
import subprocess
import tarfile

import pytest

from capture_files import (
    COOKED,
    COOKED_2,
    ETHERNET,
    LOOP,
    NULL,
    RAW,
    SYN,
    Pcapng,
    frame,
    ip,
    pcap,
    tcp,
    udp,
)

T = 1_700_000_000 * 10**9
A, B, A6, B6 = "192.0.2.1", "198.51.100.200", "2001:db8::1", "2001:db8:1:2:3:4:5:6"
SECRET = b"password=hunter2"
PACKETS = [
    ip(A, B, tcp(40000, 80, 2**32 - 1, flags=SYN, options=b"\1" * 12)),
    ip(B, A, tcp(80, 40000, 5, 6, data=SECRET), options=b"\1" * 8),
    ip(A, B, tcp(40000, 80, data=bytes(3000)), length=0),
    ip(A, B, udp(4000, 4001, SECRET)),
    ip(A, B, (17, bytes(24)), fragment=185),
    ip(A, B, (1, b"\10" + bytes(15))),
    ip(A6, B6, tcp(40001, 443, 9, 10, data=SECRET)),
    ip(B6, A6, udp(4000, 4001, SECRET), extensions=[(0, b"\0\1\4" + bytes(4)), (60, b"\1\1\14" + bytes(12))]),
    ip(A6, B6, (17, bytes(16)), extensions=[(44, b"\0\5\xc8\0\0\0\1")]),
]
RECORDS = [(T + 1000 * i, frame(ETHERNET, packet)) for i, packet in enumerate(PACKETS)]
FIELDS = {
    "length": ["frame.len"],
    "src": ["ip.src", "ipv6.src"],
    "dst": ["ip.dst", "ipv6.dst"],
    "ttl": ["ip.ttl", "ipv6.hlim"],
    "src_port": ["tcp.srcport", "udp.srcport"],
    "dst_port": ["tcp.dstport", "udp.dstport"],
    "seq": ["tcp.seq_raw"],
    "ack": ["tcp.ack_raw"],
    "flags": ["tcp.flags"],
    "window": ["tcp.window_size_value"],
    "checksum": ["udp.checksum"],
    "payload_length": ["tcp.len", "udp.length"],
}


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def packets_of(sextant, *paths, status=0):
    lines = sextant("print", "--format", "json", *paths, status=status).stdout.splitlines()
    return [event["fields"] | {"time": int(event["time"])} for event in map(json.loads, lines)]


def assert_equals_tshark(sextant, path):
    names = ["frame.time_epoch", *(name for names in FIELDS.values() for name in names)]
    command = [
        "tshark",
        "-n",
        "-r",
        path,
        "-o",
        "ip.defragment:FALSE",
        "-o",
        "ipv6.defragment:FALSE",
        "-T",
        "fields",
    ]
    output = subprocess.run(
        [*command, *(f"-e{name}" for name in names)], capture_output=True, text=True, check=True
    )
    expected = []
    for line in output.stdout.splitlines():
        row = dict(zip(names, line.split("\t"), strict=True))
        row["udp.length"] = row["udp.length"] and str(int(row["udp.length"]) - 8)
        texts = {ours: "".join(row[name] for name in theirs) for ours, theirs in FIELDS.items()}
        packet = {
            name: text if name in ("src", "dst") else int(text, 0) for name, text in texts.items() if text
        }
        expected.append(packet | {"time": int(row["frame.time_epoch"].replace(".", ""))})
    ours = packets_of(sextant, path)
    assert [packet["time"] for packet in ours] == sorted(packet["time"] for packet in expected)
    ours.sort(key=lambda packet: packet["frame"])
    assert [
        {name: packet[name] for name in packet if name in (*FIELDS, "time")} for packet in ours
    ] == expected


def test_every_link_and_time_unit_equals_tshark(sextant, tmp_path):
    data = b""
    for order in "<>":
        section = Pcapng(order)
        clocks = [({}, T // 1000), ({9: ("B", 9)}, T), ({9: ("B", 0x8A)}, T // 10**9 << 10)]
        clocks += [
            ({9: ("B", 3), 14: ("q", T // 10**9)}, 5),
            ({9: ("B", 9), 14: ("q", -7)}, T),
            ({}, T // 1000),
        ]
        for number, link in enumerate([ETHERNET, COOKED, COOKED_2, RAW, NULL, LOOP]):
            section.interface(link, clocks[number][0])
            section.block(0x77, b"a block of an unknown type")
            for i, packet in enumerate(PACKETS):
                section.packet(number, clocks[number][1] + 2 * i, frame(link, packet))
        for vlans in ([5], [100, 5]):
            section.packet(0, T // 1000, frame(ETHERNET, PACKETS[1], vlans))
        section.packet(0, T // 1000, frame(ETHERNET, ip(A, B, tcp(1, 2))) + bytes(6))
        data += section.data
    assert_equals_tshark(sextant, save(tmp_path / "any name", data))


@pytest.mark.parametrize(("order", "nano"), [("<", False), (">", True)])
def test_pcap_equals_tshark(sextant, tmp_path, order, nano):
    records = [(time + 1, data) for time, data in RECORDS]
    assert_equals_tshark(sextant, save(tmp_path / "a", pcap(records, order=order, nano=nano, snaplen=120)))


def test_a_real_capture_equals_tshark(sextant, shared):
    assert_equals_tshark(sextant, shared / "traces/servers/shop/trace-cmd/bridge.pcap")


def test_packets_out_of_order_keep_their_times(sextant, tmp_path):
    rng = random.Random(1)
    times = [T + 1000 * i + rng.randrange(20000) - 10**10 * (i > 700) for i in range(1000)]
    packets = packets_of(sextant, save(tmp_path / "a", pcap((time, RECORDS[0][1]) for time in times)))
    assert [packet["time"] for packet in packets] == sorted(times)
    assert all(times[packet["frame"] - 1] == packet["time"] for packet in packets)


def test_time_that_keeps_falling_is_damage(sextant, tmp_path):
    path = save(tmp_path / "a", pcap((T - i, RECORDS[0][1]) for i in range(600)))
    assert "88 of the packets were left out" in sextant("stats", path, status=3).stderr


def test_drops_are_losses_and_count_once(sextant, tmp_path):
    section = Pcapng()
    section.interface(ETHERNET)
    for i in range(3):
        section.packet(0, T // 1000 + i, RECORDS[0][1], {4: ("Q", 2 * (i == 1))})
    section.statistics(0, T // 1000 + 9, dropped=7)
    assert (
        sum(
            row["discarded_events"]
            for row in sextant.json("info", save(tmp_path / "a", section.data))["traces"]
        )
        == 7
    )


def test_payload_stays_in_the_capture(sextant, tmp_path):
    path = save(tmp_path / "a", pcap(RECORDS, snaplen=66))
    datagram = packets_of(sextant, path)[3]
    assert path.read_bytes()[datagram["payload_offset"] :][: datagram["payload_captured"]] == SECRET
    sextant("convert", path, "-o", tmp_path / "ctf", status=0)
    assert packets_of(sextant, tmp_path / "ctf") == packets_of(sextant, path)
    assert not any(b"hunter" in file.read_bytes() for file in (tmp_path / "ctf").rglob("*") if file.is_file())


@pytest.mark.parametrize("kind", ["pcap", "pcapng"])
@pytest.mark.parametrize("harm", ["cut", "zeroed"])
def test_damage_keeps_the_good_part(sextant, tmp_path, kind, harm):
    def file_of(records):
        section = Pcapng()
        section.interface(ETHERNET)
        for time, data in records:
            section.packet(0, time // 1000, data)
        return pcap(records) if kind == "pcap" else section.data

    good = file_of(RECORDS[:5])
    path = save(tmp_path / "a", file_of(RECORDS[:6])[:-3] if harm == "cut" else good + bytes(100))
    assert len(packets_of(sextant, path, status=3)) == 5
    assert f"{path}, byte {len(good)}" in sextant("stats", path, status=3).stderr


def test_an_unreadable_capture_says_why(sextant, tmp_path):
    for path in (save(tmp_path / "a", pcap([])[:20]), tmp_path):
        assert "ends in the middle" in sextant("stats", path, status=1).stderr


def test_an_empty_capture_has_no_events(sextant, tmp_path):
    assert packets_of(sextant, save(tmp_path / "a", pcap([]))) == []


def test_an_unknown_link_is_named(sextant, tmp_path):
    assert "link type 127" in sextant("stats", save(tmp_path / "a", pcap(RECORDS, link=127)), status=0).stderr


def test_recordings_are_found_in_folders_and_archives(sextant, tmp_path):
    save(tmp_path / "in/deep/first", pcap(RECORDS))
    save(tmp_path / "in/deep/first.old", pcap(RECORDS[1:]))
    save(tmp_path / "in/notes.txt", b"# tracer: nop\n")
    with tarfile.open(tmp_path / "in.tar", "w") as archive:
        archive.add(tmp_path / "in", "in")
    for path in (tmp_path / "in", tmp_path / "in.tar"):
        assert len(packets_of(sextant, path)) == len(RECORDS)
        assert "deep/first.old: not read" in sextant("stats", path).stderr


def test_a_folder_with_ctf_only_points_out_other_recordings(sextant, tmp_path, demo_trace):
    shutil.copytree(demo_trace, tmp_path / "ctf")
    path = save(tmp_path / "net.pcap", pcap(RECORDS))
    result = sextant("stats", tmp_path, status=0)
    assert result.stdout == sextant("stats", demo_trace).stdout
    assert f"{path}: not read" in result.stderr
    both = sextant("stats", tmp_path, path, status=0)
    assert "packet" in both.stdout
    assert "not read" not in both.stderr
