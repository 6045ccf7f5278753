"""Plans the requests, hands them to `front`, and runs the jobs that slow some of them."""

import json
import subprocess
import time

import plan as shop
from link import Link
from stage import LOGS, VARIANT, next_second, now, read

stage = shop.stage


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


def agree_on_start():
    link.receive()
    clocks, start = json.loads(read(LOGS + "/clocks.jsonl")), next_second()
    link.send(start + clocks["front_ns"] - clocks["back_ns"])
    return start


if VARIANT == "short":
    stage.plant([shop.lock_idle, slow_link], every=2.2)
else:
    stage.plant(
        [shop.cold_read, shop.lock_idle, lost_on_link, shop.own_cpu, shop.stopped, slow_link], every=2.1
    )
stage.seconds = stage.special[-1]["at"]  # The slow link comes last, as its end is not sharp.
link, schedule = Link(), stage.schedule()
link.send(stage.warm_up())
link.receive()
link.send(schedule)
stage.perform(schedule, lambda t0: time.sleep((t0 - now()) / 1e9 + stage.seconds + 2), agree_on_start)
