"""Zephyr's CTF tracing, whose events often leave something out."""

import struct

import pytest

from test_models import PACKET_STREAM, pick, write

SENSOR, LOGGER, IDLE = (0x100, b"sensor"), (0x200, b"logger"), (0x300, b"idle")
OF_A_THREAD = ["thread_switched_in", "thread_switched_out", "thread_sched_ready", "thread_sched_pend"]
OF_A_THREAD += ["thread_suspend", "thread_resume", "thread_abort"]
BARE = [
    "isr_enter",
    "isr_exit",
    "isr_exit_to_scheduler",
    "idle",
    "semaphore_take_blocking",
    "mutex_lock_blocking",
]
BARE += ["msgq_get_blocking", "msgq_get_exit", "condvar_signal_blocking", "thread_sleep_enter"]
IN, OUT = OF_A_THREAD[:2]


def zephyr(folder, script, cpu_in=None, named=True):
    """A step is a time, an event, its thread if it has one, and with `cpu_in` its CPU."""
    header, context, payload = (
        f"u8 {cpu_in[1]};" if cpu_in and cpu_in[0] == place else ""
        for place in ("header", "context", "payload")
    )
    stream = f"stream {{ event.header := struct {{ u32 timestamp; u8 id; {header} }};"
    stream += f"event.context := struct {{ {context} }}; }};"
    thread = "u32 thread_id;" + " letter name[20];" * named
    events = dict.fromkeys(OF_A_THREAD, payload + thread) | dict.fromkeys(BARE, payload)
    data = b""
    for time, name, *rest in script:
        data += struct.pack("<IB", time, list(events).index(name)) + (bytes([rest.pop()]) if cpu_in else b"")
        data += struct.pack("<I20s", *rest[0])[: 24 if named else 4] if rest else b""
    return write(folder, stream, events, stream=data)


def switch(time, old, new):
    return [(time, OUT, old), (time, IN, new)]


def cpus(sextant, trace):
    return [pick(row, "busy", "idle", "irq", "unknown") for row in sextant.json("cpus", trace)["cpus"]]


def threads(sextant, trace):
    rows = sextant.json("threads", trace)["threads"]
    return {row["tid"]: pick(row, "running", "runnable", "blocked", "unknown") for row in rows if row["tid"]}


def interrupts(sextant, trace):
    rows = sextant.json("irqs", trace)["worst"]
    return sorted(pick(row, "start", "duration", "nested", "cpu", "tid", "comm") for row in rows)


@pytest.mark.parametrize(
    "cpu_in", [("header", "cpu_id"), ("context", "cpu_id"), ("payload", "core_id"), ("payload", "cpu")]
)
def test_each_cpu_has_its_own_thread_and_interrupts(sextant, tmp_path, cpu_in):
    script = [(100, IN, SENSOR, 0), (110, IN, LOGGER, 1), (200, "isr_enter", 1), (205, "isr_enter", 0)]
    script += [(210, "isr_exit", 1), (235, "isr_exit", 0), (1090, OUT, LOGGER, 1), (1100, OUT, SENSOR, 0)]
    trace = zephyr(tmp_path, script, cpu_in)
    assert threads(sextant, trace) == {0x100: (1000, 0, 0, 0), 0x200: (980, 0, 0, 10)}
    assert cpus(sextant, trace) == [(970, 0, 30, 0), (970, 0, 10, 20)]
    assert interrupts(sextant, trace) == [(200, 10, 0, 1, 0x200, "logger"), (205, 30, 0, 0, 0x100, "sensor")]


def test_a_thread_is_on_one_cpu_at_a_time(sextant, tmp_path):
    script = [(100, IN, SENSOR, 0), (300, IN, SENSOR, 1), (400, IN, LOGGER, 0), (500, OUT, SENSOR, 1)]
    trace = zephyr(tmp_path, script, ("context", "cpu_id"))
    assert threads(sextant, trace)[0x100] == (400, 0, 0, 0)
    assert cpus(sextant, trace) == [(300, 0, 0, 100), (200, 0, 0, 200)]


@pytest.mark.parametrize(
    "ending", [switch(160, SENSOR, LOGGER), [(160, "isr_exit_to_scheduler")], [(160, "idle")]]
)
def test_what_cannot_happen_in_an_interrupt_ends_it(sextant, tmp_path, ending):
    script = [(100, IN, SENSOR), (150, "isr_enter"), (154, "isr_enter"), *ending]
    trace = zephyr(tmp_path, [*script, (300, "isr_enter"), (310, "isr_exit"), (1000, "isr_exit")])
    assert cpus(sextant, trace) == [(880, 0, 20, 0)]
    assert [row[:3] for row in interrupts(sextant, trace)] == [(150, 10, 6), (154, 6, 0), (300, 10, 0)]


@pytest.mark.parametrize(
    ("middle", "cpu", "sensor"),
    [
        ([(200, OUT, SENSOR), (900, OUT, LOGGER)], (200, 0, 0, 700), (200, 0, 0, 700)),
        ([(900, OUT, LOGGER)], (100, 0, 0, 800), (100, 0, 0, 800)),
        ([(200, IN, LOGGER), (900, OUT, LOGGER)], (900, 0, 0, 0), (200, 0, 0, 700)),
        (
            [*switch(200, SENSOR, IDLE), (300, OUT, IDLE), (900, OUT, LOGGER)],
            (200, 100, 0, 600),
            (200, 0, 0, 700),
        ),
        ([(200, OUT, SENSOR), (210, "idle"), (900, OUT, IDLE)], (200, 700, 0, 0), (200, 0, 0, 700)),
    ],
    ids=["no in", "neither", "no out", "no in after idle", "no in for idle"],
)
def test_a_missing_switch_is_not_made_up(sextant, tmp_path, middle, cpu, sensor):
    trace = zephyr(tmp_path, [(100, IN, SENSOR), *middle, (900, IN, SENSOR), (1000, OUT, SENSOR)])
    assert (cpus(sextant, trace), threads(sextant, trace)[0x100]) == ([cpu], sensor)
    assert IDLE[0] not in threads(sextant, trace)
    rows = sextant.json("threads", "--at", "500ns", trace)["threads"]
    assert "running" not in [row["status"] for row in rows if row["comm"] == "sensor"]


@pytest.mark.parametrize(
    ("before", "away", "waits"),
    [
        (["semaphore_take_blocking"], [], (0, 800, 0)),
        (["mutex_lock_blocking", "isr_enter", "isr_exit"], [], (0, 800, 0)),
        (["thread_sleep_enter"], ["thread_resume"], (500, 300, 0)),
        (["thread_sched_pend"], ["thread_sched_ready"], (500, 300, 0)),
        (["semaphore_take_blocking"], ["thread_resume"], (0, 800, 0)),
        ([], ["thread_suspend"], (0, 500, 300)),
        (["condvar_signal_blocking"], [], (0, 0, 800)),
        (["msgq_get_blocking", "msgq_get_exit"], [], (0, 0, 800)),
    ],
)
def test_a_thread_that_said_it_would_wait_is_blocked(sextant, tmp_path, before, away, waits):
    def steps(time, names):
        return [(time, name, SENSOR) if name in OF_A_THREAD else (time, name) for name in names]

    script = [(100, IN, SENSOR), *steps(190, before), *switch(200, SENSOR, LOGGER), *steps(500, away)]
    script += [*switch(1000, LOGGER, SENSOR), (1100, OUT, SENSOR)]
    assert threads(sextant, zephyr(tmp_path, script))[0x100] == (200, *waits)


def test_a_thread_ends_when_it_is_aborted(sextant, tmp_path):
    script = [
        (100, IN, SENSOR),
        (150, "thread_abort", SENSOR),
        *switch(200, SENSOR, LOGGER),
        (900, OUT, LOGGER),
    ]
    assert threads(sextant, zephyr(tmp_path, script))[0x100] == (100, 0, 0, 0)


@pytest.mark.parametrize("named", [True, False], ids=["no thread names", "no such field"])
def test_the_idle_thread_is_known_without_its_name(sextant, tmp_path, named):
    main, idle = (0x100, b"unknown"), (0x300, b"unknown")
    script = [(100, IN, main), *switch(200, main, idle), (210, "idle"), *switch(500, idle, main)]
    trace = zephyr(tmp_path, [*script, *switch(600, main, idle), (900, OUT, idle)], named=named)
    assert (cpus(sextant, trace), list(threads(sextant, trace))) == ([(200, 600, 0, 0)], [0x100])


@pytest.mark.parametrize("last_field", ["cpu_id", "spare"])
def test_all_is_known_again_after_lost_events(sextant, tmp_path, last_field):
    events = dict.fromkeys(OF_A_THREAD, "u32 thread_id; letter name[20];") | dict.fromkeys(BARE, "")

    def packet(begin, lost, script):
        body = b"".join(
            struct.pack("<QB", begin + time, list(events).index(name))
            + (struct.pack("<I20s", *who[0]) if who else b"")
            for time, name, *who in script
        )
        bits = 8 * (32 + len(body))
        return struct.pack("<IIQQII", bits, bits, begin, begin + 1000, lost, 0) + body

    script = [(100, IN, SENSOR), (150, "isr_enter"), (160, "isr_exit"), (190, "semaphore_take_blocking")]
    script += [
        *switch(200, SENSOR, LOGGER),
        *switch(300, LOGGER, IDLE),
        *switch(800, IDLE, SENSOR),
        (900, OUT, SENSOR),
    ]
    data = packet(0, 0, script) + packet(1000, 5, []) + packet(2000, 5, script)
    trace = write(tmp_path, PACKET_STREAM.replace("cpu_id", last_field), events, stream=data)
    after = ["--begin", "2100ns", "--end", "2900ns", trace]
    assert pick(sextant.json("cpus", *after)["cpus"][0], "busy", "idle", "irq", "unknown") == (
        290,
        500,
        10,
        0,
    )
    (sensor,) = sextant.json("threads", "--filter", "$tid == 0x100", *after)["threads"]
    assert pick(sensor, "running", "blocked") == (200, 600)
    assert [row[0] for row in interrupts(sextant, trace)] == [150, 2150]
