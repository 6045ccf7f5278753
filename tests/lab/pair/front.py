"""Sends the requests that `back` has planned."""

from link import Link
from stage import LOGS, Stage, enter, now

link, stage = Link(), Stage(("192.0.2.20", 80), {"nginx": 80}, [], seconds=0, per_second=0, seed=0)
enter("client")
stage.load(link.receive(), now(), "/tmp/warm-up")
link.send("warm")
schedule = link.receive()


def agree_on_start():
    link.send("recording")
    return link.receive()


stage.perform(schedule, lambda t0: stage.load(schedule, t0, LOGS + "/load.jsonl"), agree_on_start)
