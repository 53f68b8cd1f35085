"""Which models `auto` combines, and on what scale."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.combination import weights_without_holdout
from app.forecasting.kernels.known import extremes
from app.forecasting.models.arima.auto_arima import AutoArimaSpec
from app.forecasting.models.auto.combination import Combination
from app.forecasting.models.auto.holdout import heads, hold_out, holdout_origins
from app.forecasting.models.auto.member import Member, Scale, Views, forecast_members
from app.forecasting.models.auto.ridge import fit_ridge
from app.forecasting.models.ets import EtsSpec
from app.forecasting.models.history import History
from app.forecasting.models.linear import LinearModel
from app.forecasting.models.theta import fit_theta
from app.forecasting.models.wrappers.seasonally_adjusted import (
    Deseasoned,
    SeasonallyAdjusted,
    deseason,
)
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.preprocessing.transforms import LOG, NONE, SQRT

LONGEST_SHORT_SEASON = 24
PROFILE_MEMORY = 3.0  # Cycles, for the members that follow a changing season.
STRAIGHT = 0.8  # The share of the variance that a line must explain.
LONGEST_HOLDOUT = 3_000  # Steps. Its variances take time that is quadratic in them.

# Higher orders take about twice as long, and add nothing to a combination on M3 and M1.
_ARIMA = AutoArimaSpec(type="auto_arima", max_d=1, max_p=2, max_q=1, max_P=1, max_Q=1)
_ETS = EtsSpec(type="ets")
_HOLT = EtsSpec(type="ets", error="add", trend="add", seasonal="none", damped=False)


class Recipe(NamedTuple):
    """How to fit one member."""

    fit: Callable[[History], LinearModel]
    is_scaled: bool = True
    profiles: tuple[float, ...] = ()  # The seasons that are taken out first,
    memory: float | None = None  # and over how many of their cycles.
    is_flexible: bool = False  # With so many coefficients that it fits its own points too well.

    def from_past(self, member: Member) -> "Recipe":
        """For `member` with its profiles from an earlier history, and its coefficients if many."""
        inner = member.model.inner if isinstance(member.model, SeasonallyAdjusted) else member.model
        return self if self.is_flexible else self._replace(fit=lambda _: inner)


def _members(recipes: Sequence[Recipe], views: Views) -> list[Member]:
    """Those that take out the same profiles share the work."""
    members, deseasoned = [], dict[object, Deseasoned]()
    for fit, is_scaled, profiles, memory, _ in recipes:
        if (key := (is_scaled, profiles, memory)) not in deseasoned:
            deseasoned[key] = deseason(views[is_scaled], profiles, memory)
        members.append(Member(model=deseasoned[key].fit(fit), is_scaled=is_scaled))
    return members


def _arima(season: int, history: History) -> LinearModel:
    return cast(LinearModel, _ARIMA.search(history, season, is_exact=False).model)


def _ets(spec: EtsSpec, history: History) -> LinearModel:
    return cast(LinearModel, spec.search(history, is_exact=False).model)


def short_season(history: History) -> int:
    """The season that ARIMA and ETS can carry themselves, or 1."""
    is_whole = history.seasons[:1] == (history.season,)
    return history.season if is_whole and history.season <= LONGEST_SHORT_SEASON else 1


def _for_a_short_season(history: History, seasons: tuple[float, ...]) -> list[Recipe]:
    return [
        Recipe(partial(_arima, history.season)),
        Recipe(partial(_ets, _ETS), is_scaled=False),
        Recipe(
            lambda view: fit_theta(view, history.season if seasons else 1, PROFILE_MEMORY), False
        ),
        Recipe(partial(fit_theta, season=1), profiles=seasons, memory=PROFILE_MEMORY),
    ]


def _for_long_seasons(history: History) -> list[Recipe]:
    seasons, short = history.seasons, short_season(history)
    recipes = [
        Recipe(partial(_arima, short), profiles=seasons),
        Recipe(partial(fit_ridge, difference=0), profiles=seasons, is_flexible=True),
        Recipe(partial(fit_theta, season=1), profiles=seasons, memory=PROFILE_MEMORY),
        Recipe(lambda view: _ets(_HOLT, view._replace(seasons=())), False, seasons[:1]),
    ]
    if np.isnan(history.values[-round(seasons[-1]) :]).mean() >= 0.5:
        return recipes  # The others copy the last season.
    return [
        *recipes,
        Recipe(partial(fit_ridge, difference=1), is_flexible=True),
        Recipe(partial(fit_ridge, difference=history.season), is_flexible=True)
        if len(seasons) > 1
        else Recipe(partial(fit_theta, season=1)),
    ]


def _straightness(values: Floats) -> float:
    """The share of their variance that a straight line explains."""
    times = np.flatnonzero(~np.isnan(values))
    return float(np.corrcoef(times, values[times] / np.fmax.reduce(values))[0, 1] ** 2)


def _scale(history: History, *, prefers_logs: bool) -> Scale:
    values = history.values
    lowest, highest = extremes(values)
    if not history.has_zero or lowest < 0 or lowest > (1 - 1e-4) * highest:
        return Scale(transform=NONE)
    if prefers_logs and STRAIGHT < _straightness(values) > _straightness(np.sqrt(values)):
        return Scale(transform=NONE)  # On logs, a line would go on as a curve.
    if prefers_logs and lowest > 1e-3 * highest:
        return Scale(transform=LOG, lowest=lowest / 10)
    return Scale(transform=SQRT, lowest=0.0)


def _weighted(members: Sequence[Member], early: Floats, late: Floats) -> tuple[Member, ...]:
    rows = zip(members, early.tolist(), late.tolist(), strict=True)
    return tuple(
        Member(model=one.model, is_scaled=one.is_scaled, weight=near, late_weight=far)
        for one, near, far in rows
    )


def combine(history: History) -> Combination:
    seasons, n = usable_seasons(history.seasons, history.values), history.observations
    if seasons and seasons != (short_season(history),):
        return _combine_by_holdout(history._replace(seasons=seasons))
    history = history._replace(seasons=history.seasons[: short_season(history) > 1])
    scale = _scale(history, prefers_logs=False)
    views = scale.views(history)
    members = _members(_for_a_short_season(history, seasons), views)
    forecasts = forecast_members(members, views, scale, max(history.season, 4))
    weights = weights_without_holdout(forecasts.errors, forecasts.impulses)
    combination = Combination(scale=scale, members=_weighted(members, weights, weights), points=n)
    return combination.calibrated(views, forecasts)


def _combine_by_holdout(history: History) -> Combination:
    """A series with a long season is long enough for a hold-out to set its weights and spread."""
    seasons, n, scale = history.seasons, history.observations, _scale(history, prefers_logs=True)
    early = 2 * history.season if len(seasons) > 1 else history.season // 4
    steps = max(min(max(early, round(seasons[-1] / 4)), n // 8, LONGEST_HOLDOUT), 1)
    early, origins = max(min(early, steps), 1), holdout_origins(history, steps)
    recipes, views = _for_long_seasons(history), scale.views(history)
    members = _members(recipes, views)
    judged = _members(list(map(Recipe.from_past, recipes, members)), heads(views, origins[-1]))
    holdout = hold_out(judged, views, scale, origins, steps)
    combination = Combination(
        scale=scale,
        members=_weighted(members, holdout.weights(early), holdout.weights(steps)),
        early_steps=early,
        late_steps=steps,
        points=n,
    )
    return replace(combination, backtest_ratio=holdout.error_ratio(combination)).calibrated(views)
