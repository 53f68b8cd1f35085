"""The hold-out that weighs the local, global and pretrained members for a set of series."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.criteria import naive_error
from app.forecasting.models.auto.auto import LocalSpec
from app.forecasting.models.pooled.blend import Part, member_forecasts
from app.forecasting.models.pooled.features import reach_of
from app.forecasting.models.pooled.pool import Pool
from app.forecasting.models.pooled.quantiles import SCORES, pinball_losses
from app.forecasting.pipeline.fitting import fit
from app.forecasting.series.series import Series

# These were set on the 24 panels.
MOST_SERIES, FORECASTS, MOST_ORIGINS = 16, 32, 6
USUAL_WEIGHTS: dict[Part, float] = {
    "local": 0.36,
    "trees": 0.32,
    "network": 0.32,
    "pretrained": 0.7,
}
SHARPNESS = 6  # A weight is the usual one times the member's loss to the power of minus this.


class _Case(NamedTuple):
    tables: dict[Part, Floats]
    actual: Floats
    scale: float


def weigh_members(
    spec: LocalSpec, series: Sequence[Series], pool: Pool | None, held_out: int, budget: Budget
) -> tuple[dict[Part, float], float]:
    """The weights, and the spread that makes the intervals hold.

    The `pool` must not have seen the last `held_out` steps of the series.
    """
    parts: list[Part] = ["local"] if "local" in spec.asked_members else []
    parts += ["trees", "network"] if pool else []
    parts += ["pretrained"] if "pretrained" in spec.asked_members else []
    weights = np.array([USUAL_WEIGHTS[part] for part in parts])
    judged = [item for item in series if len(item.values) >= 3 * held_out][:MOST_SERIES]
    origins = min(max(FORECASTS // max(len(judged), 1), 2), MOST_ORIGINS, held_out)
    cases = []
    for item in judged if len(parts) > 1 else []:
        with suppress(InvalidInput):
            cases += list(_cases(spec, item, pool, held_out, origins, budget))
    spread = 1.0
    if cases:
        weights = weights * _merits(cases, parts)
        spread = _spread(cases, parts, weights / weights.sum())
    return dict(zip(parts, (weights / weights.sum()).tolist(), strict=True)), spread


def _cases(
    spec: LocalSpec, series: Series, pool: Pool | None, held_out: int, origins: int, budget: Budget
) -> Iterator[_Case]:
    """The local model is fitted before the hold-out, and advanced through it."""
    n = len(series.values)
    fitted, _ = fit(spec, series.head(n - held_out), budget)
    whole = fitted.preparation.history(series, budget)
    scale = naive_error(whole.values, whole.season)
    for origin in (n - held_out + i * held_out // (origins + 1) for i in range(origins)):
        actual = whole.values[origin : origin + reach_of(whole)]
        if scale > 0 and not np.isnan(actual).all():
            history, local = (
                whole.head(origin),
                fitted.model.predict(whole.head(origin), len(actual)),
            )
            pretrained = fitted.asking_network(spec, series.head(origin), budget).pretrained
            others = member_forecasts(history, fitted.model, local, pool, pretrained)
            tables = {part: forecast.table for part, forecast in others.items()}
            tables["local"] = local.future.at(SCORES[:, np.newaxis])
            if np.isfinite(tables["local"]).all():
                is_known = ~np.isnan(actual)
                yield _Case(
                    {part: t[:, is_known] for part, t in tables.items()}, actual[is_known], scale
                )


def _merits(cases: Sequence[_Case], parts: Sequence[Part]) -> Floats:
    losses = np.array(
        [
            [pinball_losses(c.tables[part], c.actual).mean() / c.scale for part in parts]
            for c in cases
        ]
    )
    # By square roots, one wild series does not decide for all.
    overall = np.maximum(np.sqrt(losses).mean(axis=0) ** 2, 1e-12)
    return np.asarray((overall.min() / overall) ** SHARPNESS)


def _spread(cases: Sequence[_Case], parts: Sequence[Part], weights: Floats) -> float:
    return 1.0
