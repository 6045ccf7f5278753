"""The viewer's server: how soon it draws, what a reply costs, and how much memory it takes."""

import ctypes
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from bench.case import MB, Finding, Trace, verdict
from bench.measure import RunError
from bench.traces import PROGRAM

PIXELS, ROWS_ON_SCREEN, HUNDREDTHS = 1500, 40, range(10, 100, 20)
MEMORY_LIMIT, COST_LIMIT, LISTING_LIMIT, PATIENCE = 256 * MB, 2, 0.5, 600


class Server:
    def __init__(self, pid: int, port: int, token: str) -> None:
        self.pid, self.token = pid, token
        self.connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)

    def fetch(self, route: str, **parameters: object) -> bytes:
        """Asks until the server is no longer busy."""
        deadline = time.monotonic() + PATIENCE
        while True:
            self.connection.request("GET", f"/api/{route}?{urlencode({**parameters, 'token': self.token})}")
            reply = self.connection.getresponse()
            body = reply.read()
            if reply.status == HTTPStatus.OK:
                return body
            if reply.status != HTTPStatus.SERVICE_UNAVAILABLE or time.monotonic() > deadline:
                raise RunError(f"status {reply.status} from {route}: {body.decode(errors='replace')}")
            time.sleep(0.005)

    def json(self, route: str, **parameters: object) -> Any:
        return json.loads(self.fetch(route, **parameters))

    def cpu(self) -> float:
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise RunError("the server has gone")
        return time.clock_gettime(clock.value)

    def cost(self, runs: int, route: str, **parameters: object) -> tuple[float, int]:
        """The least CPU time of a reply, and its size."""
        costs = []
        for _ in range(runs):
            before = self.cpu()
            size = len(self.fetch(route, **parameters))
            costs.append((self.cpu() - before, size))
        return min(costs)

    def peak_memory(self) -> int:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


@contextmanager
def serve(trace: Path) -> Iterator[Server]:
    """With an empty cache."""
    command = [PROGRAM, "view", "--no-open", "--port", "0", str(trace)]
    with tempfile.TemporaryDirectory(prefix="sextant-bench-") as cache:
        environment = {**os.environ, "SEXTANT_CACHE": cache}
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            try:
                addresses = (re.search(r":(\d+)/\?token=(\w+)", line) for line in process.stdout or ())
                address = next(filter(None, addresses), None)
                if not address:
                    raise RunError("the server printed no address")
                yield Server(process.pid, int(address[1]), address[2])
            finally:
                process.terminate()


def first_picture(server: Server, _runs: int) -> Finding:
    start = time.perf_counter()
    server.fetch("density", buckets=PIXELS)
    picture = time.perf_counter() - start
    still_indexing = not server.json("status")["ready"]
    while not server.json("status")["ready"]:
        time.sleep(0.01)
    ready = time.perf_counter() - start
    # Where there is next to nothing to index, there is nothing to come before.
    return still_indexing or ready < LISTING_LIMIT, f"first picture {picture:.3f} s, indexed {ready:.3f} s"


def listing(server: Server, runs: int) -> Finding:
    server.fetch("rows", view="state")  # Waits for the index.
    cpu, _ = server.cost(1, "rows", view="threads")
    rows = server.json("rows", view="threads")["rows"]
    screen, _ = server.cost(runs, "slices", pixels=PIXELS, rows=",".join(row["id"] for row in rows[:200]))
    return cpu < LISTING_LIMIT, f"{len(rows)} threads listed in {cpu:.3f} s, 200 drawn in {screen:.3f} s"


def zooming(route: str, view: str | None = None, **fixed: object) -> Callable[[Server, int], Finding]:
    """The whole trace against the dearest of some hundredths, which is the one that best fills the screen."""

    def compare(server: Server, runs: int) -> Finding:
        rows = server.json("rows", view=view or "state")["rows"]
        busiest = sorted(rows, key=lambda row: -float(row["activity"]))[:ROWS_ON_SCREEN]
        screen = {"pixels": PIXELS, "rows": ",".join(row["id"] for row in busiest)} if view else {}
        status = server.json("status")
        begin, step = int(status["begin"]), (int(status["end"]) - int(status["begin"])) // 100
        whole = server.cost(runs + 1, route, **screen, **fixed)
        part = max(
            server.cost(runs, route, begin=begin + at * step, end=begin + (at + 1) * step, **screen, **fixed)
            for at in HUNDREDTHS
        )
        figures = [f"{cpu * 1000:.1f} ms and {size / 1000:.0f} kB" for cpu, size in (whole, part)]
        ratio = whole[0] / part[0]
        return ratio <= COST_LIMIT, f"whole {figures[0]}, a hundredth {figures[1]}: {ratio:.2f}x"

    return compare


def tour(server: Server, _runs: int) -> Finding:
    """Every route, for the whole trace. Only those that draw have a limit of time."""
    drawing: dict[str, float] = {}
    for view in "state", "threads", "resources":
        rows = server.json("rows", view=view)["rows"][:ROWS_ON_SCREEN]
        screen = {"pixels": PIXELS, "rows": ",".join(row["id"] for row in rows)}
        if rows:
            drawing[f"{view} slices"] = server.cost(1, "slices", **screen)[0]
            for layer in "wakeups", "packets":
                drawing[f"{view} {layer}"] = server.cost(1, "arrows", layer=layer, **screen)[0]
    drawing["density"] = server.cost(1, "density", buckets=PIXELS)[0]
    drawing["events"] = server.cost(1, "events", count=100)[0]
    asking = {name: server.cost(1, f"run/{name}")[0] for name in ("stats", "latency", "why")}
    asking["sql"] = server.cost(1, "sql", query="select name, count(*) from events group by name")[0]
    asking["messages"] = server.cost(1, "arrows", layer="messages", pixels=PIXELS, rows="")[0]
    if len(server.json("status")["hosts"]) > 1:
        asking["clocks"] = server.cost(1, "clocks")[0]
    dearest = [max(costs.items(), key=lambda item: item[1]) for costs in (drawing, asking)]
    figures = "dearest drawing: {} {:.3f} s; question: {} {:.2f} s".format(*dearest[0], *dearest[1])
    return dearest[0][1] < LISTING_LIMIT, figures


def refusal(words: str) -> Callable[[Server, int], Finding]:
    """The index passes a limit. The timeline says so, and what needs no index still answers."""

    def check(server: Server, _runs: int) -> Finding:
        try:
            server.fetch("rows", view="threads")
        except RunError as error:
            server.fetch("events", count=100)
            return words in str(error), "stops at its limit"
        return False, "did not stop"

    return check


@dataclass(frozen=True)
class ViewerCase:
    """One question for a server of its own, whose peak memory is judged too."""

    label: str
    trace: Trace
    measure: Callable[[Server, int], Finding]

    @property
    def name(self) -> str:
        return f"{self.label}/{self.trace.name}"

    def run(self, trace: Path, runs: int) -> Finding:
        with serve(trace) as server:
            quick, figures = self.measure(server, runs)
            peak = server.peak_memory()
        return verdict(f"{figures}; peak {peak / MB:.0f} MB", speed=quick, memory=peak <= MEMORY_LIMIT)
