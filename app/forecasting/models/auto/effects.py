"""Finding which regressors and calendar terms matter, and whether they add or multiply.

Each is judged against the series' local level and short season, so that neither a trend nor a
season can pass for an effect (Speckman 1988). What is not clearly there is left out, and the rest
is shrunk by its uncertainty.
"""

from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from app.forecasting.arrays import Floats, zero_gaps
from app.forecasting.kernels.baseline import moving_mean, robust_baseline
from app.forecasting.kernels.known import extremes, known_mean
from app.forecasting.models.auto.calendar_effects import find_calendar_effects, tail_deviation
from app.forecasting.models.auto.columns import Columns, EffectScale, given_names
from app.forecasting.models.auto.regression import (
    SMALLEST_FACTOR,
    CalendarEffect,
    Regression,
    Term,
    calendar_sum,
)
from app.forecasting.models.auto.zeros import has_scattered_zeros
from app.forecasting.models.history import History
from app.forecasting.preprocessing.anomalies import Repairs
from app.forecasting.preprocessing.baseline import baseline_window
from app.forecasting.preprocessing.calendar import has_calendar
from app.forecasting.preprocessing.outages import STOPPED, find_outages

FEWEST_POINTS = 8
LATEST_DAYS, LATEST_STEPS, MOST_STEPS = 2_200, 300, 60_000  # Older effects may have changed.
PASSES = 3
LEAST_CALENDAR_EFFECT = 0.04  # Of the level. Less can be the curve of a yearly season.
OUTLIER = 3.5  # Deviations.
ADDING_MARGIN = 0.97  # Effects usually multiply, so adding must leave errors this much smaller.
_TOO_SHORT = "cannot be judged in so short a series"


_Effect = TypeVar("_Effect", Term, CalendarEffect)


class _Found(NamedTuple):
    regression: Regression
    error: float  # The mean absolute error that is left, in the series' units.


def fit_effects(history: History, launch: int, *, with_season: bool) -> Regression:
    """`with_season` is for sparse demand, whose model has no season of its own."""
    if not (history.names or with_season or has_calendar(history.timeline)):
        return Regression()
    period = baseline_window(history.seasons, history.values, history.timeline)[1]
    steps_a_day = 1 / history.timeline.step_days if history.timeline else 1
    count = min(max(round(LATEST_DAYS * steps_a_day), LATEST_STEPS), MOST_STEPS)
    # Whole periods are left out, so that the phases stay as they are.
    history = history.after(max(history.start_of_latest(count), launch) // period * period)
    if history.lowest == 0 and not with_season:  # A stock-out would hide effects.
        found = find_outages(history.values, history.seasons, history.timeline)
        stops = tuple(one for one in found if one.share < STOPPED and one.end - one.first > 3)
        history = history._replace(values=Repairs(outages=stops).apply(history.values))
    values, given = history.values, given_names(history)
    if history.observations < FEWEST_POINTS:
        return Regression(dropped=dict.fromkeys(given, _TOO_SHORT))
    if not history.has_zero or history.lowest < 0 or not extremes(values)[1]:
        return _fit(history, "add").regression
    if with_season or has_scattered_zeros(values):
        return _fit(history, "relative", with_season).regression
    multiplied = _fit(history, "log")
    if not given:
        return multiplied.regression
    added = _fit(history, "add")
    is_adding = added.error < ADDING_MARGIN * multiplied.error and not added.regression.is_empty
    return (added if is_adding else multiplied).regression


def _fit(history: History, link: EffectScale, with_season: bool = False) -> _Found:
    """Columns, baseline and calendar are estimated in turn, each on what the others leave."""
    values, n, is_known = history.values, len(history.values), ~np.isnan(history.values)
    half, period = baseline_window(history.seasons, values, history.timeline)
    mean, to_units = known_mean(values), np.ones(n)
    target = values
    if link == "log":
        # Among small counts a zero is half a unit, and no plunge.
        least = float(values[values > 0].min())
        to_units = np.maximum(values, max(SMALLEST_FACTOR * mean, least / 2 * (least < mean / 2.5)))
        target = np.log(to_units / mean)
    elif link == "relative":
        half *= 3
        to_units = np.maximum(moving_mean(values, half), mean / 4)
        target = values / to_units
    columns = Columns(history, link, is_known, half, period)
    slopes, errors = np.zeros((2, len(columns.rows)))
    by_columns, by_calendar, outliers, weights = np.zeros(n), np.zeros(n), np.zeros(n), np.ones(n)
    calendar: tuple[CalendarEffect, ...] = ()
    least = LEAST_CALENDAR_EFFECT * (float(np.nanstd(values)) if link == "add" else 1.0)
    for turn in range(PASSES):
        history.budget.check()
        if columns.terms:
            slopes, errors = columns.fit(target - by_calendar - outliers, weights)
            if not turn and link != "relative" and columns.has_month_shape(slopes):
                # A peak on one day of the month must not pass for a wave through it.
                slopes, errors = columns.fit(columns.without_peaks(target), weights)
            by_columns = slopes @ columns.rows
        rest = target - by_columns - by_calendar
        if link == "relative":
            level = moving_mean(rest, half)
            season = np.resize(_phase_means(rest - level, period), n)
        else:
            level, season = robust_baseline(rest, half, period)
        if link == "log":  # Quiet hours are noisy on logs, and matter little.
            weights = np.exp((season - season.max()) / 2)
        residuals, before = rest - level - season, by_calendar
        calendar = find_calendar_effects(
            history, residuals + by_calendar, residuals, weights**2, least
        )
        by_calendar = calendar_sum(calendar, history, n)
        residuals = residuals + before - by_calendar
        bound = (
            np.inf
            if link == "relative"
            else OUTLIER * tail_deviation(residuals * weights) / weights
        )
        outliers = zero_gaps(residuals - residuals.clip(-bound, bound))
        is_settled = not calendar and (not outliers.any() or not given_names(history))
        if is_settled or (turn and np.array_equal(before != 0, by_calendar != 0)):
            break
    terms = tuple(
        replace(term, coefficient=slope, std_error=error)
        for term, slope, error in zip(
            columns.terms, slopes[1:].tolist(), errors[1:].tolist(), strict=True
        )
        if slope
    )
    reasons = columns.reasons({term.name for term in terms}, is_known)
    latest = int(np.flatnonzero(is_known)[-1])
    regression = Regression(
        link="add" if link == "add" else "log",
        terms=terms,
        calendar=calendar,
        dropped={name: why for name, why in reasons.items() if name not in history.holiday_names},
    )
    if link == "relative":
        regression = _on_logs(regression, history, float(to_units[latest]))
        if with_season and period > 1:
            regression = replace(regression, season=_season_factors(1 + season + residuals, period))
    elif link == "log":
        regression = replace(regression, level=mean * float(np.exp(level[latest])))
    if link != "add" and not regression.is_empty:
        highest = np.log(regression.effect(history, n)[is_known].max())
        regression = replace(regression, largest=float(highest) + 0.5)
    error = known_mean(np.abs(residuals))
    return _Found(
        regression, error * (float(np.exp(known_mean(target))) * mean if link == "log" else 1)
    )


def _on_logs(regression: Regression, history: History, level: float) -> Regression:
    """From effects that are shares of the local mean, which includes them, to logs of factors."""
    n = len(history.values)
    terms = tuple(_as_log_factor(term, term.column(history, n)) for term in regression.terms)
    calendar = tuple(
        _as_log_factor(one, calendar_sum((one,), history, n) / one.coefficient)
        for one in regression.calendar
    )
    regression = replace(regression, terms=terms, calendar=calendar)
    return replace(regression, level=level / float(regression.effect(history, n).mean()))


def _as_log_factor(effect: _Effect, column: Floats) -> _Effect:
    """Exact for a flag. For a regressor of many values, the two are about the same."""
    step = float(column[np.abs(column).argmax()])
    if not np.isin(column, (0, step)).all():
        return effect
    rise, share = effect.coefficient * step, float(np.mean(column != 0))
    on, off = (max(1 + rise * part, SMALLEST_FACTOR) for part in (1 - share, -share))
    rate = float(np.log(on / off)) / rise
    return replace(effect, coefficient=effect.coefficient * rate, std_error=effect.std_error * rate)


def _phase_means(values: Floats, period: int) -> Floats:
    known = np.flatnonzero(~np.isnan(values))
    counts = np.bincount(known % period, minlength=period)
    return np.asarray(np.bincount(known % period, values[known], period) / np.maximum(counts, 1))


def _season_factors(relative: Floats, period: int) -> tuple[float, ...]:
    """Each phase's mean over the mean of all, shrunk as far as noise would explain it."""
    known = np.flatnonzero(~np.isnan(relative))
    usual, phases = float(relative[known].mean()), len(np.unique(known % period))
    means = _phase_means(relative - usual, period)
    between = float(np.sum(means[known % period] ** 2)) / max(phases - 1, 1)
    noise = float(relative[known].var()) * (1 + np.sqrt(2 / max(phases - 1, 1)))
    if between <= noise or usual <= 0:
        return ()
    return tuple(np.maximum(1 + (1 - noise / between) * means / usual, 0.2).tolist())
