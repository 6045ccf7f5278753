"""Plans the requests, hands them to `front`, and runs the jobs that slow some of them."""

import json
import subprocess
import time

import plan as shop
from link import Link
from stage import LOGS, VARIANT, now, read

stage = shop.stage
TIME_TO_START_RECORDERS = 12 * 10**9


def lost_on_link(at):
    stage.request(
        at,
        "/search/" + "x" * 640,
        cause="retransmission",
        step="before_app",
        where="proxy",
        sentence="nginx's packet with the request was dropped on reaching the other machine, and TCP "
        "sent it again.",
    )


def slow_link(at):
    def delay(ms):
        subprocess.run(
            f"nsenter -t 1 -n tc qdisc change dev eth0 root netem delay {ms}ms".split(), check=True
        )

    @stage.job(at - 0.3, "link-setter")
    def _():
        yield
        delay(350)
        time.sleep(0.9)
        delay(0)
        yield

    stage.request(
        at,
        "/item/27",
        cause="network",
        step="total",
        where="proxy",
        sentence="Packets from back to front took 350 ms: first the handshake's, then the answer's.",
    )


if VARIANT == "short":
    stage.plant([shop.lock_idle, slow_link], every=1.8)
else:
    stage.plant(
        [
            shop.cold_read,
            shop.lock_idle,
            lost_on_link,
            shop.own_cpu,
            shop.stopped,
            slow_link,
            shop.workers_busy,
            shop.preempted,
        ],
        every=2.6,
    )
link = Link()
link.send(stage.warm_up())
link.receive()
clocks, schedule, start = (
    json.loads(read(LOGS + "/clocks.jsonl")),
    stage.schedule(),
    now() + TIME_TO_START_RECORDERS,
)
link.send([schedule, start + clocks["front_ns"] - clocks["back_ns"]])
link.close()
stage.perform(schedule, lambda t0: time.sleep((t0 - now()) / 1e9 + stage.seconds + 0.7), start)
