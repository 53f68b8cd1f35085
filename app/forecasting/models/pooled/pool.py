"""One direct model for all steps of all series of a frequency (Montero-Manso and Hyndman 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.budget import Budget
from app.forecasting.models.history import History
from app.forecasting.models.pooled.features import Features, Rows, Scaled, reach_of
from app.forecasting.models.pooled.network import BATCH, Network, Training
from app.forecasting.models.pooled.quantiles import LEVELS, TableForecast, table_mean
from app.forecasting.models.pooled.trees import Trees, fit_trees

# These were set on the 24 panels. The cost of learning follows the rows, and not the dataset.
MOST_ROWS, ROWS_PER_POINT = 16_000, 5
MOST_STEPS, FEWEST_STEPS, EPOCHS = 550, 60, 12
YEARS = 3  # How far back examples are drawn from.
RECENCY, NEARNESS = 1.5, 1.7  # Powers that favour recent times and near steps.
LARGEST_TARGET = 15  # In units.
NEW_ITEM_SHARE, NEW_ITEM_ROWS, FEWEST_FOR_NEW_ITEMS = 0.08, 8, 8


@dataclass(frozen=True, kw_only=True)
class Pool:
    features: Features
    reach: int
    trees: Trees
    networks: tuple[Network, ...]  # From different random starts.
    mean_ratio: float = 1.0  # The values that it learned from, over its means for them.

    def forecasts(self, history: History, horizon: int) -> list[TableForecast]:
        """Those of the trees and of the network, for a `horizon` within its reach."""
        n, scaled = len(history.values), Scaled.of(history)
        rows = self.features.rows(history, scaled, np.full(horizon, n), n + np.arange(horizon))
        tables = (scaled.restore(table) for table in self.scaled_quantiles(rows))
        ratio = 1.0 if scaled.is_signed else self.mean_ratio
        return [TableForecast(table, ratio * table_mean(table)) for table in tables]

    def scaled_quantiles(self, rows: Rows) -> list[Floats]:
        networks = np.mean([one.quantiles(rows.features) for one in self.networks], axis=0)
        tables = self.trees.quantiles(rows.features), networks
        return [rows.bases + rows.units * table.T for table in tables]


class _Examples(NamedTuple):
    rows: Rows
    values: Floats
    blocks: Integers  # Of time, counted back from the series' end.
    is_signed: np.ndarray


def _draw(
    features: Features,
    history: History,
    count: int,
    block: int,
    rng: np.random.Generator,
    latest_origin: int | None = None,
) -> tuple[np.ndarray, ...]:
    """The columns of `count` examples. Recent times and near steps are drawn more often."""
    scaled, reach = Scaled.of(history), reach_of(history)
    known = np.flatnonzero(~np.isnan(scaled.values))
    span = min(len(known) - 1, int(YEARS * max(features.lags[3], 10 * reach)))
    targets = known[-1 - (span * rng.random(count) ** RECENCY).astype(np.int64)]
    origins = np.maximum(
        targets - (reach * rng.random(count) ** NEARNESS).astype(np.int64), known[0] + 1
    )
    origins = origins.clip(max=latest_origin and max(latest_origin, known[0] + 1))
    blocks = (len(scaled.values) - 1 - targets) // block
    rows = features.rows(history, scaled, origins, targets)
    return *rows, scaled.values[targets], blocks, np.full(count, scaled.is_signed)


def _examples(
    features: Features, histories: Sequence[History], block: int, budget: Budget
) -> _Examples:
    rng, sizes = np.random.default_rng(0), np.array([history.observations for history in histories])
    total, parts = min(MOST_ROWS, ROWS_PER_POINT * sizes.sum()), []
    for history, share in zip(histories, np.sqrt(sizes) / np.sqrt(sizes).sum(), strict=True):
        budget.check()
        parts.append(_draw(features, history, int(total * share) + 1, block, rng))
    # Short pieces of the series stand for new items, and teach what to expect of those.
    pieces = int(NEW_ITEM_SHARE * total / NEW_ITEM_ROWS) * (len(histories) >= FEWEST_FOR_NEW_ITEMS)
    for history in (histories[i] for i in rng.integers(len(histories), size=pieces)):
        reach, n = reach_of(history), len(history.values)
        first = int(rng.integers(max(n - 20 * reach, 0), max(n - reach, 1)))
        if (piece := history.after(first).head(reach + 3)).observations > 2:
            *columns, blocks, is_signed = _draw(
                features, piece, NEW_ITEM_ROWS, block, rng, int(rng.integers(2, 9))
            )
            parts.append(
                (*columns, 0 * blocks + (n - first - len(piece.values)) // block, is_signed)
            )
    rows, bases, units, values, blocks, is_signed = map(np.concatenate, zip(*parts, strict=True))
    return _Examples(Rows(rows, bases, units), values, blocks, is_signed)


def fit_pool(histories: Sequence[History], held_out: int, budget: Budget) -> tuple[Pool, Pool]:
    """The pool, and a weaker twin that has not seen the last `held_out` steps of any series."""
    features = Features.of(histories)
    examples = _examples(features, histories, held_out, budget)
    rows, blocks = examples.rows, examples.blocks
    targets = ((examples.values - rows.bases) / rows.units).clip(-LARGEST_TARGET, LARGEST_TARGET)
    trees = fit_trees(rows.features, targets, blocks % 2 == 0, LEVELS, budget)
    cases = min(len(targets), 2 * sum(history.observations for history in histories))
    steps = min(max(EPOCHS * cases // BATCH, FEWEST_STEPS), MOST_STEPS)
    first, second = (Training(rows.features, targets, LEVELS, steps, seed) for seed in (0, 1))
    early = first.train(np.flatnonzero(blocks > 0), 0.7, budget)
    networks = tuple(one.train(np.arange(len(targets)), 1, budget) for one in (first, second))
    pool = Pool(features=features, reach=reach_of(histories[0]), trees=trees, networks=networks)
    pool = replace(pool, mean_ratio=_mean_ratio(pool, examples))
    return pool, replace(pool, trees=replace(trees, centres=trees.centres[:1]), networks=(early,))


def _mean_ratio(pool: Pool, examples: _Examples) -> float:
    """Quantiles say little of rare, large values, which belong in the mean all the same."""
    chosen = np.flatnonzero(~examples.is_signed)[:: len(examples.values) // 2_000 + 1]
    if not len(chosen):
        return 1.0
    tables = pool.scaled_quantiles(Rows(*(column[chosen] for column in examples.rows)))
    expected = np.mean([table_mean(np.maximum(table, 0) ** 2).sum() for table in tables])
    return float(np.clip(np.sum(examples.values[chosen] ** 2) / max(expected, 1e-9), 0.5, 2))
