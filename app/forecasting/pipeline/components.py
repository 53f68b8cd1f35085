"""A forecast taken apart into trend, seasons, holidays and regressors."""

from dataclasses import replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.differencing import bridge_gaps, centred_average
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import Components
from app.forecasting.series.series import Series, padded


def components(fitted: FittedModel, series: Series, point: Floats, budget: Budget) -> Components:
    """The same for every family, since it works on the forecast path and not on the model.

    Each season is what a moving average of its length removes from the path. Under a transform,
    each part is what it alone adds to the trend, and the adjustment holds how they interact.
    """
    n, horizon, preparation = len(series.values), len(point), fitted.preparation
    seasons = [round(season) for season in usable_seasons(preparation.seasons, series.values)]
    # The averages are centred, so they look further ahead than the horizon.
    length = n + horizon + sum(seasons) // 2 + 1
    extended = {
        name: np.concatenate([padded(column, n + horizon), np.zeros(length - n - horizon)])
        for name, column in series.regressors.items()
    }
    longer = replace(series, regressors=extended)
    history, prediction = fitted.predict(longer, length - n, budget)
    effects = fitted.model.regressor_effects()
    path = np.concatenate([history.values, prediction.future.median()])
    path = bridge_gaps(path - history.effect(effects, length))
    ahead, cycles = slice(n, n + horizon), []
    for season in seasons:
        smooth = bridge_gaps(centred_average(path - path[n], season)) + path[n]
        cycles.append((path - smooth)[ahead])
        path = smooth
    invert, base = preparation.transform.invert, path[ahead]

    def added(effect: Floats) -> Floats:
        return invert(base + effect) - invert(base)

    parts = {
        name: added(effects.get(name, 0.0) * row[ahead])
        for name, row in zip(history.names, history.regressors, strict=True)
    }
    seasonal = {f"{s:g}": added(c) for s, c in zip(preparation.seasons, cycles, strict=False)}
    return {
        "trend": invert(base),
        "seasons": seasonal,
        "holidays": {name: parts[name] for name in preparation.holidays},
        "regressors": {name: parts[name] for name in preparation.regressors},
        "adjustment": point - invert(base) - sum([*seasonal.values(), *parts.values()]),
    }
