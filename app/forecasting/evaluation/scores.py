"""The scores of forecasts, as backtests and the accuracy of issued forecasts give them."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Integers, Number
from app.forecasting.kernels.criteria import (
    ABSOLUTE,
    COUNT,
    LEVEL_COLUMNS,
    POINT_COLUMNS,
    SIGNED,
    error_sums,
    mean_errors,
)

VOLUME = POINT_COLUMNS  # The sum of the absolute actuals follows the kernel's columns.
POINT_SUMS = POINT_COLUMNS + 1


class Errors(TypedDict):
    """Errors are forecast less actual. Percentages are from 0 to 100."""

    count: Annotated[int, Field(description="The forecasts that had an actual value.")]
    mae: Number
    mse: Number
    rmse: Number
    mape: Number
    smape: Number
    mase: Annotated[Number, Field(description="Leaves out forecasts whose past has no scale.")]
    bias: Number
    wape: Annotated[
        Number, Field(description="All absolute errors, as a percentage of all actuals.")
    ]
    relative_bias: Annotated[Number, Field(description="All errors, as a percentage of the same.")]


class Scores(Errors):
    """The errors of the point forecasts, and how good the intervals were."""

    coverage: Annotated[
        dict[str, Number], Field(description="By level, the share of actuals inside the interval.")
    ]
    interval_score: Annotated[
        dict[str, Number], Field(description="By level, the width plus a penalty for each miss.")
    ]
    quantile_loss: Annotated[
        Number,
        Field(description="Twice the mean pinball loss of the point forecast and the bounds."),
    ]


def score_sums(
    actual: Floats, quantiles: Floats, scales: Floats, levels: Floats, groups: Integers, size: int
) -> Floats:
    """The kernel's `error_sums`, with the volume of the actuals that were scored."""
    is_scored = ~np.isnan(actual - quantiles[0])
    volume = np.bincount(groups[is_scored], np.abs(actual[is_scored]), size)
    sums = error_sums(actual, quantiles, scales, levels, groups, size)
    return np.hstack([sums[:, :VOLUME], volume[:, np.newaxis], sums[:, VOLUME:]])


def percentage(errors: float, volume: float) -> float:
    return 100 * float(errors) / float(volume) if volume else math.nan


def level_key(level: float) -> str:
    return f"{level:.15g}"


def errors_of(sums: Floats) -> Errors:
    mae, mse, rmse, mape, smape, mase, bias = mean_errors(sums)
    return {
        "count": int(sums[COUNT]),
        "mae": mae,
        "mse": mse,
        "rmse": rmse,
        "mape": mape,
        "smape": smape,
        "mase": mase,
        "bias": bias,
        "wape": percentage(sums[ABSOLUTE], sums[VOLUME]),
        "relative_bias": percentage(sums[SIGNED], sums[VOLUME]),
    }


def scores_of(sums: Floats, levels: Sequence[float]) -> Scores:
    """`sums` is a row of `score_sums`, or the total of several."""
    coverage, interval_score = {}, {}
    loss, quantiles = float(sums[ABSOLUTE]), float(sums[COUNT])
    by_level = sums[POINT_SUMS:].reshape(-1, LEVEL_COLUMNS).tolist()
    for level, (count, held, total) in zip(levels, by_level, strict=True):
        coverage[level_key(level)] = held / count if count else math.nan
        interval_score[level_key(level)] = total / count if count else math.nan
        # The interval score is a multiple of the two bounds' pinball losses.
        loss, quantiles = loss + total * (1 - level / 100), quantiles + 2 * count
    return {
        **errors_of(sums),
        "coverage": coverage,
        "interval_score": interval_score,
        "quantile_loss": loss / quantiles if quantiles else math.nan,
    }
