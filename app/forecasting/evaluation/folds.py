"""Cutting a series into the folds of a rolling-origin backtest (Tashman 2000)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.criteria import naive_error
from app.forecasting.preprocessing.seasons import season_lengths
from app.forecasting.series.series import Series, padded

USUAL_WINDOWS = 5


class BacktestPlan(NamedTuple):
    """How to backtest. What is None follows from the series."""

    horizon: int
    levels: tuple[float, ...]
    step: int
    windows: int | None = None
    is_sliding: bool = False
    window_length: int | None = None
    refit: bool = True
    season_length: float | list[float] | None = None  # Of the benchmark and of MASE.


class Split(NamedTuple):
    """One fold, as every model gets it."""

    train: Series  # Its regressors go on through the horizon.
    offset: int  # Of the first value to forecast, in the whole series.
    cutoff: str | int
    timestamps: Sequence[str] | None
    actual: Floats
    season: int
    scale: float  # MASE's.

    def with_known_future(self) -> Series:
        """`train`, with each gap in its regressors' future filled by the last value before it."""
        if not (train := self.train).regressors:
            return train
        first, columns = len(train.values), train.regressors.items()
        return replace(train, regressors={name: _carried_on(x, first) for name, x in columns})


def split(series: Series, plan: BacktestPlan, budget: Budget) -> list[Split]:
    """The folds, oldest first. The last one ends with the last known value."""
    offsets = _offsets(series, plan)
    length = plan.window_length or offsets[0]
    columns = {name: padded(x, len(series.values)) for name, x in series.regressors.items()}
    splits = []
    for offset in offsets:
        budget.check()
        # A model that is not refitted is filtered on from where its training began.
        start = (offset if plan.refit else offsets[0]) - length if plan.is_sliding else 0
        end = offset + plan.horizon
        regressors = {name: column[start:end] for name, column in columns.items()}
        timeline = series.timeline and series.timeline.shifted(start) if start else series.timeline
        train = replace(
            series, values=series.values[start:offset], timeline=timeline, regressors=regressors
        )
        labels = series.timestamps(offset - 1, plan.horizon + 1)
        cutoff, timestamps = (labels[0], labels[1:]) if labels else (offset - 1, None)
        season = _season(train, plan)
        season = season if season <= len(train.values) else 1
        actual, scale = series.values[offset:end], naive_error(train.values, season)
        splits.append(Split(train, offset, cutoff, timestamps, actual, season, scale))
    return splits


def _season(series: Series, plan: BacktestPlan) -> int:
    return round(min(season_lengths(series, plan.season_length), default=1))


def _offsets(series: Series, plan: BacktestPlan) -> range:
    known = np.flatnonzero(~np.isnan(series.values))
    first, end = (int(known[0]), int(known[-1]) + 1) if len(known) else (0, 0)
    last, windows = end - plan.horizon, plan.windows
    if windows is None:
        least = plan.window_length or max((end - first) // 2, 2 * _season(series, plan))
        windows = min(max((last - first - least) // plan.step + 1, 1), USUAL_WINDOWS)
    tested, trained = plan.horizon + (windows - 1) * plan.step, plan.window_length or 1
    if tested + trained > end - first:
        sizes = "window_length, step or horizon" if plan.window_length else "step or horizon"
        raise InvalidInput(
            f"A backtest with windows={windows}, step={plan.step} and horizon={plan.horizon} "
            f"needs {tested:,} points to test on and at least {trained:,} to train on, but the "
            f"series has {end - first:,}. Use fewer windows, or a smaller {sizes}.",
            code="too_short",
        )
    return range(end - tested, last + 1, plan.step)


def _carried_on(column: Floats, first: int) -> Floats:
    if not np.isnan(column[first:]).any():
        return column
    latest = np.maximum.accumulate(np.where(np.isnan(column), 0, np.arange(len(column))))
    return np.concatenate([column[:first], column[latest[first:]]])
