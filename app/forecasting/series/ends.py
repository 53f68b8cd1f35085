"""How far a dataset's data reaches, and what a run makes of series that stop short of that."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.typo_guard import Stretch

MAX_IMPLIED_ZEROS = 100_000  # A series that is further behind stays as it is.


def _frequency(timeline: Timeline) -> str:
    return f"{timeline.step} {timeline.unit}"


def _last_unit(timeline: Timeline, length: int) -> int:
    return timeline.origin + (length - 1) * timeline.step


@dataclass(frozen=True, kw_only=True)
class DataEnds:
    """Where a dataset ended when a run began. Its fields are stored as JSON."""

    latest: dict[str, int] = field(default_factory=dict)  # By frequency, in its timelines' units.
    implies_zeros: bool = False  # Whether a period without a value counts as zero.
    most_zeros: int = 0  # That any one series gets.
    share_behind: float = 0.0  # Of the series.

    @staticmethod
    def of(counts: Mapping[Stretch, int], *, implies_zeros: bool) -> "DataEnds":
        """From the number of series that have each stretch."""
        latest: dict[str, int] = {}
        for timeline, _, last in counts:
            if timeline:
                key, unit = _frequency(timeline), _last_unit(timeline, last + 1)
                latest[key] = max(unit, latest.get(key, unit))
        ends = DataEnds(latest=latest, implies_zeros=implies_zeros)
        behind = sum(count for e, count in counts.items() if ends.lag(e.timeline, e.last + 1))
        return replace(
            ends,
            most_zeros=max((ends.zeros(e.timeline, e.last + 1) for e in counts), default=0),
            share_behind=behind / max(sum(counts.values()), 1),
        )

    def lag(self, timeline: Timeline | None, length: int) -> int:
        """How many whole steps a stored series lies behind the latest of its frequency."""
        if timeline is None or (latest := self.latest.get(_frequency(timeline))) is None:
            return 0
        return max((latest - _last_unit(timeline, length)) // timeline.step, 0)

    def zeros(self, timeline: Timeline | None, length: int) -> int:
        """How many zeros are implied after a stored series."""
        lag = self.lag(timeline, length) if self.implies_zeros else 0
        return lag if lag <= MAX_IMPLIED_ZEROS else 0

    def with_zeros(self, series: Series) -> Series:
        if series.ended or not (count := self.zeros(series.timeline, len(series.values))):
            return series
        return replace(series, values=np.concatenate([series.values, np.zeros(count)]))
