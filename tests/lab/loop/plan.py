"""The requests of `loop`, and what is done to slow some of them. Ordinary ones never let up."""

import os
import signal
import time

from stage import VARIANT, Stage, evict, threads

PATHS = ["/item/{}"] * 5 + ["/login/{}", "/image/{}"] * 2 + ["/offers/{}", "/reserve/{}"]
stage = Stage(
    ("198.51.100.100", 7000) if VARIANT == "outside" else ("192.0.2.20", 80),
    {"node": 443 if VARIANT == "outside" else 80, "stock": 9000},
    PATHS,
    seconds=8,
    per_second=40,
    seed=3,
    connections=40,
    quiet=False,
    burst=6,
)


def loop_blocked(at):
    stage.request(at - 0.1, "/export/500", blocker=True)
    stage.request(
        at,
        "/item/21",
        cause="queue",
        step="before_app",
        where="worker",
        culprit="blocker.worker",
        sentence="Node's event loop was computing for an /export request, and did not read this one.",
    )


def libuv_pool_full(at):
    for i in range(4):
        stage.request(at - 0.15 + i * 0.02, "/lookup/550", blocker=True)
    stage.request(
        at,
        "/image/22",
        cause="queue",
        step="read",
        where="pool",
        sentence="All four threads of libuv's pool were asleep in jobs of /lookup requests.",
    )


def go_pool_full(at):
    for i in range(6):
        stage.request(at - 0.18 + i * 0.02, "/report/580", blocker=True)
    stage.request(
        at,
        "/item/23",
        cause="queue",
        step="stock_queue",
        where="backend",
        sentence="All six threads of the Go service's pool were asleep in jobs of /report requests.",
    )


def own_cpu(at):
    stage.request(
        at,
        "/offers/8000",
        cause="cpu",
        step="rank",
        where="backend",
        function="main.rankOffers",
        sentence="A thread of the Go service computed for it, in main.rankOffers.",
    )


def mutex(at):
    stage.request(at - 0.1, "/audit/500", blocker=True)
    stage.request(
        at,
        "/reserve/24",
        cause="lock",
        step="mutex",
        where="backend",
        culprit="blocker.backend",
        sentence="It waited for a sync.Mutex that the thread of an /audit request held while it slept.",
    )


def cold_read(at):
    evict("/slow/1")
    stage.request(
        at,
        "/image/1",
        cause="disk",
        step="read",
        where="pool",
        sentence="A thread of libuv's pool read 6 MiB that were not in the page cache from the throttled "
        "disk vdb.",
    )


def stopped(at):
    @stage.job(at - 0.1, "snapshotter")
    def _():
        pid = threads("stock")[0]["pid"]
        yield
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.5)
        os.kill(pid, signal.SIGCONT)
        yield

    stage.request(
        at,
        "/item/25",
        cause="stopped",
        step="stock",
        where="reader",
        culprit="snapshotter",
        sentence="Every thread of the Go service had been stopped by SIGSTOP, until SIGCONT.",
    )


def preempted(at):
    stage.hold_cpu(at - 0.1, "transcoder", "node", 0.5)
    stage.request(
        at,
        "/item/26",
        cause="preempted",
        step="before_app",
        where="worker",
        culprit="transcoder",
        sentence="Node was pinned to a CPU that a SCHED_FIFO process held.",
    )


if VARIANT == "short":
    stage.per_second = 20
    stage.plant([loop_blocked, libuv_pool_full], every=1.5)
elif VARIANT == "outside":
    stage.per_second, stage.connections = 25, 24
    stage.plant([stopped, loop_blocked, own_cpu, cold_read, go_pool_full], every=2)
else:
    stage.plant(
        [own_cpu, loop_blocked, cold_read, go_pool_full, mutex, stopped, libuv_pool_full, preempted],
        every=1.65,
    )
stage.run()
