"""One model in a combination, and its forecast on the combination's scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.autoregression import autocorrelations, one_step_errors
from app.forecasting.models.history import History
from app.forecasting.models.model import AnyModel
from app.forecasting.preprocessing.transforms import Transform

LATEST_ERRORS = 4_000
_ONE_DEVIATION = np.array([[-1.0], [1.0]])


@dataclass(frozen=True, kw_only=True)
class Scale:
    """A transform that accepts any later value: what it cannot take counts as `lowest`."""

    transform: Transform
    lowest: float | None = None

    def apply(self, values: Floats) -> Floats:
        bounded = values if self.lowest is None else np.maximum(values, self.lowest)
        return self.transform.apply_unchecked(bounded)

    def takes(self, values: Floats) -> bool:
        return self.lowest is None or bool(np.fmin.reduce(values) >= self.lowest)

    def history(self, history: History) -> History:
        has_zero = history.has_zero and self.transform.keeps_zero
        return history._replace(values=self.apply(history.values), has_zero=has_zero)


class MemberForecast(NamedTuple):
    """One member's prediction, on the combination's scale."""

    fitted: Floats
    errors: Floats
    centre: Floats
    variance: Floats
    impulse: Floats
    correlations: Floats  # Of its past one-step errors, from lag 0 through the horizon.


@dataclass(frozen=True, kw_only=True)
class Member:
    model: AnyModel
    is_scaled: bool = True  # Whether it models the combination's scale or the series' own.
    weight: float = 1.0
    late_weight: float = 1.0

    def _view(self, history: History, scale: Scale) -> History:
        return scale.history(history) if self.is_scaled else history

    def refit(self, history: History, scale: Scale) -> "Member":
        return replace(self, model=self.model.refit(self._view(history, scale)))

    def forecast(
        self, history: History, scale: Scale, horizon: int, correlations: Floats | None = None
    ) -> MemberForecast:
        """`correlations` spares working out those of its errors again."""
        prediction = self.model.predict(self._view(history, scale), horizon)
        fitted, centre = prediction.fitted, prediction.future.median()
        low, high = prediction.future.at(_ONE_DEVIATION)
        if not self.is_scaled:
            fitted, low, centre, high = map(scale.apply, (fitted, low, centre, high))
        errors = one_step_errors(scale.apply(history.values), fitted)
        variance = ((high - low) / 2) ** 2
        if correlations is None:
            correlations = autocorrelations(errors[-max(LATEST_ERRORS, 4 * horizon) :], horizon)
        return MemberForecast(fitted, errors, centre, variance, prediction.impulse, correlations)
