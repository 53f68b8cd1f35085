"""The scores of forecasts, as backtests and the accuracy of issued forecasts give them."""

import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number
from app.forecasting.kernels.criteria import COUNT, LEVEL_COLUMNS, POINT_COLUMNS, mean_errors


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


class Scores(Errors):
    """The errors of the point forecasts, and how good the intervals were."""

    coverage: Annotated[
        dict[str, Number], Field(description="By level, the share of actuals inside the interval.")
    ]
    interval_score: Annotated[
        dict[str, Number], Field(description="By level, the width plus a penalty for each miss.")
    ]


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
    }


def scores_of(sums: Floats, levels: Sequence[float]) -> Scores:
    """`sums` is a row of `error_sums`, or the total of several."""
    scores: Scores = {**errors_of(sums), "coverage": {}, "interval_score": {}}
    by_level = sums[POINT_COLUMNS:].reshape(-1, LEVEL_COLUMNS).tolist()
    for key, (count, held, total) in zip(map(level_key, levels), by_level, strict=True):
        scores["coverage"][key] = held / count if count else math.nan
        scores["interval_score"][key] = total / count if count else math.nan
    return scores
