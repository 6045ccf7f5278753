"""`memory`: heaps and kernel pages."""

import re
import shutil
from collections import Counter

from program_trace import columns, event, read_events, write_program_trace

EVENTS = [
    event(10, ":malloc", 100, 0xA, ip=0x51),
    event(11, ":malloc", 7, 0xA, vpid=2, ip=0x51),
    event(20, "calloc", 3, 10, 0xB, ip=0x52),
    event(30, "realloc", 0xA, 200, 0xC, ip=0x53),
    event(31, "realloc", 0xC, 999, 0),  # Fails.
    event(32, "posix_memalign", 0xF, 999, 12),  # Fails.
    event(40, ":memalign", 8, 0xD, ip=0x52),
    event(41, "posix_memalign", 0xE, 16, 0, ip=0x54),
    event(50, "free", 0xC, vtid=9),
    event(51, "free", 0),
    event(52, "free", 0x99),
    event(60, "realloc", 0xE, 0, 0),  # Frees.
]


def test_every_allocator_is_followed_in_each_process(sextant, tmp_path):
    tables = sextant.json("memory", "--steps", 2, write_program_trace(tmp_path, EVENTS))
    heaps = columns(tables["heaps"], "pid", "peak", "held", "allocated", "allocations", "unmatched_frees")
    assert heaps == [(1, 254, 38, 354, 5, 1), (2, 7, 7, 7, 1, 0)]
    assert columns(tables["unfreed"], "pid", "address", "bytes", "blocks") == [
        (1, "0x52", 38, 2),
        (2, "0x51", 7, 1),
    ]
    assert columns(tables["timeline"], "peak", "held") == [(230, 230), (254, 38), (7, 7), (7, 7)]


def test_a_span_keeps_earlier_state_and_a_filter_keeps_frees(sextant, tmp_path):
    trace = write_program_trace(tmp_path, EVENTS)
    tables = sextant.json("memory", "--begin", "+25ns", "--end", "+35ns", trace)
    assert columns(tables["heaps"], "peak", "held", "allocated") == [(254, 254, 24), (7, 7, 0)]
    assert columns(tables["unfreed"], "bytes") == [(16,), (8,)]
    tables = sextant.json("memory", "--filter", "size >= 100", trace)
    assert columns(tables["heaps"], "peak", "held", "allocated") == [(200, 0, 300)]


def test_a_block_whose_free_may_be_lost_is_no_leak(sextant, tmp_path):
    packets = [event(10, ":malloc", 100, 0xA)], [], [event(50, ":malloc", 5, 0xB)]
    tables = sextant.json("memory", write_program_trace(tmp_path, *packets))
    assert columns(tables["heaps"], "held", "uncertain") == [(5, 100)]
    assert columns(tables["unfreed"], "bytes") == [(5,)]


def test_a_real_heap_agrees_with_a_naive_replay(sextant, shared, babeltrace2):
    trace = shared / "traces/tracecompass/memory"
    blocks, held, peak, allocated = {}, Counter(), Counter(), Counter()
    # It has no vpid, and two of its four programs use the same addresses.
    for _, name, fields in read_events(babeltrace2, trace, "libc"):
        tid = fields["vtid"]
        held[tid] -= blocks.pop((tid, fields["ptr"]), 0)
        if name.endswith("malloc"):
            blocks[tid, fields["ptr"]] = fields["size"]
            held[tid] += fields["size"]
            allocated[tid] += fields["size"]
            peak[tid] = max(peak[tid], held[tid])
    rows = columns(sextant.json("memory", trace)["heaps"], "tid", "peak", "held", "allocated")
    assert sorted(rows) == sorted((tid, peak[tid], held[tid], allocated[tid]) for tid in peak)
    assert "-t vpid" in sextant("memory", trace).stderr


def test_pages_agree_with_a_naive_replay(sextant, shared, babeltrace2):
    trace = shared / "traces/lab/awkward/kmem/trace"
    running, forked, owners, allocated, depth = {}, {}, {}, Counter(), Counter()
    for _, name, fields in read_events(babeltrace2, trace, "kmem|sched_switch|process_fork|irq_|_expire_"):
        cpu = fields["cpu_id"]
        depth[cpu] = max(0, depth[cpu] + name.endswith("_entry") - name.endswith("_exit"))
        if name == "sched_switch":
            running[cpu] = fields["next_tid"]
        elif name == "sched_process_fork" and fields["child_pid"] > 300:
            forked[fields["child_tid"]] = fields["child_pid"]
        elif name.startswith("kmem"):
            for page in range(fields["pfn"], fields["pfn"] + (1 << fields["order"])):
                owners.pop(page, None)
                if name.endswith("alloc"):
                    owners[page] = None if depth[cpu] else forked.get(running.get(cpu))
                    allocated[owners[page]] += 1
    rows, held = sextant.json("memory", trace)["pages"], Counter(owners.values())
    assert sum(row["held"] for row in rows) == len(owners)
    assert sum(row["allocated"] for row in rows) == allocated.total()
    found = {row["pid"]: (row["allocated"], row["held"]) for row in rows if row["pid"] in forked.values()}
    assert len(found) > 3
    assert found == {pid: (allocated[pid], held[pid]) for pid in allocated if pid}


def test_without_processes_a_free_by_another_thread_still_counts(sextant, tmp_path):
    events = [event(10, ":malloc", 100, 0xA), event(20, "free", 0xA, vtid=2)]
    tables = sextant.json("memory", write_program_trace(tmp_path, events, contexts=["vtid"]))
    assert columns(tables["heaps"], "tid", "peak", "held") == [(1, 100, 0)]


def test_a_call_site_is_placed_in_a_library_that_a_real_program_loaded(
    sextant, shared, babeltrace2, tmp_path
):
    """The recording has no allocations, so the event that its library fires is declared to be one."""
    real = shared / "traces/tracecompass/debuginfo-test-app4"
    for stream in real.glob("channel*"):
        shutil.copyfile(stream, tmp_path / stream.name)
    metadata = babeltrace2("-o", "ctf-metadata", real).stdout
    fields = "integer { size = 8; } ptr; integer { size = 24; } size;"
    metadata = re.sub(r"integer.*_my_integer_field;", fields, metadata)
    (tmp_path / "metadata").write_text(
        metadata.replace("my_provider:my_first_tracepoint", "lttng_ust_libc:malloc")
    )
    text = babeltrace2(real).stdout
    ip = int(re.search(r"my_first_tracepoint.*? ip = (\w+)", text)[1], 16)
    loads = re.findall(r'dlopen.*baddr = (\w+), memsz = (\d+), path = "(.*?)"', text)
    expected = [
        (path, hex(ip - int(at, 16))) for at, size, path in loads if 0 <= ip - int(at, 16) < int(size)
    ]
    tables = sextant.json("memory", tmp_path)
    assert len(expected) == 1
    assert columns(tables["unfreed"], "binary", "address") == expected
    assert "--elf" in tables["binaries"][0]["advice"]


def allocate(time, pointer, *stack, size=10, ip=0x1010):
    """A malloc inside these functions, the outermost first."""
    entries = [event(time + i, "cyg_profile:func_entry", at) for i, at in enumerate(stack)]
    exits = [event(time + 11 + i, "cyg_profile:func_exit", at) for i, at in enumerate(stack[::-1])]
    return [*entries, event(time + 10, "malloc", size, pointer, ip=ip), *exits]


def test_a_leak_leads_with_the_caller_on_which_its_fate_depends(sextant, tmp_path):
    get, keep, scratch, serve, timer, parse, text_alloc = range(0x1000, 0x1700, 0x100)
    names = "get", "keep", "scratch", "serve", "timer", "parse", "text_alloc"
    listing = tmp_path / "symbols.txt"
    listing.write_text("".join(f"{0x1000 + 0x100 * i:x} 100 T {name}\n" for i, name in enumerate(names)))
    events = []
    for i in range(1, 21):
        time, outer = 1000 * i, serve if i % 2 else timer
        events += [*allocate(time, 8, serve, scratch, get), event(time + 50, "free", 8)]
        events += allocate(time + 100, 0x100 * i, outer, keep, get, size=100)
        # It loses every fifth block, whoever calls it.
        events += allocate(time + 200, 0x100 * i + 8, outer, parse, ip=parse + 16)
        events += [event(time + 250, "free", 0x100 * i + 8)] * bool(i % 5)
    events += allocate(30_000, 16, serve, text_alloc, size=1, ip=text_alloc + 16)
    rows = sextant.json("memory", "--symbols", listing, write_program_trace(tmp_path, events))["unfreed"]
    assert columns(rows, "function", "bytes", "stack") == [
        ("keep", 2000, "...;keep;get"),
        ("parse", 40, "...;parse"),
        ("serve", 1, "serve;text_alloc"),
    ]


def test_a_recorded_leak_is_blamed_on_its_owner(sextant, shared):
    folder = shared / "traces/mailbox/calls"
    leak = sextant.json("memory", "--symbols", folder / "symbols.txt", folder / "trace")["unfreed"][0]
    assert columns([leak], "function", "bytes", "stack") == [
        ("cache_insert", 180_000, "handle;cache_insert;xmalloc")
    ]
    assert leak["address"] == sextant.json("memory", folder / "trace")["unfreed"][0]["function"]


def test_an_address_reads_alike_in_every_command(sextant, shared):
    trace = shared / "traces/mailbox/calls/trace"
    listed = (line.split() for line in (trace.parent / "symbols.txt").read_text().splitlines())
    address = next(hex(int(at, 16)) for at, _, name in listed if name == "compact")
    pair = "--from", "func_entry", "--to", "func_exit", "--key", "addr,$tid"
    for command in ["calls"], ["spans"], ["stats", "--by", "addr"], ["latency", *pair], ["why", *pair]:
        text = sextant(*command, trace, status=0).stdout
        assert address in text and str(int(address, 16)) not in text.split()
