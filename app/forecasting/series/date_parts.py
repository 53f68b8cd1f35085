"""Days from their year and their month, quarter, half year or week."""

from datetime import date

import numpy as np

from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.timeline import MONTH_END, day_in_month, weekday
from app.forecasting.series.times import distinct

_LARGEST = {"m": 12, "d": 31, "q": 4, "w": 53, "h": 2}


def days_of(fields: dict[str, Integers], fits: Flags, first_weekday: int) -> tuple[Integers, Flags]:
    """Days since 1970, and which of those that `fits` marks exist. `fields` are by initial."""
    is_valid = fits.copy()
    for letter in fields.keys() & _LARGEST.keys():
        is_valid &= (fields[letter] >= 1) & (fields[letter] <= _LARGEST[letter])
    years = _with_century(fields.get("y", np.full(len(fits), 2000)), is_valid)
    months = (years - 1970) * 12
    for letter, length in (("m", 1), ("q", 3), ("h", 6)):
        months += (fields.get(letter, 1) - 1) * length
    days = day_in_month(months, 1) + fields.get("d", 1) - 1
    if "w" in fields:  # The first week holds 4 January.
        days += 3 - weekday(days + 3 - first_weekday) + 7 * (fields["w"] - 1)
        return days, is_valid & (days + 3 < day_in_month(months + 12, 1))
    return days, is_valid & (days <= day_in_month(months, MONTH_END))


def _with_century(years: Integers, is_valid: Flags) -> Integers:
    """Two-digit years form one stretch, which ends no more than 20 years from now."""
    short = distinct(years[is_valid & (years < 100)])
    if not len(short):
        return years
    last = short[np.diff(short, append=short[0] + 100).argmax()]
    limit = date.today().year + 20
    end = limit - (limit - last) % 100
    return np.where(years < 100, end - (end - years) % 100, years)
