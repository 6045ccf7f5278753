"""Starts `sextant view` on a free loopback port, and asks it things."""

import http.client
import json
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode, urlsplit

from harness import SANITIZER_REPORT, TIMEOUT_SECONDS


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Viewer:
    """A context manager. On leaving it, the server must end cleanly on `ending`."""

    def __init__(self, sextant, *arguments, ending=signal.SIGTERM):
        self.ending = ending
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [sextant.path, "view", "--no-open", "--port", "0", *arguments]
        self.process = subprocess.Popen(
            command, env=sextant.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self._errors
        )
        self.address = urlsplit(self.process.stdout.readline().decode().removesuffix("\n"))
        assert self.address.hostname == "127.0.0.1", self._stop()
        self.token = parse_qs(self.address.query)["token"][0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        errors = self._stop()
        assert self.process.returncode == 0, errors
        assert not SANITIZER_REPORT.search(errors), errors

    def _stop(self):
        self.process.send_signal(self.ending)
        try:
            self.process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            self.process.kill()
        with self._errors:
            self._errors.seek(0)
            return self._errors.read()

    def request(self, target, headers=None, method="GET", body=None):
        """With the token, unless `headers` gives that header another value or None."""
        headers = {"X-Sextant-Token": self.token, **(headers or {})}
        connection = http.client.HTTPConnection("127.0.0.1", self.address.port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method, target, body, {k: v for k, v in headers.items() if v is not None})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def ask(self, route, /, **parameters):
        """The reply of a route, once the server is no longer busy indexing."""
        target = f"/api/{route}?{urlencode(parameters, doseq=True)}"
        reply = self.request(target)
        if reply.status == 503 and reply.json["busy"]:
            wait_until(lambda: self.get("status", sync=parameters.get("sync", 1))["ready"])
            reply = self.request(target)
        return reply

    def get(self, route, /, **parameters):
        reply = self.ask(route, **parameters)
        assert reply.status == 200, reply.body
        return reply.json

    def send(self, data):
        """A connection on which these bytes were sent."""
        connection = socket.create_connection(("127.0.0.1", self.address.port), timeout=TIMEOUT_SECONDS)
        connection.sendall(data)
        return connection
