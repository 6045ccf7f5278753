"""Why a message was late, and which rank an MPI call waited for."""

import json

import pytest

from kernel_traces import SLEEPING, KernelTrace
from span_traces import Program, pick, write_symbols

PERIOD, WORK, STALL, STALLED = 10_000, 1000, 45_000, 20
HELD_UP = range(STALLED + 1, STALLED + 5)
FUNCTIONS = {"loop": 0x1000, "next": 0x1100, "serve": 0x1200, "query": 0x1300, "rebuild": 0x1400}


def mailbox(spans=True, calls=False, transit=None, delay=8000):
    """Thread 1 sends to thread 2, and job STALLED takes long. `transit` delays one job on its way.

    Gives the program, and when each job was sent, taken and done."""
    program, free, times = Program(), 10, []
    for job in range(60):
        sent = PERIOD * (job + 1)
        taken = max(sent + (delay if job == transit else 100), free + 50)
        done = taken + (STALL if job == STALLED else WORK)
        fields = {"job": job, "verb": "rebuild" if job == STALLED else "query"}
        program.event(sent, 1, "pool:task_enqueue", **fields)
        program.event(taken, 2, "pool:task_dequeue", **fields)
        if spans:
            program.span(taken + 20, done - 20, 2, "pool:run", verbs=("start", "finish"), **fields)
        if calls:
            program.call(free + 10, taken - 10, 2, FUNCTIONS["next"])
            program.call(taken + 10, done - 10, 2, FUNCTIONS["serve"])
            program.call(taken + 30, done - 30, 2, FUNCTIONS[fields["verb"]])
        free = done
        times.append((sent, taken, done))
    if calls:
        program.call(1, free + 10, 2, FUNCTIONS["loop"])
    return program, times


def first_causes(sextant, *arguments):
    causes = sextant.json("why", "--service", "task", "--top", 100, *arguments)["causes"]
    return {row["job"]: row for row in causes if row["rank"] == 1 and row["slow"]}


@pytest.mark.parametrize(
    ("spans", "calls", "behind"),
    [
        (True, False, "pool:run (job 20, verb rebuild)"),
        (True, True, "pool:run (job 20, verb rebuild)"),
        (False, True, "serve after pool:task_dequeue (job 20, verb rebuild)"),
    ],
)
def test_messages_queue_behind_the_one_that_is_handled(sextant, tmp_path, spans, calls, behind):
    trace, names = mailbox(spans, calls)[0].write(tmp_path / "t"), write_symbols(tmp_path, **FUNCTIONS)
    first = first_causes(sextant, *names, trace)
    assert sorted(first) == list(HELD_UP)
    assert set(
        pick(first.values(), "cause", "culprit_tid", "culprit_comm", "behind", "function", "incident")
    ) == {("queue", 2, "worker-2", behind, "rebuild" if calls else None, 1)}
    text = sextant("why", "--service", "task", *names, trace, status=0).stdout
    assert text.count(behind) == 1 and "slowed 3 more messages" in text
    assert ("message", "pool:task") in pick(sextant.json("requests", trace)["services"], "kind", "service")


@pytest.mark.parametrize("calls", [False, True])
def test_a_message_that_is_late_for_an_idle_thread_did_not_queue(sextant, tmp_path, calls):
    trace = mailbox(calls=calls, transit=40)[0].write(tmp_path / "t")
    first = first_causes(sextant, trace)
    assert first[40]["cause"] == "unknown" and first[STALLED + 1]["cause"] == "queue"
    assert "worker-2 (2) was not seen to be busy" in first[40]["words"]


def test_time_in_the_wait_for_an_earlier_message_is_no_work(sextant, tmp_path):
    program, times = mailbox(calls=True, transit=40, delay=15_000)
    assert times[41][0] < times[40][1]
    first = first_causes(sextant, program.write(tmp_path / "t"))
    assert first[41]["cause"] == "unknown"


def test_with_a_kernel_trace_it_goes_on_into_what_the_handler_waited_for(sextant, tmp_path):
    program, times = mailbox(calls=True)
    kernel = KernelTrace(cpus=2, names={1: "worker-1", 2: "worker-2", 3: "keeper"})
    kernel.switch(0, 0, 0, 2)
    kernel.switch(0, 1, 0, 3)
    _, taken, done = times[STALLED]
    kernel.syscall(taken + 100, done - 100, 0, "futex", uaddr=0xABC0)
    kernel.switch(taken + 200, 0, 2, 0, SLEEPING)
    kernel.wake(done - 300, 1, 2)
    kernel.switch(done - 200, 0, 0, 2)
    kernel.switch(10**6, 0, 2, 0, SLEEPING)
    kernel.switch(10**6, 1, 3, 0, SLEEPING)
    program.write(tmp_path / "box/ust")
    kernel.write(tmp_path / "box/kernel")
    first = first_causes(sextant, *write_symbols(tmp_path, **FUNCTIONS), tmp_path / "box")
    assert set(
        pick(first.values(), "cause", "culprit_tid", "behind", "function", "comm", "state", "incident")
    ) == {("queue", 2, "pool:run (job 20, verb rebuild)", "rebuild", "keeper", "running", 1)}
    assert sorted(first) == list(HELD_UP)


@pytest.mark.parametrize("name", ["plain", "calls", "calls-slower"])
def test_each_message_that_a_recorded_stall_held_up_is_explained(sextant, shared, name):
    folder = shared / "traces/mailbox" / name
    arguments = [folder / "trace"] + ["--symbols", folder / "symbols.txt"] * (name != "plain")
    causes = sextant.json("why", "--top", 200, *arguments)["causes"]
    first = {(row["actor"], row["number"]): row for row in causes if row["rank"] == 1}
    text = sextant("why", *arguments, status=0).stdout
    for stall in json.loads((folder / "truth.json").read_text())["stalls"]:
        behind = f"act:handle (actor {stall['actor']}, number {stall['number']}, kind compact)"
        rows = [first[message["actor"], message["number"]] for message in stall["held_up"]]
        assert set(pick(rows, "cause", "culprit_comm", "behind", "function")) == {
            ("queue", stall["thread"], behind, None if name == "plain" else "compact")
        }
        assert text.count(behind) == 1


class Job(Program):
    """Four ranks, as OTF2's converter writes them. Communicator 1 has ranks 3 and 2, in that order."""

    REGIONS = ("main", "solve", "checkpoint", "MPI_Allreduce", "MPI_Bcast", "MPI_Send", "MPI_Recv")

    def __init__(self):
        super().__init__(env='tracer_name = "otf2";', threads=False)
        for number, text in enumerate([*self.REGIONS, *(f"MPI Rank {rank}" for rank in range(4))]):
            self.event(1, 0, "GlobalDef_String", self=number, stringValue=text)
        for number in range(len(self.REGIONS)):
            self.event(1, 0, "GlobalDef_Region", self=number, name=number)
        for rank in range(4):
            self.event(1, 0, "GlobalDef_LocationGroup", self=rank, name=len(self.REGIONS) + rank)
            self.event(1, 0, "GlobalDef_Location", self=rank, locationGroup=rank)
            self.region(2, 10**7, rank, "main")
        for number, members in enumerate([range(4), (3, 2)]):
            self.event(1, 0, "GlobalDef_Comm", self=number, group=number)
            for rank, location in enumerate(members):
                self.event(1, 0, "GlobalDef_GroupMember", group=number, rank=rank, location=location)

    def region(self, start, end, rank, name):
        self.event(start, 0, "Event_Enter", locationID=rank, region=self.REGIONS.index(name))
        self.event(end, 0, "Event_Leave", locationID=rank, region=self.REGIONS.index(name))

    def collective(self, start, end, rank, name, root=2**32 - 1):
        self.region(start, end, rank, name)
        self.event(start + 1, 0, "Event_MpiCollectiveBegin", locationID=rank)
        operation = {"MPI_Bcast": 1, "MPI_Allreduce": 11}[name]
        self.event(
            end - 1,
            0,
            "Event_MpiCollectiveEnd",
            locationID=rank,
            collectiveOp=operation,
            communicator=0,
            root=root,
        )

    def message(self, sent, asked, received):
        """From rank 3 to rank 2."""
        self.region(sent - 1, sent + 10, 3, "MPI_Send")
        self.event(sent, 0, "Event_MpiSend", locationID=3, receiver=1, communicator=1, msgTag=5)
        self.region(asked, received + 1, 2, "MPI_Recv")
        self.event(received, 0, "Event_MpiRecv", locationID=2, sender=0, communicator=1, msgTag=5)


def slow_calls(sextant, trace):
    rows = (row for row in sextant.json("why", trace)["causes"] if row["slow"] and row["rank"] == 1)
    return sorted(
        pick(rows, "service", "tid", "culprit_tid", "behind", "time"), key=lambda row: (row[1], row[4])
    )


def test_a_slow_collective_names_the_rank_that_arrived_last(sextant, tmp_path):
    job = Job()
    for step in range(1, 21):
        start, delay = 100_000 * step, 50_000 * (step == 9)
        for rank in range(4):
            job.region(start, start + 1000, rank, "solve")
            job.collective(start + 1100 + delay * (rank == 1), start + 1500 + delay, rank, "MPI_Allreduce")
        if delay:
            job.region(start + 1050, start + 1050 + delay, 1, "checkpoint")
    trace = job.write(tmp_path / "t")
    assert slow_calls(sextant, trace) == [
        ("MPI_Allreduce", rank, 1, "checkpoint", 50_000) for rank in (0, 2, 3)
    ]
    text = sextant("why", trace, status=0).stdout
    assert text.count("waited for MPI Rank 1, which arrived last: it was in checkpoint") == 1
    assert "main" not in text


def test_a_broadcast_waits_only_for_its_root(sextant, tmp_path):
    job = Job()
    for step in range(1, 21):
        start, delay = 100_000 * step, 50_000 * (step == 9)
        for rank, late in enumerate([0, 0, delay, delay + 50]):
            job.collective(start + late, start + 400 + delay, rank, "MPI_Bcast", root=2)
    assert slow_calls(sextant, job.write(tmp_path / "t")) == [
        ("MPI_Bcast", rank, 2, "main", 50_000) for rank in (0, 1)
    ]


def test_a_slow_receive_names_a_late_sender_but_not_one_that_had_sent(sextant, tmp_path):
    job = Job()
    for step in range(1, 21):
        job.message(100_000 * step, 100_000 * step + 100, 100_000 * step + 300)
    job.region(3_000_000, 3_040_000, 3, "solve")
    job.message(3_040_100, 3_000_100, 3_040_300)
    job.message(4_000_000, 4_000_100, 4_030_000)
    job.message(4_020_000, 4_030_100, 4_030_300)
    assert slow_calls(sextant, job.write(tmp_path / "t")) == [
        ("MPI_Recv", 2, None, None, 29_901),
        ("MPI_Recv", 2, 3, "solve", 40_000),
    ]


def test_a_recorded_barrier_waited_for_the_last_to_begin_it(sextant, babeltrace2, shared):
    trace = shared / "traces/tracecompass/mpi_allreduce"
    begins = [line for line in babeltrace2(trace).stdout.splitlines() if "MpiCollectiveBegin" in line]
    last = int(begins[7].split()[-2])
    assert {row[:1] + row[2:4] for row in slow_calls(sextant, trace)} == {
        ("MPI_Barrier", last, "MPI_Comm_create")
    }
