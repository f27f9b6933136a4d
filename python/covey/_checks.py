"""Checks ahead of a sample, a plot or a pipeline's last step, so that errors name the user's own rows."""

from contextlib import suppress
from typing import Any

from . import _covey
from ._data import Data, as_data
from ._metric import core_metric
from ._runtime import call


def transformed_data(rows: Any, steps: Any) -> Data:
    """What a pipeline's fitted steps gave, under the names that they give its columns."""
    data = as_data(rows, accept_sparse=True)
    with suppress(AttributeError, ValueError):  # Not every step names its output.
        data = Data(data.values, list(steps.get_feature_names_out()))
    return data


def check_rows(data: Data, metric: Any) -> None:
    """Refuse what the metric cannot measure, as a fit would."""
    call(_covey.check_space, data, core_metric(metric, data.values), n_jobs=None)
