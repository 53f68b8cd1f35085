"""How good a backtest's forecasts were: overall, by step, by fold, and as time went on."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import fdtr, stdtr
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number
from app.forecasting.diagnostics import SIGNIFICANCE, p_value_text

FOLDS_FOR_RANKS = 5  # Fewer come in rising or falling order too often by chance.


class Scores(TypedDict):
    """Errors are forecast less actual. Percentages are from 0 to 100."""

    count: Annotated[int, Field(description="The forecasts that had an actual value.")]
    mae: Number
    mse: Number
    rmse: Number
    mape: Number
    smape: Number
    mase: Number
    bias: Number
    coverage: Annotated[
        dict[str, Number], Field(description="By level, the share of actuals inside the interval.")
    ]
    interval_score: Annotated[
        dict[str, Number], Field(description="By level, the width plus a penalty for each miss.")
    ]


class StepScores(Scores):
    step: int


class Stability(TypedDict):
    trend: Literal["stable", "growing", "shrinking", "unknown"]
    early_mae: Annotated[Number, Field(description="Over the first half of the folds.")]
    late_mae: Number
    p_value: Number
    conclusion: str


def level_key(level: float) -> str:
    return f"{level:.15g}"


def score(
    actual: Floats, point: Floats, bounds: Floats, scales: Floats, levels: Sequence[float]
) -> tuple[Scores, list[Scores], list[Scores]]:
    """The scores overall, by step and by fold.

    Arrays have a row for each fold. `bounds` stacks the lower and the upper ones level by level.
    """
    lower, upper = bounds[0::2], bounds[1::2]
    with np.errstate(all="ignore"):
        error = point - actual
        size = np.abs(error)
        relative = 100 * size / np.abs(actual)
        symmetric = 200 * size / (np.abs(actual) + np.abs(point))
        of_points = np.array([size, size * size, relative, symmetric, size / scales, error])
        of_points[:, size == 0] = 0
        # The interval score of Gneiting and Raftery (2007).
        miss = np.maximum(np.maximum(lower - actual, actual - upper), 0)
        penalties = 200 / (100 - np.array(levels).reshape(-1, 1, 1))
        # An exact fit has intervals without width, which rounding alone must not miss.
        is_inside = np.where(np.isnan(miss), np.nan, miss <= 1e-12 * np.abs(actual))
        terms = np.concatenate([of_points, is_inside, upper - lower + penalties * miss])
        is_known = ~np.isnan(terms)
        terms[~is_known] = 0
        keys = [level_key(level) for level in levels]

        def averages(sums: Floats, counts: Any) -> list[Scores]:
            rows = zip(counts[0].tolist(), (sums / counts).T.tolist(), strict=True)
            return [_scores(count, means, keys) for count, means in rows]

        sums, counts = terms.sum(axis=2), is_known.sum(axis=2)
        (overall,) = averages(sums.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True))
        return overall, averages(terms.sum(axis=1), is_known.sum(axis=1)), averages(sums, counts)


def _scores(count: int, means: list[float], keys: list[str]) -> Scores:
    return {
        "count": count,
        "mae": means[0],
        "mse": means[1],
        "rmse": math.sqrt(means[1]),
        "mape": means[2],
        "smape": means[3],
        "mase": means[4],
        "bias": means[5],
        "coverage": dict(zip(keys, means[6:], strict=False)),
        "interval_score": dict(zip(keys, means[6 + len(keys) :], strict=True)),
    }


def stability(errors: Sequence[float], fresh: float, negligible: float) -> Stability:
    """Whether the folds' mean absolute `errors` change over time.

    `fresh` is the share of a fold that the one before it does not overlap. A steady climb shows
    in the ranks, a jump in the ratio of the two halves, and each test gets half of the risk.
    """
    errors = [max(error, negligible) for error in errors if math.isfinite(error)]
    if not (half := len(errors) // 2):
        return {
            "trend": "unknown",
            "early_mae": math.nan,
            "late_mae": math.nan,
            "p_value": math.nan,
            "conclusion": "One fold cannot show how the error changes over time.",
        }
    early, late = sum(errors[:half]) / half, sum(errors[-half:]) / half
    folds = 1 + (len(errors) - 1) * fresh
    ratio = min(early, late) / max(early, late) if early != late else 1.0
    p_value = 2 * float(fdtr(max(folds // 2, 1), max(folds // 2, 1), ratio**2))
    if folds >= FOLDS_FOR_RANKS and ratio < 0.9:
        p_value = min(2 * p_value, 2 * _rank_trend(errors, folds), 1.0)
    trend: Literal["stable", "growing", "shrinking"] = "growing" if late > early else "shrinking"
    trend = trend if p_value < SIGNIFICANCE else "stable"
    early, late = (0.0 if mean <= 2 * negligible else mean for mean in (early, late))
    conclusion = (
        f"The error {'looks' if trend == 'stable' else 'is'} {trend} over time: the MAE is "
        f"{figure(early)} in the earlier folds and {figure(late)} in the later ones "
        f"({p_value_text(p_value)})."
    )
    if trend == "stable" and folds < FOLDS_FOR_RANKS:
        conclusion += " So few folds would show only a very large change."
    return {
        "trend": trend,
        "early_mae": early,
        "late_mae": late,
        "p_value": p_value,
        "conclusion": conclusion,
    }


def _rank_trend(errors: list[float], folds: float) -> float:
    """The two-sided p-value of Spearman's correlation with time."""
    ordered, count = np.sort(errors), len(errors)
    ranks = (ordered.searchsorted(errors) + ordered.searchsorted(errors, "right") - count) / 2
    time = np.arange(count) - (count - 1) / 2
    explained = float((ranks @ time) ** 2 / (ranks @ ranks) / (time @ time))
    statistic = math.sqrt((folds - 2) * explained / max(1 - explained, 1e-12))
    # Not even perfect order is rarer than one in all the orders there are.
    return 2 * max(float(stdtr(folds - 2, -statistic)), math.exp(-math.lgamma(folds + 1)))


def figure(number: float) -> str:
    """A number as a sentence would give it."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"
