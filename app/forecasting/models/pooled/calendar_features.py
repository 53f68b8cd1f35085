"""What a pooled model is told of the time that it forecasts."""

from functools import lru_cache

import numpy as np

from app.forecasting.arrays import Integers
from app.forecasting.kernels.network import Singles
from app.forecasting.models.history import History
from app.forecasting.preprocessing.holidays import Holidays
from app.forecasting.series.timeline import MONTH_END, Timeline, day_in_month, months_of, weekday
from app.forecasting.series.times import DAY

NEAR_A_HOLIDAY = 10  # Days.


def calendar_features(
    history: History, positions: Integers, holidays: tuple[str, ...], *, has_years: bool
) -> Singles:
    """A row for each position. `holidays` are the names that the pool knows."""
    if (timeline := history.timeline) is None:
        return np.empty((len(positions), 0), np.float32)
    # They are worked out for fixed blocks of time, which the series of a pool then share.
    size = 256 if timeline.step_days >= 1 else 2_048
    skipped = timeline.origin // timeline.step % size
    places = positions + skipped
    first, last = int(places.min()) // size, int(places.max()) // size
    blocks = [
        _block(timeline.shifted(i * size - skipped), size, history.holidays, holidays, has_years)
        for i in range(first, last + 1)
    ]
    table = blocks[0] if first == last else np.concatenate(blocks)
    return table.take(places - first * size, axis=0)


@lru_cache(maxsize=128)
def _block(
    timeline: Timeline, size: int, own: Holidays | None, names: tuple[str, ...], has_years: bool
) -> Singles:
    clock = timeline.clock_at(timeline.origin + np.arange(size) * timeline.step)
    days, turns, columns = clock // DAY, [], []
    if timeline.step_days < 1:
        turns.append(clock % DAY / DAY)
    if timeline.step_days < 2:
        turns.append(weekday(days) / 7)
        columns.append(1.0 * (weekday(days) > 4))
    if has_years and timeline.step_days < 100:
        turns.append(days % 365.2425 / 365.2425)
    if timeline.step_days < 8:
        months = months_of(days)
        turns.append((days - day_in_month(months, 1)) / 31)
        columns.append(np.minimum(day_in_month(months, MONTH_END) - days, 5.0))
    for turn in turns:
        columns += [turn, np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)]
    if names and timeline.step_days < 8:
        columns += _nearest_holiday(days, own, names)
    return np.array(columns, np.float32).reshape(-1, size).T.copy()


def _nearest_holiday(
    days: Integers, own: Holidays | None, names: tuple[str, ...]
) -> list[np.ndarray]:
    """The distance to it, which of the `names` it is, and whether it is this day or next to it."""
    by_name = own.days(days.min() - 20, days.max() + 20) if own else {}
    known = [by_name.get(name, days[:0]) for name in names]
    dates = np.concatenate([*known, [-(10**9), 10**9]])
    codes = np.repeat(np.arange(len(known) + 1), [*map(len, known), 2])
    order = dates.argsort(kind="stable")
    dates, codes = dates[order], codes[order]
    after = dates.searchsorted(days)
    nearest = after - (days - dates[after - 1] < dates[after] - days)
    distance = (days - dates[nearest]).clip(-NEAR_A_HOLIDAY, NEAR_A_HOLIDAY)
    which = np.where(np.abs(distance) < NEAR_A_HOLIDAY, codes[nearest], -1.0)
    return [distance, which, distance == 0, np.abs(distance) == 1]
