"""What the hypothesis tests share: their level, their shape and their wording."""

import math

from scipy.special import ndtri
from typing_extensions import TypedDict

from app.forecasting.arrays import Number

SIGNIFICANCE = 0.05
BAND_SCORE = float(ndtri(1 - SIGNIFICANCE / 2))
FEWEST_VALUES = 8  # With fewer, no test could tell anything.


class HypothesisTest(TypedDict):
    """The numbers are null where the data cannot support the test."""

    statistic: Number
    p_value: Number
    conclusion: str


def p_value_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def conclude(p_value: float, *, rejected: str, accepted: str) -> str:
    if math.isnan(p_value):
        return "There are too few values, or they vary too little, for this test."
    return f"{rejected if p_value < SIGNIFICANCE else accepted} ({p_value_text(p_value)})."
