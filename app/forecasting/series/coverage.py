"""Whether rows that are summed by period cover the whole of their first and last periods."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.series.frequency import parse_frequency, period_labels, timeline_from_times
from app.forecasting.series.timeline import Timeline, weekday
from app.forecasting.series.times import DAY, Times, distinct

_FEWEST_TIMES = 7
_UNLIKELY = 0.1  # Rows are missing if chance would leave their times empty less often than this.
_LATE_START = 0.05  # The share of a period that may pass before its first row, as on 1 January.
_MOST_STEPS = 100_000


class Spacing(NamedTuple):
    """When rows come: at a frequency or, if they are irregular, by chance on each weekday."""

    frequency: str | None
    weekdays: tuple[float, ...] = ()  # The share of Mondays that have a row, of Tuesdays…


def spacing_of(times: Times) -> Spacing | None:
    """For distinct times in order. None if they are too few to tell."""
    if len(times.clock) < _FEWEST_TIMES:
        return None
    with suppress(InvalidInput):
        timeline = timeline_from_times(times)
        if len(times.clock) > 0.97 * (timeline.positions(times)[-1] + 1):
            return Spacing(timeline.frequency)
    if len(days := distinct(times.clock // DAY)) < _FEWEST_TIMES:
        return None
    passed = np.bincount(weekday(np.arange(days[0], days[-1] + 1)))
    shares = np.bincount(weekday(days), minlength=7) / passed
    return Spacing(None, tuple(shares.round(2).tolist()))


def starts_late(times: Times, spacing: Spacing, alias: str) -> bool:
    """Whether rows are missing from the start of the first period of the frequency `alias`."""
    chances, share = _rows_due(times, spacing, alias, -1)
    return share > _LATE_START and bool(np.prod(1 - chances) < _UNLIKELY)


def ends_early(times: Times, spacing: Spacing, alias: str) -> bool:
    """Whether rows are still to come in the last period."""
    return bool(np.prod(1 - _rows_due(times, spacing, alias, 1)[0]) < _UNLIKELY)


def _rows_due(times: Times, spacing: Spacing, alias: str, direction: int) -> tuple[Floats, float]:
    """The chance of a row at each step between the outermost time and the edge of its period, and
    the share of the period that those steps make up."""
    frequency, edge = parse_frequency(alias), times.take(np.array([-1 if direction > 0 else 0]))
    period_days = Timeline(frequency.unit, frequency.step, 0).step_days
    timeline = timeline_from_times(edge, spacing.frequency or "D")
    if timeline.step_days >= period_days:
        return np.empty(0), 0
    count = min(int(1.2 * period_days / timeline.step_days) + 2, _MOST_STEPS)
    clock: Integers = timeline.clock(1 if direction > 0 else -count, count)
    # The first time leads, since periods such as 2W are counted from it.
    labels = period_labels(Times(np.concatenate([times.clock[:1], edge.clock, clock])), frequency)
    due = clock[labels.clock[2:] == labels.clock[1]]
    chances = np.array(spacing.weekdays or [1.0] * 7)[weekday(due // DAY)]
    return chances, len(due) * timeline.step_days / period_days
