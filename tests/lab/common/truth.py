"""truth.py OUT: writes OUT/truth.json from OUT/logs. It never looks at a trace."""

import json
import statistics
import sys
from pathlib import Path

TIME_BASE = "Instants are the guest's CLOCK_MONOTONIC, unless named realtime. Read them as 64-bit integers."


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def save(out, truth):
    """A line for each item of a list, so that grep finds it whole."""

    def text(value):
        return (
            "[\n" + ",\n".join("  " + json.dumps(v) for v in value) + "\n]"
            if isinstance(value, list)
            else json.dumps(value)
        )

    Path(out, "truth.json").write_text(
        "{\n" + ",\n".join(f'"{k}": {text(v)}' for k, v in truth.items()) + "\n}\n"
    )


class Threads:
    def __init__(self, plan):
        self.all = [t for s in plan["services"] for t in s["threads"]]
        self.host = plan.get("application_host")
        self.jobs, self.always = {j["name"]: j for j in plan["jobs"]}, plan["always"]

    def by_tid(self, tid):
        return next(t for t in self.all if t["tid"] == tid and t.get("host") == self.host)

    def by_comm(self, comm):
        return sorted((t for t in self.all if t["comm"] == comm), key=lambda t: t["tid"])

    def workers(self, line):
        """The threads that are known to have worked for the request of this line of the application's log."""
        roles = {
            role: self.by_comm(comm)[-1] for role, comm in self.always.items()
        }  # A master starts before its worker.
        if "proxy_thread" in line:
            roles["proxy"] = self.by_comm("haproxy")[line["proxy_thread"]]
        for role, tid in line["threads"].items():
            ended = role == "worker" and line.get("own_thread")
            roles[role] = (
                self.by_tid(line["threads"]["dispatcher"]) | {"tid": tid} if ended else self.by_tid(tid)
            )
        return [{"role": role, **t} for role, t in roles.items()]

    def named(self, name, request, blockers):
        """name is a role in the request, blocker.ROLE, comm:NAME, a job, or JOB.backend."""
        if name is None:
            return None
        if name.startswith("comm:"):
            return self.by_comm(name[5:])[0]
        first, _, field = name.partition(".")
        if first in self.jobs:
            return self.by_tid(self.jobs[first][field or "tid"])
        workers, role = (blockers[0]["workers"], field) if first == "blocker" else (request["workers"], first)
        return next({k: v for k, v in w.items() if k != "role"} for w in workers if w["role"] == role)


def classify(requests, planned):
    """Sets each request's kind. Returns the undisturbed ones, and a summary of their latencies."""
    for r in requests:
        p = planned[r["id"]]
        r["kind"] = "planted" if "cause" in p else "blocker" if "blocker" in p else "ordinary"
    victims = [r for r in requests if r["kind"] == "planted"]
    for r in requests:
        # A fault begins up to 0.3 s before its request, and its backlog takes a moment to clear.
        near = [
            v["id"]
            for v in victims
            if v["start_ns"] - 300e6 < r["end_ns"] and r["start_ns"] < v["end_ns"] + 250e6
        ]
        r["during"] = near[-1 if r["kind"] == "blocker" else 0] if near and r["kind"] != "planted" else None
    calm = [r for r in requests if r["kind"] == "ordinary" and r["during"] is None]
    latencies = sorted(r["latency_ns"] for r in calm)
    p99 = latencies[int(0.99 * (len(latencies) - 1))]
    for r in requests:
        if r["kind"] == "ordinary" and r["during"] and r["latency_ns"] > p99:
            r["kind"] = "collateral"
        r["collateral"] = r["kind"] in ("collateral", "blocker")
    return calm, {
        "count": len(calm),
        "median_ns": statistics.median_low(latencies),
        "p99_ns": p99,
        "max_ns": latencies[-1],
    }


def explain(r, p, requests, calm, threads):
    def took(q):
        return q["latency_ns"] if p["step"] == "total" else q["steps_ns"].get(p["step"])

    usual = statistics.median_low([t for t in map(took, calm) if t is not None] or [0])
    blockers = [q for q in requests if q["during"] == r["id"] and q["kind"] == "blocker"]
    return {
        "id": r["id"],
        "cause": p["cause"],
        **{key: threads.named(p.get(key), r, blockers) for key in ("where", "culprit", "behind")},
        "function": p.get("function"),
        "step": p["step"],
        "latency_ns": r["latency_ns"],
        "extra_ns": took(r) - usual,
        "sentence": p["sentence"],
        "blockers": [q["id"] for q in blockers],
        "collateral": [q["id"] for q in requests if q["during"] == r["id"] and q["kind"] == "collateral"],
    }


def make(out, plan, requests, app_lines, **more):
    app, planned, threads = (
        {a["id"]: a for a in app_lines},
        {r["id"]: r for r in plan["schedule"]},
        Threads(plan),
    )
    for r in requests:
        assert r["status"] == 200, r
        a = app[r["id"]]
        r.update(
            client_port=a.get("client_port", r["client_port"]),
            latency_ns=r["end_ns"] - r["start_ns"],
            worker_tid=a["threads"]["worker"],
            backend_tid=a["threads"].get("backend"),
            workers=threads.workers(a),
            steps_ns={
                "before_app": a["start_ns"] - r["start_ns"],
                **a["steps"],
                "after_app": r["end_ns"] - a["end_ns"],
            },
        )
    calm, undisturbed = classify(requests, planned)
    planted = [
        explain(r, planned[r["id"]], requests, calm, threads) for r in requests if r["kind"] == "planted"
    ]
    save(
        out,
        {
            "time_base": TIME_BASE,
            **more,
            "undisturbed": undisturbed,
            "planted": planted,
            "jobs": plan["jobs"],
            "services": plan["services"],
            "requests": requests,
        },
    )
    print(len(requests), "requests;", undisturbed)
    for p in planted:
        print(
            f"{p['id']:4} {p['cause']:15} {p['latency_ns'] / 1e6:6.0f} ms,",
            f"{p['extra_ns'] / 1e6:6.0f} extra in {p['step']};",
            len(p["collateral"]),
            "collateral",
        )
    escaped = [
        p["id"] for p in planted if p["extra_ns"] < max(2 * undisturbed["p99_ns"], p["latency_ns"] / 2)
    ]
    if escaped:
        sys.exit(f"requests {escaped} escaped their faults, or the machine was too busy; record again")


if __name__ == "__main__":
    logs = sys.argv[1] + "/logs/"
    make(sys.argv[1], lines(logs + "plan.json")[0], lines(logs + "load.jsonl"), lines(logs + "app.jsonl"))
