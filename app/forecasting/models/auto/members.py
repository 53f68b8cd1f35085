"""Which models `auto` combines, and with what weights."""

from dataclasses import replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.models.arima.auto_arima import AutoArimaSpec
from app.forecasting.models.auto.combination import Combination, Member, MemberForecast, Scale
from app.forecasting.models.auto.ridge import fit_ridge
from app.forecasting.models.ets import EtsSpec
from app.forecasting.models.history import History
from app.forecasting.models.model import Model
from app.forecasting.models.theta import fit_theta
from app.forecasting.models.wrappers.seasonally_adjusted import fit_adjusted
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.preprocessing.transforms import LOG, NONE, SQRT

LONGEST_SHORT_SEASON = 24
PROFILE_MEMORY = 3.0  # Cycles, for the members that follow a changing season.
FEWEST_JUDGED_POINTS, PLAINLY_WORSE = 48, 1.3
MOST_ORIGINS, FEWEST_ORIGINS = 8, 3
LONGEST_BACKTEST = 3_000  # Steps. Its variances take time that is quadratic in them.
SHARPNESS = 3  # A weight is the member's backtest error to the power of minus this.

_ARIMA = AutoArimaSpec(type="auto_arima", max_d=1)
_SMALL_ARIMA = AutoArimaSpec(type="auto_arima", max_d=1, max_p=3, max_q=3, max_P=1, max_Q=1)
_ETS = EtsSpec(type="ets")


def short_season(history: History) -> int:
    """The season that ARIMA and ETS can carry themselves, or 1."""
    is_whole = history.seasons[:1] == (history.season,)
    return history.season if is_whole and history.season <= LONGEST_SHORT_SEASON else 1


def _theta(history: History) -> Model:
    return fit_theta(history, 1)


def _scale(history: History, prefers_logs: bool) -> Scale:
    lowest, highest = float(np.fmin.reduce(history.values)), float(np.fmax.reduce(history.values))
    if not history.has_zero or lowest < 0 or lowest > (1 - 1e-4) * highest:
        return Scale(transform=NONE)
    if prefers_logs and lowest > 1e-3 * highest:
        return Scale(transform=LOG, lowest=lowest / 10)
    return Scale(transform=SQRT, lowest=0.0)


def combine(history: History) -> Combination:
    seasons = usable_seasons(history.seasons, history.values)
    if seasons and seasons != (short_season(history),):
        return _combine_for_long_seasons(history._replace(seasons=seasons))
    history = history._replace(seasons=history.seasons[: short_season(history) > 1])
    scale = _scale(history, prefers_logs=False)
    scaled, theta_season = scale.history(history), history.season if seasons else 1
    members = [
        Member(model=_ARIMA.search(scaled, history.season).model),
        Member(model=_ETS.fit(history).model, is_scaled=False),
        Member(model=fit_theta(history, theta_season, PROFILE_MEMORY), is_scaled=False),
        Member(model=fit_adjusted(scaled, seasons, _theta, PROFILE_MEMORY)),
    ]
    forecasts = [member.forecast(history, scale, max(history.season, 4)) for member in members]
    weights = _near_equal_weights(forecasts).tolist()
    weighted = (replace(m, weight=w, late_weight=w) for m, w in zip(members, weights, strict=True))
    combination = Combination(scale=scale, members=tuple(weighted), points=history.observations)
    return combination.calibrated(history, forecasts)


def _near_equal_weights(forecasts: list[MemberForecast]) -> Floats:
    """Equal weights are hard to beat, so only a member that is plainly worse loses some."""
    errors = np.array([forecast.errors for forecast in forecasts])
    errors, weights = errors[:, ~np.isnan(errors.sum(axis=0))], np.ones(len(forecasts))
    if (count := errors.shape[1]) >= FEWEST_JUDGED_POINTS:
        carried = [
            np.convolve(row, o.impulse)[:count] for row, o in zip(errors, forecasts, strict=True)
        ]
        if (sizes := np.abs(carried).sum(axis=1)).all():
            weights = np.minimum(PLAINLY_WORSE * sizes.min() / sizes, 1) ** min(count / 12, 8)
    return np.asarray(weights / weights.sum())


def _long_season_members(history: History, has_last_season: bool) -> list[Model]:
    seasons, short = history.seasons, short_season(history)

    def arima(rest: History) -> Model:
        return _SMALL_ARIMA.search(rest, short).model

    adjusted = [
        fit_adjusted(history, seasons, arima),
        fit_adjusted(history, seasons, lambda rest: fit_ridge(rest, 0)),
        fit_adjusted(history, seasons, _theta, PROFILE_MEMORY),
    ]
    if not has_last_season:  # The others copy it.
        return adjusted
    return [
        *adjusted,
        fit_ridge(history, 1),
        fit_ridge(history, history.season) if len(seasons) > 1 else _theta(history),
    ]


def _combine_for_long_seasons(history: History) -> Combination:
    """Such a series is long enough for its own backtest to set the weights and the spread."""
    seasons, n, scale = history.seasons, history.observations, _scale(history, True)
    early = 2 * history.season if len(seasons) > 1 else history.season // 4
    steps = max(min(max(early, round(seasons[-1] / 4)), n // 8, LONGEST_BACKTEST), 1)
    early = max(min(early, steps), 1)
    # Each origin follows a value, since a forecast from deep in a gap says little about the next.
    after_values = np.flatnonzero(~np.isnan(history.values)) + 1
    origins = [
        int(after_values[max(n - 1 - steps - i * steps // 2, 0)]) for i in range(MOST_ORIGINS)
    ]
    # Estimates from too few cycles are poor, but judging them by their own points would be worse.
    sound = sum(usable_seasons(seasons, history.values[:at]) == seasons for at in origins)
    origins = origins[: max(sound, FEWEST_ORIGINS)]
    scaled = scale.history(history)

    def head(of: History, length: int) -> History:
        return of._replace(values=of.values[:length])

    has_last_season = np.isnan(history.values[-round(seasons[-1]) :]).mean() < 0.5
    models = _long_season_members(scaled, has_last_season)
    trial = head(scaled, origins[-1])
    judged = [Member(model=model) for model in _long_season_members(trial, has_last_season)]
    forecasts = [
        [member.forecast(head(history, at), scale, steps) for member in judged] for at in origins
    ]
    actual = np.array([scaled.values[at : at + steps] for at in origins])
    errors = np.array([[o.centre for o in row] for row in forecasts]) - actual[:, np.newaxis]
    members = tuple(
        Member(model=model, weight=weight, late_weight=late)
        for model, weight, late in zip(
            models, _weights(errors[..., :early]).tolist(), _weights(errors).tolist(), strict=True
        )
    )
    combination = Combination(
        scale=scale,
        members=members,
        early_steps=early,
        late_steps=steps,
        points=history.observations,
    )
    centres, deviations = np.array([combination.pool(row) for row in forecasts]).transpose(1, 0, 2)
    is_known = ~np.isnan(actual - centres + deviations)
    missed, expected = np.abs(actual - centres)[is_known].sum(), deviations[is_known].sum()
    ratio = MEAN_TO_DEVIATION * missed / expected if missed and expected else 1.0
    return replace(combination, backtest_ratio=float(ratio)).calibrated(history)


def _weights(errors: Floats) -> Floats:
    """From errors by origin, member and step."""
    sizes = np.nansum(np.abs(errors), axis=(0, 2))
    weights = (np.maximum(sizes / (sizes.max() or 1), 1e-9)) ** -SHARPNESS
    return np.asarray(weights / weights.sum())
