"""Runs covey on rows of the table at one size and at ten times it, and compares the growth with the docs'."""

import argparse
import math
import sys
from dataclasses import replace

from . import report
from .race import COVEY, Row
from .rows import ROWS
from .runner import Settings, prepare_processes, run_row

# The power of the number of rows that the docs give for time and for memory, and a first size that keeps the
# second within a small machine's reach. Rounds are fixed in all of these.
GROWTH = {
    "lloyd-low": (1, 1, 1_000_000),
    "lloyd-mid": (1, 1, 500_000),
    "lloyd-embed": (1, 1, 30_000),
    "kmeans-seeding": (1, 1, 200_000),
    "family-bisect": (1, 1, 500_000),
    "family-sparse": (1, 1, 30_000),
    "dbscan-plane": (1, 1, 1_000_000),
    "dbscan-space": (1, 1, 1_000_000),
    "dbscan-high": (2, 1, 15_000),
    "agnes-single-low": (1, 1, 500_000),
    "agnes-ward-low": (1, 1, 30_000),
    "agnes-ward-high": (2, 1, 8000),
    "agnes-average": (2, 2, 10_000),
    "agnes-complete": (2, 2, 3000),
    "em-low": (1, 1, 500_000),
    "em-mid": (1, 1, 100_000),
    "birch-low": (1, 1, 500_000),
    "birch-mid": (1, 1, 200_000),
    "lvq-kohonen": (1, 1, 2000),
    "silhouette": (2, 1, 20_000),
    "kmeans-predict": (1, 1, 1_000_000),
}
# A logarithm, and an input that no longer fits in the cache, each add a little to the power.
LEEWAY = 0.35
LEAST_BYTES = 4e6  # below this, a peak is mostly stacks and rounding to pages


def _measure(row: Row, n: int) -> tuple[float, float] | None:
    ours = run_row(replace(row, n=n), Settings(only=frozenset([COVEY]), budget=0.2)).covey
    return (ours.seconds, max(ours.peak_bytes or 0, LEAST_BYTES)) if ours and ours.seconds else None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(GROWTH)} (default: all)")
    parser.add_argument("--write", action="store_true", help="put the table in docs/performance.md")
    args = parser.parse_args()
    prepare_processes()
    lines, too_steep = [], False
    for row in ROWS:
        if row.name not in GROWTH or (args.rows and row.name not in args.rows):
            continue
        *powers, n = GROWTH[row.name]
        small, large = _measure(row, n), _measure(row, 10 * n)
        if small is None or large is None:
            print(f"{row.name}: not run")
            continue
        cells = [row.name, f"{10 * n:,}", f"{large[0]:.2f} s, {large[1] / 1e6:,.0f} MB"]
        for before, after, power in zip(small, large, powers, strict=True):
            is_steep = math.log10(after / before) > power + LEEWAY
            too_steep |= is_steep
            cells.append(f"{after / before:.1f}x ({10**power}x)" + (", too steep" if is_steep else ""))
        lines.append(cells)
        print("  ".join(cells), flush=True)
    if args.write:
        columns = ["Row", "Rows", "Time, memory", "Growth of time (documented)", "Of memory (documented)"]
        report.write_section("scaling", "\n".join(report.table(columns, lines)))
    return int(too_steep)


if __name__ == "__main__":
    sys.exit(main())
