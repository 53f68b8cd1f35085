"""One direct model for all steps of all series of a frequency (Montero-Manso and Hyndman 2021)."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.kernels.robust import huber_centres
from app.forecasting.models.history import History
from app.forecasting.models.pooled.examples import Examples, draw_examples
from app.forecasting.models.pooled.features import Features, Rows, Scaled, reach_of
from app.forecasting.models.pooled.network import BATCH, Network, Training
from app.forecasting.models.pooled.quantiles import (
    LEVELS,
    MEDIAN,
    SHARES,
    TableForecast,
    table_mean,
)
from app.forecasting.models.pooled.trees import Trees, fit_trees

# These were set on the 24 panels.
MOST_STEPS, FEWEST_STEPS, VISITS = 800, 100, 24  # A network sees each point so many times.
TREES_SHARE = 4  # The trees learn from one row in so many.
# With few points, more features are left out, the trees are smaller, and intervals are widened.
FEW_AND_MANY_POINTS = 2_000, 30_000
DROPOUTS, LEAVES, WIDENINGS = (0.22, 0.06), (12, 26), (1.14, 1.02)
LARGEST_TARGET = 15  # In units.


@dataclass(frozen=True, kw_only=True)
class Pool:
    features: Features
    reach: int
    trees: Trees
    networks: tuple[Network, ...]  # From different random starts.
    widening: float  # New values lie so much further out than those that it learned from.
    # For the trees and the networks: how much further above their medians the mean truly lay.
    skews: tuple[float, ...] = (1.0, 1.0)

    def forecasts(self, history: History, horizon: int) -> list[TableForecast]:
        """Those of the trees and of the network, for a `horizon` within its reach."""
        n, scaled = len(history.values), Scaled.of(history)
        rows = self.features.rows(history, scaled, np.full(horizon, n), n + np.arange(horizon))
        tables = (scaled.restore(table) for table in self.scaled_quantiles(rows))
        skews = (1.0, 1.0) if scaled.is_signed else self.skews
        return [
            TableForecast(table, table[MEDIAN] + skew * _excess(table))
            for table, skew in zip(tables, skews, strict=True)
        ]

    def scaled_quantiles(self, rows: Rows) -> list[Floats]:
        """The trees give only a centre, so they take the networks' table and move it there."""
        table = np.mean([one.quantiles(rows.features) for one in self.networks], axis=0)
        moves = self.trees.centres(rows.features) - huber_centres(table, SHARES)
        table = table.T + (self.widening - 1) * (table.T - table[:, MEDIAN])
        return [rows.bases + rows.units * one for one in (table + moves, table)]


def fit_pool(
    histories: Sequence[History], held_out: int, budget: Budget, threads: int
) -> tuple[Pool, Pool]:
    """The pool, and its earlier self that has not seen the last `held_out` steps of any series."""
    features, reach = Features.of(histories), reach_of(histories[0])
    examples = draw_examples(features, histories, budget)
    rows, is_early = examples.rows, examples.ages >= held_out
    targets = ((examples.values - rows.bases) / rows.units).clip(-LARGEST_TARGET, LARGEST_TARGET)
    points = sum(history.observations for history in histories)
    dropout, leaves, widening = (
        float(np.interp(np.log(points), np.log(FEW_AND_MANY_POINTS), ends))
        for ends in (DROPOUTS, LEAVES, WIDENINGS)
    )

    def grow() -> tuple[Trees, Trees]:
        some = slice(None, None, TREES_SHARE)
        chosen = rows.features[some].copy(), targets[some].copy(), is_early[some]
        return fit_trees(*chosen, round(leaves), budget)

    def train() -> list[tuple[Network, ...]]:
        steps = min(max(VISITS * points // BATCH, FEWEST_STEPS), MOST_STEPS)
        training = Training(rows.features, targets, LEVELS, dropout)
        runs = [training.run(is_early, steps, seed, budget) for seed in (0, 1)]
        return list(zip(*runs, strict=True))

    learners: list[Callable[[], Any]] = [grow, train]  # Neither holds the GIL for long.
    twin, pool = (
        Pool(features=features, reach=reach, trees=trees, networks=networks, widening=widening)
        for trees, networks in zip(*map_on_threads(operator.call, learners, threads), strict=True)
    )
    return replace(pool, skews=_skews(pool, examples)), twin


def _excess(table: Floats) -> Floats:
    """How far the mean of the quantiles lies above their median."""
    return np.asarray(table_mean(table) - table[MEDIAN])


def _skews(pool: Pool, examples: Examples) -> tuple[float, ...]:
    """Quantiles say little of rare, large values, which belong in the mean all the same.

    Only the `_excess` is corrected, so that a pool's sparse series do not move its steady ones.
    """
    # Forecasts from a short history can be wild, and would swamp the sums.
    ages = examples.ages[: examples.whole]
    chosen = np.flatnonzero((ages <= np.median(ages)) & ~examples.is_signed[: examples.whole])[::6]
    if not len(chosen):
        return pool.skews
    features, bases, units = examples.rows
    tables = pool.scaled_quantiles(Rows(features[chosen], bases[chosen], units[chosen]))
    tables, actual = [np.maximum(table, 0) ** 2 for table in tables], examples.values[chosen] ** 2
    skews = [(actual - table[MEDIAN]).sum() / max(_excess(table).sum(), 1e-9) for table in tables]
    return tuple(np.clip(skews, 0.5, 2).tolist())
