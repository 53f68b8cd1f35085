"""Where a pull begins: a little before the dataset's end, at the start of a period."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta

from app.forecasting.series.timeline import LAST_BUSINESS_DAY, MONTH_END, Timeline
from app.forecasting.series.times import find_zone
from app.schemas.sources import seconds_of


def steps_in(span: int | str, step_seconds: float) -> int:
    """`span` is a number of steps or a duration."""
    return span if isinstance(span, int) else math.ceil(round(seconds_of(span) / step_seconds, 6))


def pull_start(
    ends: Iterable[tuple[Timeline, int]], lookback: int | str, *, is_grouped: bool
) -> datetime | None:
    """`ends` holds the series' timelines and lengths. None means before any data."""
    last_points = [timeline.shifted(length - 1) for timeline, length in ends]
    if not last_points:
        return None
    last = max(last_points, key=lambda timeline: int(timeline.clock(0, 1)[0]))
    steps = steps_in(lookback, last.step_days * 86_400)
    if (steps + 2) * last.step_days > datetime.fromisoformat(last.label(0)).toordinal():
        return None
    return _period_start(last.shifted(-steps), is_grouped=is_grouped)


def _period_start(timeline: Timeline, *, is_grouped: bool) -> datetime:
    """Of the timeline's first point. It has an offset if the timeline has a zone."""
    start = datetime.fromisoformat(timeline.label(0))
    if timeline.has_time_of_day:
        return start
    # The reader names a week by its last day, whereas SQL's date_trunc names it by its first.
    is_summed_week = is_grouped and timeline.unit == "day" and timeline.step % 7 == 0
    if is_summed_week or timeline.anchor in (MONTH_END, LAST_BUSINESS_DAY):
        start = datetime.fromisoformat(timeline.label(-1)) + timedelta(days=1)
        if timeline.unit == "month" and start.day > 1:  # The month before ended on a weekend.
            start += timedelta(days=3)
    if timeline.unit == "month":
        start = start.replace(day=1)
    return start.replace(tzinfo=find_zone(timeline.zone) if timeline.zone else None)
