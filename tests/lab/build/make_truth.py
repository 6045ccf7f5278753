"""Writes truth.json from the times that each step logged."""

import sys

import truth

CHAIN = {
    "configure": ("timer", None, "sleep slept."),
    "table": ("cpu", "blend_pixels", "generate computed, while docs and lint ran beside it."),
    "compile": ("cpu", None, "gcc's children, cc1 and as, computed."),
    "assets": ("disk", None, "cat read 4 MiB from the throttled disk vdb."),
    "produce": ("cpu", "blend_pixels", "generate computed, while gzip waited for it on a pipe."),
}
out = sys.argv[1]
steps = {s["name"]: s for s in truth.lines(out + "/logs/steps.jsonl")}
planted = [
    {
        "id": i,
        "cause": cause,
        "where": {key: steps[name][key] for key in ("comm", "tid")},
        "culprit": None,
        "function": function,
        "step": name,
        "extra_ns": steps[name]["end_ns"] - steps[name]["start_ns"],
        "sentence": sentence,
    }
    for i, (name, (cause, function, sentence)) in enumerate(CHAIN.items(), 1)
]
truth.save(
    out,
    {
        "time_base": truth.TIME_BASE,
        "process": "make",
        "steps_span_ns": steps["compress"]["end_ns"] - steps["configure"]["start_ns"],
        "planted": planted,
        "steps": list(steps.values()),
    },
)
for p in planted:
    print(f"{p['step']:10} {p['cause']:6} {p['extra_ns'] / 1e6:6.0f} ms")
if steps["lint"]["end_ns"] > steps["compile"]["end_ns"]:
    sys.exit("lint delayed the build, as the machine was too busy; record again")
