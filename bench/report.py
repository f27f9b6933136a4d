"""Prints results, and keeps the table in the docs."""

import importlib
import itertools
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from .inputs import CHECKOUT
from .race import COVEY, Outcome, Result, Row
from .rows import ROWS

PAGE = CHECKOUT / "docs" / "performance.md"
COLUMNS = ["Row", "Input", "Job", "covey", "Fastest peer", "Ratio", "Target", "Answer", "Others", "Setup"]


def describe_setup(threads: int | None = None) -> str:
    """The processor, the SIMD level and the version of every library that is installed."""
    processor, cpus = platform.processor() or platform.machine(), os.cpu_count()
    if sys.platform == "linux":
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor, cpus = model[1] if model else processor, len(os.sched_getaffinity(0))
    parts = [processor, f"threads: {threads or cpus}"]
    versions = [f"Python {platform.python_version()}"]
    with suppress(ImportError, AttributeError):
        covey = importlib.import_module(COVEY)
        parts.append(f"SIMD: {covey.simd_level()}")
        versions.append(f"covey {covey.__version__}")
    peers = re.findall(r"^[\w-]+", Path(__file__).with_name("requirements.txt").read_text(), re.MULTILINE)
    for name in ["numpy", *peers]:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["Rscript", "-e", "cat(format(packageVersion('class')))"]
        versions.append(f"R class {subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)}")
    return f"{', '.join(parts)}. {', '.join(versions)}."


def describe_input(row: Row, shape: tuple[int | None, int | None], seed: bool = True) -> str:
    size = f" {shape[0]} × {shape[1]}" if all(shape) else ""
    traits = {
        f"{row.source}{size}, {row.dtype}": True,
        row.layout: row.layout != "c",
        row.order: row.order != "given",
        "weighted": row.weighted,
        "1 thread": row.threads == 1,
        "from C++": row.native,
        f"seed {row.seed}": seed and row.seed,
    }
    return ", ".join(text for text, applies in traits.items() if applies)


def describe_job(row: Row) -> str:
    params = [f"{key}={format(v, '.4g') if isinstance(v, float) else v}" for key, v in row.params.items()]
    return row.job.title + (f": {', '.join(params)}" if params else "")


def describe_target(row: Row) -> str:
    return f"{row.target:g}x" + (" (extra)" if row.extra else "")


def describe_time(outcome: Outcome) -> str:
    seconds = outcome.seconds or 0
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def _memory(outcome: Outcome) -> str:
    return "n/a" if outcome.peak_bytes is None else f"{outcome.peak_bytes / 1e6:,.0f} MB"


def _standing(outcome: Outcome) -> str:
    if outcome.verdict is None:
        return outcome.note or "unchecked"
    if outcome.verdict.agrees:
        return "agrees"
    return "DISAGREES" if outcome.library == COVEY else "differs"


def _ratio(result: Result) -> str:
    ratio, peer = result.ratio, result.fastest_peer
    if ratio is None or peer is None:
        return "no ratio"
    met = "met" if ratio >= result.row.target else "MISSED"
    standing = "void, the answer is wrong" if result.wrong else met
    return f"{ratio:.2f}x {peer.library}, target {describe_target(result.row)}: {standing}"


def print_result(result: Result) -> None:
    row = result.row
    if result.skipped:
        print(f"\n{row.name}: skipped, {result.skipped}", flush=True)
        return
    print(f"\n{row.name}: {describe_input(row, result.shape)}; {describe_job(row)}")
    for outcome in result.outcomes:
        if outcome.seconds is None:
            print(f"  {outcome.library:<19}{'skipped, ' * outcome.absent}{outcome.note}")
            continue
        detail = f" ({outcome.verdict.detail})" if outcome.verdict else ""
        caveat = f" [approximate: {outcome.caveat}]" if outcome.caveat else ""
        figures = f"{describe_time(outcome):>9}{_memory(outcome):>10}  best of {outcome.runs:<5}"
        print(f"  {outcome.library:<19}{figures} {_standing(outcome)}{detail}{caveat}")
    if result.ratio is not None:
        print(f"  => {_ratio(result)}")
    sys.stdout.flush()


def print_summary(results: list[Result]) -> None:
    print("\nSummary")
    for result in results:
        if result.skipped:
            print(f"  {result.row.name:<20}skipped, {result.skipped}")
        elif (ours := result.covey) and ours.seconds:
            figures = f"{describe_time(ours):>9}{_memory(ours):>10}"
            print(f"  {result.row.name:<20}{figures}  {_standing(ours):<11}{_ratio(result)}")
        else:
            print(f"  {result.row.name:<20}{ours.note if ours else 'peers only'}")


def _peer_cell(outcome: Outcome) -> str:
    if outcome.seconds is None:
        return f"{outcome.library} {'failed' if outcome.failed else outcome.note}"
    mark = " ≈" if outcome.caveat or _standing(outcome) == "differs" else ""
    return f"{outcome.library}{mark} {describe_time(outcome)}, {_memory(outcome)}"


def _cells(result: Result, setup: str) -> list[str] | None:
    ours, peer, row = result.covey, result.fastest_peer, result.row
    if ours is None or peer is None or result.ratio is None:
        return None
    others = [_peer_cell(each) for each in result.outcomes if each is not ours and each is not peer]
    return [
        row.name,
        describe_input(row, result.shape),
        describe_job(row),
        f"{describe_time(ours)}, {_memory(ours)}",
        _peer_cell(peer),
        f"**{result.ratio:.2f}x**",
        describe_target(row) + (", missed" if result.ratio < row.target else ""),
        _standing(ours),
        "; ".join(others),
        setup,
    ]


def table(columns: list[str], rows: Iterable[list[str]]) -> list[str]:
    header, *lines = (f"| {' | '.join(cells)} |" for cells in (columns, *rows))
    return [header, "|---" * len(columns) + "|", *lines]


def _split_page(section: str) -> list[str]:
    """The page before, in and after a section that the benchmark writes."""
    return re.split(f"<!-- {section}:(?:begin|end) -->", PAGE.read_text(encoding="utf-8"))


def write_section(section: str, body: str) -> None:
    before, _, after = _split_page(section)
    text = f"{before}<!-- {section}:begin -->\n\n{body}\n\n<!-- {section}:end -->{after}"
    PAGE.write_text(text, encoding="utf-8")


def write_table(results: list[Result], setup: str) -> int:
    """Replaces the rows that have a ratio and keeps the rest, each with its setup. Returns how many."""
    old = _split_page("results")[1]
    # While merging, a row's last cell holds its setup's text, and not the number that stands for it.
    old_setups = dict(re.findall(r"^- Setup (\d+): (.*)$", old, re.MULTILINE))
    by_name = {}
    for line in re.findall(r"^\| (.*) \|$", old, re.MULTILINE)[1:]:
        *kept, number = (cell.strip() for cell in line.split("|"))
        by_name[kept[0]] = [*kept, old_setups[number]]
    fresh = {result.row.name: cells for result in results if (cells := _cells(result, setup))}
    by_name.update(fresh)

    rows = [by_name[row.name] for row in ROWS if row.name in by_name]
    numbers = dict(zip(dict.fromkeys(cells[-1] for cells in rows), itertools.count(1), strict=False))
    lines = table(COLUMNS, ([*cells[:-1], str(numbers[cells[-1]])] for cells in rows))
    lines += ["", *(f"- Setup {number}: {text}" for text, number in numbers.items())]
    write_section("results", "\n".join(lines))
    return len(fresh)
