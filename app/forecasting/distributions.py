"""What a model expects at each step ahead."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from app.forecasting.arrays import Floats, Integers, zero_gaps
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

    def times(self, factors: Floats) -> "Distribution":
        """Each step's outcome multiplied by a factor of zero or more."""
        return Scaled(self, factors)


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
    is_non_negative: bool = False  # Unlike a floor, this says nothing new about the mean.

    def restore(self, values: Floats) -> Floats:
        return self._bounded(self.transform.invert(values))

    def _bounded(self, values: Floats) -> Floats:
        values = np.maximum(values, 0) if self.is_non_negative else values
        values = values if self.floor is None else np.maximum(values, self.floor)
        return values if self.ceiling is None else np.minimum(values, self.ceiling)

    def median(self) -> Floats:
        return self.restore(self.transformed.median())

    def at(self, scores: Floats) -> Floats:
        return self.restore(self.transformed.at(scores))

    def mean(self) -> Floats:
        if self.transform.name != "none":
            return Distribution.mean(self)
        mean = self.transformed.mean()
        if self.floor is not None or self.ceiling is not None:
            outcomes = self.transformed.at(_SCORES)
            mean = mean + zero_gaps(_WEIGHTS @ (self._bounded(outcomes) - outcomes))
        return self._bounded(mean)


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
class Scaled(Distribution):
    inner: Distribution
    factors: Floats

    def median(self) -> Floats:
        return self.inner.median() * self.factors

    def at(self, scores: Floats) -> Floats:
        return self.inner.at(scores) * self.factors

    def mean(self) -> Floats:
        return self.inner.mean() * self.factors


@dataclass(frozen=True, slots=True)
class Rounded(Distribution):
    """Of a series that comes in whole multiples of `unit`."""

    inner: Distribution
    unit: float

    def median(self) -> Floats:
        return np.round(self.inner.median() / self.unit) * self.unit

    def at(self, scores: Floats) -> Floats:
        return np.round(self.inner.at(scores) / self.unit) * self.unit

    def mean(self) -> Floats:
        return self.inner.mean()


@dataclass(frozen=True, slots=True)
class AtSlots(Distribution):
    """`inner`, whose steps are laid out otherwise: our step i is its step `slots[i]`."""

    inner: Distribution
    slots: Integers

    def median(self) -> Floats:
        return self.inner.median()[self.slots]

    def at(self, scores: Floats) -> Floats:
        by_slot = scores
        if scores.shape[1] > 1:
            by_slot = np.zeros((len(scores), self.slots.max(initial=-1) + 1))
            by_slot[:, self.slots] = scores
        return np.ascontiguousarray(self.inner.at(by_slot)[:, self.slots])

    def mean(self) -> Floats:
        return self.inner.mean()[self.slots]

    def times(self, factors: Floats) -> Distribution:
        by_slot = np.zeros(self.slots.max(initial=-1) + 1)
        np.maximum.at(by_slot, self.slots, factors)
        shares = np.divide(factors, by_slot[self.slots], out=0 * factors, where=factors > 0)
        return Scaled(AtSlots(self.inner.times(by_slot), self.slots), shares)


@dataclass(frozen=True, slots=True)
class Hedged(Distribution):
    """`inner`, but with some `chance` an outcome is multiplied by `factor` and then shifted.

    The shift is one of `shifts`, which have one sign and are sorted by size. The moved outcomes
    take the place of that tail of `inner`.
    """

    inner: Distribution
    chance: float
    shifts: Floats
    factor: float = 1.0
    caution: float = 1.0  # The quantiles allow for this many times the chance, which is estimated.

    def median(self) -> Floats:
        return self.inner.median() if self.chance < 0.4 else self.at(np.zeros((1, 1)))[0]

    def at(self, scores: Floats) -> Floats:
        outward = scores if self.shifts[0] > 0 else -scores
        chance = min(self.chance * self.caution, max(self.chance, 0.35))
        ranks = -ndtri(chance * (1 - np.arange(len(self.shifts)) / len(self.shifts)))
        share = ((outward - ranks[0]) / 0.1 + 0.5).clip(0, 1)
        moved = np.interp(outward, (ranks + np.append(ranks[1:], ranks[-1] + 1)) / 2, self.shifts)
        return np.asarray(self.inner.at(scores) * (1 + share * (self.factor - 1)) + share * moved)

    def mean(self) -> Floats:
        kept = 1 + self.chance * (self.factor - 1)
        return np.asarray(self.inner.mean() * kept + self.chance * self.shifts.mean())


SHAPE_SCORES = np.array([-8, -4, -3, -2.4, -1.96, -1.6, -1.28, -0.84, -0.42, 0.0])
SHAPE_SCORES = np.concatenate([SHAPE_SCORES, -SHAPE_SCORES[-2::-1]])


@dataclass(frozen=True, slots=True)
class Shaped(Distribution):
    """Errors of one shape at every step, on the scale of `transform`.

    The mean is given, since widening an interval on square roots must not raise it.
    """

    centre: Floats
    deviation: Floats
    shape: Floats  # The errors' quantiles at `SHAPE_SCORES`, in deviations from their median.
    far_shape: Floats  # The same, once errors have piled up.
    farness: Floats  # At each step, from 0 for `shape` to 1 for `far_shape`.
    transform: Transform
    expected: Floats

    def median(self) -> Floats:
        return self.transform.invert(self.centre)

    def at(self, scores: Floats) -> Floats:
        errors = np.interp(scores, SHAPE_SCORES, self.shape)
        if self.far_shape is not self.shape:
            errors = errors + self.farness * (
                np.interp(scores, SHAPE_SCORES, self.far_shape) - errors
            )
        return self.transform.invert(self.centre + errors * self.deviation)

    def mean(self) -> Floats:
        return self.expected
