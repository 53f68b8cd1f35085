"""Finding which regressors and calendar terms matter, and whether they add or multiply.

Each is judged against the series' local level and short season, so that neither a trend nor a
season can pass for an effect (Speckman 1988). What is not clearly there is left out, and the rest
is shrunk by its uncertainty.
"""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtri

from app.forecasting.arrays import Flags, Floats, zero_gaps
from app.forecasting.kernels.baseline import (
    high_pass,
    moving_mean,
    robust_baseline,
    select_columns,
    select_terms,
)
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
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
from app.forecasting.preprocessing.calendar import (
    MONTH_SHAPES,
    Calendar,
    calendar_of,
    has_calendar,
)
from app.forecasting.preprocessing.outages import STOPPED, find_outages

FEWEST_POINTS, FEWEST_CALENDAR_CELLS, FEWEST_FOR_A_BEND = 8, 40, 150
LATEST_DAYS, LATEST_STEPS, MOST_STEPS = 2_200, 300, 60_000  # Older effects may have changed.
PASSES = 3
BARS = {"line": 2.2, "log": 2.2, "above": 4.0, "month": 3.6}  # The t statistic that a term needs.
LEAST_CALENDAR_EFFECT = 0.04  # Of the level. Less can be the curve of a yearly season.
OUTLIER = 3.5  # Deviations.
ADDING_MARGIN = 0.97  # Effects usually multiply, so adding must leave errors this much smaller.
_TOO_SHORT = "cannot be judged in so short a series"


_Effect = TypeVar("_Effect", Term, CalendarEffect)
_Scale = Literal["add", "log", "relative"]
"""Where effects are measured. Logs cannot take small counts, which are divided by their mean."""


class _Found(NamedTuple):
    regression: Regression
    error: float  # The mean absolute error that is left, in the series' units.


def fit_effects(history: History, launch: int, *, with_season: bool) -> Regression:
    """`with_season` is for sparse demand, whose model has no season of its own."""
    period = baseline_window(history.seasons, history.values, history.timeline)[1]
    steps_a_day = 1 / history.timeline.step_days if history.timeline else 1
    count = min(max(round(LATEST_DAYS * steps_a_day), LATEST_STEPS), MOST_STEPS)
    # Whole periods are left out, so that the phases stay as they are.
    history = history.after(max(history.start_of_latest(count), launch) // period * period)
    if np.fmin.reduce(history.values) == 0 and not with_season:  # A stock-out would hide effects.
        found = find_outages(history.values, history.seasons, history.timeline)
        stops = tuple(one for one in found if one.share < STOPPED and one.end - one.first > 3)
        history = history._replace(values=Repairs(outages=stops).apply(history.values))
    values, given = history.values, given_names(history)
    if history.observations < FEWEST_POINTS:
        return Regression(dropped=dict.fromkeys(given, _TOO_SHORT))
    if not (given or with_season or has_calendar(history.timeline)):
        return Regression()
    if not history.has_zero or np.fmin.reduce(values) < 0 or not np.fmax.reduce(values):
        return _fit(history, "add").regression
    if with_season or has_scattered_zeros(values):
        return _fit(history, "relative", with_season).regression
    multiplied = _fit(history, "log")
    if not given:
        return multiplied.regression
    added = _fit(history, "add")
    is_adding = added.error < ADDING_MARGIN * multiplied.error and not added.regression.is_empty
    return (added if is_adding else multiplied).regression


def given_names(history: History) -> tuple[str, ...]:
    """In weekly and finer data, holidays are judged with the rest of the calendar."""
    apart = len(history.holiday_names) * has_calendar(history.timeline)
    return history.names[: len(history.names) - apart]


def _candidates(history: History, is_known: Flags, link: _Scale) -> list[Term]:
    terms = []
    for name, row in zip(given_names(history), history.regressors, strict=False):
        seen = np.sort(row[: len(is_known)][is_known])
        usual, upper = float(seen[len(seen) // 2]), float(seen[len(seen) * 3 // 4])
        terms.append(Term(name=name, reference=usual))
        if seen[0] < usual < upper < seen[-1]:  # It takes many values.
            if link == "log" and seen[0] > 0:
                terms.append(Term(name=name, shape="log", reference=usual))
            if len(seen) >= FEWEST_FOR_A_BEND:
                knots = (float(seen[len(seen) // 4]), usual, upper)
                terms += [Term(name=name, shape="above", reference=knot) for knot in knots]
    timeline = history.timeline
    if timeline and 1 <= timeline.step_days <= 7 and len(is_known) * timeline.step_days > 120:
        terms += [Term(name=name, shape="month") for name in MONTH_SHAPES]
    return terms


class _Columns:
    """The candidate terms, with the local level and the short season filtered out of them."""

    def __init__(self, history: History, link: _Scale, is_known: Flags, half: int, period: int):
        n, self._filter = len(is_known), (is_known, half, period)
        self._multiplies = link != "add"
        self.terms = _candidates(history, is_known, link)
        # The first row is time, which takes up what the filter leaves of a trend at the two ends.
        self.rows = np.array([np.arange(n) / n, *(term.column(history, n) for term in self.terms)])
        filtered = high_pass(self.rows, *self._filter)
        self._sizes = np.abs(self.rows).max(axis=1)
        self._is_flat = np.abs(filtered).max(axis=1) <= 1e-9 * self._sizes
        self._filtered = filtered / np.where(self._is_flat, np.inf, self._sizes)[:, np.newaxis]
        self._freedom = is_known.sum() * (1 - 1 / (2 * half + 1)) - period - 1
        # A regressor counts either as it is or by its log.
        rivals = np.arange(len(self.rows)) - [False, *(t.shape == "log" for t in self.terms)]
        self._rules = np.array([0.0, *(BARS[term.shape] for term in self.terms)]), rivals
        self._inflation, self._new = np.ones(len(self.rows)), np.ones(len(self.rows))

    def fit(self, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's shrunken coefficient, and its standard error."""
        left = high_pass(target[np.newaxis], *self._filter)
        unit = root_mean_square(left[0]) or 1.0
        table = np.concatenate([self._filtered, left / unit]) * weights
        products, (bars, rivals) = table @ table.T, self._rules
        for attempt in range(2):
            slopes, errors, self._new = select_columns(
                products, self._freedom, bars * self._inflation, rivals
            )
            if attempt or not slopes[1:].any():
                break
            # Errors that last, beside a regressor that lasts too, are fewer cases than they seem.
            table[-1] -= slopes @ table[:-1]
            self._errors = table[-1] * unit
            lagged = np.einsum("ij,ij->i", table[:, 1:], table[:, :-1])
            lasting = lagged / np.maximum(np.einsum("ij,ij->i", table, table), 1e-300)
            both = (lasting[:-1] * lasting[-1]).clip(0, 0.98)
            self._inflation = np.sqrt((1 + both) / (1 - both))
        errors, scale = errors * self._inflation, unit / np.maximum(self._sizes, 1e-300)
        trust = 1 - np.divide(errors, slopes, out=np.ones(len(slopes)), where=slopes != 0) ** 2
        trust[0] = 0
        if (
            self._multiplies
        ):  # A regressor that hardly moves locally says little of its whole range.
            trust[errors * scale * np.ptp(self.rows, axis=1) > 1] = 0
        return slopes * trust.clip(0) * scale, errors * scale

    def has_month_shape(self, slopes: Floats) -> bool:
        return any(t.shape == "month" and b for t, b in zip(self.terms, slopes[1:], strict=True))

    def without_peaks(self, target: Floats) -> Floats:
        """`target` less what the last fit missed by beyond three robust deviations."""
        bound = 4.5 * np.median(np.abs(self._errors[self._filter[0]]))
        return np.asarray(target - np.where(np.abs(self._errors) > bound, self._errors, 0))

    def reasons(self, used: set[str], is_known: Flags) -> dict[str, str]:
        """Why each of the other regressors was left out."""
        reasons = {}
        for k, term in enumerate(self.terms, 1):
            if term.shape == "line" and term.name not in used:
                reason = "has no clear effect"
                if self._is_flat[k] or self._new[k] < 1e-6:
                    reason = "repeats what the model's other terms say"
                if not np.ptp(self.rows[k][is_known]):
                    is_partly = bool(np.ptp(self.rows[k]))
                    reason = "is constant" + " wherever the series has a value" * is_partly
                reasons[term.name] = reason
        return reasons


def _spread(errors: Floats) -> float:
    """A standard deviation that also covers the tail, so that habitual spikes are unremarkable."""
    sizes = np.abs(errors[~np.isnan(errors)])
    beyond = min(max(len(sizes) // 50, 10), len(sizes) // 4)
    if not beyond:
        return 0.0
    tail = float(np.partition(sizes, -beyond)[-beyond])
    body = MEAN_TO_DEVIATION * float(np.minimum(sizes, tail).mean())
    return max(body, tail / float(-ndtri(beyond / len(sizes) / 2)))


def _fit(history: History, link: _Scale, with_season: bool = False) -> _Found:
    values, n, is_known = history.values, len(history.values), ~np.isnan(history.values)
    half, period = baseline_window(history.seasons, values, history.timeline)
    mean, to_units = float(np.nanmean(values)), np.ones(n)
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
    columns = _Columns(history, link, is_known, half, period)
    slopes, errors = np.zeros((2, len(columns.rows)))
    by_columns, by_calendar, outliers, weights = np.zeros(n), np.zeros(n), np.zeros(n), np.ones(n)
    calendar: tuple[CalendarEffect, ...] = ()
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
        least = LEAST_CALENDAR_EFFECT * (float(np.nanstd(values)) if link == "add" else 1.0)
        calendar = _calendar_effects(history, residuals + by_calendar, residuals, weights**2, least)
        by_calendar = calendar_sum(calendar, history, n)
        residuals = residuals + before - by_calendar
        bound = np.inf if link == "relative" else OUTLIER * _spread(residuals * weights) / weights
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
    error = float(np.nanmean(np.abs(residuals)))
    return _Found(
        regression, error * (float(np.exp(np.nanmean(target))) * mean if link == "log" else 1)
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


def _calendar_effects(
    history: History, residuals: Floats, unexplained: Floats, weights: Floats, least: float
) -> tuple[CalendarEffect, ...]:
    """`unexplained` is what the effects found so far leave of the `residuals`."""
    timeline = history.timeline
    if timeline is None or not has_calendar(timeline):
        return ()
    if len(residuals) * min(timeline.step_days, 1) < FEWEST_CALENDAR_CELLS:
        return ()
    calendar = calendar_of(timeline, len(residuals), history.holidays)
    if timeline.step_days < 1:
        residuals, unexplained = (_by_day(calendar, x, weights) for x in (residuals, unexplained))
    spread = max(_spread(unexplained), least / 20)
    if not spread:
        return ()
    is_weekly, (bars, fewest, families) = timeline.step_days > 2, calendar.rules
    if is_weekly and (peak := _peak_seen_once(residuals)).any():
        edges, cells, _ = calendar.columns
        is_in_peak = np.diff(np.append(0, np.cumsum(peak[cells]))[edges]) > 0
        is_in_peak &= [term.kind == "date" for term in calendar.terms]
        bars, fewest = np.where(is_in_peak, 1.0, bars), np.where(is_in_peak, 1, fewest)
    sizes, cases = select_terms(
        residuals / spread, calendar.columns, (bars, fewest, families), least / spread
    )
    effects, terms = [], list(calendar.terms) if cases.any() else []
    for k in np.flatnonzero(cases).tolist():
        size, error = spread * float(sizes[k]), spread / float(np.sqrt(cases[k]))
        if abs(size) > error:
            name, shrunk = terms[k].label(is_weekly=is_weekly), size - error * (error / size)
            effects.append(
                CalendarEffect(
                    term=terms[k],
                    name=name,
                    coefficient=shrunk,
                    std_error=error,
                    largest_share=float(calendar.column(terms[k])[1].max()),
                )
            )
    return tuple(effects)


def _by_day(calendar: Calendar, residuals: Floats, weights: Floats) -> Floats:
    """The hours of a day err together, so a day is one case."""
    weights = np.where(np.isnan(residuals), 0, weights)
    totals = np.bincount(calendar.cell_of_step, weights)
    sums = np.bincount(calendar.cell_of_step, weights * zero_gaps(residuals))
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))


def _peak_seen_once(weekly: Floats) -> Flags:
    """The weeks of a plain peak whose time of year has not come round again.

    It must build up over three weeks or more, as Christmas does and a spike does not.
    """
    n, peak = len(weekly), np.zeros(len(weekly), np.bool_)
    if not 40 <= n < 104:
        return peak
    top, noise = int(np.nanargmax(weekly)), 1.48 * np.nanmedian(np.abs(weekly))
    is_high = np.append(weekly > 3 * noise, False)
    first, end = top - int(is_high[top::-1].argmin()) + 1, top + int(is_high[top:].argmin())
    is_building = top - first >= 2 and weekly[first] < 0.6 * weekly[top] > 6 * noise
    peak[first:end] = is_building and end < n - 2 and n - 52 <= top < 52
    return peak
