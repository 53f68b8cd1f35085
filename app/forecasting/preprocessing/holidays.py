"""Public holidays as regressors."""

from functools import lru_cache

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.series.series import Series
from app.forecasting.series.times import DAY

FIRST_YEAR, LAST_YEAR = 1900, 2100


@lru_cache(maxsize=512)
def _holidays_in(place: str, year: int) -> tuple[tuple[str, int], ...]:
    """Each holiday's name, with its day counted from 1970."""
    import holidays

    country, _, region = place.partition("-")
    try:
        calendar = holidays.country_holidays(country, region or None, year, language="en_US")
        # A day off in place of a weekend holiday counts as that holiday.
        proper = holidays.country_holidays(
            country, region or None, year, observed=False, language="en_US"
        )
    except (NotImplementedError, TypeError) as error:
        raise ValueError(
            f"expected a country or region code such as US or DE-BY, but got {place!r}"
        ) from error
    names = sorted({name for day in proper for name in proper.get_list(day)}, key=len, reverse=True)
    return tuple(
        (
            next((known for known in names if known in name), name),
            int(np.datetime64(day).astype(int)),
        )
        for day in sorted(calendar)
        for name in calendar.get_list(day)
    )


def check_place(place: str) -> None:
    _holidays_in(place, 2024)


def _spans(series: Series, length: int) -> tuple[Integers, Integers]:
    """The first day of each step, and the day after its last."""
    timeline = series.timeline
    if timeline is None or timeline.step_days > 7:
        raise InvalidInput(
            "Holidays need weekly, daily or finer timestamps, but the series has "
            f"{'the frequency ' + timeline.frequency if timeline else 'none'}. Leave holidays out.",
            code="holidays_need_dates",
        )
    days, width = timeline.clock(0, length) // DAY, max(int(timeline.step_days), 1)
    # Weeks dated by a Monday begin on it. Other weeks, as in pandas, end on their date.
    first = days - 6 if width == 7 and timeline.frequency != "W-MON" else days
    return first, first + width


def holiday_columns(
    series: Series, place: str, length: int, names: tuple[str, ...] | None = None
) -> dict[str, Floats]:
    """For each holiday, or each of `names`, 1 at the steps that it falls in."""
    starts, ends = _spans(series, length)
    first, last = np.array([starts[0], ends[-1]], "M8[D]").astype("M8[Y]").astype(int) + 1970
    columns = {name: np.zeros(length) for name in names or ()}
    for year in range(max(first, FIRST_YEAR), min(last, LAST_YEAR) + 1):
        for name, day in _holidays_in(place, year):
            within = slice(ends.searchsorted(day, "right"), starts.searchsorted(day, "right"))
            if within.start < within.stop and (names is None or name in columns):
                if name not in columns:
                    columns[name] = np.zeros(length)
                columns[name][within] = 1
    return columns
