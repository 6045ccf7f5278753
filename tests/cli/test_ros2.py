"""ROS 2: a recording against a naive reading of babeltrace2's text, and other releases by planted times."""

import collections

import pytest

from harness import ROOT
from program_trace import columns, read_events
from ros2_traces import LOSS, RELEASES, Process, write_events

MS = 1_000_000
TICKS = range(1, 21)


def every(sextant, *arguments, kind=None):
    rows = sextant.json("requests", "--table", "requests", *arguments)["requests"]
    return [row for row in rows if kind in (None, row["kind"])]


def latencies(sextant, *arguments):
    found = collections.defaultdict(list)
    for row in every(sextant, *arguments):
        if row["kind"] != "span":
            found[row["service"], row["client"], row["label"]].append(row["latency"])
    return found


def naive_messages(events):
    """(start, end, receiving thread) of each message, and of each chain of two."""
    publishing, written, taken, handling, messages, chains = {}, {}, {}, {}, [], []
    for time, name, fields in events:
        tid = fields["vtid"]
        if name == "ros2:rclcpp_publish":
            publishing[tid] = (time, handling.get(tid))
        elif name == "dds:write" and tid in publishing:
            written[fields["timestamp"]] = publishing.pop(tid)
        elif name == "ros2:rmw_take" and fields["taken"]:
            taken[tid] = written.get(fields["source_timestamp"])
        elif name == "ros2:callback_start" and (message := taken.pop(tid, None)):
            handling[tid] = message[0]
            messages.append((message[0], time, tid))
            chains += [(message[1], time, tid)] if message[1] else []
        elif name == "ros2:callback_end":
            handling.pop(tid, None)
    return sorted(messages), sorted(chains)


def test_each_message_of_a_recording_is_that_of_a_naive_reading(sextant, babeltrace2, shared, tmp_path):
    trace = shared / "traces/producers/ros2"
    messages, chains = naive_messages(read_events(babeltrace2, trace, "_publish|write|rmw_take|callback_"))
    assert len(chains) == 1986
    rows = every(sextant, trace)
    for kind, expected in ("message", messages), ("chain", chains):
        assert sorted(columns([r for r in rows if r["kind"] == kind], "start", "end", "tid")) == expected

    # Without the patched DDS's events, as in a stock Humble, source timestamps give the same messages.
    model = tmp_path / "stock.yaml"
    model.write_text((ROOT / "models/ros2.yaml").read_text().replace("dds:write:", "dds:absent:"))
    warnings = sextant("requests", "--model", model, trace, status=0).stderr
    assert warnings.count("no event is named dds:absent") == 1
    stock = every(sextant, "--model", model, trace, kind="message")
    assert sorted(columns(stock, "start", "end", "tid")) == messages


def test_a_recording_is_listed_by_node_topic_and_symbol(sextant, shared):
    answer = sextant.json("requests", shared / "traces/producers/ros2")
    services = {row["service"]: (row["kind"], row["requests"], row["max"]) for row in answer["services"]}
    assert services["/topic_a"] == ("message", 1986, 45_389_948)
    assert services["/topic_b"] == ("message", 1986, 12_382_414)
    assert services["/source timer 5ms SourceNode::*"] == ("span", 2031, 1_021_076)
    assert services["/sink /topic_b SinkNode::SinkNode::{lambda#1}"][:2] == ("span", 2026)
    assert columns(answer["periods"], "activations", "period") == [(2031, 5 * MS)]


def pipeline(release, slow=()):
    """A camera's timer publishes to a detector, which publishes to a planner, and to a logger."""
    camera, detector = Process(release, 10, "camera", "/front"), Process(release, 20, "detector")
    planner, logger = Process(release, 30, "planner"), Process(release, 40, "logger")
    timer = camera.timer(10 * MS, "std::_Bind<void (Camera::*(Camera*))()>")
    image, boxes = camera.endpoint("publisher", "/image"), detector.endpoint("publisher", "/boxes")
    seen = detector.subscribe("/image", "Detector<float>::Detector(int)::{lambda(Image const&)#1}")
    planned, logged = planner.subscribe("/boxes", "plan(Boxes)"), logger.subscribe("/image", "log(Image)")
    for tick in TICKS:
        sent = tick * 10 * MS + (tick == 7) * 300_000 + 100
        camera.start(timer, sent - 100)
        stamp = camera.publish(image)
        camera.end(timer)
        logger.handle(logged, stamp, sent + 25 * MS)  # Later ones are on their way by then.
        logger.end(logged)
        logger.take(logged, 0, taken=0)
        detector.handle(seen, stamp, sent + 1000 * tick)
        detector.now = forwarded = sent + (6 if tick in slow else 1) * MS
        stamp = detector.publish(boxes)
        detector.end(seen)
        planner.handle(planned, stamp, forwarded + 2000)
        planner.end(planned)
    return camera, detector, planner, logger


PIPELINE = {
    ("/image", "/front/camera", "/detector"): [1000 * tick for tick in TICKS],
    ("/image", "/front/camera", "/logger"): [25 * MS] * 20,
    ("/boxes", "/detector", "/planner"): [2000] * 20,
    ("/image -> /boxes", "/front/camera", "/planner"): [MS + 2000] * 20,
}


def events_of(processes):
    return [event for process in processes for event in process.events]


@pytest.mark.parametrize("release", RELEASES)
def test_a_message_is_followed_to_each_subscriber(sextant, tmp_path, release):
    trace = write_events(tmp_path / "trace", events_of(pipeline(release)))
    assert latencies(sextant, trace) == PIPELINE
    answer = sextant.json("requests", trace)
    assert {row["service"] for row in answer["services"] if row["kind"] == "span"} == {
        "/front/camera timer 10ms Camera::*",
        "/detector /image Detector::Detector::{lambda#1}",
        "/planner /boxes plan",
        "/logger /image log",
    }
    assert columns(answer["periods"], "activations", "period", "max_jitter", "overruns") == [
        (20, 10 * MS, 300_000, 0)
    ]
    assert columns(answer["calls"], "from", "to", "requests") == [("/image", "/boxes", 20)]


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_a_message_is_followed_to_a_host_whose_clock_is_behind(sextant, tmp_path, release):
    camera, *others = pipeline(release)
    ahead = 50 * MS
    stamped = ("timestamp", "source_timestamp")

    def moved(process, by, stamps):
        return [
            (
                time + by,
                pid,
                tid,
                name,
                {k: v + stamps if k in stamped and v else v for k, v in fields.items()},
            )
            for time, pid, tid, name, fields in process.events
        ]

    write_events(tmp_path / "a", moved(camera, ahead, ahead), "a")
    write_events(tmp_path / "b", moved(others[2], 0, ahead), "b")
    key = ("/image", "/front/camera", "/logger")
    assert latencies(sextant, tmp_path) == {key: [25 * MS - ahead] * 20}
    assert "arrive before they are sent" in sextant("requests", tmp_path, status=0).stderr
    assert latencies(sextant, "--offset", "a=-50ms", tmp_path) == {key: PIPELINE[key]}


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_a_trace_that_began_after_start_up_goes_by_address(sextant, tmp_path, release):
    late = [event for event in events_of(pipeline(release)) if event[0] > 15 * MS]
    result = sextant("requests", write_events(tmp_path / "trace", late), status=0)
    assert "start the trace before" in result.stderr
    found = latencies(sextant, tmp_path / "trace")
    assert found["proc40 callback 0x1203", None, None][-18:] == [25 * MS] * 18
    assert found["proc20 callback 0x1303 -> proc30 callback 0x1203", None, None][-18:] == [MS + 2000] * 18
    assert [len(values) for values in found.values()] == [19] * 4


def test_names_outlast_lost_events(sextant, tmp_path):
    events = [*events_of(pipeline("jazzy")), (109 * MS, 0, 0, LOSS, {})]
    trace = write_events(tmp_path / "trace", events)
    assert latencies(sextant, trace) == PIPELINE
    assert "messages are doubtful" in sextant("requests", trace, status=0).stderr


def test_why_names_the_part_of_a_chain_that_grew(sextant, tmp_path):
    trace = write_events(tmp_path / "trace", events_of(pipeline("jazzy", slow=[13])))
    first = sextant.json("why", "--service", "/image -> /boxes", trace)["causes"][0]
    assert (first["latency"], first["time"]) == (6 * MS + 2000, 6 * MS - 13_000)
    assert MS - 20_000 <= first["typical"] < MS
    assert first["detail"] == "start to next send in the handling of /image in /detector"
    steps = sextant.json("requests", "--service", "/image -> /boxes", "--table", "steps", trace)["steps"]
    assert columns(steps[:2], "request_start", "depth", "label", "end") == [
        (10 * MS + 100, 0, "/detector", 10 * MS + 1100),
        (10 * MS + 100, 1, "/planner", 11 * MS + 2100),
    ]


def test_why_names_the_callback_that_a_message_queued_behind(sextant, tmp_path):
    talker, listener = Process("jazzy", 1, "talker"), Process("jazzy", 2, "listener")
    topic, heard = talker.endpoint("publisher", "/chatter"), listener.subscribe("/chatter", "hear()")
    timer = listener.timer(1000 * MS, "save()")
    for tick in TICKS:
        talker.now = tick * 10 * MS
        if tick == 9:
            listener.start(timer, talker.now - MS)
            listener.now += 6 * MS
            listener.end(timer)
        stamp = talker.publish(topic)
        listener.handle(heard, stamp, max(listener.now, talker.now) + 5000)
        listener.end(heard)
    first = sextant.json("why", write_events(tmp_path / "trace", events_of([talker, listener])))["causes"][0]
    assert (first["cause"], first["culprit_tid"]) == ("queue", 2)
    assert "/listener timer 1000ms save" in first["behind"]


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_message_is_followed_within_a_process(sextant, tmp_path, release):
    node = Process(release, 1, "both")
    topic = node.endpoint("publisher", "/scan")
    first, second = (node.subscribe("/scan", name, intra=True) for name in ("a()", "b()"))
    for tick in TICKS:
        node.tid, node.now = 1, tick * MS
        node.log("rclcpp_intra_publish", publisher_handle=topic, message=7)
        for buffer in first, second:
            node.log("rclcpp_ring_buffer_enqueue", buffer=buffer, index=tick % 2, size=1, overwritten=0)
        # The copy for other processes comes back too, and is thrown away.
        node.take(first, node.publish(topic))
        for node.tid, handle, delay in [(1, first, 5000), (2, second, 7000)][: 1 + tick % 2]:
            node.log("rclcpp_ring_buffer_dequeue", buffer=handle, index=tick % 2, size=0)
            node.start(handle, tick * MS + delay, intra=1)
            node.end(handle, intra=1)
    rows = every(sextant, write_events(tmp_path / "trace", node.events), kind="message")
    assert collections.Counter(columns(rows, "service", "tid", "latency")) == {
        ("/scan", 1, 5000): 20,
        ("/scan", 2, 7000): 10,
    }


def test_python_nodes_and_services(sextant, tmp_path):
    script, server = Process("rolling", 1, "script"), Process("rolling", 2, "server")
    out, back = script.endpoint("publisher", "/go"), server.endpoint("publisher", "/done")
    go, done = server.subscribe("/go", "go()"), script.endpoint("subscription", "/done")
    client, service = script.endpoint("client", "/add", "service"), server.serve("/add", "add()")
    script.now = MS
    server.handle(go, script.publish(out, python=True), MS + 3000)
    script.now = MS + 9000
    script.take(done, server.publish(back))
    server.end(go)
    script.now = server.now = 2 * MS
    script.log("rmw_send_request", rmw_client_handle=client + 1, request=7, sequence_number=1)
    server.now += 500
    server.log("rmw_take_request", rmw_service_handle=service + 1, request=8, sequence_number=1, taken=1)
    server.start(service, 2 * MS + 800)
    server.end(service)
    assert latencies(sextant, write_events(tmp_path / "trace", events_of([script, server]))) == {
        ("/go", "/script", "/server"): [3000],
        ("/done", "/server", "/script"): [5900],
        ("/go -> /done", "/script", "/script"): [9000],
        ("/add", "/script", "/server"): [800],
    }


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_topics_with_one_timestamp_and_untraced_publishers_are_kept_apart(sextant, tmp_path, release):
    left, right, both = (Process(release, pid, name) for pid, name in enumerate(["left", "right", "both"], 1))
    sides = [
        (node, node.endpoint("publisher", topic), both.subscribe(topic, "f()"))
        for node, topic in [(left, "/l"), (right, "/r")]
    ]
    for delay, (node, out, heard) in enumerate(sides, 1):
        node.now = MS
        both.handle(heard, node.publish(out), MS + 1000 * delay)
        both.end(heard)
    both.handle(sides[0][2], 2 * MS, 3 * MS)
    both.end(sides[0][2])
    assert latencies(sextant, write_events(tmp_path / "trace", events_of([left, right, both]))) == {
        ("/l", "/left", "/both"): [1000],
        ("/r", "/right", "/both"): [2000],
    }
