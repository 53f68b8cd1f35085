"""What a model sees of a series."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Floats
from app.forecasting.budget import Budget
from app.forecasting.kernels.known import count_known, extremes, first_known, start_of_latest
from app.forecasting.preprocessing.holidays import Holidays
from app.forecasting.results import Notice, notice
from app.forecasting.series.attributes import Attributes
from app.forecasting.series.timeline import Timeline

NO_REGRESSORS = np.empty((0, 0))
STEPS_FOR_A_VALUE = 5  # Filters take as long over a gap as over a value.


class History(NamedTuple):
    """What a family sees of a series."""

    values: Floats  # Transformed. NaN is a gap.
    budget: Budget
    seasons: tuple[float, ...] = ()
    timeline: Timeline | None = None
    names: tuple[str, ...] = ()  # Of the regressors, then the events, then the holidays.
    regressors: Floats = NO_REGRESSORS  # A row each, without gaps, through the horizon.
    has_zero: bool = True  # False on a scale, such as logs, whose zero depends on the units.
    holidays: Holidays | None = None
    id: str = ""
    attributes: Attributes = MappingProxyType({})

    @property
    def season(self) -> int:
        """The shortest season, in whole steps. 1 if there is none."""
        return round(self.seasons[0]) if self.seasons else 1

    @property
    def holiday_names(self) -> tuple[str, ...]:
        return self.holidays.names if self.holidays else ()

    @property
    def observations(self) -> int:
        return count_known(self.values)

    @property
    def lowest(self) -> float:
        return extremes(self.values)[0]

    @property
    def first_known(self) -> int:
        return first_known(self.values)

    def start_of_latest(self, count: int) -> int:
        """Where the last `count` values begin. Gaps do not count, as far as time allows."""
        return start_of_latest(self.values, count, STEPS_FOR_A_VALUE * count)

    def after(self, skipped: int) -> "History":
        """Without the first `skipped` points."""
        if not skipped:
            return self
        return self._replace(
            values=self.values[skipped:],
            timeline=self.timeline and self.timeline.shifted(skipped),
            regressors=self.regressors[:, skipped:].copy(),
        )

    def head(self, length: int) -> "History":
        """As it was at `length` points. Its regressors keep their later values."""
        return self._replace(values=self.values[:length])

    def effect(self, per_unit: Mapping[str, float], length: int) -> Floats:
        """What the regressors add at each of the first `length` steps."""
        if not per_unit:
            return np.zeros(length)
        weights = np.array([per_unit.get(name, 0.0) for name in self.names])
        return np.asarray(weights @ self.regressors[:, :length])

    def of(self, values: Floats, *, has_zero: bool = True) -> "History":
        """Other values on the same timeline, without regressors."""
        has_zero = has_zero and self.has_zero
        return History(
            values, self.budget, self.seasons, self.timeline, (), NO_REGRESSORS, has_zero
        )


def require_values(history: History, needed: int, name: str) -> None:
    if (count := history.observations) < needed:
        raise InvalidInput(
            f"{name} needs at least {needed} values, but the series has {count}. Use a smaller "
            "model or fewer regressors, or the type auto.",
            code="too_short",
        )


def why_redundant(column: Floats, is_known: Flags) -> str:
    """For a regressor that adds nothing to a model. `is_known` marks the steps with a value."""
    if np.ptp(column[is_known]):
        return "repeats what the model's other terms say"
    return "is constant" + " wherever the series has a value" * bool(np.ptp(column))


def dropped_warnings(history: History, dropped: Sequence[int], first: int = 0) -> list[Notice]:
    """For the regressors among the `dropped` coefficients. The first regressor's is at `first`."""
    warnings = []
    for index in (i - first for i in dropped if 0 <= i - first < len(history.names)):
        column = history.regressors[index, : len(history.values)]
        reason = why_redundant(column, ~np.isnan(history.values))
        message = f"{history.names[index]!r} {reason}, so it was left out."
        warnings.append(notice("regressor_dropped", message))
    return warnings
