"""Joins the logs of the two guests, with the application's times moved to front's clock."""

import sys

import truth

out = sys.argv[1]
front, back = (truth.lines(f"{out}/{host}/logs/plan.json")[0] for host in ("front", "back"))
for host, plan in ("front", front), ("back", back):
    for service in plan["services"]:
        for item in service, *service["threads"]:
            item["host"] = host
first, last = clocks = truth.lines(out + "/back/logs/clocks.jsonl")
rate = (last["front_ns"] - first["front_ns"]) / (last["back_ns"] - first["back_ns"])
app = truth.lines(out + "/back/logs/app.jsonl")
for line in app:
    for key in "start_ns", "end_ns":
        line[key] = first["front_ns"] + round((line[key] - first["back_ns"]) * rate)
truth.make(
    out,
    back | {"services": front["services"] + back["services"], "application_host": "back"},
    truth.lines(out + "/front/logs/load.jsonl"),
    app,
    clocks=clocks,
    time_base="Requests are on front's CLOCK_MONOTONIC, unless named realtime, and jobs on back's. "
    "Each of `clocks` is one instant on both, to within error_ns.",
)
