"""Runs inside `perf script -s`, and writes each sample as a line of JSON."""

import json


def plain(value):
    return list(value) if isinstance(value, (bytes, bytearray)) else value


def process_event(event, fields=None):
    sample = event["sample"]
    row = {key: sample[key] for key in ("time", "ip", "period", "addr")}
    row |= {key: (sample[key] + 2**31) % 2**32 - 2**31 for key in ("cpu", "pid", "tid")}
    row["name"], row["comm"] = event["ev_name"], event["comm"]
    row["callchain"] = [frame["ip"] for frame in event["callchain"]]
    row["branches"] = [[branch["from"], branch["to"]] for branch in event["brstack"]]
    row["fields"] = fields
    print(json.dumps(row))


def trace_unhandled(_name, _context, fields, event):
    process_event(
        event, {key: plain(value) for key, value in fields.items() if not key.startswith("common_")}
    )
