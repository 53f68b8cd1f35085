"""The hold-out that weighs the local, global and pretrained members for a set of series."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.criteria import naive_error
from app.forecasting.models.auto.specs import LocalSpec
from app.forecasting.models.pooled.blend import Part, member_forecasts
from app.forecasting.models.pooled.features import reach_of
from app.forecasting.models.pooled.pool import Pool
from app.forecasting.models.pooled.quantiles import SCORES, pinball_losses
from app.forecasting.pipeline.fitting import fit
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.series.series import Series

# These were set on the 24 panels.
FEWEST_SERIES, MOST_SERIES, POINTS = 8, 48, 6_000  # Short series are cheap to judge by.
FORECASTS, MOST_ORIGINS = 24, 5
USUAL_WEIGHTS: dict[Part, float] = {
    "local": 0.38,
    "trees": 0.22,
    "network": 0.4,
    "pretrained": 0.7,
}
SHARPNESS = 4  # A weight is the usual one times the member's loss to the power of minus this.


class _Case(NamedTuple):
    tables: dict[Part, Floats]
    actual: Floats
    scale: float
    is_fair: bool  # False if holding out cost the local model a season.


def weigh_members(
    spec: LocalSpec, series: Sequence[Series], pool: Pool | None, held_out: int, budget: Budget
) -> dict[Part, float]:
    """The `pool` must not have seen the last `held_out` steps of the series."""
    parts: list[Part] = ["local"] if "local" in spec.asked_members else []
    parts += ["trees", "network"] if pool else []
    parts += ["pretrained"] if "pretrained" in spec.asked_members else []
    weights = np.array([USUAL_WEIGHTS[part] for part in parts])
    judged = [item for item in series if len(item.values) >= 3 * held_out]
    affordable = int(np.cumsum([len(item.values) for item in judged]).searchsorted(POINTS))
    judged = judged[: min(max(affordable, FEWEST_SERIES), MOST_SERIES)]
    origins = min(max(FORECASTS // max(len(judged), 1), 2), MOST_ORIGINS, held_out)
    cases = []
    for item in judged if len(parts) > 1 else []:
        with suppress(InvalidInput):
            cases += list(_cases(spec, item, pool, held_out, origins, budget))
    if cases:
        weights *= _merits(cases, parts)
    return dict(zip(parts, (weights / weights.sum()).tolist(), strict=True))


def _cases(
    spec: LocalSpec, series: Series, pool: Pool | None, held_out: int, origins: int, budget: Budget
) -> Iterator[_Case]:
    """The local model is fitted before the hold-out, and advanced through it."""
    n = len(series.values)
    fitted, _ = fit(spec, series.head(n - held_out), budget)
    whole = fitted.preparation.history(series, budget)
    scale = naive_error(whole.values, whole.season)
    seasons = (usable_seasons(whole.seasons, whole.values[:end]) for end in (n - held_out, n))
    is_fair = next(seasons) == next(seasons)
    for origin in (n - held_out + i * held_out // (origins + 1) for i in range(origins)):
        actual = whole.values[origin : origin + reach_of(whole)]
        if scale > 0 and not np.isnan(actual).all():
            history = whole.head(origin)
            local = fitted.model.predict(history, len(actual))
            pretrained = fitted.asking_network(spec, series.head(origin), budget).pretrained
            others = member_forecasts(history, fitted.model, local, pool, pretrained)
            tables = {part: forecast.table for part, forecast in others.items()}
            tables["local"] = local.future.at(SCORES[:, np.newaxis])
            if np.isfinite(tables["local"]).all():
                is_known = ~np.isnan(actual)
                yield _Case(
                    {part: t[:, is_known] for part, t in tables.items()},
                    actual[is_known],
                    scale,
                    is_fair,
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
    if "local" in parts and not np.median([case.is_fair for case in cases]):
        overall[0] = min(overall[0], overall[1:].mean())
    return np.asarray((overall.min() / overall) ** SHARPNESS)
