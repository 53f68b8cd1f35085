"""The shape of a combination's errors, the limit on its width, and its mean."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.jit import brief
from app.forecasting.kernels.known import extremes, known_mean
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION, known_sizes

HIGHEST_BOUND = 3
FAR_TAIL = 2.5  # A normal score. No sample shows what lies beyond, so a normal tail goes on there.


@brief
def own_shape(
    ordered: Floats, is_log: bool, scores: Floats, levels: Floats
) -> tuple[float, Floats]:
    """The median of the sorted errors less their mean, and their quantiles about that median.

    The quantiles are in deviations, at the `levels` that belong to the normal `scores`.
    """
    count, errors, shape = len(ordered), ordered.copy(), np.empty(len(scores))
    for i in range(count):
        errors[i] -= ordered[count // 2]
    skew = -known_mean(errors)
    for i in range(count if is_log else 0):  # Logs are drawn on square roots.
        errors[i] = 2 * np.expm1(min(errors[i], 20.0) / 2)
    usual = MEAN_TO_DEVIATION * known_mean(known_sizes(errors))
    size = np.sqrt(root_mean_square(errors)) * np.sqrt(usual)
    for k in range(len(scores)):
        rank = min(max(levels[k] * count - 0.5, 0.0), count - 1.0)
        below = min(int(rank), count - 2)
        shape[k] = (errors[below] + (rank - below) * (errors[below + 1] - errors[below])) / size
    for high in range(len(scores) // 2 + 1, len(scores)):
        if scores[high] > FAR_TAIL:
            low, rise = len(scores) - 1 - high, scores[high] - scores[high - 1]
            shape[high] = max(shape[high], shape[high - 1] + rise)
            shape[low] = min(shape[low], shape[low + 1] - rise)
    return skew, shape


@brief
def within_reason(
    values: Floats, point: Floats, deviation: Floats, is_log: bool, score: float
) -> Floats:
    """The `deviation`, held so that the bound at `score` is a few times the highest value at most.

    It is on logs or on square roots, and `point` is in the series' units.
    """
    held, highest = deviation.copy(), extremes(values)[1]
    for step in range(len(held)):
        root = np.sqrt(point[step])
        room = np.sqrt(HIGHEST_BOUND * max(point[step], highest)) - root
        most = (room / (root / 2) if is_log else room) / score
        held[step] = most if most < held[step] else held[step]
    return held


@brief
def farness(deviation: Floats) -> Floats:
    """The share of each step's deviation that has piled up since the first step."""
    shares = np.empty(len(deviation))
    for step in range(len(shares)):
        shares[step] = 1 - min(deviation[0] / max(deviation[step], 1e-300), 1.0)
    return shares


@brief
def mean_forecast(values: Floats, fitted: Floats, point: Floats, is_log: bool) -> Floats:
    """The mean lies as far above the `point` as the values lay above their one-step predictions.

    That excess grows with the level as the errors do, on logs or on square roots.
    """
    excess = level = growth = 0.0
    count, mean = 0, point.copy()
    for t in range(len(values)):
        if not np.isnan(values[t] - fitted[t]):
            excess, level, count = excess + (values[t] - fitted[t]), level + fitted[t], count + 1
    quiet = level / count / 4
    for t in range(len(values)):
        if not np.isnan(values[t] - fitted[t]):
            growth += fitted[t] + quiet if is_log else np.sqrt(fitted[t] + quiet)
    for step in range(len(mean) if level else 0):
        size = point[step] + quiet if is_log else np.sqrt(point[step] + quiet)
        mean[step] += excess / growth * size
    return mean
