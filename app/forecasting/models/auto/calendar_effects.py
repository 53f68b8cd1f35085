"""Testing the calendar: which holidays, dates and days of the month stand out from the noise."""

import numpy as np
from scipy.special import ndtri

from app.forecasting.arrays import Flags, Floats, zero_gaps
from app.forecasting.kernels.baseline import select_terms
from app.forecasting.kernels.robust import MEAN_TO_DEVIATION
from app.forecasting.models.auto.regression import CalendarEffect
from app.forecasting.models.history import History
from app.forecasting.preprocessing.calendar import Calendar, calendar_of, has_calendar

FEWEST_CALENDAR_CELLS = 40


def tail_deviation(errors: Floats) -> float:
    """A standard deviation that also covers the tail, so that habitual spikes are unremarkable."""
    sizes = np.abs(errors[~np.isnan(errors)])
    beyond = min(max(len(sizes) // 50, 10), len(sizes) // 4)
    if not beyond:
        return 0.0
    tail = float(np.partition(sizes, -beyond)[-beyond])
    body = MEAN_TO_DEVIATION * float(np.minimum(sizes, tail).mean())
    return max(body, tail / float(-ndtri(beyond / len(sizes) / 2)))


def find_calendar_effects(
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
    spread = max(tail_deviation(unexplained), least / 20)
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
