"""What a model expects at each step ahead."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from app.forecasting.arrays import Floats, zero_gaps
from app.forecasting.preprocessing.transforms import Transform

# Normal scores and their weights, for integrating over a distribution.
_SCORES = np.linspace(-5, 5, 41)[:, np.newaxis]
_WEIGHTS = np.exp(-(_SCORES[:, 0] ** 2) / 2) / np.exp(-(_SCORES**2) / 2).sum()


class Distribution(ABC):
    """One distribution for each step."""

    @abstractmethod
    def median(self) -> Floats: ...

    @abstractmethod
    def at(self, scores: Floats) -> Floats:
        """The quantiles at standard normal scores: one row of scores gives one row of outcomes.

        A row holds one score for all steps, or one for each. NaN means that the spread is unknown.
        """

    def mean(self) -> Floats:
        median = self.median()
        return np.asarray(median + zero_gaps(_WEIGHTS @ (self.at(_SCORES) - median)))


@dataclass(frozen=True, slots=True)
class Normal(Distribution):
    centre: Floats
    deviation: Floats

    def median(self) -> Floats:
        return self.centre

    def at(self, scores: Floats) -> Floats:
        return self.centre + scores * self.deviation

    def mean(self) -> Floats:
        return self.centre


@dataclass(frozen=True, slots=True)
class Restored(Distribution):
    """A distribution taken back from a transform's scale, and held within bounds."""

    transformed: Distribution
    transform: Transform
    floor: float | None = None
    ceiling: float | None = None

    def restore(self, values: Floats) -> Floats:
        values = self.transform.invert(values)
        values = values if self.floor is None else np.maximum(values, self.floor)
        return values if self.ceiling is None else np.minimum(values, self.ceiling)

    def median(self) -> Floats:
        return self.restore(self.transformed.median())

    def at(self, scores: Floats) -> Floats:
        return self.restore(self.transformed.at(scores))

    def mean(self) -> Floats:
        if self.transform.name == "none" and self.floor is None and self.ceiling is None:
            return self.transformed.mean()
        return Distribution.mean(self)


@dataclass(frozen=True, slots=True)
class Simulated(Distribution):
    outcomes: Floats  # A column for each step, sorted.

    def median(self) -> Floats:
        return np.asarray(self.at(np.zeros((1, 1)))[0])

    def at(self, scores: Floats) -> Floats:
        count, steps = self.outcomes.shape
        ranks = ndtr(scores) * (count - 1)
        below, columns = np.minimum(ranks.astype(np.int64), count - 2), np.arange(steps)
        low, high = self.outcomes[below, columns], self.outcomes[below + 1, columns]
        return np.asarray(low + (ranks - below) * (high - low))

    def mean(self) -> Floats:
        return np.asarray(self.outcomes.mean(axis=0))


@dataclass(frozen=True, slots=True)
class Shifted(Distribution):
    inner: Distribution
    shift: Floats

    def median(self) -> Floats:
        return self.inner.median() + self.shift

    def at(self, scores: Floats) -> Floats:
        return self.inner.at(scores) + self.shift

    def mean(self) -> Floats:
        return self.inner.mean() + self.shift


@dataclass(frozen=True, slots=True)
class Hedged(Distribution):
    """`inner`, but with about one chance in ten of being moved by `shift`."""

    inner: Distribution
    shift: float

    def median(self) -> Floats:
        return self.inner.median()

    def at(self, scores: Floats) -> Floats:
        share = ((scores * np.sign(self.shift) - 1) / 0.6).clip(0, 1)
        return np.asarray(self.inner.at(scores) + share * self.shift)


@dataclass(frozen=True, slots=True)
class HeavyTailed(Distribution):
    """Student's t, by the first terms of its Cornish-Fisher expansion.

    That is close in the range of usual intervals, and keeps the mean finite on any scale.
    """

    centre: Floats
    deviation: Floats
    freedom: float

    def median(self) -> Floats:
        return self.centre

    def at(self, scores: Floats) -> Floats:
        stretch = 1 + (np.minimum(scores * scores, 16) + 1) / (4 * max(self.freedom - 1, 0.5))
        return np.asarray(self.centre + scores * stretch * self.deviation)

    def mean(self) -> Floats:
        return self.centre
