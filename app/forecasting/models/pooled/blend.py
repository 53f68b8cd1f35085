"""How the members of `auto` that are learned elsewhere join a series' own forecast."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.models.auto.zeros import launch
from app.forecasting.models.history import History
from app.forecasting.models.model import Model
from app.forecasting.models.pooled.pool import Pool
from app.forecasting.models.pooled.pretrained import PretrainedForecast
from app.forecasting.models.pooled.quantiles import (
    MEDIAN,
    SCORES,
    Blended,
    TableForecast,
    table_mean,
)
from app.forecasting.models.prediction import Prediction

Part = Literal["local", "trees", "network", "pretrained"]

LARGE_EFFECT = 0.5  # Of the forecast. The local model alone has measured such a calendar effect.
NEW_ITEM_CYCLES = 1.5  # With under so many, a series relies mostly on the others.
FEWEST_FOR_A_WIDTH = 8
FAR_SURER = 0.5  # An interval this much narrower than the others' belongs to a plain pattern.
_SCORES = SCORES[:, np.newaxis]


@dataclass(frozen=True, kw_only=True)
class Shared:
    """What the series of one frequency share."""

    pool: Pool | None
    weights: dict[Part, float]


def cleaned(history: History, model: Model, local: Prediction) -> History:
    """From its launch on, with gaps where the local model found closures, outages or spikes."""
    values = np.where((local.deviations == 0) & (history.values == 0), np.nan, history.values)
    for found in model.anomalies(history):
        if found.kind != "level_shift":
            values[found.position : found.position + found.length] = np.nan
    return from_launch(history if np.isnan(values).all() else history._replace(values=values))


def from_launch(history: History) -> History:
    history = history.after(history.first_known)
    return history.after(launch(history))


def member_forecasts(
    history: History,
    model: Model,
    local: Prediction,
    pool: Pool | None,
    pretrained: PretrainedForecast | None,
) -> dict[Part, TableForecast]:
    """Each as far as it reaches within the horizon of `local`."""
    forecasts: dict[Part, TableForecast] = {}
    if pool:
        steps = min(len(local.impulse), pool.reach)
        forecasts["trees"], forecasts["network"] = pool.forecasts(
            cleaned(history, model, local), steps
        )
    if pretrained and pretrained.length == len(history.values):
        table = pretrained.table(local.future.median())
        table = (
            np.maximum(table, 0)
            if history.has_zero and np.fmin.reduce(history.values) >= 0
            else table
        )
        forecasts["pretrained"] = TableForecast(table, table_mean(table))
    highest = local.future.at(_SCORES[-1:])[0]
    if history.has_zero and not highest.all():  # It is closed at some steps, or has ended.
        for part, (table, mean) in forecasts.items():
            is_open = highest[: len(mean)] != 0
            forecasts[part] = TableForecast(table * is_open, mean * is_open)
    return forecasts


def blend(
    history: History,
    model: Model,
    local: Prediction,
    forecasts: dict[Part, TableForecast],
    shared: Shared,
    reach: int,
) -> Prediction:
    """Beyond the others' `reach`, the local forecast gradually takes over."""
    own, horizon = local.future.at(_SCORES), len(local.impulse)
    tables = [
        _continued(one, own, local.future.mean(), local.future.median())
        for one in forecasts.values()
    ]
    weights = np.array([[shared.weights.get(part, 0.0)] for part in forecasts])
    if not weights.any():
        return local
    others = weights / weights.sum()
    share = np.full(horizon, weights.sum() / (weights.sum() + shared.weights.get("local", 0.0)))
    if shared.weights.get("local"):
        width = sum(w * (t.table[-3] - t.table[2]) for w, t in zip(others, tables, strict=True))
        share = _share_for_series(
            share, history, model, local, (own[-3] - own[2]) / np.maximum(width, 1e-300)
        )
    share = share * np.exp(-np.maximum(np.arange(1, horizon + 1) - reach, 0) / (reach / 2))
    rows = np.concatenate([[1 - share], others * share])
    shares = dict(zip(("local", *forecasts), rows[:, 0].tolist(), strict=True))
    return local._replace(future=Blended.of(local.future, rows, tables), shares=shares)


def _continued(forecast: TableForecast, own: Floats, mean: Floats, median: Floats) -> TableForecast:
    """Beyond its last step, a forecast keeps its latest ratio or distance to the local one."""
    steps = len(forecast.mean)
    if steps >= len(mean):
        return forecast
    latest = slice(steps - max(steps // 6, 1), steps)
    theirs, ours = forecast.table[MEDIAN, latest].mean(), median[latest].mean()
    ratio, distance = (
        (np.clip(theirs / ours, 0.3, 3), 0.0) if ours > 0 <= theirs else (1.0, theirs - ours)
    )
    table = np.where(np.isnan(own), forecast.table[:, -1:], own * ratio + distance)
    return TableForecast(
        np.concatenate([forecast.table, table[:, steps:]], axis=1),
        np.concatenate([forecast.mean, (mean * ratio + distance)[steps:]]),
    )


def _share_for_series(
    share: Floats, history: History, model: Model, local: Prediction, narrowness: Floats
) -> Floats:
    """The others' `share` at each step, given what the local model knows of this series.

    `narrowness` is the width of the local interval over theirs.
    """
    if local.is_unsettled:
        return 0 * share
    odds, count = share / (1 - share), history.observations
    odds *= 1 + (NEW_ITEM_CYCLES * min(max(history.season, 4), 16) / count) ** 2
    if count >= FEWEST_FOR_A_WIDTH and not local.is_sparse:
        odds *= np.fmin(narrowness / FAR_SURER, 1) ** 2
    centre = local.future.median()
    # A week is too blunt for the local model to place a peak better than the others do.
    is_daily = history.timeline is not None and history.timeline.step_days < 2
    if is_daily and (effects := model.calendar_effects(history, centre)):
        effect = np.sum(list(effects.values()), axis=0)
        smaller = np.minimum(np.abs(centre), np.abs(centre - effect))
        sizes = np.abs(effect) / np.maximum(LARGE_EFFECT * smaller, np.abs(effect) / 30 + 1e-300)
        odds /= 1 + sizes**2
    return np.where(np.isnan(narrowness), 1.0, odds / (1 + odds))  # One point gives no interval.
