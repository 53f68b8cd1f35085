"""Placing series that were observed together: on one timeline, where they keep to it."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.axis import Axis
from app.forecasting.series.series import place
from app.forecasting.series.timeline import Timeline
from app.settings import Limits

Grid = tuple[Timeline | None, Integers]
"""A timeline, and the position on it of each moment, or -1."""

_SPARSEST = 0.1


class Placement(NamedTuple):
    """Where a series' points go."""

    timeline: Timeline | None  # It starts at the first value.
    positions: Integers
    length: int  # Up to the last value.
    reach: int  # Up to the last point, which may have no value.
    is_whole: bool  # Whether each step has a value, so that nothing has to be moved.


class SharedGrid:
    """Series share the timeline of all their moments, unless one is regular on a coarser one."""

    def __init__(self, axis: Axis, alias: str | None, common_end: int | None, limits: Limits):
        """With `common_end`, a moment, every series runs at least that far."""
        self._axis, self._alias, self._limits = axis, alias, limits
        self._may_be_coarser = not alias and common_end is None
        self._shared: Grid | None = None
        with suppress(InvalidInput):
            self._shared = self._grid(np.arange(len(axis.moments.clock)))
        self._end = 0
        if self._shared and common_end is not None:
            self._end = int(self._shared[1][common_end])

    def place(self, moments: Integers, has_value: Flags) -> Placement | None:
        """None for a series without any value."""
        if not has_value.any():
            return None
        timeline, positions = self._own_grid(moments, has_value)
        known = positions[has_value]
        first, end = int(known[0]), max(int(known[-1]), self._end) + 1
        return Placement(
            timeline and timeline.shifted(first),
            positions - first,
            length=end - first,
            reach=max(end, int(positions.max()) + 1) - first,
            is_whole=end - first == len(moments) == len(known),
        )

    def _own_grid(self, moments: Integers, has_value: Flags) -> Grid:
        def by_values() -> Grid:
            positions = np.full(len(moments), -1)
            timeline, positions[has_value] = self._grid(moments[has_value])
            return timeline, positions

        if self._shared is None:
            with suppress(InvalidInput):
                return self._grid(moments)
            return by_values()  # Rows without a value need not keep to the series' spacing.
        timeline, positions = self._shared[0], self._shared[1][moments]
        own = positions[has_value]
        if timeline and self._may_be_coarser and 3 < len(own) <= (own[-1] - own[0]) // 2 + 1:
            steps = np.diff(own)
            with suppress(InvalidInput):
                is_even = steps.min() > 1 and np.median(steps) <= 1.5 * steps.min()
                if is_even and len(own) > 0.9 * ((coarser := by_values())[1].max() + 1):
                    return coarser
        return timeline, positions

    def _grid(self, moments: Integers) -> Grid:
        times = self._axis.moments.take(moments)
        if not self._axis.has_time:
            return None, times.clock
        timeline, positions = place(times, self._alias, self._limits)
        if not self._alias and len(moments) < _SPARSEST * positions[-1]:
            raise InvalidInput(
                f"At the frequency {timeline.frequency}, the {len(moments):,} times from "
                f"{times.label(0)} to {times.label(-1)} leave "
                f"{positions[-1] + 1 - len(moments):,} gaps. Look for a mistyped date, or give "
                "`frequency`.",
                code="irregular_timestamps",
            )
        return timeline, positions
