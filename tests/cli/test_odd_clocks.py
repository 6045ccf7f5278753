"""Timestamps that step back or wrap, and files that hold the packets of several CPUs."""

import random
import struct

import pytest

from kernel_traces import SLEEPING, KernelTrace
from program_trace import columns, event, write_program_trace
from stamped_traces import ctf2, printed_times, stamped_trace, tsdl
from tiny_traces import write_trace

MS, SECOND = 10**6, 10**9
PERIOD = 67_108_864_000  # Of 32 bits at 64 MHz.
WRAP = 2**32


def bounded(times, begin, end):
    return {"timestamp_begin": begin, "timestamp_end": end, "events": times}


def disorderly(chance, bits, count, near_wraps):
    """Times that now and then step back a little, go far forward, or go almost a whole wrap forward."""
    wrap, times = 2**bits, [2**bits // 4]
    while len(times) < count:
        kind = chance.randrange(12)
        if kind == 0 and times[-1] == max(times):
            times.append(times[-1] - chance.randint(1, wrap // 256))
        elif kind == 1:
            times.append(times[-1] + chance.randint(wrap // 2, wrap - wrap // 32))
        elif kind == 2 and near_wraps:
            times.append(times[-1] + wrap - chance.randint(wrap // 256 + 1, wrap // 64))
        else:
            times.append(max(times) + chance.randint(1, wrap // 64))
    return times


@pytest.mark.parametrize("seed", range(36))
def test_narrow_stamps_give_the_true_times(sextant, tmp_path, seed):
    chance = random.Random(seed)
    bits, frequency = chance.choice([8, 12, 16, 24, 27, 32, 40]), chance.choice([10**9, 10**8, 10**7])
    framing = ["none", "sizes", "narrow bounds", "bounds"][seed % 4]
    times = disorderly(chance, bits, 300, near_wraps=framing == "bounds")
    file = times
    if framing != "none":
        runs = [times[start : start + 30] for start in range(0, len(times), 30)]
        file = [{"events": run} if framing == "sizes" else bounded(run, min(run), max(run)) for run in runs]
    bound_bits = 32 if framing == "narrow bounds" and bits <= 32 else 64
    language = chance.choice([tsdl, ctf2])
    trace = stamped_trace(
        tmp_path / "t", file, bits=bits, frequency=frequency, language=language, bound_bits=bound_bits
    )
    truth = [time * (10**9 // frequency) for time in times]

    def same(found, expected):  # Away from 1 GHz, times go through a double.
        return len(found) == len(expected) and all(
            abs(a - b) <= 1 + b // 2**50 for a, b in zip(found, expected, strict=True)
        )

    read = printed_times(sextant, trace)
    assert same(read, truth)
    low, high = sorted(chance.sample(read, 2))
    span = ("--begin", f"{low}ns", "--end", f"{high}ns", "--jobs", chance.randint(1, 3))
    assert printed_times(sextant, trace, *span) == [time for time in read if low <= time <= high]
    sextant("convert", "--as", chance.choice(["ctf", "ctf2"]), "-o", tmp_path / "out", trace, status=0)
    assert printed_times(sextant, tmp_path / "out") == read
    assert printed_times(sextant, tmp_path / "out", *span) == [time for time in read if low <= time <= high]


@pytest.mark.parametrize(
    ("times", "begin", "end"),
    [
        ([1000, 3000, WRAP + 2000, WRAP + 4000], 0, WRAP + 5000),
        ([1000, 3000, 2000, 4000], 0, 5000),
        ([1000, 3000, 2000, 4000], 0, 100 * SECOND),
        ([SECOND, 2 * SECOND, SECOND + 5, 2 * SECOND + 5], 0, 3 * SECOND),
        ([4000, 6000], 5000, 7000),
        ([WRAP + 4000, WRAP + 6000], 5000, 100 * SECOND),
    ],
    ids=["pause", "late", "closed late", "very late", "before its packet", "pause at first"],
)
def test_a_packets_bounds_choose_between_a_pause_and_a_step_back(sextant, tmp_path, times, begin, end):
    assert printed_times(sextant, stamped_trace(tmp_path, [bounded(times, begin, end)])) == times


@pytest.mark.parametrize(("tracer", "third"), [("lttng-ust", WRAP + 2000), ("other", 2000)])
def test_lttng_never_steps_back_unless_the_user_insists(sextant, tmp_path, tracer, third):
    metadata = f"""/* CTF 1.8 */
        typealias integer {{ size = 16; }} := u16; typealias integer {{ size = 32; }} := u32;
        typealias integer {{ size = 64; }} := u64;
        trace {{ major = 1; minor = 8; byte_order = le; }}; env {{ tracer_name = "{tracer}"; }};
        stream {{ event.header := struct {{
            enum : u16 {{ compact = 0 ... 65534, extended = 65535 }} id;
            variant <id> {{
                struct {{ u32 timestamp; }} compact; struct {{ u32 id; u64 timestamp; }} extended;
            }} v;
        }}; }};
        event {{ name = e; id = 0; }};"""
    trace = write_trace(tmp_path, metadata, {"s": struct.pack("<HIHIHI", 0, 1000, 0, 3000, 0, 2000)})
    assert printed_times(sextant, trace) == [1000, 3000, third]
    assert printed_times(sextant, trace, "--reordered") == [1000, 3000, 2000]


def test_a_delta_back_is_negative(sextant, tmp_path):
    trace = stamped_trace(tmp_path, [1000, 3000, 2000, 1999])
    assert "(-0.000001000)" in sextant("print", trace).stdout
    assert "(-0.000000001)" in sextant("print", trace).stdout
    assert "(-000000001000)" in sextant("print", "--clock-cycles", trace).stdout
    assert "delta = -0.000001000" in sextant("print", "--names", "all", trace).stdout


def test_a_seek_finds_an_event_that_a_late_one_put_in_the_chunk_before(sextant, tmp_path):
    runs = [list(range(10 * first, 10 * (first + 70_000), 10)) for first in (1, 70_001)]
    runs[1][0] -= 15
    trace = stamped_trace(tmp_path, [bounded(run, run[0], run[-1]) for run in runs])
    assert printed_times(sextant, trace, "--begin", "700000ns", "--end", "700020ns") == [700_000, 700_020]


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("language", [tsdl, ctf2])
def test_unwrap_takes_the_period_of_a_scaled_counter(sextant, tmp_path, bits, language):
    times = list(range(SECOND, 200 * SECOND, SECOND))
    times[100] = times[99] - 1000
    trace = stamped_trace(tmp_path, [time % PERIOD for time in times], bits=bits, language=language)
    assert printed_times(sextant, trace, "--unwrap", "67.108864s") == times


def test_a_period_counts_in_the_clocks_own_cycles(sextant, tmp_path):
    trace = stamped_trace(tmp_path, [400, 900, 100, 600], frequency=1000)
    assert printed_times(sextant, trace, "--unwrap", "1s") == [n * MS for n in (400, 900, 1100, 1600)]


@pytest.mark.parametrize("command", ["print", "stats", "latency", "info"])
@pytest.mark.parametrize("option", ["32", "60s"])
def test_an_unwrap_that_cannot_fit_the_values_says_so(sextant, tmp_path, command, option):
    trace = stamped_trace(tmp_path, [65 * SECOND, 66 * SECOND, SECOND, 2 * SECOND], bits=64)
    assert (
        "cannot give the timestamp 65000000000"
        in sextant(command, "--unwrap", option, trace, status=2).stderr
    )


@pytest.mark.parametrize("option", ["64", "-1s", "0s", "many", ""])
def test_a_malformed_unwrap_is_refused(sextant, demo_trace, option):
    assert "--unwrap" in sextant("stats", f"--unwrap={option}", demo_trace, status=2).stderr


# Three jobs of 100, 300 and 200 ms. The counter wraps during the second.
JOBS = [time * MS for time in (66_000, 66_100, 67_000, 67_300, 68_000, 68_200)]


@pytest.mark.parametrize("framing", ["none", "one packet", "a packet each"])
def test_a_latency_across_a_step_is_unknown(sextant, tmp_path, framing):
    times = [time % PERIOD for time in JOBS]
    file = {
        "none": times,
        "one packet": [bounded(times, times[0], times[-1])],
        "a packet each": [bounded([time], time, time) for time in times],
    }[framing]
    trace = stamped_trace(tmp_path, file, bits=64)
    summary = sextant.json("latency", trace)["summary"][0]
    assert (summary["pairs"], summary["doubtful"], summary["min"], summary["max"]) == (
        3,
        1,
        100 * MS,
        200 * MS,
    )
    sextant("latency", "--check", "max<1s", trace, status=4)
    assert sextant.json("latency", "--unwrap", "67.108864s", trace)["summary"][0]["max"] == 300 * MS
    assert [row["kind"] for row in sextant.json("info", trace)["losses"]] == ["time"]


def test_a_step_that_no_pair_spans_fails_no_check(sextant, tmp_path):
    trace = stamped_trace(tmp_path, [time % PERIOD for time in JOBS[:2] + JOBS[4:]], bits=64)
    sextant("latency", "--check", "max<1s && pairs==2 && lost_events==0", trace, status=0)


def test_why_does_not_call_a_request_across_a_step_quick(sextant, tmp_path):
    story = sextant(
        "why", stamped_trace(tmp_path, [time % PERIOD for time in JOBS], bits=64), status=0
    ).stdout
    assert "of 2 " in story
    assert "How long 1 more took is unknown" in story


def test_streams_that_step_together_keep_their_distance(sextant, tmp_path):
    events = [(time % PERIOD, n) for n, time in enumerate(JOBS)]
    summary = sextant.json("latency", stamped_trace(tmp_path, events[::2], events[1::2], bits=64))["summary"][
        0
    ]
    assert (summary["pairs"], summary["doubtful"], summary["min"], summary["max"]) == (
        3,
        1,
        100 * MS,
        200 * MS,
    )


def test_one_wild_stamp_costs_no_other_pair(sextant, tmp_path):
    times = [*JOBS[:3], 2**50, *JOBS[4:]]
    pairs = sextant.json("latency", "--table", "pairs", stamped_trace(tmp_path, times, bits=64))["pairs"]
    assert columns(pairs, "start", "latency") == [(JOBS[0], 100 * MS), (JOBS[4], 200 * MS)]


def test_a_call_across_a_step_has_no_duration(sextant, tmp_path):
    names = ["cyg_profile:func_entry", "cyg_profile:func_exit"]
    events = [event(time % PERIOD, names[n % 2], 0x1000 + n // 2) for n, time in enumerate(JOBS)]
    rows = sextant.json("calls", write_program_trace(tmp_path, events))["functions"]
    assert sorted(row["total"] for row in rows if row["total"]) == [100 * MS, 200 * MS]


def wrapped_kernel_trace(folder):
    """On each of two CPUs, a thread makes a call and takes an interrupt during each of the jobs."""
    trace = KernelTrace(cpus=2, begin=65 * SECOND)
    for cpu in range(2):
        for start, end in zip(JOBS[::2], JOBS[1::2], strict=True):
            trace.wake(start - 2 * MS, cpu, 7 + cpu)
            trace.switch(start - MS, cpu, 0, 7 + cpu)
            trace.syscall(start, end, cpu, "read", fd=3)
            trace.irq(start + MS, end - MS, cpu, 5)
            trace.switch(end + MS, cpu, 7 + cpu, 0, SLEEPING)
    trace.write(folder)
    for cpu in range(2):
        data = (folder / f"channel0_{cpu}").read_bytes()
        for time in (time + shift * MS for time in JOBS for shift in range(-2, 2)):
            data = data.replace(struct.pack("<Q", time), struct.pack("<Q", time % PERIOD))
        (folder / f"channel0_{cpu}").write_bytes(data)
    return folder


@pytest.mark.parametrize("converted", [False, True])
def test_kernel_timings_and_states_leave_out_what_crosses_a_step(sextant, tmp_path, converted):
    trace = wrapped_kernel_trace(tmp_path / "in")
    if converted:
        sextant("convert", "-o", tmp_path / "out", trace, status=0)
        trace = tmp_path / "out"
    assert [row["unknown"] for row in sextant.json("cpus", trace)["cpus"]] == [None, None]
    for command, less in ("syscalls", 0), ("irqs", 2 * MS):
        row = next(iter(sextant.json(command, trace).values()))[0]
        assert (row["count"], row["min"], row["max"]) == (4, 100 * MS - less, 200 * MS - less)
    for row in sextant.json("threads", trace)["threads"]:
        if row["tid"]:
            assert 304 * MS <= row["running"] < 310 * MS
            assert row["unknown"] is None


def by_cpu(cpu, times, **more):
    return {"cpu_id": cpu, "events": times, **more}


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("bounds", [False, True])
@pytest.mark.parametrize("numbering", [None, "each", "one"])
def test_the_packets_of_several_cpus_in_one_file_are_merged(sextant, tmp_path, bits, bounds, numbering):
    chance, packets = random.Random(bits), []
    for cpu in range(3):
        times = sorted(chance.sample(range(20 * SECOND), 200))
        packets += [by_cpu(cpu, times[n * 10 : n * 10 + 10], packet_seq_num=n) for n in range(20)]
    packets.sort(key=lambda packet: packet["events"][-1])
    for n, packet in enumerate(packets):
        packet["packet_seq_num"] = n if numbering == "one" else packet["packet_seq_num"]
        if not numbering:
            del packet["packet_seq_num"]
        if bounds:
            packet.update(timestamp_begin=packet["events"][0], timestamp_end=packet["events"][-1])
    trace = stamped_trace(tmp_path / "t", packets, bits=bits, language=ctf2 if bounds else tsdl)
    truth = sorted(time for packet in packets for time in packet["events"])
    assert printed_times(sextant, trace) == truth
    assert printed_times(sextant, trace, "--begin", f"{truth[300]}ns") == truth[300:]
    assert sextant("info", trace, status=0).stderr == ""
    sextant("convert", "-o", tmp_path / "out", trace, status=0)
    assert printed_times(sextant, tmp_path / "out") == truth


def test_cpus_that_take_turns_share_one_clock(sextant, tmp_path):
    times = list(range(SECOND, 20 * SECOND, SECOND))
    packets = [by_cpu(0, times[:2]), by_cpu(1, times[2:12]), by_cpu(0, times[12:])]
    assert printed_times(sextant, stamped_trace(tmp_path, packets)) == times
