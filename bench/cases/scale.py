"""Every command on inputs that are large in each way. These run only when ONLY has the word `scale`."""

from bench.case import MB
from bench.scale import ScaleCase, Shape
from bench.traces import ACTORS, HANDLERS, HUGE_ACTORS, HUGE_HANDLERS, KERNEL, simulated
from bench.viewer import ViewerCase, refusal, tour

MORE_STREAMS = 15 * 1.6  # A merge costs the logarithm of their number, and log 512 / log 52 is 1.6.
ON_DISK = 25  # The tables of the small input still fit in memory, and those of the large one do not.

EVENTS = Shape(ACTORS, HUGE_ACTORS)
LONG_KERNEL = Shape(simulated("kernel3m", "-r 22800"), KERNEL)
STREAMS = Shape(
    simulated("streams26", "-c 26 -r 8000"), simulated("streams256", "-c 256 -r 80000"), MORE_STREAMS
)
HOSTS = Shape(simulated("hosts50", "-h 50 -r 8000"), simulated("hosts500", "-h 500 -r 80000"), MORE_STREAMS)
THREADS = Shape(simulated("threads100k", "-r 2000 -f 50"), simulated("threads1m", "-r 20000 -f 50"), ON_DISK)
JOBS = Shape(simulated("jobs200k", "-r 2000 -j 100"), simulated("jobs2m", "-r 20000 -j 100"), ON_DISK)
REUSED = Shape(
    simulated("reused200k", "-r 2000 -j 100 -i 32768"),
    simulated("reused2m", "-r 20000 -j 100 -i 32768"),
    ON_DISK,
)
# Each request has two futexes and a connection of its own.
UNIQUE = Shape(
    simulated("unique100k", "-h 2 -r 100000 -w 0 -u"),
    simulated("unique1m", "-h 2 -r 1000000 -w 0 -u"),
    ON_DISK,
)
LINGERING = Shape(
    simulated("lingering100k", "-r 2000 -f 50 -l"), simulated("lingering1m", "-r 20000 -f 50 -l")
)
UNANSWERED = Shape(
    simulated("unanswered50k", "-h 2 -r 25000 -w 0 -d"), simulated("unanswered500k", "-h 2 -r 250000 -w 0 -d")
)

COMMANDS = {
    "pairs": "latency --table pairs --format csv",
    "no-answers": "latency --from actor_send --to actor_receive "
    "--key message_number --to-key=-1-message_number",
    "state": "state --at +0.01s",
    "path": "path --host node000 --thread 1000",
    "edges": "edges --host node000 --tid 1000 --format csv",
    "all-threads": "threads --table threads --format csv",
    "all-files": "io --table files --format csv",
    "stats-by-thread": "stats --filter '$name == \"syscall_exit_*\"' --by '$tid,$comm' --format csv",
    "syscalls-by-thread": "syscalls --by tid --table summary --format csv",
    "latency-by-thread": "latency --from lttng_ust_libc:malloc --to lttng_ust_libc:free "
    "--key '$tid' --by '$tid' --table summary --format csv",
    "sql-threads": "sql -q 'select count(*), sum(running) from threads'",
    "convert": "convert --as ctf --output {scratch}",
    "perfetto": "convert --as perfetto --output {scratch}",
    "sql": "sql -q 'select name, count(*), max(time) from events where cpu = 1 group by name'",
    "sql-sorted": "sql -q 'select time, name from events order by time' --format csv",
}
LEAN = {"stats", "print", "latency", "pairs"}
ASKS_THE_INDEX = {
    "state",
    "path",
    "edges",
    "threads",
    "cpus",
    "all-threads",
    "stats-by-thread",
    "latency-by-thread",
    "sql-threads",
}

ANY_TRACE = "info stats print latency pairs why index state convert perfetto sql"
KERNEL_TRACE = f"{ANY_TRACE} path edges threads cpus syscalls sched irqs io memory calls sync"
MODEL_FULL = "more than 500,000 threads at once"


def cases(shape: Shape, labels: str, stops_with: str | None = None, cold: bool = False) -> list[ScaleCase]:
    return [
        ScaleCase(
            label,
            shape,
            COMMANDS.get(label, label),
            memory_limit=(128 if label in LEAN else 256) * MB,
            indexed=label in ASKS_THE_INDEX and not (stops_with or cold),
            stops_with=stops_with,
        )
        for label in labels.split()
    ]


CASES = [
    *cases(EVENTS, f"{ANY_TRACE} sql-sorted"),
    ScaleCase("no-answers", EVENTS, COMMANDS["no-answers"], 128 * MB, stops_with="800000", both_stop=True),
    *(ScaleCase(name, Shape(HANDLERS, HUGE_HANDLERS), name, 128 * MB) for name in ("spans", "why")),
    *cases(LONG_KERNEL, KERNEL_TRACE),
    *cases(STREAMS, KERNEL_TRACE),
    *cases(HOSTS, KERNEL_TRACE),
    *cases(UNANSWERED, "stats latency pairs why index path io memory sync"),
    *cases(THREADS, "stats print latency why path syscalls sched irqs io memory calls convert", cold=True),
    *cases(JOBS, "index threads all-threads cpus state path edges why latency perfetto sql-threads"),
    *cases(JOBS, "syscalls sched irqs io all-files memory calls"),
    *cases(JOBS, "stats-by-thread syscalls-by-thread latency-by-thread"),
    *cases(REUSED, "index all-threads path"),
    *cases(UNIQUE, "index path why"),
    *cases(LINGERING, "stats latency calls"),
    *cases(LINGERING, "index threads path syscalls sched io", stops_with=MODEL_FULL),
    *(
        ViewerCase("scale-view", shape.large, tour)
        for shape in (EVENTS, LONG_KERNEL, STREAMS, HOSTS, UNANSWERED)
    ),
    ViewerCase("scale-view", THREADS.small, tour),
    ViewerCase("scale-view", JOBS.large, tour),
    ViewerCase("scale-view", LINGERING.large, refusal(MODEL_FULL)),
]
