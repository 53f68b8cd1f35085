"""The models in a combination, and their forecasts on the combination's scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.combination import MemberForecasts, enter, with_bounds
from app.forecasting.kernels.known import extremes
from app.forecasting.models.history import History
from app.forecasting.models.linear import AnyLinearModel
from app.forecasting.preprocessing.transforms import Transform


@dataclass(frozen=True, kw_only=True)
class Scale:
    """A transform that accepts any later value: what it cannot take counts as `lowest`."""

    transform: Transform
    lowest: float | None = None

    def apply(self, values: Floats) -> Floats:
        bounded = values if self.lowest is None else np.maximum(values, self.lowest)
        return self.transform.apply_unchecked(bounded)

    def takes(self, values: Floats) -> bool:
        return self.lowest is None or extremes(values)[0] >= self.lowest

    def views(self, history: History) -> "Views":
        return history, history.of(self.apply(history.values), has_zero=self.transform.keeps_zero)


Views = tuple[History, History]
"""A history on its own scale and on the combination's, so that `is_scaled` picks one."""


@dataclass(frozen=True, kw_only=True)
class Member:
    model: AnyLinearModel
    is_scaled: bool = True  # Whether it models the combination's scale or the series' own.
    weight: float = 1.0
    late_weight: float = 1.0

    def refit(self, views: Views) -> "Member":
        return replace(self, model=self.model.refit(views[self.is_scaled]))


def forecast_members(
    members: Sequence[Member],
    views: Views,
    scale: Scale,
    horizon: int,
    correlations: Floats | None = None,
) -> MemberForecasts:
    """Given the `correlations` of their errors, the members' past is left out, which saves time."""
    skipped = 0 if correlations is None else len(views[1].values)
    count, actual = len(members), views[1].values[skipped:]
    past, ahead = np.empty((2, count, len(actual))), np.zeros((4, count, horizon))
    forecasts = MemberForecasts(past[0], past[1], ahead[0], ahead[1], ahead[2], ahead[3])
    for row, member in enumerate(members):
        view = views[member.is_scaled]
        expected, variances, impulse, sigma = member.model.filter(view, horizon)
        own = with_bounds(expected[skipped:], variances, sigma, horizon)
        band = own if member.is_scaled else scale.apply(own)
        enter(forecasts, row, actual, band, impulse, (view.values[skipped:], own))
    return forecasts if correlations is None else forecasts._replace(correlations=correlations)
