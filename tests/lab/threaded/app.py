"""A shop for one process with threads. As a program, it starts a thread for each connection."""

import contextlib
import ctypes
import os
import queue
import socket
import socketserver
import threading
import time
from wsgiref.simple_server import WSGIServer, make_server

import database
import pymysql
import steps
from pymemcache.client.base import Client
from stage import read, threads, write


def serving_thread(service, ask):
    """The thread of a service that is switched in most often while it is asked things."""

    def switches():
        return {t["tid"]: int(read(f"/proc/{t['tid']}/schedstat").split()[2]) for t in threads(service)}

    before = switches()
    for _ in range(30):
        ask()
        time.sleep(0.002)
    after = switches()
    return max(before, key=lambda tid: after[tid] - before[tid])


class Connections:
    def __init__(self):
        self.cursor, self.backend = database.connect()
        self.cache = Client(("192.0.2.50", 11211), no_delay=True)
        self.cache_thread = serving_thread("memcached", lambda: self.cache.get("probe"))
        self.peer = socket.create_connection(("198.51.100.100", 7000), timeout=5)
        self.ask_peer("quick", 5)

    def ask_peer(self, word, timeout):
        self.peer.settimeout(timeout)
        self.peer.sendall(word.encode() + b"\n")
        assert self.peer.recv(64) == b"ok\n"


def refresh():
    """A background thread, which is told in advance to compute while it holds the prices."""
    write("/proc/thread-self/comm", "refresher")
    compute = ctypes.CDLL("/usr/local/lib/librender.so").render_image
    read("/run/refresh")
    time.sleep(0.3)
    with prices:
        compute(500)
    time.sleep(3600)


unused, carts, prices = queue.SimpleQueue(), threading.Lock(), threading.Lock()
for _ in range(12 if __name__ == "__main__" else 4):
    unused.put(Connections())
os.mkfifo("/run/refresh")
threading.Thread(target=refresh, daemon=True).start()
render = ctypes.PyDLL("/usr/local/lib/librender.so")  # PyDLL keeps the interpreter lock during a call.
write("/run/app.ready", "")


@steps.application
def app(step, kind, arg):
    connections = unused.get()
    serve(connections, step, kind, arg)
    unused.put(connections)


def serve(c, step, kind, arg):
    def query(name, *sql):
        with step(name, backend=c.backend):
            c.cursor.execute(*sql)

    with step("cache", cache=c.cache_thread):
        c.cache.get("session:" + arg)
    if kind == "item":
        query("select", "SELECT * FROM items WHERE id = %s", [arg])
    elif kind == "buy":
        query("update", "UPDATE items SET stock = stock - 1 WHERE id = %s", [arg])
    elif kind == "report":
        query("report", "SELECT SLEEP(%s)", [int(arg) / 1000])
    elif kind == "search":
        with step("search", backend=c.backend), contextlib.suppress(pymysql.OperationalError):
            c.cursor.execute(
                "SET STATEMENT max_statement_time = 0.4 FOR SELECT BENCHMARK(%s, MD5('x'))",
                [10**10 if arg == "1" else 10],
            )
    elif kind in ("cart", "price"):
        with step("mutex"), carts if kind == "cart" else prices:
            pass
    elif kind == "reprice":
        with carts:
            query("report", "SELECT SLEEP(%s)", [int(arg) / 1000])
    elif kind == "render":
        with step("render"):
            render.render_image(int(arg))
    elif kind == "pay":
        with step("pay"):
            c.ask_peer("slow" if arg == "1" else "quick", 5)
    elif kind == "rates":
        with step("rates"), contextlib.suppress(TimeoutError):
            c.ask_peer("ignore" if arg == "1" else "quick", 0.4)
    elif kind == "login":
        with step("backoff"):
            if arg == "1":
                time.sleep(0.4)


class Server(socketserver.ThreadingMixIn, WSGIServer):
    request_queue_size = 64


if __name__ == "__main__":
    make_server("192.0.2.30", 8000, app, Server).serve_forever()
