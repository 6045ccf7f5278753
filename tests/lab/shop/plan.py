"""When the shop's requests are made, and what is done to slow some of them."""

import mmap
import os
import signal
import time

import psycopg2
import redis
from stage import VARIANT, Stage, evict, now, read, spin, threads, write

DELAY = 0.8
PATHS = (
    ["/item/{}"] * 3
    + ["/list/{}"] * 3
    + ["/buy/{}"] * 2
    + ["/search/{}", "/image/{}", "/thumb/{}", "/quote/{}", "/ship/{}"]
)
stage = Stage(
    ("192.0.2.20", 80),
    {"nginx": 80, "app": 8000, "postgres": 5432, "redis": 6379, "dns": 53},
    PATHS,
    seconds=8,
    per_second=12,
    seed=now() if VARIANT in ("before", "after") else 1,
    always={"proxy": "nginx", "cache": "redis-server"},
)


def connect():
    return psycopg2.connect(host="192.0.2.40", user="postgres", sslmode="disable")


def lock_idle(at):
    @stage.job(at - 0.1, "restock")
    def _():
        db = connect()
        yield
        db.cursor().execute("UPDATE items SET stock = stock + 5 WHERE id = 3")
        time.sleep(DELAY + 0.1)
        db.commit()
        yield {"backend": db.get_backend_pid()}

    stage.request(
        at,
        "/buy/3",
        cause="lock",
        step="update",
        where="backend",
        culprit="restock.backend",
        behind="restock",
        sentence="Its UPDATE waited for a row lock held by a session that was idle in transaction while "
        "its client slept.",
    )


def lock_sleeping(at):
    @stage.job(at - 0.1, "audit")
    def _():
        db = connect()
        db.autocommit = True
        yield
        db.cursor().execute(
            "BEGIN; SELECT * FROM items WHERE id = 4 FOR UPDATE; SELECT pg_sleep(%s); COMMIT", [DELAY + 0.1]
        )
        yield {"backend": db.get_backend_pid()}

    stage.request(
        at,
        "/buy/4",
        cause="lock",
        step="update",
        where="backend",
        culprit="audit.backend",
        behind="audit",
        sentence="Its UPDATE waited for a row lock held by a session that was in pg_sleep.",
    )


def redis_busy(at):
    @stage.job(at - 0.1, "leaderboard")
    def _():
        cache = redis.Redis("192.0.2.50")
        cache.ping()
        yield
        cache.eval(
            """local function now() local t = redis.call('TIME') return t[1] + t[2] / 1e6 end
                      local stop = now() + ARGV[1] while now() < stop do for i = 1, 20000 do end end""",
            0,
            DELAY + 0.1,
        )
        yield

    stage.request(
        at,
        "/item/21",
        cause="queue",
        step="cache",
        where="comm:redis-server",
        culprit="leaderboard",
        sentence="Its GET waited while Redis's event loop ran another client's Lua script.",
    )


def throttled(at):
    def throttled_ns():
        return 1000 * int(read("/sys/fs/cgroup/app/cpu.stat").split("throttled_usec")[1].split()[0])

    @stage.job(at - 0.5, "quota-setter")
    def _():
        yield
        before = throttled_ns()
        write("/sys/fs/cgroup/app/cpu.max", "100000 1000000")
        time.sleep(1.9)
        write("/sys/fs/cgroup/app/cpu.max", "max")
        yield {"throttled_ns_over_all_cpus": throttled_ns() - before}

    @stage.job(at + 0.01, "thumbnailer", "app")
    def _():
        yield
        spin(0.115, time.thread_time)
        yield

    stage.request(
        at + 0.2,
        "/item/22",
        cause="throttled",
        step="total",
        where="worker",
        culprit="thumbnailer",
        sentence="Another process had used up the app cgroup's CPU quota (100 ms a second), so no worker "
        "ran until the next period.",
    )


def retransmission(at):
    stage.request(
        at,
        "/search/" + "x" * 640,
        cause="retransmission",
        step="select",
        where="worker",
        sentence="The packet with its query was dropped on reaching PostgreSQL's namespace, and TCP sent "
        "it again.",
    )


def workers_busy(at):
    for i in range(3):
        stage.request(at - 0.21 + i * 0.06, f"/report/{int(DELAY * 1000) + 200}", blocker=True)
    stage.request(
        at,
        "/item/23",
        cause="queue",
        step="before_app",
        where="worker",
        sentence="All three workers were busy with /report requests, so its connection waited in "
        "gunicorn's accept queue.",
    )


def cold_read(at):
    evict("/slow/images/1")
    stage.request(
        at,
        "/image/1",
        cause="disk",
        step="read",
        where="worker",
        sentence="It read 4 MiB that were not in the page cache from the throttled disk vdb.",
    )


def cold_mmap(at):
    evict("/slow/images/2")
    stage.request(
        at,
        "/thumb/2",
        cause="page_fault",
        step="mmap",
        where="worker",
        sentence="It touched 4 MiB of a mapped file that were not in the page cache, on the throttled "
        "disk vdb.",
    )


def preempted(at):
    stage.hold_cpu(at - 0.1, "transcoder", "app", DELAY + 0.1)
    stage.request(
        at,
        "/item/24",
        cause="preempted",
        step="before_app",
        where="worker",
        culprit="transcoder",
        sentence="The workers were pinned to CPU 1, which a SCHED_FIFO process held.",
    )


def wal_fsync(at):
    @stage.job(at - 0.1, "backup")
    def _():
        fd, data = os.open("/slow/backup", os.O_WRONLY | os.O_CREAT | os.O_DIRECT), mmap.mmap(-1, 4 << 20)
        data.write(b"x" * len(data))
        os.pwrite(fd, data, 0)
        yield
        os.pwrite(fd, data, 0)
        yield

    stage.request(
        at,
        "/buy/25",
        cause="disk",
        step="update",
        where="backend",
        culprit="backup",
        sentence="Its commit waited in fdatasync for the WAL, on the throttled disk vdb, behind another "
        "process's 4 MiB write.",
    )


def own_cpu(at, seconds=DELAY):
    stage.request(
        at,
        f"/quote/{int(seconds * 1000)}",
        cause="cpu",
        step="price",
        where="worker",
        function="match_coupons",
        sentence="It computed in match_coupons, called by price_basket, in libpricing.so.",
    )


def stopped(at):
    @stage.job(at - 0.5, "snapshotter")
    def _():
        yield
        due = time.monotonic() + 0.4  # Finding the backends takes a while.
        backends = [
            t["tid"] for t in threads("postgres") if "192.0.2.30" in read(f"/proc/{t['pid']}/cmdline")
        ]
        time.sleep(max(0, due - time.monotonic()))
        for pid in backends:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(DELAY + 0.1)
        for pid in backends:
            os.kill(pid, signal.SIGCONT)
        yield

    stage.request(
        at,
        "/item/26",
        cause="stopped",
        step="select",
        where="backend",
        culprit="snapshotter",
        sentence="Its PostgreSQL backend had been sent SIGSTOP, and answered only after SIGCONT.",
    )


def lookup_timeout(at):
    stage.request(
        at,
        "/ship/7",
        cause="timeout",
        step="lookup",
        where="worker",
        culprit="comm:dns",
        sentence="The name server ignored its first query, so getaddrinfo's poll timed out after 1 s and "
        "it asked again.",
    )


if __name__ == "__main__":
    if VARIANT == "demo":
        lock_idle(0.9)
        own_cpu(2.4, 0.3)
        stage.seconds, stage.per_second = 3.4, 25
    elif VARIANT == "short":
        stage.plant([lock_idle, retransmission, cold_read, preempted], every=3)
    elif VARIANT == "faults":
        stage.plant(
            [
                lock_idle,
                redis_busy,
                throttled,
                retransmission,
                workers_busy,
                cold_read,
                cold_mmap,
                preempted,
                wal_fsync,
                own_cpu,
                stopped,
                lookup_timeout,
                lock_sleeping,
            ],
            every=3,
        )
    else:
        assert VARIANT in ("before", "after"), f"no variant {VARIANT}"
    stage.run()
