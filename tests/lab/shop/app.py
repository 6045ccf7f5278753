"""The shop, for gunicorn's sync workers. Each worker has one connection to PostgreSQL and one to Redis."""

import ctypes
import mmap
import os
import socket
import time

import psycopg2
import redis
import steps

db = psycopg2.connect(host="192.0.2.40", user="postgres", sslmode="disable")
db.autocommit = True
cursor, cache, pricing = db.cursor(), redis.Redis("192.0.2.50"), ctypes.CDLL("/usr/local/lib/libpricing.so")
buffer = bytearray(b"x" * 262144)


@steps.application
def app(step, kind, arg):
    def query(name, *sql):
        with step(name, backend=db.get_backend_pid()):
            cursor.execute(*sql)

    with step("cache"):
        cache.get("session:" + arg[:8])
    if kind == "item":
        query("select", "SELECT * FROM items WHERE id = %s", [arg])
    elif kind == "list" and os.environ["VARIANT"] == "after":
        for i in range(10):
            query("select", "SELECT * FROM items WHERE id = %s", [int(arg) + i])
    elif kind == "list":
        query("select", "SELECT * FROM items WHERE id BETWEEN %s AND %s", [arg, int(arg) + 9])
    elif kind == "search":
        query("select", "SELECT * FROM items WHERE name = %s", [arg])
    elif kind == "buy":
        query("update", "UPDATE items SET stock = stock - 1 WHERE id = %s", [arg])
    elif kind == "report":
        query("report", "SELECT pg_sleep(%s)", [int(arg) / 1000])
    elif kind == "image":
        with step("read"), open("/slow/images/" + arg, "rb", 0) as f:
            while f.readinto(buffer):
                pass
    elif kind == "thumb":
        with (
            step("mmap"),
            open("/slow/images/" + arg, "rb", 0) as f,
            mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ) as m,
        ):
            sum(m[::4096])
    elif kind == "quote":
        with step("price"):
            pricing.price_basket(int(arg))
            end = time.monotonic() + int(arg) / 1000
            while int(arg) >= 100 and time.monotonic() < end:  # As many milliseconds, at any emulator's pace.
                pricing.price_basket(1000)
    elif kind == "ship":
        with step("lookup"):
            socket.getaddrinfo(f"depot-{arg}.test.", 80, socket.AF_INET)
