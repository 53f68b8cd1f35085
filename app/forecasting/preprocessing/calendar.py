"""The days on which a business may differ: around holidays, on dates, and in parts of a month."""

import calendar
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.baseline import Rules, SparseTerms
from app.forecasting.preprocessing.holidays import DAY_OFF, Holidays
from app.forecasting.preprocessing.steps import step_spans
from app.forecasting.series.timeline import (
    FIRST_BUSINESS_DAY,
    LAST_BUSINESS_DAY,
    MONTH_END,
    Timeline,
    day_in_month,
    months_of,
    weekday,
)

DAYS_AROUND, WEEKS_AROUND = (-3, -2, -1, 1, 2, 3, 4, 5, 6), (-14, -7, 7)
FALSE_ALARMS = 0.004  # The chance that noise passes for some term of one kind.

Kind = Literal["holiday", "weekday_holiday", "date", "seven_days", "day_of_month"]
_MONTH_DAYS = {
    FIRST_BUSINESS_DAY: "First working day of the month",
    LAST_BUSINESS_DAY: "Last working day of the month",
    MONTH_END: "Last day of the month",
}


@dataclass(frozen=True)
class CalendarTerm:
    kind: Kind
    day: int = 0  # After the holiday, or of the month.
    month: int = 0  # Of a date, from 1.
    holiday: str = ""

    def label(self, *, is_weekly: bool) -> str:
        match self.kind:
            case "holiday" if self.day:
                count = self.day // 7 if is_weekly else self.day
                unit = ("week" if is_weekly else "day") + "s" * (abs(count) > 1)
                return f"{abs(count)} {unit} {'after' if count > 0 else 'before'} {self.holiday}"
            case "holiday":
                return self.holiday
            case "weekday_holiday":
                return "Any holiday on a weekday"
            case "date":
                return f"{'Week of ' * is_weekly}{self.day} {calendar.month_name[self.month]}"
            case "seven_days":
                return f"Seven days from {self.day} {calendar.month_name[self.month]}"
            case "day_of_month":
                name = _MONTH_DAYS.get(self.day, f"Day {self.day} of the month")
                return f"Week with the {name.lower()}" if is_weekly else name


class Calendar(NamedTuple):
    """Every term on a timeline. A cell is a step, or in data finer than a day, a day."""

    terms: dict[CalendarTerm, int]  # Each with its number.
    cell_of_step: Integers
    columns: SparseTerms
    rules: Rules

    def column(self, term: CalendarTerm) -> tuple[Integers, Floats]:
        """The cells in which a term is on, and its share in each."""
        (edges, cells, shares), k = self.columns, self.terms.get(term)
        own = slice(0) if k is None else slice(edges[k], edges[k + 1])
        return cells[own], shares[own]


def has_calendar(timeline: Timeline | None) -> bool:
    return timeline is not None and timeline.step_days <= 7


@lru_cache(maxsize=64)
def _candidates(
    holidays: Holidays | None, first_year: int, last_year: int, is_weekly: bool
) -> tuple[dict[CalendarTerm, int], Integers, Integers, Floats, Rules]:
    """The terms; their days, with the term and the share of each; and how they are judged."""
    months = np.arange(12 * first_year, 12 * last_year + 12)
    kinds: list[dict[CalendarTerm, Integers]] = [{}, {}, {}, {}, {}]
    own, around, dates, weeks, monthly = kinds
    if holidays:
        by_name = holidays.days(*day_in_month(months[[0, -1]], 1))
        every = np.unique(np.concatenate([*by_name.values(), months[:0]]))
        if not is_weekly:
            own[CalendarTerm("weekday_holiday")] = every[weekday(every) < 5]
        for name in holidays.names:
            days = by_name.get(name, every[:0])
            own[CalendarTerm("holiday", holiday=name)] = days
            starts = days[np.diff(days, prepend=-np.inf) > 1]
            for offset in (WEEKS_AROUND if is_weekly else DAYS_AROUND) * (name != DAY_OFF):
                around[CalendarTerm("holiday", offset, holiday=name)] = starts + offset
    for month in range(12):
        firsts = day_in_month(months[month::12], 1)
        for day in range(calendar.monthrange(2001, month + 1)[1]):
            dates[CalendarTerm("date", day + 1, month + 1)] = firsts + day
            if is_weekly:  # A build-up or a slump is spread over the weeks that it overlaps.
                days = (firsts[:, np.newaxis] + day + np.arange(7)).ravel()
                weeks[CalendarTerm("seven_days", day + 1, month + 1)] = days
    for day in (*range(1, 31), *_MONTH_DAYS):
        monthly[CalendarTerm("day_of_month", day)] = day_in_month(months, day)
    everything = {term: days for kind in kinds for term, days in kind.items()}
    sizes = [len(kind) for kind in kinds]
    owners = np.repeat(np.arange(len(everything)), [len(days) for days in everything.values()])
    # In weekly data the yearly season already carries most of what a date does.
    chances = FALSE_ALARMS * np.array([1, 1, 0.05 if is_weekly else 1, 0.05, 1])
    bars = np.repeat(-ndtri(chances / 2 / np.maximum(sizes, 1)), sizes)
    # A date must have recurred, whereas a holiday is expected to matter.
    fewest, families = (
        np.repeat([1, 2 - is_weekly, 2, 2, 4], sizes),
        np.repeat([0, 0, 0, 0, 1], sizes),
    )
    return (
        {term: k for k, term in enumerate(everything)},
        np.concatenate(list(everything.values())),
        owners,
        np.repeat([1, 1, 1, 1 / 7, 1], sizes)[owners],
        (bars, fewest, families),
    )


@lru_cache(maxsize=16)  # The series of a batch mostly share their timeline.
def calendar_of(timeline: Timeline, length: int, holidays: Holidays | None) -> Calendar:
    starts, ends = step_spans(timeline, length)
    cell_of_step = np.arange(length)
    if timeline.step_days < 1:
        cell_of_step, starts = starts - starts.min(), np.arange(starts.min(), starts.max() + 1)
        ends = starts + 1
    years = months_of(np.array([starts[0] - 14, ends[-1] + 14])) // 12
    terms, days, owners, shares, rules = _candidates(
        holidays, *years.tolist(), timeline.step_days > 2
    )
    cells = np.minimum(ends.searchsorted(days, "right"), len(ends) - 1)
    is_inside = (starts[cells] <= days) & (days < ends[cells])
    cells, owners, shares = cells[is_inside], owners[is_inside], shares[is_inside]
    firsts = np.flatnonzero((np.diff(cells, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0))
    edges = owners[firsts].searchsorted(np.arange(len(terms) + 1))
    columns = edges, cells[firsts], np.minimum(np.add.reduceat(shares, firsts), 1)
    return Calendar(terms, cell_of_step, columns, rules)


MONTH_SHAPES = ("Rise through the month", "Wave through the month", "Second wave through the month")


@lru_cache(maxsize=8)
def month_shapes(timeline: Timeline, length: int) -> Floats:
    """A row for each of `MONTH_SHAPES`: a line from -1/2 to 1/2, a cosine and a sine."""
    starts, ends = step_spans(timeline, length)
    days = (starts + ends - 1) // 2
    first, last = (day_in_month(months_of(days), anchor) for anchor in (1, MONTH_END))
    share = (days - first) / (last - first)
    return np.array([share - 0.5, np.cos(2 * np.pi * share), np.sin(2 * np.pi * share)])
