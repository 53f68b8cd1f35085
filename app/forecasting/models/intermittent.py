"""Sparse demand: the chance that there is any, times its size (Teunter, Syntetos, Babai 2011)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.distributions import Distribution
from app.forecasting.kernels.autoregression import smooth_mean
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.models.history import History
from app.forecasting.models.model import Fit, Model, coefficient_table
from app.forecasting.models.prediction import Prediction
from app.forecasting.models.spec import Spec
from app.forecasting.results import ModelSummary

_SCORES = np.linspace(-3, 4, 71)  # Where the quantiles of a demand's size are kept.
_RATES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3)
_EVIDENCE_FOR_CHANGE = 2.0  # The log-likelihood by which a moving mean must beat a fixed one.
_NEVER = 1e-9  # A chance that has faded to this is none.
_PRIOR_DEMANDS = 10  # The weight of a gamma distribution beside the sizes seen.


@dataclass(frozen=True, slots=True)
class SparseDemand(Distribution):
    chances: Floats  # Of any demand, at each step.
    expected: Floats
    shape: Floats  # Quantiles at `_SCORES` of a demand's size over the mean size.
    unit: float  # If not zero, demand comes in whole multiples of it.

    def median(self) -> Floats:
        return np.asarray(self.at(np.zeros((1, 1)))[0])

    def at(self, scores: Floats) -> Floats:
        chances = np.maximum(self.chances, 1e-300)
        within = 1 - np.minimum(ndtr(-scores) / chances, 1)
        sizes = np.interp(ndtri(within), _SCORES, self.shape) * (self.expected / chances)
        sizes = np.maximum(np.round(sizes / self.unit), 1) * self.unit if self.unit else sizes
        return np.asarray(np.where(within > 0, sizes, 0))

    def mean(self) -> Floats:
        return self.expected

    def times(self, factors: Floats) -> Distribution:
        """Twice the demand is as two independent periods: likelier, and somewhat larger."""
        chances = 1 - (1 - self.chances) ** factors
        return SparseDemand(chances, self.expected * factors, self.shape, self.unit)


@dataclass(frozen=True, kw_only=True)
class Intermittent(Model):
    kind: str = "intermittent"
    chance_rate: float  # How fast each mean forgets. Zero is a plain running mean.
    size_rate: float
    shape: Floats  # Quantiles of a demand's size over the mean size.
    unit: float
    sigma: float

    def predict(self, history: History, horizon: int) -> Prediction:
        occurred, sizes = _split(history.values)
        chances, means = smooth_mean(occurred, self.chance_rate), smooth_mean(sizes, self.size_rate)
        expected = np.where(chances < _NEVER, 0, chances * means)
        ahead = (np.full(horizon, part[-1]) for part in (chances, expected))
        future = SparseDemand(next(ahead), next(ahead), self.shape, self.unit)
        impulse = np.full(horizon, self.chance_rate)
        impulse[:1] = 1
        deviations = np.full(len(history.values), self.sigma)

        def sum_variances() -> Floats:
            # The chance and the mean size are estimates, whose errors all steps share.
            estimates = 1 + 2 * np.arange(horizon) / history.observations
            return np.asarray(np.cumsum(np.cumsum(impulse) ** 2) * estimates)

        return Prediction(
            expected[:-1], deviations, future, impulse, sum_variances=sum_variances, is_sparse=True
        )

    def refit(self, history: History) -> Model:
        return fit_intermittent(history)

    def describe(self) -> ModelSummary:
        rates = (self.chance_rate, self.size_rate)
        table = coefficient_table(("alpha_chance", "alpha_size"), rates)
        return {"type": "intermittent", "name": "Intermittent demand", "coefficients": table}


def _split(values: Floats) -> tuple[Floats, Floats]:
    """Whether there was demand, and its size where there was."""
    if (lowest := np.fmin.reduce(values)) < 0:
        raise InvalidInput(
            f"The type intermittent needs values of zero or more, but the series has {lowest:g}.",
            code="negative_demand",
        )
    return np.sign(values), np.where(values > 0, values, np.nan)


def _best_rate(values: Floats) -> float:
    """The smoothing rate with the least one-step error, if it is clearly better than none."""
    errors = np.array([root_mean_square(values - smooth_mean(values, r)[:-1]) for r in _RATES])
    if not errors.all():
        return 0.0
    heights = -np.count_nonzero(~np.isnan(values)) * np.log(errors)
    heights[0] += _EVIDENCE_FOR_CHANGE
    return _RATES[int(heights.argmax())]


def common_unit(values: Floats) -> float:
    """What all sizes are whole multiples of, such as one piece or one case, or else zero."""
    if not len(sizes := values[values > 0]):
        return 0.0
    steps = np.diff(np.sort(np.append(sizes, 0)))
    unit = float(steps[steps > 0].min())
    if sizes.max() >= 1e6 * unit:
        return 0.0
    counts = sizes / unit
    return unit if (np.abs(counts - counts.round()) <= 1e-5 * counts).all() else 0.0


def _shape(ratios: Floats) -> Floats:
    """The sizes seen, blended with a gamma distribution that supplies the unseen tail."""
    count, levels = len(ratios), ndtr(_SCORES)
    variance = max(float(ratios.var()) * (count + 1) / max(count - 1, 1), 1e-12)
    smooth = gammaincinv(1 / variance, levels) * variance
    seen = np.interp(levels * (count + 1), np.arange(1, count + 1), np.sort(ratios))  # Weibull's.
    trust = count / (count + _PRIOR_DEMANDS)
    return np.asarray(trust * seen + (1 - trust) * smooth)


def fit_intermittent(history: History) -> Intermittent:
    occurred, sizes = _split(history.values)
    seen, size_rate = sizes[~np.isnan(sizes)], _best_rate(sizes)
    usual = smooth_mean(seen, size_rate)[1:] if size_rate else seen.sum() / max(len(seen), 1)
    return Intermittent(
        chance_rate=_best_rate(occurred),
        size_rate=size_rate,
        shape=_shape(seen / usual) if len(seen) else np.ones(len(_SCORES)),
        unit=common_unit(seen),
        sigma=root_mean_square(history.values - np.nanmean(history.values)),
    )


class IntermittentSpec(Spec):
    """For demand that is mostly zero. Plan with `mean`, since the median is often zero."""

    label = "Intermittent demand"
    type: Literal["intermittent"]
    transform: Literal["none"] = "none"

    def fit(self, history: History) -> Fit:
        return Fit(fit_intermittent(history))
