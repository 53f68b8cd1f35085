"""How the models of a backtest compare over all of its series."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number
from app.forecasting.evaluation.backtest import SeriesBacktest
from app.forecasting.evaluation.scores import level_key, percentage
from app.forecasting.kernels.criteria import ROUNDING


class Standing(TypedDict):
    """One model. Scores are means over the series on which every model has them."""

    name: str
    scored: Annotated[int, Field(description="On how many series it did not fail.")]
    best: Annotated[int, Field(description="On how many series it is the best.")]
    beats_seasonal_naive: Annotated[int, Field(description="On how many its MAE is lower.")]
    mae: Number
    smape: Number
    mase: Number
    coverage: dict[str, Number]
    quantile_loss: Number
    wape: Annotated[Number, Field(description="Of all those series together, by their size.")]
    relative_bias: Annotated[Number, Field(description="Likewise.")]


def scorecard(result: SeriesBacktest) -> bytes:
    """The few numbers of a result that standings need, as little-endian floats."""
    models = result["models"]
    levels = max(len(model["metrics"]["coverage"]) if "metrics" in model else 0 for model in models)
    card = np.full((len(models), 8 + levels), np.nan, "<f8")
    for row, model in zip(card, models, strict=True):
        if scores := model.get("metrics"):
            is_best, coverage = model["name"] == result["best"], scores["coverage"].values()
            row[:-4] = is_best, scores["mae"], scores["smape"], scores["mase"], *coverage
            volume = np.nansum(np.abs([fold["actual"] for fold in model["folds"]]))
            errors = (scores["count"] * scores["mae"], scores["count"] * scores["bias"])
            row[-4:] = scores["quantile_loss"], *errors, volume
    return card.tobytes()


def standings(
    cards: Sequence[bytes], names: Sequence[str], levels: Sequence[float]
) -> list[Standing]:
    table: Floats = np.full((len(cards), len(names), 8 + len(levels)), np.nan)
    for rows, card in zip(table, cards, strict=True):
        numbers = np.frombuffer(card, "<f8").reshape(len(names), -1)
        rows[:, : numbers.shape[1]] = numbers  # Those of release 0.1.0 end with the coverage.
    is_scored = ~np.isnan(table[:, :, 0])
    # A model that failed everywhere must not take every series away from the others.
    is_shared = (np.isfinite(table) | np.isnan(table).all(axis=0)).all(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        means = np.where(is_shared, table, 0).sum(axis=0) / is_shared.sum(axis=0)
    return [
        {
            "name": name,
            "scored": int(is_scored[:, i].sum()),
            "best": int((table[:, i, 0] == 1).sum()),
            "beats_seasonal_naive": int((table[:, i, 1] < table[:, -1, 1] * (1 - ROUNDING)).sum()),
            "mae": mae,
            "smape": smape,
            "mase": mase,
            "coverage": dict(zip(map(level_key, levels), coverage, strict=True)),
            "quantile_loss": loss,
            "wape": percentage(absolute, volume),
            "relative_bias": percentage(signed, volume),
        }
        for i, (
            name,
            (_, mae, smape, mase, *coverage, loss, absolute, signed, volume),
        ) in enumerate(zip(names, means.tolist(), strict=True))
    ]
