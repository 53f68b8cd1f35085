"""Putting series on one timeline, so that they can be summed and forecast for the same dates."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from app.errors import InvalidInput
from app.forecasting.series.series import Series, padded
from app.forecasting.series.timeline import Timeline
from app.settings import Limits


class Extent(NamedTuple):
    """Where a series lies in time."""

    id: str
    timeline: Timeline | None
    length: int
    ended: bool = False

    @staticmethod
    def of(series: Series) -> "Extent":
        return Extent(series.id, series.timeline, len(series.values), series.ended)


class Span(NamedTuple):
    """From the earliest series' start to the latest one's end."""

    timeline: Timeline | None
    length: int

    def offset(self, timeline: Timeline | None) -> int:
        """The position at which a series on `timeline` starts."""
        if not (timeline and self.timeline):
            return 0
        return (timeline.origin - self.timeline.origin) // timeline.step

    def aligned(self, series: Series) -> Series:
        """The series up to the span's end. What a late one lacks are gaps, unless it has ended."""
        length = max(self.length - self.offset(series.timeline), 0)
        if series.ended or len(series.values) in (0, length):
            return series
        return replace(series, values=padded(series.values, length))


def common_span(extents: Iterable[Extent], limits: Limits) -> Span:
    """Refuses series whose steps do not line up. Those without time line up by position."""
    known = [extent for extent in extents if extent.length]
    if not known:
        return Span(None, 0)
    if other := next((e for e in known if _grid(e.timeline) != _grid(known[0].timeline)), None):
        raise InvalidInput(
            f"Series in groups must share their frequency and time zone, but {_described(known[0])}"
            f" and {_described(other)}. Forecast them apart, or read them at one frequency.",
            code="mixed_frequencies",
            location="groups",
        )
    start = Span(min((e.timeline for e in known), key=lambda t: t.origin if t else 0), 0)
    current = [extent for extent in known if not extent.ended] or known
    span = Span(start.timeline, max(start.offset(e.timeline) + e.length for e in current))
    subject = "The number of points from the groups' first value to their last"
    limits.enforce("max_points", span.length, subject, "groups")
    return span


def _grid(timeline: Timeline | None) -> tuple[object, ...] | None:
    if timeline is None:
        return None
    # A date is the same date in every zone.
    zone = timeline.zone if timeline.has_time_of_day else None
    return timeline.unit, timeline.step, timeline.origin % timeline.step, timeline.anchor, zone


def _described(extent: Extent) -> str:
    if not (timeline := extent.timeline):
        return f"{extent.id!r} has no timestamps"
    return f"{extent.id!r} has {timeline.frequency} from {timeline.label(0)}"
