"""Runs a row: one process for each library, one after another, and then the answer check."""

import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from . import worker
from .inputs import make_case
from .race import COVEY, Case, Library, Outcome, Result, Row, Unavailable, Verdict

# These pin OpenBLAS to kernels and block sizes that hold the peers back.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
TICK = 0.05

# Importing scikit-learn takes longer than most jobs, so on Linux the processes fork from a server that has
# imported it and run nothing. On macOS, its OpenMP runtime would clash with those of other peers.
_processes: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


@dataclass(frozen=True)
class Settings:
    only: frozenset[str] = frozenset()  # empty: every library
    budget: float = 1.0
    # A peer is stopped at `cutoff` times the fastest peer's time, or at `enough` times covey's; 0 is never.
    cutoff: float = 2.0
    enough: float = 0
    # But not before this many seconds, below which a slow first run says little about the best one.
    shortest_cutoff: float = 2.0
    limit: float = 300.0


def prepare_processes() -> None:
    """Sets what every library's process inherits. Call it once, before the first row."""
    for name in (*BLAS_OVERRIDES, *worker.THREAD_VARIABLES):
        os.environ.pop(name, None)
    if sys.platform == "linux":
        _processes.set_forkserver_preload(["sklearn.cluster", "sklearn.mixture", "pandas", worker.__name__])


def run_row(row: Row, settings: Settings) -> Result:
    try:
        case = make_case(row)
    except Unavailable as reason:
        return Result(row, skipped=str(reason))
    libraries = [
        library
        for library in row.job.libraries
        if library.accepts(case) and (not settings.only or library.name in settings.only)
    ]
    if not libraries:
        return Result(row, skipped="none of the chosen libraries does this job")
    libraries.sort(key=lambda library: (library.name != COVEY, library.name != row.first))

    result = Result(row, case.X.shape)
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as directory:
        case_file = Path(directory, "case.pickle")
        _save(case, case_file)
        for library in libraries:
            limit = _time_limit(library, case, result, settings)
            outcome = _run(row, library, case, case_file, settings, limit)
            if library.name == COVEY and outcome.absent:
                return Result(row, skipped=outcome.note)
            result.outcomes.append(outcome)
        _check(result, case, case_file, settings)
    return result


def _save(case: Case, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(case, file, protocol=5)


def _reference(result: Result) -> Outcome | None:
    usable = {each.library: each for each in result.outcomes if each.seconds and not each.caveat}
    return next((usable[name] for name in result.row.job.references if name in usable), None)


def _time_limit(library: Library, case: Case, result: Result, settings: Settings) -> float:
    """A peer that can no longer be the fastest is cut off, unless the check needs its answer."""
    ours, best, references = result.covey, result.peer_seconds, result.row.job.references
    limits = [settings.enough * ours.seconds] if settings.enough and ours and ours.seconds else []
    can_judge = ours is not None and library.name in references and not library.caveat(case)
    is_needed = can_judge and (_reference(result) is None or library.name == references[0])
    if settings.cutoff and best and not is_needed:
        limits.append(settings.cutoff * best)
    return min(settings.limit, max(settings.shortest_cutoff, min(limits, default=settings.limit)))


def _free_memory() -> int:
    if sys.platform == "linux":
        return worker.proc_bytes("meminfo", "MemAvailable")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


def _run(
    row: Row, library: Library, case: Case, case_file: Path, settings: Settings, limit: float
) -> Outcome:
    needed = library.memory(case)
    if needed > 0.7 * _free_memory():  # the rest is a margin for the estimate
        return Outcome(library.name, note=f"not run: needs about {needed / 1e9:,.0f} GB")

    receiver, sender = _processes.Pipe(duplex=False)
    is_ours = library.name == COVEY
    order = worker.Order(
        row.job.title, library.name, row.native and is_ours, case_file, row.threads, settings.budget
    )
    process = _processes.Process(target=worker.work, args=(sender, order))
    process.start()
    sender.close()  # so that a crash ends the wait
    try:
        message = None
        while not isinstance(message, Outcome):
            wait = limit if message == worker.STARTED else settings.limit + settings.budget
            if not _message_within(receiver, wait):
                bound = wait if message == worker.STARTED else None
                return Outcome(
                    library.name, note=f"cut off at {wait:.3g} s", failed=is_ours, cut_off_at=bound
                )
            message = receiver.recv()
        return replace(message, caveat=library.caveat(case))
    except EOFError:
        process.join()
        return Outcome(library.name, note=f"failed: exit code {process.exitcode}", failed=True)
    finally:
        with suppress(ProcessLookupError, PermissionError):  # The group may be gone, or not yet made.
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
        receiver.close()


def _message_within(receiver: Connection, seconds: float) -> bool:
    # Counting ticks leaves out any time for which the whole benchmark was suspended.
    return any(receiver.poll(TICK) for _ in range(int(seconds / TICK) + 1))


def _check(result: Result, case: Case, case_file: Path, settings: Settings) -> None:
    job, reference = result.row.job, _reference(result)
    if reference is None:
        return
    reference.note = "reference"
    for outcome in result.outcomes:
        if outcome.seconds and outcome is not reference:
            outcome.verdict = job.check(case, outcome.answer, reference.answer)

    # covey promises the float64 answer on float32 input, so the reference's own rounding may be at fault.
    ours = result.covey
    if case.single and ours and ours.verdict and not ours.verdict.agrees:
        wide = replace(case, X=case.X.astype("float64"))
        _save(wide, case_file)
        library = next(library for library in job.libraries if library.name == reference.library)
        second = _run(result.row, library, wide, case_file, replace(settings, budget=0), settings.limit)
        if second.seconds:
            verdict = job.check(case, ours.answer, second.answer)
            ours.verdict = Verdict(verdict.agrees, f"{verdict.detail}, against {library.name} in float64")
