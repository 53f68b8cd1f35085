"""Whether a backtest's error stays level as time goes on."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import fdtr, stdtr
from typing_extensions import TypedDict

from app.forecasting.arrays import Number
from app.forecasting.statistics.significance import SIGNIFICANCE, p_value_text

FOLDS_FOR_RANKS = 5  # Fewer come in rising or falling order too often by chance.


class Stability(TypedDict):
    trend: Literal["stable", "growing", "shrinking", "unknown"]
    early_mae: Annotated[Number, Field(description="Over the first half of the folds.")]
    late_mae: Number
    p_value: Number
    conclusion: str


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
