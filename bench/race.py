"""What the row table, the jobs, the runner and the report pass to one another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

COVEY = "covey"


class Unavailable(Exception):
    """A library, one of its names or an input is absent: a reason to skip, not a failure."""


@dataclass(frozen=True)
class Case:
    """An input and the job's parameters, as every adapter receives them."""

    X: Any  # a NumPy array or a SciPy CSR array
    y: Any
    params: dict[str, Any]
    seed: int

    def __getitem__(self, name: str) -> Any:
        return self.params[name]

    @property
    def dense(self) -> bool:
        return isinstance(self.X, np.ndarray)

    @property
    def single(self) -> bool:
        return bool(self.X.dtype == np.float32)

    def random_rows(self, count: int) -> Any:
        """Dense rows that are the same in every library's process."""
        rows = self.X[np.random.default_rng(self.seed).choice(self.X.shape[0], count, replace=False)]
        return rows if self.dense else rows.toarray()


def thin(rows: Any, count: int) -> Any:
    """At most `count` evenly spaced rows."""
    return rows[:: -(-rows.shape[0] // count)]


@dataclass(frozen=True)
class Trial:
    """What an adapter returns. Only `run` is timed; `answer` turns its result into what is compared."""

    run: Callable[[], Any]
    answer: Callable[[Any], Any] = lambda result: result
    # For work done in another program: reads that program's own timing from the result.
    seconds: Callable[[Any], float] | None = None


@dataclass(frozen=True)
class Library:
    name: str
    adapter: Callable[[Case], Trial]
    accepts: Callable[[Case], bool] = lambda case: True
    # Why this library's answer may differ on a case, or "" where it should agree.
    caveat: Callable[[Case], str] = lambda case: ""
    # Bytes needed, for the libraries whose memory grows faster than the input.
    memory: Callable[[Case], float] = lambda case: 0


@dataclass(frozen=True)
class Verdict:
    agrees: bool
    detail: str


@dataclass(frozen=True)
class Job:
    title: str
    libraries: list[Library]
    check: Callable[[Case, Any, Any], Verdict]  # (case, answer, the reference's answer)
    # The first of these that finishes gives the reference answer.
    references: tuple[str, ...] = ("sklearn",)
    defaults: dict[str, Any] = field(default_factory=dict)
    labelled: bool = False


@dataclass(frozen=True)
class Row:
    name: str
    source: str  # a generator or a data set
    n: int | None  # None: as the data set has it
    d: int | None
    dtype: str
    job: Job
    params: dict[str, Any]
    first: str  # the peer expected to be fastest; it runs first, so that slow ones can be cut off early
    target: float
    extra: bool = False
    seed: int = 0


@dataclass
class Outcome:
    """One library on one row. Without `seconds`, `note` says why there is no timing."""

    library: str
    seconds: float | None = None
    runs: int = 0
    peak_bytes: int | None = None
    answer: Any = None
    note: str = ""
    caveat: str = ""
    verdict: Verdict | None = None
    absent: bool = False
    failed: bool = False


@dataclass
class Result:
    row: Row
    shape: tuple[int, int] = (0, 0)
    outcomes: list[Outcome] = field(default_factory=list)
    skipped: str = ""

    @property
    def covey(self) -> Outcome | None:
        return next((outcome for outcome in self.outcomes if outcome.library == COVEY), None)

    @property
    def fastest_peer(self) -> Outcome | None:
        timed = [outcome for outcome in self.outcomes if outcome.library != COVEY and outcome.seconds]
        return min(timed, key=lambda outcome: outcome.seconds or 0, default=None)

    @property
    def ratio(self) -> float | None:
        ours, peer = self.covey, self.fastest_peer
        return peer.seconds / ours.seconds if ours and peer and ours.seconds and peer.seconds else None

    @property
    def wrong(self) -> bool:
        """Whether covey failed or disagreed with the reference."""
        ours = self.covey
        return ours is not None and (ours.failed or (ours.verdict is not None and not ours.verdict.agrees))
