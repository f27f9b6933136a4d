"""Sums a sweep up, in words and in a chart."""

import statistics
from collections import defaultdict

import numpy as np

from . import report
from .race import Result

CHART = report.PAGE.with_name("sweep.svg")
WORST = 10


def _ratio(result: Result) -> str:
    if result.ratio is None:
        return "none"
    return f"{'' if result.fastest_peer else '>'}{result.ratio:.1f}x"


def _cells(result: Result) -> list[str]:
    row, ours, peer = result.row, result.covey, result.fastest_peer
    return [
        row.name,
        report.describe_job(row),
        report.describe_input(row, result.shape, seed=False),
        report.describe_time(ours) if ours and ours.seconds else "",
        f"{peer.library} {report.describe_time(peer)}" if peer else "",
        _ratio(result),
    ]


def print_case(result: Result) -> None:
    name, *cells, ratio = _cells(result)
    ours = result.covey
    fault = f"  WRONG: {ours.verdict.detail if ours.verdict else ours.note}" if ours and result.wrong else ""
    failures = "".join(f"  ({each.library} {each.note[:80]})" for each in result.outcomes[1:] if each.failed)
    print(
        f"{name:<8}{ratio:>8}  {'; '.join(filter(None, cells))} {result.skipped}{fault}{failures}", flush=True
    )


def summarise(results: list[Result]) -> str:
    """Markdown: the ratios' distribution, and the worst cases."""
    raced = sorted((result for result in results if result.ratio), key=lambda result: result.ratio or 0)
    if not raced:
        return "No case gave a ratio."
    ratios = np.array([result.ratio for result in raced])
    checked = sum(bool(result.covey and result.covey.verdict) for result in raced)
    wrong = [result.row.name for result in results if result.wrong]
    words = (
        f"Of {len(raced)} cases, {np.sum(ratios < 1)} were slower than the fastest peer and "
        f"{np.mean(ratios >= 2):.0%} reached 2x. The geometric mean is at least "
        f"{statistics.geometric_mean(ratios):.1f}x.\n{checked} answers were checked; "
        f"{'these disagree or failed: ' + ', '.join(wrong) if wrong else 'all agree'}. The smallest leads:"
    )
    columns = ["Case", "Job", "Input", "covey", "Fastest peer", "Ratio"]
    return "\n".join([words, "", *report.table(columns, map(_cells, raced[:WORST]))])


def write(results: list[Result], summary: str) -> None:
    _draw_chart(results)
    report.write_section("sweep", f"![Each case's ratio, by job]({CHART.name})\n\n{summary}")


def _draw_chart(results: list[Result]) -> None:
    from matplotlib import rc_context, ticker
    from matplotlib.figure import Figure

    by_job = defaultdict(list)
    for result in results:
        if result.ratio:
            by_job[result.row.job.title.replace("`", "")].append(result)
    figure = Figure(figsize=(8, 1 + 0.21 * len(by_job)), layout="constrained")
    axes = figure.subplots()
    for place, cases in enumerate(by_job.values()):
        for marker, finished in (("o", True), (">", False)):
            ratios = [case.ratio or 0 for case in cases if bool(case.fastest_peer) == finished]
            axes.plot(ratios, [place] * len(ratios), marker, color="tab:blue", alpha=0.55, markersize=5)
    axes.axvline(1, color="tab:red", linewidth=1)
    axes.axvline(2, color="grey", linewidth=1, linestyle="--")
    axes.set(xscale="log", xlabel="The fastest peer's time over covey's (a triangle: every peer was cut off)")
    axes.set_yticks(range(len(by_job)), list(by_job), fontsize=8)
    axes.set_ylim(len(by_job) - 0.3, -0.7)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.grid(axis="y", alpha=0.2)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "covey"}):
        figure.savefig(CHART, metadata={"Date": None})
