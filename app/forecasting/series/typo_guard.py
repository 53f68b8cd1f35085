"""The time that a dataset covers, and new points that lie suspiciously far outside it."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Integers
from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline

# A point is a likely typo if it lies beyond the dataset by more than both of these.
FAR_STEPS, FAR_SHARE = 30, 0.25


class Stretch(NamedTuple):
    """Consecutive positions on a timeline, or of a series without time."""

    timeline: Timeline | None
    first: int
    last: int

    @staticmethod
    def of(series: Series) -> "Stretch":
        return Stretch(series.timeline, 0, len(series.values) - 1)

    @property
    def step(self) -> float:
        return self.timeline.step_days if self.timeline else 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        """In days since 1970, so that frequencies can be compared. Without time, in steps."""
        origin = self.timeline.origin / self.timeline.step if self.timeline else 0
        return (origin + self.first) * self.step, (origin + self.last) * self.step

    def label(self, position: int) -> str:
        return self.timeline.label(position) if self.timeline else f"position {position}"

    def is_near(self, other: "Stretch") -> bool:
        """Whether all of it lies within `FAR_STEPS` of `other`."""
        (start, end), (other_start, other_end) = self.bounds, other.bounds
        overhang = max(other_start - start, end - other_end)
        return bool(self.timeline) == bool(other.timeline) and not _is_far(overhang, self.step)


def _is_far(distance: float, step: float) -> bool:
    return round(distance / step) > FAR_STEPS


class _Arrival(NamedTuple):
    """New points with no long gap among them."""

    stretch: Stretch
    series_id: str
    place: int  # Of the series in the request.


class TypoGuard:
    """Refuses points that a long gap separates from the dataset and from the other new points.

    Finding the dataset's span takes a pass over its series. So `stored` is called only when some
    points are far from their own series, or for a new series from the `sample`, and it is called
    before those points are written.
    """

    def __init__(self, sample: Series, stored: Callable[[], Iterable[Stretch]]) -> None:
        self._sample, self._stored = Stretch.of(sample), stored
        self._accepted: set[Stretch] = set()
        self._doubtful: list[_Arrival] = []
        self._last_case: object = None

    def see(self, series: Series, positions: Integers, index: int) -> None:
        """Note that `series`, as it is stored, gets values at `positions`."""
        case = series.timeline, len(series.values), positions.tobytes()
        if not len(positions) or case == self._last_case:  # Most series are like the one before.
            return
        self._last_case = case
        new = Stretch(series.timeline, int(positions.min()), int(positions.max()))
        if new.is_near(Stretch.of(series) if len(series.values) else self._sample):
            self._accepted.add(new)
            return
        if not self._doubtful:
            self._accepted.update(self._stored())
        ordered = np.sort(positions)
        for part in np.split(ordered, np.flatnonzero(np.diff(ordered) > FAR_STEPS) + 1):
            stretch = Stretch(series.timeline, int(part[0]), int(part[-1]))
            self._doubtful.append(_Arrival(stretch, series.id, index))

    def check(self) -> None:
        for has_time in (True, False):
            accepted = [stretch for stretch in self._accepted if bool(stretch.timeline) == has_time]
            doubtful = [new for new in self._doubtful if bool(new.stretch.timeline) == has_time]
            if accepted and doubtful:
                _check_gaps(accepted, doubtful)


def _check_gaps(accepted: list[Stretch], doubtful: list[_Arrival]) -> None:
    """Walk outwards from the span in both directions, and stop at the first long gap."""
    earliest = min(accepted, key=lambda stretch: stretch.bounds[0])
    latest = max(accepted, key=lambda stretch: stretch.bounds[1])
    start, end = earliest.bounds[0], latest.bounds[1]
    span = f"from {earliest.label(earliest.first)} to {latest.label(latest.last)}"
    allowed = FAR_SHARE * (end - start)

    def check(new: _Arrival, position: int, gap: float) -> None:
        if _is_far(gap, new.stretch.step) and gap > allowed and not math.isclose(gap, allowed):
            raise InvalidInput(
                f"Series {new.series_id!r}: the point at {new.stretch.label(position)} lies far "
                f"outside the dataset, which runs {span}. Correct its time, or add "
                "?allow_gap=true if it is right.",
                code="distant_point",
                location=f"series.{new.place}",
            )

    for new in sorted(doubtful, key=lambda new: new.stretch.bounds[0]):
        check(new, new.stretch.first, new.stretch.bounds[0] - end)
        end = max(end, new.stretch.bounds[1])
    for new in sorted(doubtful, key=lambda new: -new.stretch.bounds[1]):
        check(new, new.stretch.last, start - new.stretch.bounds[1])
        start = min(start, new.stretch.bounds[0])
