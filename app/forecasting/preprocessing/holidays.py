"""Public holidays, under names that last from year to year and from release to release."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.preprocessing.steps import days_in_steps, step_spans
from app.forecasting.series.timeline import Timeline, months_of

FIRST_YEAR, LAST_YEAR = 1900, 2100
DAY_OFF = "Day off for a holiday"  # In place of one on a weekend, or as a bridge.
# On its own, GB has only the days that Scotland shares, and so lacks Easter Monday.
_USUAL_REGIONS = {"GB": "ENG", "GBR": "ENG", "UK": "ENG"}
_DATED = re.compile(r"\d+[/.-]\d+[/.-]\d+")  # As in "Day off (substituted from 02/06/2016)".
_ESTIMATED = re.compile(r" \(estimated\)")


class _Holiday(NamedTuple):
    name: str
    day: int  # Counted from 1970.
    is_day_off: bool


@lru_cache(maxsize=1024)
def _holidays_in(place: str, year: int) -> tuple[_Holiday, ...]:
    import holidays
    from pandas.tseries.offsets import Easter

    country, _, region = place.partition("-")
    options = (country, region or _USUAL_REGIONS.get(country), year)
    try:
        with warnings.catch_warnings(action="ignore"):  # We say ourselves when a calendar ends.
            everything = holidays.country_holidays(*options, language="en_US")
            proper = holidays.country_holidays(*options, observed=False, language="en_US")
    except (NotImplementedError, TypeError) as error:
        raise ValueError(
            f"expected a country or region code such as US or DE-BY, but got {place!r}"
        ) from error
    found = [
        (_ESTIMATED.sub("", name), day, False) for day in proper for name in proper.get_list(day)
    ]
    found = [(DAY_OFF, one[1], True) if _DATED.search(one[0]) else one for one in found]
    names = sorted({name for name, _, _ in found}, key=lambda name: (-len(name), name))
    found += [
        (next((name for name in names if name in everything[day]), DAY_OFF), day, True)
        for day in everything
        if day not in proper
    ]
    # Most calendars leave out a feast that is always a Sunday.
    if not any("Easter" in name and "Monday" not in name for name in names):
        easter = (date(year, 1, 1) + Easter()).date()
        neighbours = [day for _, day, _ in found if (day - easter).days in (-2, 1)]
        if neighbours and {"Good Friday", "Easter Monday"} & set(names):
            found.append(("Easter Sunday", easter, False))
    dated = (_Holiday(name, int(np.datetime64(day).astype(int)), off) for name, day, off in found)
    return tuple(sorted(dated, key=lambda holiday: (holiday.day, holiday.name)))


def check_place(place: str) -> None:
    _holidays_in(place, 2024)


@lru_cache(maxsize=1024)
def _year_of(day: int) -> int:
    return int(np.datetime64(int(day), "D").astype("M8[Y]").astype(int)) + 1970


@dataclass(frozen=True, kw_only=True)
class Holidays:
    """The holidays of a place that a series has seen."""

    place: str
    names: tuple[str, ...] = ()
    # A day on which each fell. It finds the holiday again if the `holidays` package renames it.
    seen_on: tuple[int, ...] = ()
    counts_days_off: bool = False  # Whether a day off counts as the holiday that it stands for.

    def days(self, first: int, last: int) -> dict[str, Integers]:
        """By name, the days of every holiday in the years from day `first` through day `last`."""
        return _days(self, _year_of(first), _year_of(last))

    def rows(self, timeline: Timeline, length: int) -> Floats:
        """For each of `names`, 1 at the steps that it falls in."""
        return _rows(self, timeline, length)

    def first_unknown_year(self, timeline: Timeline, length: int, horizon: int) -> int | None:
        """The first year of the horizon for which the calendar is empty or has lost a third."""
        starts, ends = step_spans(timeline, length + horizon)
        first, last = _year_of(starts[length]), _year_of(ends[-1] - 1)

        def count(year: int) -> int:
            return len({h.name for h in _holidays_in(self.place, min(year, LAST_YEAR + 1))})

        usual = count(min(first - 1, 2024))
        years = range(first, min(last, LAST_YEAR + 1) + 1)
        return next((year for year in years if count(year) <= usual * 2 / 3), None)


@lru_cache(maxsize=256)
def _days(holidays: Holidays, first_year: int, last_year: int) -> dict[str, Integers]:
    renamed = {_ESTIMATED.sub("", name): name for name in reversed(holidays.names)}
    for name, day in zip(holidays.names, holidays.seen_on, strict=False):
        that_year = _holidays_in(holidays.place, _year_of(day))
        now = [h.name for h in that_year if h.day == day and not h.is_day_off]
        if name not in now:
            renamed.update(dict.fromkeys([new for new in now if new not in renamed][:1], name))
    days = defaultdict(list)
    for year in range(max(first_year, FIRST_YEAR), min(last_year, LAST_YEAR) + 1):
        for name, day, is_day_off in _holidays_in(holidays.place, year):
            is_apart = is_day_off and not holidays.counts_days_off
            days[DAY_OFF if is_apart else renamed.get(name, name)].append(day)
    return {name: np.unique(found) for name, found in days.items()}


@lru_cache(maxsize=8)  # The series of a batch mostly share their timeline.
def _rows(holidays: Holidays, timeline: Timeline, length: int) -> Floats:
    spans = step_spans(timeline, length)
    days, none = holidays.days(spans[0][0], spans[1][-1]), np.empty(0, np.int64)
    rows = [days_in_steps(days.get(name, none), spans) > 0 for name in holidays.names]
    return np.array(rows, np.float64).reshape(-1, length)


def holidays_seen(
    place: str, timeline: Timeline | None, values: Floats, taken: tuple[str, ...]
) -> Holidays:
    """Only a holiday that fell on a known value can have its effect estimated.

    A name that is `taken` by a regressor or an event is left to that.
    """
    if timeline is None or timeline.step_days > 100:
        raise InvalidInput(
            "Holidays need quarterly or finer timestamps, but the series has "
            f"{'the frequency ' + timeline.frequency if timeline else 'none'}. Leave holidays out.",
            code="holidays_need_dates",
        )
    return _seen(place, timeline, np.isfinite(values).tobytes(), taken)


@lru_cache(maxsize=8)  # The series of a batch mostly share their timeline, and have no gaps.
def _seen(place: str, timeline: Timeline, known: bytes, taken: tuple[str, ...]) -> Holidays:
    is_known = np.frombuffer(known, np.bool_)
    starts, ends = (part[is_known] for part in step_spans(timeline, len(known)))
    seen: dict[str, int] = {}
    for name, days in (
        Holidays(place=place).days(starts[0], ends[-1]) if len(starts) else {}
    ).items():
        steps = np.minimum(ends.searchsorted(days, "right"), len(ends) - 1)
        is_seen = (starts[steps] <= days) & (days < ends[steps])
        if name in taken or not is_seen.any():
            continue
        # In slower data, a holiday that always falls in the same period is part of the season.
        if timeline.step_days < 28 or (
            name != DAY_OFF and np.ptp(months_of(starts[steps[is_seen]]) % 12)
        ):
            seen[name] = int(days[is_seen][-1])
    return Holidays(place=place, names=tuple(seen), seen_on=tuple(seen.values()))
