"""How far a forecast has moved since the one before, and what moved it.

The causes are applied in turn: the earlier model filters the new data, then takes the new future
regressors, and then gives way to the new model. So the three parts add up to the whole.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np
import structlog

from app.errors import ForecastdError
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.results import ForecastChange, Result
from app.forecasting.series.series import Series

_log = structlog.get_logger()


def forecast_change(
    earlier: Result,
    earlier_length: int,
    earlier_model: Callable[[], FittedModel | None],
    result: Result,
    series: Series,
    budget: Budget,
    *,
    has_same_model: bool,
) -> ForecastChange | None:
    """The change in the sum of the means. None if the two results share no step.

    `series` is the data behind `result`, from the time at which the earlier data started.
    """
    if "forecast" not in earlier or "forecast" not in result:
        return None
    n, old_mean, mean = len(series.values), earlier["forecast"]["mean"], result["forecast"]["mean"]
    first, end = max(n, earlier_length), min(n + len(mean), earlier_length + len(old_mean))
    if first >= end:
        return None
    in_old, in_new = slice(first - earlier_length, end - earlier_length), slice(first - n, end - n)
    issued, new = _total(old_mean, in_old), _total(mean, in_new)
    if not math.isfinite(new - issued):
        return None
    adjustment = _total(earlier["adjustment"], in_old) if "adjustment" in earlier else 0.0
    old = issued - adjustment

    def by_earlier_model(future: Mapping[str, Floats]) -> float:
        means = _means(earlier_model(), series, future, end - n, budget.for_one_series())
        # If it cannot take the new data, its successor explains the whole change.
        return old if means is None or not np.isfinite(means).all() else _total(means, in_new)

    new_future = result.get("future_regressors", {})
    old_future = {name: column.copy() for name, column in new_future.items()}
    for name, column in earlier.get("future_regressors", {}).items():
        if name in old_future:
            old_future[name][in_new] = column[in_old]
    # On most nights the model and the regressors are as they were, and nothing need be predicted.
    has_same_future = all(np.array_equal(old_future[k], new_future[k]) for k in new_future)
    with_regressors = new if has_same_model else by_earlier_model(new_future)
    with_data = with_regressors if has_same_future else by_earlier_model(old_future)
    return {
        "first_step": in_new.start + 1,
        "steps": end - first,
        "previous": issued,
        "absolute": new - issued,
        "relative": _relative(new - issued, issued),
        "new_data": with_data - old,
        "regressors": with_regressors - with_data,
        "model": new - with_regressors - adjustment,
    }


def count_adjustment(result: Result) -> None:
    """Add to a result's change, in place, what reconciliation has since added to its mean."""
    if "refresh" in result and (change := result["refresh"].get("change")):
        first = change["first_step"] - 1
        shift = _total(result["adjustment"], slice(first, first + change["steps"]))
        change["absolute"] += shift
        change["model"] += shift
        change["relative"] = _relative(change["absolute"], change["previous"])


def _total(column: Floats, steps: slice) -> float:
    """A stored result's columns are lists."""
    return float(as_floats(column[steps]).sum())


def _relative(change: float, previous: float) -> float:
    if previous:
        return change / abs(previous)
    return math.nan if change else 0.0


def _means(
    fitted: FittedModel | None,
    series: Series,
    future: Mapping[str, Floats],
    horizon: int,
    budget: Budget,
) -> Floats | None:
    if fitted is None:
        return None
    try:
        series = series.with_future({k: future[k] for k in future if k in series.regressors})
        return fitted.outcomes(series, fitted.predict(series, horizon, budget)[1]).mean()
    except Exception as error:  # The new forecast is sound, and must not fail for the old one.
        if not isinstance(error, ForecastdError):
            _log.exception("earlier_model_crashed")
        return None
