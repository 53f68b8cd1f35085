"""A series: values on a regular timeline, with its regressors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.series.attributes import Attributes
from app.forecasting.series.frequency import timeline_from_times
from app.forecasting.series.jitter import without_jitter
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.times import Times
from app.settings import Limits

LARGEST_VALUE = 1e100  # Leaves room to square and sum.
_FREE_GAPS = 100  # An item that sells a few times a year still has fewer for each sale.


@dataclass(frozen=True, slots=True)
class Series:
    id: str
    values: Floats  # NaN is a gap.
    timeline: Timeline | None = None
    regressors: Mapping[str, Floats] = field(default_factory=dict)
    """Each starts with the values. What it holds beyond their end is its future."""
    attributes: Attributes = field(default_factory=dict)
    ended: bool = False  # It keeps its history, and gets no more forecasts.

    def timestamps(self, first: int, count: int) -> tuple[str, ...] | None:
        return self.timeline.labels(first, count) if self.timeline else None

    def timestamp(self, position: int) -> str | None:
        return self.timeline.label(position) if self.timeline else None

    def head(self, length: int) -> "Series":
        """The series as it was at `length` points. Its regressors keep their later values."""
        return replace(self, values=self.values[:length])

    def tail(self, length: int) -> "Series":
        """The last `length` points, with the regressors' future."""
        skipped = max(len(self.values) - length, 0)
        return replace(
            self,
            values=self.values[skipped:],
            timeline=self.timeline and self.timeline.shifted(skipped),
            regressors={name: column[skipped:] for name, column in self.regressors.items()},
        )

    def with_future(self, future: Mapping[str, Floats]) -> "Series":
        """The series with another future for the regressors named."""
        if unknown := sorted(future.keys() - self.regressors.keys()):
            raise InvalidInput(
                f"future_regressors has {quoted(unknown)}, but the series' regressors are "
                f"{quoted(list(self.regressors)) or 'none'}. Give each one a history too.",
                code="unknown_regressors",
            )
        regressors = dict(self.regressors)
        for name, column in future.items():
            check_numbers(column, f"The future of {name!r}")
            past = padded(regressors[name], len(self.values))
            regressors[name] = np.concatenate([past, column])
        return replace(self, regressors=regressors)


def quoted(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def padded(column: Floats, length: int) -> Floats:
    """Exactly `length` numbers: cut, or filled up with gaps."""
    if len(column) >= length:
        return column[:length]
    return np.concatenate([column, np.full(length - len(column), np.nan)])


def check_numbers(column: Floats, subject: str) -> None:
    if len(column) and np.fmax.reduce(np.abs(column)) > LARGEST_VALUE:
        position = int(np.nanargmax(np.abs(column)))
        raise InvalidInput(
            f"{subject} has {column[position]} at position {position}, but numbers must be finite "
            f"and within ±{LARGEST_VALUE:g}. Use null for a gap, or larger units.",
            code="invalid_value",
        )


def check_size(given: int, total: int, limits: Limits, location: str) -> None:
    """Refuse series whose `given` numbers come to too large a `total` with the gaps between."""
    subject = "The size in bytes of the series, counting their gaps,"
    limits.enforce("max_unpacked_bytes", 8 * total, subject, location)
    subject = f"The number of gaps, beyond {_FREE_GAPS} for each number given,"
    limits.enforce("max_gaps", total - (_FREE_GAPS + 1) * given, subject, location)


def place(times: Times, alias: str | None, limits: Limits) -> tuple[Timeline, Integers]:
    """The timeline of these times, and the position of each on it."""
    times = without_jitter(times, alias)
    timeline = timeline_from_times(times, alias)
    return timeline, distinct_positions(timeline, times, limits)


def distinct_positions(timeline: Timeline, times: Times, limits: Limits) -> Integers:
    """Each time's position, once it is certain that they differ and that the span is in bounds."""
    positions = timeline.positions(times)
    if (span := int(np.ptp(positions)) + 1) > limits.max_points:
        first, last = times.label(int(positions.argmin())), times.label(int(positions.argmax()))
        subject = f"The number of points from {first} to {last} at frequency {timeline.frequency}"
        limits.enforce("max_points", span, subject)
    if (np.diff(positions) <= 0).any():
        order = positions.argsort(kind="stable")
        if len(repeats := np.flatnonzero(np.diff(positions[order]) == 0)):
            one, other = (times.label(int(at)) for at in order[repeats[0] :][:2])
            clash = f"{one} comes a second time" if one == other else f"{one} and {other} share one"
            raise InvalidInput(
                f"Expected one value for each step of {timeline.frequency}, but {clash}. Remove "
                "one of the two, or add them up.",
                code="duplicate_timestamp",
            )
    return positions


def spread(column: Floats, positions: Integers, length: int, gap: float = np.nan) -> Floats:
    """Put numbers at their positions, with gaps between. Those outside `length` are dropped."""
    result = np.full(length + 2, gap)
    result.put(positions + 1, column, mode="clip")
    return result[1:-1]
