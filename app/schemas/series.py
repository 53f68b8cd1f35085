"""A series as JSON."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field, WithJsonSchema, WrapValidator
from typing_extensions import TypedDict

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.series.attributes import MAX_ATTRIBUTES
from app.forecasting.series.frequency import timeline_from_start
from app.forecasting.series.merging import MAX_REGRESSORS
from app.forecasting.series.series import Series, check_numbers, check_size, padded, place, spread
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.times import parse_times
from app.schemas.common import Body, Label
from app.settings import Limits

# Read by pydantic, unless `compact` has done so.
Numbers = Annotated[
    Floats, WrapValidator(lambda given, read: given if type(given) is np.ndarray else read(given))
]
Regressors = Annotated[dict[Label, Numbers], Field(max_length=MAX_REGRESSORS)]
Attributes = Annotated[dict[Label, Label], Field(max_length=MAX_ATTRIBUTES)]
Timestamp = Annotated[
    str, Field(max_length=64), WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})
]
_SHORTEST_COMPACTED, _LONGEST_SHARED = 8, 2_000  # In points.


def compact(seen: dict[object, object], fields: dict[str, Any]) -> dict[str, Any]:
    """A JSON parser's hook that shrinks each series as soon as it has been read.

    Numbers become arrays, and timestamps that were `seen` before are shared. Otherwise a large
    body takes several times the memory, and mapping that costs more than the parsing.
    """
    if isinstance(values := fields.get("values"), list) and len(values) >= _SHORTEST_COMPACTED:
        with suppress(TypeError, ValueError, OverflowError):  # Pydantic will say what is wrong.
            fields["values"] = _packed(values)
            if isinstance(regressors := fields.get("regressors"), dict):
                fields["regressors"] = {name: _packed(c) for name, c in regressors.items()}
            if isinstance(times := fields.get("timestamps"), list):
                fields["timestamps"] = seen.setdefault(key := tuple(times), key)
    return fields


def _packed(numbers: object) -> object:
    return np.fromiter(numbers, np.float64, len(numbers)) if isinstance(numbers, list) else numbers


class SeriesInput(Body):
    """Only `values` is required. Time is `start` with `frequency`, or `timestamps`, or absent."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Label | None = Field(default=None, description="By default, the position in the request.")
    values: Numbers = Field(description="null is a gap.")
    timestamps: Annotated[list[Timestamp], Field(fail_fast=True)] | None = Field(
        default=None, description="ISO 8601, or epoch seconds or milliseconds, in any order."
    )
    start: Timestamp | None = None
    frequency: str | None = Field(default=None, max_length=16, description="A pandas alias.")
    timezone: str | None = Field(default=None, max_length=64, description="An IANA name.")
    regressors: Regressors | None = Field(default=None, description="A number for each value.")
    future_regressors: Regressors | None = Field(
        default=None, description="A number for each step after the last value."
    )
    attributes: Attributes | None = Field(
        default=None, description="Text by name, such as the store and the category."
    )

    @property
    def point_count(self) -> int:
        return len(self.values)

    def check(self, limits: Limits) -> None:
        """Refuse columns that do not fit together."""
        n = self.point_count
        limits.enforce("max_points", n, "The number of points in the series")
        check_numbers(self.values, "The series")
        for name, column in (self.regressors or {}).items():
            _check_length(f"The regressor {name!r}", len(column), n)
            check_numbers(column, f"The regressor {name!r}")
        if self.timestamps is not None:
            _check_length("timestamps", len(self.timestamps), n)
        if self.timestamps is not None and self.start is not None:
            raise InvalidInput("Give either timestamps or start, not both.")

    def to_series(self, limits: Limits) -> Series:
        self.check(limits)
        values, regressors, timeline = self.values, self.regressors or {}, None
        if self.timestamps:
            timeline, positions = self._placed(limits)
            length = int(positions.max()) + 1
            values = spread(values, positions, length)
            regressors = {name: spread(c, positions, length) for name, c in regressors.items()}
        elif self.start is not None and self.frequency is not None:
            timeline = timeline_from_start(self.start, self.frequency, self.timezone)
            timeline.check_length(len(values))
        elif len(values) and (self.start or self.frequency or self.timezone):
            raise InvalidInput(
                "Time is start together with frequency, or timestamps. Give one of the two, or "
                "leave time out and set the model's season_length."
            )
        series = Series(self.id or "", values, timeline, regressors, self.attributes or {})
        return series.with_future(self.future_regressors) if self.future_regressors else series

    def measure(self, limits: Limits) -> int:
        """Its length, counting the gaps between its timestamps, without making it that long."""
        if self.timestamps:
            with suppress(InvalidInput):  # `to_series` will say what is wrong.
                return int(self._placed(limits)[1].max()) + 1
        return len(self.values)

    def _placed(self, limits: Limits) -> tuple[Timeline, Integers]:
        # A private attribute of pydantic's would slow the validation of every series.
        if (placement := self.__dict__.get("placement")) is None:
            find = _place_shared if len(self.values) <= _LONGEST_SHARED else _place
            timestamps = tuple(self.timestamps or ())
            placement = self.__dict__["placement"] = find(
                timestamps, self.timezone, self.frequency, limits
            )
        return placement


def check_total_size(
    inputs: Iterable[SeriesInput], limits: Limits, *, has_own_timelines: bool = True
) -> None:
    """A few timestamps far apart make a long series, so a small body can ask for much memory."""
    given, total = 0, 0
    for item in inputs:
        regressors = item.regressors or {}
        given += len(item.values) + sum(map(len, regressors.values()))
        length = item.measure(limits) if has_own_timelines else len(item.values)
        total += length * (1 + len(regressors | (item.future_regressors or {})))
    check_size(given, total, limits, "series")


def _place(
    timestamps: tuple[str, ...], zone: str | None, alias: str | None, limits: Limits
) -> tuple[Timeline, Integers]:
    return place(parse_times(timestamps, zone), alias, limits)


_place_shared = lru_cache(maxsize=32)(_place)  # The series of a request mostly share their times.


def _check_length(subject: str, length: int, expected: int) -> None:
    if length != expected:
        raise InvalidInput(
            f"{subject} has {length} entries, but there are {expected} values. Give one for each.",
            code="length_mismatch",
        )


def with_unique_ids(inputs: list[SeriesInput]) -> list[SeriesInput]:
    for position, series in enumerate(inputs):
        if series.id is None:
            series.id = str(position)
    if len({series.id for series in inputs}) < len(inputs):
        ((repeated, _),) = Counter(series.id for series in inputs).most_common(1)
        raise ValueError(f"ids must be unique, but {repeated!r} comes more than once")
    return inputs


SeriesList = Annotated[
    list[SeriesInput], Field(min_length=1, fail_fast=True), AfterValidator(with_unique_ids)
]


class StoredSeries(TypedDict):
    id: str
    values: Floats
    timestamps: Sequence[str] | None
    frequency: str | None
    timezone: str | None
    regressors: dict[str, Floats]
    future_regressors: dict[str, Floats]
    ended: NotRequired[bool]
    attributes: dict[str, str]


def stored_series(series: Series) -> StoredSeries:
    n, timeline, regressors = len(series.values), series.timeline, series.regressors.items()
    stored: StoredSeries = {
        "id": series.id,
        "values": series.values,
        "timestamps": series.timestamps(0, n),
        "frequency": timeline.frequency if timeline else None,
        "timezone": timeline.zone if timeline else None,
        "regressors": {name: padded(column, n) for name, column in regressors},
        "future_regressors": {name: column[n:] for name, column in regressors},
        "attributes": dict(series.attributes),
    }
    if series.ended:
        stored["ended"] = True
    return stored
