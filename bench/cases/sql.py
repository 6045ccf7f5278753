"""SQL over every event, against babeltrace2's mere decoding."""

from bench.case import Case, Peer
from bench.cases.reading import DECODE
from bench.traces import ACTORS, BUSY

QUERIES = {
    "sql-group": "sql -q 'select name, count(*) from events group by name'",
    "sql-csv": "sql -q 'select * from events' --format csv",
}

CASES = [
    Case(label, trace, command, Peer(DECODE, speedup=1))
    for label, command in QUERIES.items()
    for trace in (ACTORS, BUSY)
]
