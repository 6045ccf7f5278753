"""Writes traces with the events of ros2_tracing, as each release of ROS 2 lays them out."""

import struct

METADATA = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
env { domain = "ust"; tracer_name = "lttng-ust"; hostname = "%s"; };
clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;
stream {
    packet.context := struct {
        stamp timestamp_begin; stamp timestamp_end; u64 packet_size; u64 events_discarded;
    };
    event.header := struct { u64 id; stamp timestamp; };
    event.context := struct { u64 vpid; u64 vtid; string procname; };
};
"""
RELEASES = ("humble", "iron", "jazzy", "rolling")
LOSS = "loss"


def write_events(folder, events, host="robot"):
    """An event is (time, pid, tid, name, fields). One named LOSS is a nanosecond in which one was lost."""
    folder.mkdir(parents=True)
    metadata, numbers, packets = METADATA % host, {}, [[]]
    for time, pid, tid, name, fields in sorted(events, key=lambda event: event[0]):
        if name == LOSS:
            packets += [time, []]
            continue
        if name not in numbers:
            numbers[name] = len(numbers)
            body = " ".join(f"{'string' if isinstance(v, str) else 'u64'} _{k};" for k, v in fields.items())
            metadata += (
                f'event {{ name = "{name}"; id = {numbers[name]}; fields := struct {{ {body} }}; }};\n'
            )
        values = (numbers[name], time, pid, tid, f"proc{pid}", *fields.values())
        data = b"".join(f"{v}\0".encode() if isinstance(v, str) else struct.pack("<Q", v) for v in values)
        packets[-1].append((time, data))
    stream, lost = b"", 0
    for packet in packets:
        is_loss = isinstance(packet, int)
        lost += is_loss
        begin, end = (packet, packet + 1) if is_loss else (packet[0][0], packet[-1][0] + 1)
        body = b"" if is_loss else b"".join(data for _, data in packet)
        stream += struct.pack("<4Q", begin, end, 8 * (32 + len(body)), lost) + body
    (folder / "metadata").write_text(metadata)
    (folder / "stream").write_bytes(stream)
    return folder


class Process:
    """One node. Every process hands out the same addresses, as they may without ASLR."""

    def __init__(self, release, pid, name, namespace="/"):
        self.level, self.pid, self.tid = RELEASES.index(release), pid, pid
        self.events, self.now, self.address = [], 1000, 0x1000
        self.node = self.new()
        self.log("rcl_node_init", node_handle=self.node, rmw_handle=1, node_name=name, namespace=namespace)
        self.rmw_publish(0xDD)  # Discovery.

    def new(self):
        self.address += 0x100
        return self.address

    def log(self, name, **fields):
        """Each event takes 100 ns."""
        self.events.append((self.now, self.pid, self.tid, f"ros2:{name}", fields))
        self.now += 100

    def endpoint(self, kind, name, what="topic"):
        handle = self.new()
        fields = {f"{kind}_handle": handle, "node_handle": self.node, f"rmw_{kind}_handle": handle + 1}
        self.log(f"rcl_{kind}_init", **fields, **{f"{what}_name": name})
        return handle

    def subscribe(self, topic, symbol, intra=False):
        """Gives the handle. Its callback is at +3, and the one for this process's own messages at +5."""
        handle = self.endpoint("subscription", topic)
        if intra:
            self.log("rclcpp_subscription_callback_added", subscription=handle + 4, callback=handle + 5)
            self.log("rclcpp_callback_register", callback=handle + 5, symbol=symbol)
            self.log("rclcpp_subscription_init", subscription_handle=handle, subscription=handle + 4)
        self.log("rclcpp_subscription_init", subscription_handle=handle, subscription=handle + 2)
        self.log("rclcpp_subscription_callback_added", subscription=handle + 2, callback=handle + 3)
        self.log("rclcpp_callback_register", callback=handle + 3, symbol=symbol)
        return handle

    def timer(self, period, symbol):
        handle = self.new()
        self.log("rcl_timer_init", timer_handle=handle, period=period)
        self.log("rclcpp_timer_callback_added", timer_handle=handle, callback=handle + 3)
        self.log("rclcpp_callback_register", callback=handle + 3, symbol=symbol)
        self.log("rclcpp_timer_link_node", timer_handle=handle, node_handle=self.node)
        return handle

    def serve(self, name, symbol):
        handle = self.endpoint("service", name, "service")
        self.log("rclcpp_service_callback_added", service_handle=handle, callback=handle + 3)
        self.log("rclcpp_callback_register", callback=handle + 3, symbol=symbol)
        return handle

    def rmw_publish(self, rmw_handle):
        stamp = self.now + (50 if self.level < 2 else -50)
        more = {"rmw_publisher_handle": rmw_handle, "timestamp": stamp} if self.level >= 2 else {}
        self.log("rmw_publish", message=7, **more)
        return stamp

    def publish(self, handle, python=False):
        """Gives the source timestamp."""
        if not python:
            self.log("rclcpp_publish", message=7)
        self.log("rcl_publish", publisher_handle=handle, message=7)
        return self.rmw_publish(handle + 1)

    def take(self, handle, stamp, taken=1):
        self.log(
            "rmw_take", rmw_subscription_handle=handle + 1, message=8, source_timestamp=stamp, taken=taken
        )

    def start(self, handle, at, intra=0):
        self.now = at
        self.log("callback_start", callback=handle + 3 + 2 * intra, is_intra_process=intra)

    def end(self, handle, intra=0):
        self.log("callback_end", callback=handle + 3 + 2 * intra)

    def handle(self, handle, stamp, at):
        """The callback starts at `at`, and is left running."""
        self.now = at - 100
        self.take(handle, stamp)
        self.start(handle, at)
