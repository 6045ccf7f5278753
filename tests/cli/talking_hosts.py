"""A client and a server on two made-up machines, as perf and tcpdump would record them."""

import random
import struct

from capture_files import ETHERNET, frame, ip, pcap, tcp
from perf_files import HEADER_PAGE, RAW, TICK_FORMAT, TRACEPOINT, USUAL, Event, Recording, padded

US, MS, SECOND = 10**3, 10**6, 10**9
WALL = 1_700_000_000 * SECOND
TID, NET_RX, IN_SOFTIRQ = 100, 3, 0x10
PACKET = {"skbaddr": "Q", "len": "I", "name": "16s"}
TRACEPOINTS = {
    "sched:sched_switch": {
        **{"prev_comm": "16s", "prev_pid": "i", "prev_prio": "i", "prev_state": "q"},
        **{"next_comm": "16s", "next_pid": "i", "next_prio": "i"},
    },
    "sched:sched_waking": {"comm": "16s", "pid": "i", "prio": "i", "target_cpu": "i"},
    "irq:softirq_entry": {"vec": "I"},
    "irq:softirq_exit": {"vec": "I"},
    "net:net_dev_queue": PACKET,
    "net:netif_receive_skb": PACKET,
}
C_TYPES = {
    "Q": "unsigned long {}",
    "q": "long {}",
    "I": "unsigned int {}",
    "i": "int {}",
    "16s": "char {}[16]",
}


def format_of(number, name):
    text, offset = TICK_FORMAT.decode().split("\n\n")[0].split("\n", 2)[2] + "\n\n", 8
    for field, code in TRACEPOINTS[name].items():
        size = struct.calcsize(code)
        text += f"\tfield:{C_TYPES[code].format(field)};\toffset:{offset};\tsize:{size};"
        text += f"\tsigned:{int(code in 'qi')};\n"
        offset += size
    return f'name: {name.split(":")[1]}\nID: {number}\n{text}\nprint fmt: ""\n'.encode()


class KernelRecording(Recording):
    def __init__(self, hostname, names, wall_offset):
        events = (Event(name, TRACEPOINT, 1 + n, USUAL | RAW) for n, name in enumerate(names))
        super().__init__(*events, wall_offset=wall_offset)
        self.hostname, self.names = hostname, names

    def tracepoint(self, time, tid, flags, name, values):
        number = self.names.index(name)
        raw = padded(
            self.pack("HBBi" + "".join(TRACEPOINTS[name].values()), 1 + number, flags, 0, tid, *values), 4
        )
        return self.sample(time, tid, event=number, rest=self.pack("I", len(raw)) + raw)

    def _features(self):
        data = b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", 0, 8, 4096)
        data += (
            b"header_page\0" + self.pack("Q", len(HEADER_PAGE)) + HEADER_PAGE + b"header_event\0" + bytes(8)
        )
        data += self.pack("II", 0, len(self.names))
        for n, name in enumerate(self.names):
            text = format_of(1 + n, name)
            data += name.split(":")[0].encode() + b"\0" + self.pack("IQ", 1, len(text)) + text
        return {1: padded(data + bytes(16))} | super()._features() | {3: self._string(self.hostname)}


class Host:
    """Times come in as the true time since the start. Its wall clock is `ahead` of that."""

    def __init__(self, name, address, port, uptime, ahead):
        self.name, self.address, self.port, self.uptime, self.ahead = name, address, port, uptime, ahead
        self.events, self.packets, self.seq = [], [], 1

    def switch(self, time, wakes):
        idle, thread = (b"swapper/0", 0, 120), (self.name.encode(), TID, 120)
        values = (*idle, 0, *thread) if wakes else (*thread, 1, *idle)
        self.events.append((time, 0 if wakes else TID, 0, "sched:sched_switch", values))

    def send(self, time, peer, data, flight, held):
        """Sends from its thread, which then sleeps. Gives the time at which the peer's thread runs."""
        segment = tcp(self.port, peer.port, self.seq, peer.seq, data=data)
        packet = ip(self.address, peer.address, segment, ident=len(self.packets) & 0xFFFF)
        self.seq += len(data)
        self.events.append((time, TID, 0, "net:net_dev_queue", (0x1000, len(packet) + 14, b"eth0")))
        self.switch(time + 10 * US, wakes=False)
        self.packets.append((time + held + 3 * US, packet, True))
        time += held + flight
        peer.packets.append((time, packet, False))
        for step, (name, values) in enumerate(
            [
                ("irq:softirq_entry", (NET_RX,)),
                ("net:netif_receive_skb", (0x1000, len(packet), b"eth0")),
                ("sched:sched_waking", (peer.name.encode(), TID, 120, 0)),
                ("irq:softirq_exit", (NET_RX,)),
            ]
        ):
            peer.events.append((time + 2 * US * step, 0, IN_SOFTIRQ, name, values))
        peer.switch(time + 10 * US, wakes=True)
        return time + 10 * US

    def wall(self, time):
        return WALL + self.ahead + time

    def perf_data(self, tied=True, without=(), drift=0, late=0):
        names = [name for name in TRACEPOINTS if name.split(":")[0] not in without]
        recording = KernelRecording(self.name, names, self.wall(-self.uptime) if tied else None)
        return recording.file(
            *(
                recording.tracepoint(self.uptime + time + round(time * drift) + late, *rest)
                for time, *rest in sorted(self.events)
                if rest[2] in names
            )
        )

    def capture(self, link=ETHERNET, first=0):
        records = [
            (self.wall(time), frame(link, data, outgoing=out)) for time, data, out in sorted(self.packets)
        ]
        return pcap(records[first:], link)


def converse(requests=150, flight=400 * US, held=0, ahead=7 * SECOND, seed=1):
    """Gives the two hosts, and each request's start, end and time of work."""
    rng = random.Random(seed)
    front = Host("front", "192.0.2.1", 40000, 50 * SECOND, 0)
    back = Host("back", "192.0.2.2", 80, 900 * SECOND, ahead)
    front.switch(0, wakes=True)
    time, truth = 0, []
    for _ in range(requests):
        start, work = time + rng.randrange(MS, 9 * MS), rng.randrange(MS, 5 * MS)
        question = b"password=hunter2" + bytes(rng.randrange(40))
        time = front.send(start, back, question, flight + rng.randrange(20 * US), held)
        time = back.send(
            time + work, front, bytes(rng.randrange(1, 900)), flight + rng.randrange(20 * US), held
        )
        truth.append((start, time, work))
    return front, back, truth
