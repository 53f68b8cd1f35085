"""Which models `auto` combines, and on what scale."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.models.arima.auto_arima import AutoArimaSpec
from app.forecasting.models.auto.combination import Combination
from app.forecasting.models.auto.holdout import hold_out, holdout_origins, weights_without_holdout
from app.forecasting.models.auto.member import Member, Scale
from app.forecasting.models.auto.ridge import fit_ridge
from app.forecasting.models.ets import EtsSpec
from app.forecasting.models.history import History
from app.forecasting.models.model import Model
from app.forecasting.models.theta import fit_theta
from app.forecasting.models.wrappers.seasonally_adjusted import SeasonallyAdjusted, fit_adjusted
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.preprocessing.transforms import LOG, NONE, SQRT

LONGEST_SHORT_SEASON = 24
PROFILE_MEMORY = 3.0  # Cycles, for the members that follow a changing season.
STRAIGHT = 0.8  # The share of the variance that a line must explain.
LONGEST_HOLDOUT = 3_000  # Steps. Its variances take time that is quadratic in them.

_ARIMA = AutoArimaSpec(type="auto_arima", max_d=1)
_SMALL_ARIMA = AutoArimaSpec(type="auto_arima", max_d=1, max_p=3, max_q=3, max_P=1, max_Q=1)
_ETS = EtsSpec(type="ets")
_HOLT = EtsSpec(type="ets", error="add", trend="add", seasonal="none", damped=False)


class Recipe(NamedTuple):
    """How to fit one member."""

    fit: Callable[[History], Model]
    is_scaled: bool = True
    profiles: tuple[float, ...] = ()  # The seasons that are taken out first,
    memory: float | None = None  # and over how many of their cycles.
    is_flexible: bool = False  # With so many coefficients that it fits its own points too well.

    def member(
        self, history: History, scale: Scale, fit: Callable[[History], Model] | None = None
    ) -> Member:
        view = scale.history(history) if self.is_scaled else history
        model = fit_adjusted(view, self.profiles, fit or self.fit, self.memory)
        return Member(model=model, is_scaled=self.is_scaled)

    def from_past(self, member: Member, past: History, scale: Scale) -> Member:
        """`member` with its profiles from the `past` alone, and its coefficients too if many."""
        inner = member.model.inner if isinstance(member.model, SeasonallyAdjusted) else member.model
        return self.member(past, scale, None if self.is_flexible else lambda _: inner)


def short_season(history: History) -> int:
    """The season that ARIMA and ETS can carry themselves, or 1."""
    is_whole = history.seasons[:1] == (history.season,)
    return history.season if is_whole and history.season <= LONGEST_SHORT_SEASON else 1


def _for_a_short_season(history: History, seasons: tuple[float, ...]) -> list[Recipe]:
    return [
        Recipe(lambda view: _ARIMA.search(view, history.season, is_exact=False).model),
        Recipe(lambda view: _ETS.fit(view).model, is_scaled=False),
        Recipe(
            lambda view: fit_theta(view, history.season if seasons else 1, PROFILE_MEMORY), False
        ),
        Recipe(partial(fit_theta, season=1), profiles=seasons, memory=PROFILE_MEMORY),
    ]


def _for_long_seasons(history: History) -> list[Recipe]:
    seasons, short = history.seasons, short_season(history)
    recipes = [
        Recipe(
            lambda view: _SMALL_ARIMA.search(view, short, is_exact=False).model, profiles=seasons
        ),
        Recipe(partial(fit_ridge, difference=0), profiles=seasons, is_flexible=True),
        Recipe(partial(fit_theta, season=1), profiles=seasons, memory=PROFILE_MEMORY),
        Recipe(lambda view: _HOLT.fit(view._replace(seasons=())).model, False, seasons[:1]),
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
    lowest, highest = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if not history.has_zero or lowest < 0 or lowest > (1 - 1e-4) * highest:
        return Scale(transform=NONE)
    if prefers_logs and STRAIGHT < _straightness(values) > _straightness(np.sqrt(values)):
        return Scale(transform=NONE)  # On logs, a line would go on as a curve.
    if prefers_logs and lowest > 1e-3 * highest:
        return Scale(transform=LOG, lowest=lowest / 10)
    return Scale(transform=SQRT, lowest=0.0)


def _weighted(members: Sequence[Member], early: Floats, late: Floats) -> tuple[Member, ...]:
    rows = zip(members, early.tolist(), late.tolist(), strict=True)
    return tuple(replace(member, weight=near, late_weight=far) for member, near, far in rows)


def combine(history: History) -> Combination:
    seasons, n = usable_seasons(history.seasons, history.values), history.observations
    if seasons and seasons != (short_season(history),):
        return _combine_by_holdout(history._replace(seasons=seasons))
    history = history._replace(seasons=history.seasons[: short_season(history) > 1])
    scale = _scale(history, prefers_logs=False)
    members = [recipe.member(history, scale) for recipe in _for_a_short_season(history, seasons)]
    forecasts = [member.forecast(history, scale, max(history.season, 4)) for member in members]
    weights = weights_without_holdout(forecasts)
    combination = Combination(scale=scale, members=_weighted(members, weights, weights), points=n)
    return combination.calibrated(history, forecasts)


def _combine_by_holdout(history: History) -> Combination:
    """A series with a long season is long enough for a hold-out to set its weights and spread."""
    seasons, n, scale = history.seasons, history.observations, _scale(history, prefers_logs=True)
    early = 2 * history.season if len(seasons) > 1 else history.season // 4
    steps = max(min(max(early, round(seasons[-1] / 4)), n // 8, LONGEST_HOLDOUT), 1)
    early, origins = max(min(early, steps), 1), holdout_origins(history, steps)
    recipes, past = _for_long_seasons(history), history.head(origins[-1])
    members = [recipe.member(history, scale) for recipe in recipes]
    judged = [
        recipe.from_past(one, past, scale) for recipe, one in zip(recipes, members, strict=True)
    ]
    holdout = hold_out(judged, history, scale, origins, steps)
    combination = Combination(
        scale=scale,
        members=_weighted(members, holdout.weights(early), holdout.weights(steps)),
        early_steps=early,
        late_steps=steps,
        points=n,
    )
    return replace(combination, backtest_ratio=holdout.error_ratio(combination)).calibrated(history)
