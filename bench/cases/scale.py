"""Every command on inputs that are large in each way. These run only when ONLY has the word `scale`."""

from bench.case import MB
from bench.scale import ScaleCase, Shape
from bench.traces import ACTORS, HUGE_ACTORS, KERNEL, simulated
from bench.viewer import ViewerCase, refusal, tour

MORE_STREAMS = 15 * 1.6  # A merge costs the logarithm of their number, and log 512 / log 52 is 1.6.

EVENTS = Shape(ACTORS, HUGE_ACTORS)
LONG_KERNEL = Shape(simulated("kernel3m", "-r 22800"), KERNEL)
STREAMS = Shape(
    simulated("streams26", "-c 26 -r 8000"), simulated("streams256", "-c 256 -r 80000"), MORE_STREAMS
)
HOSTS = Shape(simulated("hosts50", "-h 50 -r 8000"), simulated("hosts500", "-h 500 -r 80000"), MORE_STREAMS)
THREADS = Shape(simulated("threads100k", "-r 2000 -f 50"), simulated("threads1m", "-r 20000 -f 50"))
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
    "convert": "convert --as ctf --output {scratch}",
    "perfetto": "convert --as perfetto --output {scratch}",
    "sql": "sql -q 'select name, count(*), max(time) from events where cpu = 1 group by name'",
    "sql-sorted": "sql -q 'select time, name from events order by time' --format csv",
}
LEAN = {"stats", "print", "latency", "pairs"}
ASKS_THE_INDEX = {"state", "path", "edges", "threads", "cpus"}

ANY_TRACE = "info stats print latency pairs why index state convert perfetto sql"
KERNEL_TRACE = f"{ANY_TRACE} path edges threads cpus syscalls sched irqs io memory calls sync"
HISTORY_FULL, MODEL_FULL = "more than 250,000 thread ids", "more than 500,000 threads at once"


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
    *cases(LONG_KERNEL, KERNEL_TRACE),
    *cases(STREAMS, KERNEL_TRACE),
    *cases(HOSTS, KERNEL_TRACE),
    *cases(UNANSWERED, "stats latency pairs why index path io memory sync"),
    *cases(THREADS, "stats print latency why path syscalls sched irqs io memory calls convert", cold=True),
    *cases(THREADS, "index threads cpus state", stops_with=HISTORY_FULL),
    *cases(LINGERING, "stats latency calls"),
    *cases(LINGERING, "index threads", stops_with=HISTORY_FULL),
    *cases(LINGERING, "path syscalls sched io", stops_with=MODEL_FULL),
    *(
        ViewerCase("scale-view", shape.large, tour)
        for shape in (EVENTS, LONG_KERNEL, STREAMS, HOSTS, UNANSWERED)
    ),
    ViewerCase("scale-view", THREADS.small, tour),
    ViewerCase("scale-view", THREADS.large, refusal(HISTORY_FULL)),
]
