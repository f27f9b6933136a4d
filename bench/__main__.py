"""Races covey against its peers and checks the answers. Exits with 1 if covey fails or disagrees."""

import argparse
import sys
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Any

from . import report
from .race import Row
from .rows import ROWS
from .runner import Settings, prepare_processes, run_row

INPUT_FIELDS = {"generator": "source"} | {
    name: name for name in ("n", "d", "dtype", "seed", "layout", "order")
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="row names or globs, before any --set (default: all)")
    add("--list", action="store_true", help="show the rows and run nothing")
    add(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="override n, d, dtype, generator (or data set), seed, layout, order, or a job parameter",
    )
    add("--only", default="", metavar="A,B", help="run only these libraries")
    add("--threads", type=int, metavar="N", help="threads for every library (default: all cores)")
    add("--budget", type=float, default=1.0, metavar="S", help="repeat a job for this long (default: 1 s)")
    add(
        "--cutoff",
        type=float,
        default=2.0,
        metavar="X",
        help="stop a peer at this multiple of the fastest peer's time; 0 never does (default: 2)",
    )
    add("--limit", type=float, default=300.0, metavar="S", help="stop any run after this (default: 300 s)")
    add("--write", action="store_true", help="update these rows in docs/performance.md")
    return parser


def select_rows(patterns: list[str]) -> list[Row]:
    for pattern in patterns:
        if not any(fnmatchcase(row.name, pattern) for row in ROWS):
            raise ValueError(f"no row matches {pattern!r}; --list shows the rows")
    return [row for row in ROWS if any(fnmatchcase(row.name, pattern) for pattern in patterns or ["*"])]


def parse_value(text: str) -> Any:
    with suppress(ValueError, ZeroDivisionError):
        number = Fraction(text)  # also reads 1e6 and 25/6371
        return int(number) if number.denominator == 1 else float(number)
    return text


def override(rows: list[Row], assignment: str) -> list[Row]:
    name, _, text = assignment.partition("=")
    if not text:
        raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}; name the rows before --set")
    value = parse_value(text)
    if name == "dtype" and value not in ("float32", "float64"):
        raise ValueError("dtype is float32 or float64")
    if name in ("n", "d", "seed") and not (isinstance(value, int) and value >= (name != "seed")):
        raise ValueError(f"{name} cannot be {text}")
    if name in INPUT_FIELDS:
        return [replace(row, **{INPUT_FIELDS[name]: value}) for row in rows]
    takers = {row.name for row in rows if name in row.params or name in row.job.defaults}
    if not takers:
        raise ValueError(f"none of the chosen rows has a parameter {name!r}")
    return [replace(row, params={**row.params, name: value}) if row.name in takers else row for row in rows]


def select_libraries(text: str) -> frozenset[str]:
    known = {library.name for row in ROWS for library in row.job.libraries}
    names = frozenset(filter(None, text.split(",")))
    if names - known:
        raise ValueError(f"--only takes names from: {', '.join(sorted(known))}")
    return names


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    try:
        rows = select_rows(args.rows)
        for assignment in args.set:
            rows = override(rows, assignment)
        settings = Settings(select_libraries(args.only), args.budget, args.cutoff, limit=args.limit)
    except ValueError as error:
        parser.error(str(error))
    if args.write and args.set:
        parser.error("the table holds the standard rows only, so --write cannot go with --set")
    if args.threads is not None and args.threads < 1:
        parser.error("--threads must be at least 1")
    if args.list:
        for row in rows:
            job = f"{report.describe_input(row, (row.n, row.d))}; {report.describe_job(row)}"
            print(f"{row.name:<20}{report.describe_target(row):<12}{job}")
        return 0

    prepare_processes()
    setup = report.describe_setup(args.threads)
    print(setup, flush=True)
    results = []
    for row in rows:
        results.append(run_row(replace(row, threads=args.threads), settings))
        report.print_result(results[-1])
    if len(results) > 1:
        report.print_summary(results)
    if args.write:
        print(f"\nRows updated in docs/{report.PAGE.name}: {report.write_table(results, setup)}")
    return int(any(result.wrong for result in results))


if __name__ == "__main__":
    sys.exit(main())
