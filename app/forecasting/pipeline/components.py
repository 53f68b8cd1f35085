"""A forecast taken apart: a baseline of trend and seasons, and the uplift of each effect."""

from dataclasses import replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.differencing import bridge_gaps, centred_average
from app.forecasting.models.history import History
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.results import Components
from app.forecasting.series.series import Series, padded

LATEST_POINTS = 365  # A regressor's usual value is its median over so many.


def components(fitted: FittedModel, series: Series, point: Floats, budget: Budget) -> Components:
    """The same for every family, since it works on forecasts and not on the model's insides.

    The baseline is the forecast with every regressor at its usual value, and no event or holiday.
    Each uplift is what one of those alone adds to it. The adjustment holds how they interact.
    """
    n, horizon, preparation = len(series.values), len(point), fitted.preparation
    invert, known = preparation.transform.invert, preparation.history(series, budget, horizon)
    seasons = fitted.model.seasons(known)
    # The moving averages are centred, so they look further ahead than the horizon.
    steps = max(horizon, round(max(seasons, default=0))) + round(sum(seasons)) // 2 + 2
    given = zip(preparation.regressors, known.regressors[:, n:], strict=False)
    columns = {
        name: np.concatenate(
            [padded(series.regressors[name], n), future, np.zeros(steps - horizon)]
        )
        for name, future in given
    }
    history = preparation.history(replace(series, regressors=columns), budget, steps)
    usual = history._replace(regressors=history.regressors.copy())
    for i in range(len(preparation.regressors)):
        past = history.regressors[i, :n][~np.isnan(history.values)][-LATEST_POINTS:]
        usual.regressors[i, n:] = np.sort(past)[len(past) // 2]
    usual.regressors[len(preparation.regressors) :][: len(preparation.event_names), n:] = 0

    def centre_of(assumed: History) -> Floats:
        return fitted.predict_from(assumed, steps).future.median()

    centre, uplifts = centre_of(usual), {}
    for i, name in enumerate(preparation.regressors + preparation.event_names):
        row, ahead, alone = usual.regressors[i].copy(), slice(n, n + horizon), centre
        if (row[ahead] != history.regressors[i, ahead]).any():
            usual.regressors[i, ahead] = history.regressors[i, ahead]
            alone, usual.regressors[i] = centre_of(usual), row
        uplifts[name] = (invert(alone) - invert(centre))[:horizon]
    dated = fitted.model.calendar_effects(usual, centre)
    plain = centre - sum(dated.values())
    calendar = {
        name: (invert(plain + part) - invert(plain))[:horizon] for name, part in dated.items()
    }
    trend, cycles = _trend_and_seasons(invert(plain), seasons, horizon)
    return {
        "trend": trend,
        "seasons": cycles,
        "holidays": calendar | {name: uplifts[name] for name in preparation.event_names},
        "regressors": {name: uplifts[name] for name in preparation.regressors},
        "adjustment": point
        - trend
        - sum([*cycles.values(), *calendar.values(), *uplifts.values()]),
    }


def _trend_and_seasons(
    path: Floats, seasons: tuple[float, ...], horizon: int
) -> tuple[Floats, dict[str, Floats]]:
    """Each season is what a moving average of its length takes out of the path."""
    cycles = {}
    for season in seasons:
        length = round(season)
        smooth = centred_average(path - path[0], length) + path[0]
        known = np.flatnonzero(~np.isnan(smooth))
        first, later = known[0], known[min(length, len(known) - 1)]
        # The first half cycle has no centred average, so the trend's line is drawn back.
        slope = (smooth[later] - smooth[first]) / max(later - first, 1)
        smooth[:first] = smooth[first] - slope * np.arange(first, 0, -1)
        smooth = bridge_gaps(smooth)
        cycles[f"{season:g}"], path = (path - smooth)[:horizon], smooth
    return path[:horizon], cycles
