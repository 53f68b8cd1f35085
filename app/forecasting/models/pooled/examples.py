"""The examples that a pool learns from: past forecasts of its series, and what then happened."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.budget import Budget
from app.forecasting.models.history import History
from app.forecasting.models.pooled.features import Features, Rows, Scaled, reach_of

# These were set on the 24 panels. The cost of learning follows the rows, and not the dataset.
MOST_ROWS, ROWS_PER_POINT = 48_000, 15
YEARS = 3  # How far back examples are drawn from.
RECENCY, NEARNESS = 1.5, 1.7  # Powers that favour recent times and near steps.
NEW_ITEM_SHARE, NEW_ITEM_ROWS, FEWEST_FOR_NEW_ITEMS = 0.08, 16, 8


class Examples(NamedTuple):
    rows: Rows
    values: Floats
    ages: Integers  # The steps from each target to the end of its series.
    is_signed: Flags
    whole: int  # So many come from whole series, and the rest from pieces.


def _draw(
    features: Features,
    history: History,
    count: int,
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
    ages = len(scaled.values) - 1 - targets
    rows = features.rows(history, scaled, origins, targets)
    return *rows, scaled.values[targets], ages, np.full(count, scaled.is_signed)


def draw_examples(features: Features, histories: Sequence[History], budget: Budget) -> Examples:
    rng, sizes = np.random.default_rng(0), np.array([history.observations for history in histories])
    total, parts = min(MOST_ROWS, ROWS_PER_POINT * sizes.sum()), []
    for history, share in zip(histories, np.sqrt(sizes) / np.sqrt(sizes).sum(), strict=True):
        budget.check()
        parts.append(_draw(features, history, int(total * share) + 1, rng))
    whole = sum(len(part[0]) for part in parts)
    # Short pieces of the series stand for new items, and teach what to expect of those.
    pieces = int(NEW_ITEM_SHARE * total / NEW_ITEM_ROWS) * (len(histories) >= FEWEST_FOR_NEW_ITEMS)
    for history in (histories[i] for i in rng.integers(len(histories), size=pieces)):
        reach, n = reach_of(history), len(history.values)
        first = int(rng.integers(max(n - 20 * reach, 0), max(n - reach, 1)))
        if (piece := history.after(first).head(reach + 3)).observations > 2:
            *columns, ages, is_signed = _draw(
                features, piece, NEW_ITEM_ROWS, rng, int(rng.integers(2, 9))
            )
            parts.append((*columns, ages + (n - first - len(piece.values)), is_signed))
    rows, bases, units, values, ages, is_signed = map(np.concatenate, zip(*parts, strict=True))
    return Examples(Rows(rows, bases, units), values, ages, is_signed, whole)
