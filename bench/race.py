"""What the row table, the jobs, the runner and the report pass to one another."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

COVEY = "covey"
LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "c": lambda X: X,
    "fortran": np.asfortranarray,
    "sliced": lambda X: np.hstack([X, X[:, :1]])[:, :-1],  # the features of a table that ends in a label
    "pandas": lambda X: importlib.import_module("pandas").DataFrame(np.asfortranarray(X), copy=False),
    "polars": lambda X: importlib.import_module("polars").DataFrame(X, orient="row"),
}


class Unavailable(Exception):
    """A library, one of its names or an input is absent: a reason to skip, not a failure."""


@dataclass(frozen=True)
class Case:
    """An input and the job's parameters, as every adapter receives them."""

    X: Any  # a NumPy array in C order or a SciPy CSR array, for the work that is not timed
    y: Any
    params: dict[str, Any]
    seed: int
    layout: str = "c"
    weights: Any = None  # whole numbers, so that a peer that takes no weights can repeat rows

    def __getitem__(self, name: str) -> Any:
        return self.params[name]

    @property
    def dense(self) -> bool:
        return isinstance(self.X, np.ndarray)

    @property
    def single(self) -> bool:
        return bool(self.X.dtype == np.float32)

    @cached_property
    def given(self) -> Any:
        """X as the user holds it. This is what a timed call receives."""
        return self.laid_out(self.X)

    @cached_property
    def repeated(self) -> Any:
        """`given` with each row as often as its weight says."""
        if self.weights is None:
            return self.given
        return self.laid_out(self.X.repeat(self.weights.astype(int), axis=0))

    def laid_out(self, rows: Any) -> Any:
        """Other rows, held as `given` is: a model that will be asked about frames was fitted on one."""
        return LAYOUTS[self.layout](rows)

    @cached_property
    def has_ties(self) -> bool:
        """Whether distances tie exactly, so that libraries may go different ways and all be right."""
        rows = self.X[:5000] if self.dense else None
        return (
            rows is None
            or np.allclose(rows, rows.round(2), rtol=1e-7, atol=0)
            or len(np.unique(rows, axis=0)) < len(rows)
        )

    def plain(self, dtype: Any = None) -> Any:
        """`given` as a C-ordered array. A peer that takes nothing else calls this on the clock."""
        return np.ascontiguousarray(self.given, dtype)

    def random_rows(self, count: int) -> Any:
        """Dense rows to start from, the same in every library's process."""
        rng = np.random.default_rng(self.seed)
        rows = self.X[rng.choice(self.X.shape[0], count, replace=False)]
        rows = rows if self.dense else rows.toarray()
        # Whole numbers such as pixels tie exactly, as do repeated rows. Each library's rounding would break
        # the ties its own way, and the fits would end as much as 1% apart.
        if np.array_equal(rows, rows.round()):
            rows += rng.uniform(-0.05, 0.05, rows.shape)
        elif self.dense and self.has_ties:
            rows += rng.uniform(-1e-3, 1e-3, rows.shape) * thin(self.X, 2000).std(axis=0)
        return rows


@dataclass(frozen=True)
class Reach:
    """Stands for a distance that suits the input: `share` of the radius that typically holds `rows` rows."""

    rows: int
    share: float = 1

    def __str__(self) -> str:
        return f"reach of {self.rows}"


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
    # covey's adapter through its C++ interface.
    native: Callable[[Case], Trial] | None = None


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
    layout: str = "c"  # a key of LAYOUTS
    order: str = "given"  # or "sorted", "duplicates"
    weighted: bool = False
    threads: int | None = None  # None: every core
    native: bool = False  # covey is called from C++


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
    cut_off_at: float | None = None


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
    def peer_seconds(self) -> float | None:
        """The fastest peer's time or, if every peer was cut off, a lower bound on it."""
        peers = [outcome for outcome in self.outcomes if outcome.library != COVEY]
        return min(filter(None, (peer.seconds or peer.cut_off_at for peer in peers)), default=None)

    @property
    def ratio(self) -> float | None:
        ours, theirs = self.covey, self.peer_seconds
        return theirs / ours.seconds if ours and ours.seconds and theirs else None

    @property
    def wrong(self) -> bool:
        """Whether covey failed or disagreed with the reference."""
        ours = self.covey
        return ours is not None and (ours.failed or (ours.verdict is not None and not ours.verdict.agrees))
