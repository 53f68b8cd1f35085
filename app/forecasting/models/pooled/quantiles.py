"""Forecasts as tables of quantiles, and their weighted mean with a local model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from app.forecasting.arrays import Floats
from app.forecasting.distributions import Distribution

LEVELS = np.array([0.01, 0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975, 0.99])
SCORES, MEDIAN = ndtri(LEVELS), len(LEVELS) // 2
# The chance that lies nearest to each level, for a mean by the trapezoid rule.
SHARES = np.diff(np.r_[0, (LEVELS[1:] + LEVELS[:-1]) / 2, 1])


def table_mean(table: Floats) -> Floats:
    """Of a table with a row for each of `LEVELS`."""
    return np.asarray(SHARES @ table)


def pinball_losses(table: Floats, actual: Floats) -> Floats:
    """For each step, over the deciles."""
    errors, levels = actual - table[2:-2], LEVELS[2:-2, np.newaxis]
    return np.asarray(np.maximum(levels * errors, (levels - 1) * errors).mean(axis=0))


class TableForecast(NamedTuple):
    table: Floats  # A row for each of `LEVELS`, and a column for each step.
    mean: Floats


@dataclass(frozen=True, slots=True)
class Blended(Distribution):
    """Quantiles are averaged, and not variances, so that no one member can explode."""

    local: Distribution
    local_weights: Floats  # At each step.
    others: TableForecast  # The other members, already weighted.

    @staticmethod
    def of(local: Distribution, weights: Floats, others: Sequence[TableForecast]) -> "Blended":
        """`weights` has a row for `local`, and then one for each of the `others`."""
        tables, means = (np.array(parts) for parts in zip(*others, strict=True))
        table = (tables * weights[1:, np.newaxis]).sum(axis=0)
        return Blended(local, weights[0], TableForecast(table, (means * weights[1:]).sum(axis=0)))

    def _with_local(self, local: Floats, others: Floats) -> Floats:
        return np.asarray(np.where(self.local_weights > 0, self.local_weights * local, 0) + others)

    def median(self) -> Floats:
        return self._with_local(self.local.median(), self.others.table[MEDIAN])

    def mean(self) -> Floats:
        return self._with_local(self.local.mean(), self.others.mean)

    def at(self, scores: Floats) -> Floats:
        table, steps = self.others.table, np.arange(len(self.local_weights))
        # Few examples lie far out, so beyond the 95% bounds the local member's tails go on.
        inner = scores.clip(SCORES[1], SCORES[-2])
        below = (SCORES.searchsorted(inner) - 1).clip(1, len(SCORES) - 3)
        share = (inner - SCORES[below]) / (SCORES[below + 1] - SCORES[below])
        others = table[below, steps] + share * (table[below + 1, steps] - table[below, steps])
        local = self.local.at(inner)
        if not (beyond := scores - inner).any():
            return self._with_local(local, others)
        # A series of one point has no tails of its own.
        tails, slope = self.local.at(scores) - local, (table[-2] - table[1]) / (2 * SCORES[-2])
        return self._with_local(local, others) + np.where(np.isnan(tails), beyond * slope, tails)
