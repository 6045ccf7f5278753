"""The requests of `threaded`, and what is done to slow some of them."""

import time

import database
from stage import VARIANT, Stage, write

PATHS = (
    ["/item/{}"] * 3
    + ["/buy/{}", "/cart/{}"] * 2
    + ["/price/{}", "/search/{}", "/pay/{}", "/rates/{}", "/login/{}"]
)
stage = Stage(
    ("192.0.2.20", 80),
    {"haproxy": 80, "mariadb": 3306, "memcached": 11211},
    PATHS,
    seconds=8,
    per_second=40,
    seed=2,
    connections=24,
    burst=6,
    delay=0.5,
)


def mutex(at):
    stage.request(at - 0.1, "/reprice/500", blocker=True)
    stage.request(
        at,
        "/cart/21",
        cause="lock",
        step="mutex",
        where="worker",
        culprit="blocker.worker",
        sentence="It waited for a mutex that another request's thread held during a query that slept in "
        "MariaDB.",
    )


def background_lock(at):
    @stage.job(at - 0.4, "cron")
    def _():
        yield
        write("/run/refresh", "")
        yield

    stage.request(
        at,
        "/price/24",
        cause="lock",
        step="mutex",
        where="worker",
        culprit="comm:refresher",
        sentence="It waited for a mutex that a background thread held while it computed in blend_pixels.",
    )


def row_lock(at):
    @stage.job(at - 0.1, "restock")
    def _():
        cursor, backend = database.connect()
        yield
        cursor.execute("BEGIN")
        cursor.execute("UPDATE items SET stock = stock + 5 WHERE id = 3")
        time.sleep(0.5)
        cursor.execute("COMMIT")
        yield {"backend": backend}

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


def interpreter_lock(at):
    stage.request(at - 0.1, "/render/500", blocker=True)
    stage.request(
        at,
        "/item/22",
        cause="lock",
        step="before_app",
        where="dispatcher",
        culprit="blocker.worker",
        sentence="The server's main thread could not hand it on: another request's thread kept the "
        "interpreter lock while it computed in blend_pixels.",
    )


def pool_full(at):
    for i in range(4):
        stage.request(at - 0.15 + i * 0.03, "/report/550", blocker=True)
    stage.request(
        at,
        "/item/23",
        cause="queue",
        step="before_app",
        where="worker",
        sentence="All four threads of the pool were waiting for MariaDB on behalf of /report requests.",
    )


def slow_peer(at):
    stage.request(
        at,
        "/pay/1",
        cause="external",
        step="pay",
        where="worker",
        sentence="It waited for 198.51.100.100:7000, outside the traced machine, which answered late.",
    )


def silent_peer(at):
    stage.request(
        at,
        "/rates/1",
        cause="timeout",
        step="rates",
        where="worker",
        sentence="198.51.100.100:7000 never answered, and its poll timed out after 0.4 s.",
    )


def backoff(at):
    stage.request(
        at, "/login/1", cause="timer", step="backoff", where="worker", sentence="It slept for 0.4 s."
    )


def slow_query(at):
    stage.request(
        at,
        "/search/1",
        cause="cpu",
        step="search",
        where="backend",
        sentence="MariaDB's thread computed its query for 0.4 s.",
    )


if VARIANT == "short":
    stage.plant([mutex, interpreter_lock, slow_peer], every=1.2)
elif VARIANT == "spawn":
    stage.quiet, stage.per_second, stage.ports["app"] = False, 25, 8000
    stage.plant([background_lock, silent_peer, row_lock, slow_query, interpreter_lock, slow_peer], every=1.5)
else:
    stage.plant(
        [
            row_lock,
            slow_peer,
            interpreter_lock,
            backoff,
            pool_full,
            slow_query,
            mutex,
            silent_peer,
            background_lock,
        ],
        every=1.45,
    )
stage.run()
