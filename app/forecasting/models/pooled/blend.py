"""How the members of `auto` that are learned elsewhere join a series' own forecast."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.models.auto.zeros import launch
from app.forecasting.models.history import History
from app.forecasting.models.model import Model
from app.forecasting.models.pooled.features import reach_of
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
from app.forecasting.models.wrappers.local_clock import by_clock

Part = Literal["local", "trees", "network", "pretrained"]

LARGE_EFFECT = 0.5  # Of the forecast. The local model alone has measured such a calendar effect.
NEW_ITEM_CYCLES = 1.5  # With under so many, a series relies mostly on the others.
FEWEST_FOR_A_WIDTH = 8
FAR_SURER = 0.5  # An interval this much narrower than the others' belongs to a plain pattern.
RECENT_SHARE = 0.1  # The pool needs values at this share of the latest steps.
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
        past, steps = cleaned(history, model, local), min(len(local.impulse), pool.reach)
        view, slots = by_clock(past, steps)
        ahead = slots[len(past.values) :] - len(view.values)
        forecasts["trees"], forecasts["network"] = (
            TableForecast(table[:, ahead], mean[ahead])
            for table, mean in pool.forecasts(view, int(ahead.max()) + 1)
        )
    if pretrained and pretrained.length == len(history.values):
        table = pretrained.table(local.future.median())
        table = np.maximum(table, 0) if history.has_zero and history.lowest >= 0 else table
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
    horizon = len(local.impulse)
    weights = np.array([[shared.weights.get(part, 0.0)] * horizon for part in forecasts])
    if not weights.any():
        return local
    own, mean, median = local.future.at(_SCORES), local.future.mean(), local.future.median()
    tables = [_continued(one, own, mean, median) for one in forecasts.values()]
    if own_weight := shared.weights.get("local", 0.0):
        weights *= _need_of_others(history, model, local)
        is_pooled = [part != "pretrained" for part in forecasts]
        if any(is_pooled):
            weights[is_pooled] *= _trust_in_pool(history, local, own, tables[1].table)
    rows = np.concatenate(
        [np.where(np.isnan(own[:1]), 0.0, own_weight), weights]
    )  # NaN: one point.
    rows /= rows.sum(axis=0)
    rows[1:] *= np.exp(-np.maximum(np.arange(1, horizon + 1) - reach, 0) / (reach / 2))
    rows[0] = (1 - rows[1:].sum(axis=0)).round(12)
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


def _need_of_others(history: History, model: Model, local: Prediction) -> Floats:
    """A factor on the other members' weights: high for a new item, low on a special day."""
    cycle, centre = min(max(history.season, 4), 16), local.future.median()
    need = np.full(len(centre), 1 + (NEW_ITEM_CYCLES * cycle / history.observations) ** 2)
    # A week is too blunt for the local model to place a peak better than the others do.
    is_daily = history.timeline is not None and history.timeline.step_days < 2
    if is_daily and (effects := model.calendar_effects(history, centre)):
        effect = np.sum(list(effects.values()), axis=0)
        smaller = np.minimum(np.abs(centre), np.abs(centre - effect))
        sizes = np.abs(effect) / np.maximum(LARGE_EFFECT * smaller, np.abs(effect) / 30 + 1e-300)
        need /= 1 + np.maximum(sizes**2, sizes**4)
    return need


def _trust_in_pool(
    history: History, local: Prediction, own: Floats, pooled: Floats
) -> Floats | float:
    """A factor on the pool's weights, for series that are unlike those it has learned from."""
    if local.is_unsettled:
        return 0.0
    if history.observations < FEWEST_FOR_A_WIDTH or local.is_sparse:
        return 1.0
    reach = reach_of(history)
    if history.observations > reach and np.isfinite(history.values[-reach:]).mean() < RECENT_SHARE:
        return 0.0  # It comes out of a long gap, and the pool looks at recent values.
    narrowness = (own[-3] - own[2]) / np.maximum(pooled[-3] - pooled[2], 1e-300)
    return np.asarray(np.fmin(narrowness / FAR_SURER, 1) ** 2)
