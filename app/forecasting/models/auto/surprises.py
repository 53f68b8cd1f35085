"""Putting back into a forecast the chance of what was repaired out of its history."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.distributions import Hedged
from app.forecasting.kernels.robust import median
from app.forecasting.models.history import History
from app.forecasting.models.prediction import Prediction
from app.forecasting.preprocessing.anomalies import Repairs
from app.forecasting.preprocessing.outages import chance_of_return

LEAST_CHANCE_OF_AN_END = 0.1  # Even after one step of nothing.
LARGEST_LONE_SPIKE = 20  # Times the level. One that is larger is most likely mistyped.


def with_surprises(prediction: Prediction, repairs: Repairs, history: History) -> Prediction:
    """`history` holds the values before their repair."""
    if not (repairs.spikes or repairs.outages) or not len(prediction.impulse):
        return prediction
    n, future = len(history.values), prediction.future
    positions, usual = np.array(repairs.spikes, np.int64), np.array(repairs.replacements)
    excess, level = history.values[positions] - usual, median(np.abs(history.values))
    lasting = None
    for sizes, at in ((excess[side], positions[side]) for side in (excess > 0, excess < 0)):
        if at.tolist() == [n - 1]:
            # Is it the new level? The series' earlier jumps say how often they last. But the
            # larger the jump, the likelier it is a typing error.
            chance = (len(repairs.shifts) + 1) / (len(repairs.shifts) + len(positions) + 2)
            chance *= min(1.0, (level or np.inf) / abs(sizes[0])) ** 2
            lasting = future = Hedged(future, chance, sizes)
        elif len(sizes):  # Spikes come again at their past rate, though one alone may be a fluke.
            chance = (len(sizes) if len(sizes) > 1 else 0.5) / history.observations
            future = Hedged(
                future, chance, _believable(sizes, level), caution=1 + 1 / np.sqrt(len(sizes))
            )
    if repairs.outages and (last := repairs.outages[-1]).end == n:
        chance = 1 - chance_of_return(n - last.first, history.seasons, history.timeline)
        lasting = future = Hedged(
            future, max(chance, LEAST_CHANCE_OF_AN_END), np.zeros(1), last.share
        )
    prediction = prediction._replace(future=future, is_unsettled=lasting is not None)
    if lasting and lasting.chance > 0.01:  # Whichever it proves to be, it holds for every step.
        summed = 1 + 5 * np.arange(len(prediction.impulse), dtype=np.float64)
        return prediction._replace(sum_variances=lambda: np.cumsum(summed**2))
    return prediction


def _believable(sizes: Floats, level: float) -> Floats:
    """Smallest first, with the largest held to what the others make plausible."""
    ordered = np.sort(np.abs(sizes))
    ordered[-1] = min(
        ordered[-1], max(LARGEST_LONE_SPIKE * level, 2 * ordered[:-1].max(initial=0)) or np.inf
    )
    return np.asarray(ordered * np.sign(sizes[0]))
