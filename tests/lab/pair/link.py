"""The guests' own connection. As a program, logs how the clocks differ."""

import json
import os
import socket
import time

FRONT = ("192.0.2.1", 9000)


class Link:
    def __init__(self):
        if socket.gethostname() == "front":
            with socket.create_server(FRONT) as server:
                server.settimeout(600)
                self.socket = server.accept()[0]
        else:
            self.socket = self.connect()
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines = self.socket.makefile()

    @staticmethod
    def connect():
        for _ in range(2000):
            try:
                return socket.create_connection(FRONT)
            except OSError:
                time.sleep(0.3)
        raise TimeoutError("front does not answer")

    def send(self, value):
        self.socket.sendall(json.dumps(value).encode() + b"\n")

    def receive(self):
        return json.loads(self.lines.readline())


def probe(link):
    before = time.monotonic_ns()
    link.send(None)
    front, front_wall = link.receive()
    after, wall = time.monotonic_ns(), time.time_ns()
    half = (after - before) // 2
    return {
        "back_ns": after - half,
        "front_ns": front,
        "back_realtime_ns": wall - half,
        "front_realtime_ns": front_wall,
        "error_ns": half,
    }


if __name__ == "__main__":
    link = Link()
    if socket.gethostname() == "front":
        for _ in range(200):
            link.receive()
            link.send([time.monotonic_ns(), time.time_ns()])
    else:
        with open(os.environ["LOGS"] + "/clocks.jsonl", "a") as log:
            print(json.dumps(min((probe(link) for _ in range(200)), key=lambda p: p["error_ns"])), file=log)
