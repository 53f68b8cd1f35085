"""The Theta method, on a series adjusted by classical decomposition."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.forecasting.arrays import Floats, Number
from app.forecasting.kernels import theta
from app.forecasting.kernels.decomposition import seasonal_indices
from app.forecasting.kernels.known import extremes
from app.forecasting.models.history import History
from app.forecasting.models.linear import Filtered, LinearModel, with_sigma
from app.forecasting.models.model import Fit, coefficient_table
from app.forecasting.models.spec import Spec
from app.forecasting.preprocessing.seasonal_profiles import estimate_profile
from app.forecasting.results import ModelSummary

_COLD_START = np.array([0.0, 0.5, 0.5])


@dataclass(frozen=True, kw_only=True)
class Theta(LinearModel):
    kind: str = "theta"
    indices: Floats  # One for each position in the season.
    multiplicative: bool
    memory: float | None
    offset: float  # Taken off before smoothing, so that a high level costs no precision.
    numbers: Floats
    sigma: Number

    @property
    def parameters(self) -> int:
        return 3 + len(self.indices)

    @property
    def title(self) -> tuple[str, str]:
        return "theta", f"Theta[{len(self.indices)}]" if len(self.indices) > 1 else "Theta"

    def filter(self, history: History, horizon: int) -> Filtered:
        paths = theta.predict(
            history.values, self.indices, self.multiplicative, self.offset, self.numbers, horizon
        )
        return *paths, self.sigma

    def refit(self, history: History) -> "Theta":
        return fit_theta(history, len(self.indices), self.memory, self.numbers)

    def describe(self) -> ModelSummary:
        _, alpha, weight = self.numbers.tolist()
        values = alpha, 1 / max(1 - weight, 1e-10)
        return self.summary(coefficient_table(("alpha", "theta"), values))


def _indices(values: Floats, season: int, multiplicative: bool, memory: float | None) -> Floats:
    if memory is None:
        return seasonal_indices(values, season, multiplicative)
    shape = estimate_profile(np.log(values) if multiplicative else values, season, memory).shape
    return np.exp(shape) if multiplicative else shape


def fit_theta(
    history: History, season: int, memory: float | None = None, start: Floats = _COLD_START
) -> Theta:
    """With a `memory` in cycles, the indices are a shrunken profile of the latest seasons."""
    values, indices, multiplicative = history.values, np.zeros(1), False
    if season > 1:
        if history.has_zero and history.lowest > 0:
            indices = _indices(values, season, True, memory)
            multiplicative = extremes(indices)[0] > 0.01
        if not multiplicative:
            indices = _indices(values, season, False, memory)
    deadline = history.budget.deadline
    numbers, offset = theta.estimate(values, indices, multiplicative, start, deadline)
    model = Theta(
        indices=indices,
        multiplicative=multiplicative,
        memory=memory,
        offset=offset,
        numbers=numbers,
        sigma=np.nan,
    )
    return with_sigma(model, history)


class ThetaSpec(Spec):
    """The dynamic optimised Theta method: exponential smoothing with part of the linear trend."""

    label = "Theta"
    type: Literal["theta"]

    def fit(self, history: History) -> Fit:
        values, season = history.values, history.season
        is_seasonal = 2 <= season <= len(values) // 2 and theta.is_seasonal(values, season)
        return Fit(fit_theta(history, season if is_seasonal else 1))
