"""Races covey against its peers on freshly drawn cases. Exits with 1 if covey fails or disagrees."""

import argparse
import os
import sys
from fnmatch import fnmatchcase

from . import report, sweep_report
from .draws import draw
from .jobs import native
from .runner import Settings, prepare_processes, run_row


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    add = parser.add_argument
    add("seed", type=int, help="each seed gives other cases")
    add("numbers", nargs="*", type=int, metavar="CASE", help="run these cases again, and show every peer")
    add("--cases", type=int, default=205, metavar="N", help="how many to draw (default: 205)")
    add("--jobs", default="*", metavar="GLOB", help="keep the cases whose job matches, such as '*BIRCH*'")
    add("--scale", type=float, default=1, metavar="X", help="allow X times the work in a case (default: 1)")
    add("--budget", type=float, default=0.1, metavar="S", help="repeat a job for this long (default: 0.1 s)")
    add("--enough", type=float, default=30, metavar="X", help="stop a peer at X times covey (default: 30)")
    add("--write", action="store_true", help="put the summary and the chart in docs/performance.md")
    return parser


def main() -> int:
    args = make_parser().parse_args()
    settings = Settings(budget=args.budget, enough=args.enough, shortest_cutoff=3 * args.budget, limit=60)
    prepare_processes()
    results = []
    for number in args.numbers or range(args.cases):
        row = draw(args.seed, number, args.scale, native.VARIABLE in os.environ)
        if fnmatchcase(row.job.title, args.jobs):
            results.append(run_row(row, settings))
            (report.print_result if args.numbers else sweep_report.print_case)(results[-1])
    summary = sweep_report.summarise(results)
    if not args.numbers:
        print(f"\n{summary}")
    if args.write:
        sweep_report.write(results, f"{summary}\n\nSeed {args.seed}, scale {args.scale:g}.")
    return int(any(result.wrong for result in results))


if __name__ == "__main__":
    sys.exit(main())
