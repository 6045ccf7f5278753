"""The table of results, printed a row at a time."""

from bench.case import MB
from bench.runner import Outcome

COLUMNS = ["CPU", "peer CPU", "ratio", "target", "wall", "peak", "limit", "jobs 1", "jobs 2", "2 / 1"]


def _align(cells: list[str]) -> str:
    return "".join(f"{cell:>9}" for cell in cells)


def heading() -> str:
    return _align(COLUMNS)


def row(outcome: Outcome) -> str:
    case = outcome.case
    cells = [
        f"{outcome.ours.cpu:.3f} s",
        f"{outcome.peer.cpu:.3f} s" if outcome.peer else "-",
        f"{outcome.speedup:.1f}x" if outcome.peer else "-",
        f"{case.peer.speedup:.2g}x" if case.peer else "-",
        f"{outcome.ours.wall:.3f} s",
        f"{outcome.peak_memory / MB:.0f} MB",
        f"{case.memory_limit / MB:.0f} MB",
        f"{outcome.one_job.wall:.3f} s",
        f"{outcome.two_jobs.wall:.3f} s",
        f"{outcome.two_jobs.wall / outcome.one_job.wall:.2f}",
    ]
    verdict = f"MISSED {' and '.join(outcome.misses)}" if outcome.misses else "ok"
    if outcome.cache_share is not None:
        verdict += f" (cache {outcome.cache_share:.1%} of the trace, limit {case.cache_limit:.1%})"
    if case.two_core_limit:
        verdict += f" (2 / 1 at most {case.two_core_limit})"
    return f"{_align(cells)}  {verdict}"
