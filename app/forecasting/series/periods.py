"""The calendar periods, such as months, that a forecast's steps fall in."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Integers
from app.forecasting.series.frequency import parse_frequency, period_labels
from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.times import DAY, Times


class Periods(NamedTuple):
    timestamps: tuple[str, ...]
    starts: Integers  # Each period's first step, counted from 0,
    ends: Integers  # and the step after its last.
    elapsed: int  # How many points of the first period lie in the history.
    is_last_complete: bool


def periods_ahead(series: Series, horizon: int, alias: str) -> Periods:
    """The periods of a slower frequency. A step counts in the one that holds its timestamp."""
    timeline, frequency = series.timeline, parse_frequency(alias)
    period_days = Timeline(frequency.unit, frequency.step, 0).step_days
    if timeline is None or period_days <= timeline.step_days:
        found = f"has the frequency {timeline.frequency}" if timeline else "has no timestamps"
        raise InvalidInput(
            f"`aggregate` needs a series whose frequency is faster than {alias}, but this one "
            f"{found}. To sum over steps, ask for `cumulative`.",
            code="invalid_aggregate",
        )
    n = len(series.values)
    # No period is more than three times its average length: a business day with its weekend.
    past = min(3 * math.ceil(period_days / timeline.step_days), n)
    return _periods(timeline.shifted(n - past), past, horizon, alias)


@lru_cache(maxsize=64)  # The series of a batch mostly share their future.
def _periods(timeline: Timeline, past: int, horizon: int, alias: str) -> Periods:
    timeline.check_length(past + horizon)
    # The first step also leads the list, since periods such as 10D are counted from the first time.
    units = timeline.origin + timeline.step * np.append(past, np.arange(past + horizon + 1))
    utc = units if timeline.unit == "elapsed" and timeline.zone else None
    frequency = parse_frequency(alias)
    labels = period_labels(Times(timeline.clock_at(units), utc, timeline.zone), frequency)
    keys = (labels.clock if labels.utc is None else labels.utc)[1:]
    ahead = keys[past:-1]
    starts = np.flatnonzero(np.append(True, ahead[1:] != ahead[:-1]))

    def label(key: int) -> str:
        if frequency.unit != "elapsed":
            return Timeline("day", 1, key // DAY).label(0)
        unit = "clock" if labels.utc is None else frequency.unit
        return Timeline(unit, frequency.step, key, zone=timeline.zone).label(0)

    return Periods(
        timestamps=tuple(map(label, ahead[starts].tolist())),
        starts=starts,
        ends=np.append(starts[1:], horizon),
        elapsed=int(np.count_nonzero(keys[:past] == ahead[0])),
        is_last_complete=bool(keys[-1] != ahead[-1]),
    )
