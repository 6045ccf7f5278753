"""The application's own log: a line for each request, with the time of each of its steps."""

import contextlib
import json
import os
import threading
import time

log = os.open(os.environ["LOGS"] + "/app.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)


def application(handle):
    """A WSGI application from handle(step, kind, argument), for paths /kind/argument.

    `with step(NAME, ROLE=TID)` times a step, and names the other threads that work for it."""

    def wsgi(environ, start_response):
        line = {
            "id": int(environ["HTTP_X_REQUEST_ID"]),
            "threads": {"worker": threading.get_native_id()},
            "start_ns": time.monotonic_ns(),
            "steps": {},
        }

        if "HTTP_X_PROXY_THREAD" in environ:
            line["proxy_thread"] = int(environ["HTTP_X_PROXY_THREAD"])
        if threading.current_thread() is not threading.main_thread():
            line["threads"]["dispatcher"] = os.getpid()
            line["own_thread"] = os.environ["VARIANT"] == "spawn"

        @contextlib.contextmanager
        def step(name, **threads):
            line["threads"].update(threads)
            begin = time.monotonic_ns()
            yield
            line["steps"][name] = line["steps"].get(name, 0) + time.monotonic_ns() - begin

        handle(step, *environ["PATH_INFO"].split("/")[1:])
        line["end_ns"] = time.monotonic_ns()
        os.write(log, json.dumps(line).encode() + b"\n")
        start_response("200 OK", [("Content-Type", "text/plain"), ("Content-Length", "300")])
        return [b"." * 300]

    return wsgi
