"""Whether rows that are summed by period cover the whole of their first and last periods."""

from contextlib import suppress

import numpy as np
from pydantic import BaseModel, Field

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series.axis import Axis
from app.forecasting.series.frequency import parse_frequency, period_labels, timeline_from_times
from app.forecasting.series.timeline import Timeline, weekday
from app.forecasting.series.times import DAY, Times, distinct

_FEWEST_TIMES = 7
_UNLIKELY = 0.1  # Rows are missing if chance would leave their times empty less often than this.
_LATE_START = 0.05  # The share of a period that may pass before its first row, as on 1 January.
_MOST_STEPS = 100_000


class Spacing(BaseModel):
    """When rows come: at a frequency or, if they are irregular, by chance on each weekday."""

    frequency: str | None = None
    weekdays: list[float] = Field(default=[], description="From Monday, the share with a row.")


class Coverage(BaseModel):
    """Which periods have been summed. A dataset's later files extend it."""

    spacing: Spacing
    first_period: str
    last_period: str
    unfinished_since: str | None = Field(
        description="If the last period was unfinished and left out, the time of its first row."
    )

    def holds(self, period: str) -> bool:
        """Whether the period has ended and has been summed."""
        return period < self.last_period if self.unfinished_since else period <= self.last_period


def partial_periods(
    axis: Axis, has_value: Flags, alias: str, before: Coverage | None, is_confirmed: bool
) -> tuple[list[int], Coverage | None]:
    """The moments of the periods that the rows cover only in part, and the coverage with them.

    `is_confirmed` if the caller has said that the rows start with all of a period's.
    """
    rows = axis.ungrouped or axis
    times = rows.moments.take(distinct(rows.index[has_value]))
    spacing = before.spacing if before else _spacing_of(times)
    if spacing is None or not has_value.any():
        return [], before
    first, last = int(axis.index[has_value].min()), int(axis.index[has_value].max())
    start, end = axis.label(first), axis.label(last)
    if before and start == before.last_period and not is_confirmed:
        _refuse_the_rest_alone(before, times.label(0))
    # A part of a period that is held already is a correction, which the dataset judges.
    is_unfinished = not (before and before.holds(end)) and _ends_early(times, spacing, alias)
    is_cut = not (before and before.first_period <= start) and _starts_late(times, spacing, alias)
    since = rows.label(int(rows.index[has_value & (axis.index == last)].min()))
    whole_from = axis.label(min(first + is_cut, last))
    coverage = Coverage(
        spacing=spacing,
        first_period=min(whole_from, before.first_period) if before else whole_from,
        last_period=end,
        unfinished_since=since if is_unfinished else None,
    )
    if before and end < before.last_period:
        coverage = before.model_copy(update={"first_period": coverage.first_period})
    return sorted({*[first] * is_cut, *[last] * is_unfinished}), coverage


def _refuse_the_rest_alone(before: Coverage, start: str) -> None:
    if before.unfinished_since and before.unfinished_since < start:
        raise InvalidInput(
            f"The period {before.last_period} began with rows of {before.unfinished_since}, which "
            f"were left out while it was unfinished, but these rows start at {start}. Send all of "
            "the period's rows, or give `duplicates` to confirm that these are all.",
            code="partial_period",
            location="duplicates",
        )


def _spacing_of(times: Times) -> Spacing | None:
    """For distinct times in order. None if they are too few to tell."""
    if len(times.clock) < _FEWEST_TIMES:
        return None
    with suppress(InvalidInput):
        timeline = timeline_from_times(times)
        if len(times.clock) > 0.97 * (timeline.positions(times)[-1] + 1):
            return Spacing(frequency=timeline.frequency)
    if len(days := distinct(times.clock // DAY)) < _FEWEST_TIMES:
        return None
    passed = np.bincount(weekday(np.arange(days[0], days[-1] + 1)))
    shares = np.bincount(weekday(days), minlength=7) / passed
    return Spacing(weekdays=shares.round(2).tolist())


def _starts_late(times: Times, spacing: Spacing, alias: str) -> bool:
    """Whether rows are missing from the start of the first period of the frequency `alias`."""
    chances, share = _rows_due(times, spacing, alias, -1)
    return share > _LATE_START and bool(np.prod(1 - chances) < _UNLIKELY)


def _ends_early(times: Times, spacing: Spacing, alias: str) -> bool:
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
