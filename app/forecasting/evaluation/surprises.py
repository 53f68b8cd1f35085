"""Testing a series' new points against the distributions that were forecast for them."""

import math
from statistics import NormalDist

import numpy as np

from app.forecasting.budget import Budget
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.results import Surprise
from app.forecasting.series.series import Series


def worst_surprise(
    fitted: FittedModel, series: Series, known: int, level: float, budget: Budget
) -> Surprise | None:
    """The point after the first `known` that lies furthest outside its bounds, if any does.

    The bounds hold for all the new points together with a chance of `level` percent, by Šidák's
    correction. Errors that go together, as those from one origin do, only make that chance higher.
    """
    values, past = series.values[known:], series.head(known)
    if not (count := np.count_nonzero(~np.isnan(values))):
        return None
    each = (level / 100) ** (1 / count)
    score = -NormalDist().inv_cdf(max(1 - each, math.ulp(1)) / 2)
    _, prediction = fitted.predict(past, len(values), budget)
    lower, upper = fitted.outcomes(past, prediction).at(np.array([[-score], [score]]))
    nearest = np.clip(values, lower, upper)
    # Rounding must not count against an exact fit. A gap or an unknown spread gives NaN.
    excess = np.nan_to_num(np.abs(values - nearest))
    excess[np.isclose(values, nearest, rtol=1e-9, atol=0)] = 0
    if not excess[step := int(excess.argmax())]:
        return None
    return {
        "position": known + step,
        "timestamp": series.timestamp(known + step),
        "value": float(values[step]),
        "level": 100 * each,
        "lower": float(lower[step]),
        "upper": float(upper[step]),
    }
