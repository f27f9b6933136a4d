"""Calls into the core: thread limits, the progress bar, and errors that name a frame's column."""

from collections.abc import Callable
from typing import Any, TypeVar

import threadpoolctl

from . import _covey
from ._data import Data

Result = TypeVar("Result")


def call(
    function: Callable[..., Result], data: Data, *arguments: Any, n_jobs: int | None, verbose: int = 0
) -> Result:
    """Run ``function(data.values, *arguments, settings)`` from the extension."""
    bar = _ProgressBar() if verbose else None
    try:
        result = function(data.values, *arguments, (n_jobs, bar))
        if bar is not None:
            bar.complete()
        return result
    except ValueError as error:
        if data.columns is not None and hasattr(error, "column"):
            raise ValueError(f"{error} ({data.columns[error.column]!r})") from None
        raise
    finally:
        if bar is not None:
            bar.close()


class _ProgressBar:
    """One tqdm bar that follows the core from stage to stage."""

    def __init__(self) -> None:
        from tqdm.auto import tqdm

        self._bar = tqdm(desc="covey", total=1)
        self._stage = ""
        self.close = self._bar.close

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not stage:
            return
        if stage != self._stage or total != self._bar.total or done < self._bar.n:
            self._stage = stage
            self._bar.set_description(stage, refresh=False)
            self._bar.reset(total)
        self._bar.update(done - self._bar.n)

    def complete(self) -> None:
        """A fit that converges early has still finished."""
        self._bar.total = self._bar.n = max(self._bar.n, 1)


class _ThreadController(threadpoolctl.LibController):
    """Lets ``threadpoolctl.threadpool_limits`` cap covey's threads."""

    user_api = internal_api = "covey"
    filename_prefixes = ("_covey",)
    check_symbols = ("covey_set_thread_limit",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.covey_default_threads())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.covey_set_thread_limit(num_threads)

    def get_version(self) -> str:
        return _covey.__version__


threadpoolctl.register(_ThreadController)
