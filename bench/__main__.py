"""Measure sextant against its peers. The exit status is 1 if a case fails or misses a target."""

import argparse
import subprocess
import sys
from fnmatch import fnmatchcase

from bench import report
from bench.case import Case
from bench.cases import all_cases
from bench.measure import RunError
from bench.runner import run_case
from bench.scale import ScaleCase
from bench.viewer import ViewerCase


def judge(case: Case | ScaleCase | ViewerCase, runs: int) -> tuple[bool, str]:
    """Whether all is well with a case, and its line of the report."""
    try:
        trace = case.trace.provide()
        if trace is None:
            return True, "  skipped: the trace is not here (see SEXTANT_SHARED)"
        if not isinstance(case, Case):
            return case.run(trace, runs)
        outcome = run_case(case, trace, runs)
    except (RunError, OSError, subprocess.CalledProcessError) as error:
        return False, f"  FAILED: {error}"
    return not outcome.misses, report.row(outcome)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("--only", default="*", metavar="PATTERN", help="a part of a name; * is a wildcard")
    parser.add_argument("--runs", type=int, default=3, help="take the best of this many (default 3)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    cases = [case for case in all_cases() if fnmatchcase(case.name, f"*{options.only}*")]
    if "scale" not in options.only:
        cases = [case for case in cases if not case.name.startswith("scale-")]
    if not cases:
        parser.error(f"no case matches; there are: {', '.join(case.name for case in all_cases())}")

    width = max(len(case.name) for case in cases)
    if any(isinstance(case, Case) for case in cases):
        print(" " * width + report.heading(), flush=True)
    all_well = True
    for case in cases:
        well, line = judge(case, options.runs)
        print(case.name.ljust(width) + line, flush=True)
        all_well &= well
    return 0 if all_well else 1


if __name__ == "__main__":
    sys.exit(main())
