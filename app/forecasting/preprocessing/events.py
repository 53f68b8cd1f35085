"""Times that callers name: their own recurring events, and stretches to leave out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.preprocessing.steps import step_spans
from app.forecasting.series.attributes import is_chosen
from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.times import DAY, parse_times

MOST_EVENTS, MOST_DATES, MOST_STEPS_AROUND, MOST_EVENT_COLUMNS = 100, 1_000, 60, 500


def _is_iso(text: str) -> str:
    try:
        datetime.fromisoformat(text)
        parse_times([text])
    except (ValueError, InvalidInput):
        raise ValueError(
            f"expected an ISO 8601 date or time, such as 2024-01-31, got {text!r}"
        ) from None
    return text


Text = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
Moment = Annotated[str, Field(max_length=64, examples=["2024-01-31"]), AfterValidator(_is_iso)]


class _Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, serialize_by_alias=True, coerce_numbers_to_str=True
    )


class Period(_Part):
    """Both ends count. A date stands for its whole day."""

    start: Moment = Field(alias="from")
    end: Moment = Field(alias="to")

    @model_validator(mode="after")
    def _ends_are_in_order(self) -> Self:
        (start,), (end,) = _microseconds([(self.start, self.end)], None)
        if start >= end:
            raise ValueError(f"from ({self.start}) is after to ({self.end})")
        return self


class _ForSomeSeries(_Part):
    ids: Annotated[list[Text], Field(max_length=10_000)] | None = Field(
        default=None, description="Only for these series."
    )
    where: dict[Text, Text | list[Text]] | None = Field(
        default=None, description="Only for series with these attributes."
    )

    @property
    def is_for_all(self) -> bool:
        return self.ids is None and not self.where

    def applies_to(self, series: Series) -> bool:
        return is_chosen(series.id, series.attributes, self.ids, self.where)


class Exclusion(_ForSomeSeries, Period):
    """Times to treat as gaps, such as a stock-out or a lockdown."""


class Event(_ForSomeSeries):
    """Days of your own that recur, past and future, such as a trade fair or a sale."""

    name: Text = Field(min_length=1)
    dates: list[Moment] = Field(default=[], max_length=MOST_DATES)
    periods: list[Period] = Field(default=[], max_length=MOST_DATES)
    before: int = Field(
        default=0, ge=0, le=MOST_STEPS_AROUND, description="Steps before it, each with an effect."
    )
    after: int = Field(default=0, ge=0, le=MOST_STEPS_AROUND, description="The same, after it.")

    @model_validator(mode="after")
    def _has_times(self) -> Self:
        if not (self.dates or self.periods):
            raise ValueError(f"the event {self.name!r} needs dates or periods")
        return self


Ranges = tuple[tuple[str, str], ...]
"""Periods as they are stored with a fitted model."""


def _microseconds(ranges: Sequence[tuple[str, str]], zone: str | None) -> Integers:
    """A row of starts and a row of ends on the local clock, each end just after its period."""

    def clock(text: str) -> int:
        times = parse_times([text])
        return int((times.in_zone(zone) if times.zone else times).clock[0])

    bounds = [(clock(a), clock(b) + (DAY if len(b) <= 10 else 1)) for a, b in ranges]
    return np.array(bounds, np.int64).reshape(-1, 2).T


@lru_cache(maxsize=256)
def _covered_steps(ranges: Ranges, timeline: Timeline | None, length: int) -> list[tuple[int, int]]:
    """For each period, the first step that it touches and the step after the last."""
    if timeline is None:
        raise InvalidInput(
            "Events and exclusions are given by date, but the series has no timestamps. Give it "
            "some, or limit them to other series with ids or where.",
            code="events_need_dates",
        )
    if timeline.step_days < 1:
        starts = np.maximum.accumulate(timeline.clock(0, length))  # The clocks may go back.
        ends = starts + timeline.step
    else:
        starts, ends = (days * DAY for days in step_spans(timeline, length))
    first, last = _microseconds(ranges, timeline.zone)
    steps = zip(ends.searchsorted(first, "right"), starts.searchsorted(last), strict=True)
    return [(int(a), int(b)) for a, b in steps]


@dataclass(frozen=True, kw_only=True)
class SeriesEvent:
    """An event as it is stored with the fitted model of a series that it applies to."""

    name: str
    ranges: Ranges
    before: int
    after: int

    @property
    def names(self) -> tuple[str, ...]:
        """One for the event, and one for each step around it."""
        steps = range(-self.before, self.after + 1)
        return tuple(f"{self.name} {step:+}" if step else self.name for step in steps)

    def rows(self, timeline: Timeline | None, length: int) -> Floats:
        """For each of `names`, 1 at its steps."""
        # An event just outside the timeline has steps around it that lie inside.
        margin = max(self.before, self.after) + 1
        wider = timeline and timeline.shifted(-margin)
        rows = np.zeros((len(self.names), length + 4 * margin))
        for first, end in _covered_steps(self.ranges, wider, length + 2 * margin):
            if first < end:
                first, end = first + margin, end + margin
                rows[self.before, first:end] = 1
                rows[np.arange(self.before), first + np.arange(-self.before, 0)] = 1
                rows[self.before + 1 + np.arange(self.after), end + np.arange(self.after)] = 1
        return rows[:, 2 * margin : 2 * margin + length]


def events_of(series: Series, events: Sequence[Event]) -> tuple[SeriesEvent, ...]:
    """Entries of one name that apply to the series make one event."""
    by_name: dict[str, list[Event]] = {}
    for event in events:
        if event.applies_to(series):
            by_name.setdefault(event.name, []).append(event)
    return tuple(
        SeriesEvent(
            name=name,
            ranges=(
                *((date, date) for event in entries for date in event.dates),
                *((period.start, period.end) for event in entries for period in event.periods),
            ),
            before=max(event.before for event in entries),
            after=max(event.after for event in entries),
        )
        for name, entries in by_name.items()
    )


def exclusions_of(series: Series, exclusions: Sequence[Exclusion]) -> Ranges:
    return tuple((one.start, one.end) for one in exclusions if one.applies_to(series))


def without_excluded(series: Series, excluded: Ranges) -> Floats:
    """The values, with gaps in the `excluded` periods."""
    if not excluded:
        return series.values
    values = series.values.copy()
    for first, end in _covered_steps(excluded, series.timeline, len(values)):
        values[first:end] = np.nan
    return values
