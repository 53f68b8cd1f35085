"""Putting series on one timeline, so that they can be summed and forecast for the same dates."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from app.errors import InvalidInput, LimitExceeded
from app.forecasting.series.series import Series, padded
from app.forecasting.series.timeline import Timeline

MAX_STEPS = 1_000_000  # Of a span, unless one series alone is longer.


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

    def to_record(self) -> dict[str, Any]:
        return {"timeline": self.timeline and asdict(self.timeline), "length": self.length}

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> "Span":
        return Span(record["timeline"] and Timeline(**record["timeline"]), record["length"])

    def offset(self, timeline: Timeline | None) -> int:
        """The position at which a series on `timeline` starts."""
        if not (timeline and self.timeline):
            return 0
        return (timeline.origin - self.timeline.origin) // timeline.step

    def length_of(self, timeline: Timeline | None) -> int:
        """The length of a series on `timeline` that reaches the span's end."""
        return max(self.length - self.offset(timeline), 0)

    def aligned(self, series: Series) -> Series:
        """The series up to the span's end. What a late one lacks are gaps, unless it has ended."""
        length = self.length_of(series.timeline)
        if series.ended or len(series.values) in (0, length):
            return series
        return replace(series, values=padded(series.values, length))


def common_span(extents: Iterable[Extent]) -> Span:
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
    if span.length > max(MAX_STEPS, *(extent.length for extent in known)):
        raise LimitExceeded(
            f"The series span {span.length:,} steps from the first one's start to the last one's "
            f"end, but groups may span {MAX_STEPS:,}. Check their timestamps.",
            location="groups",
        )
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
