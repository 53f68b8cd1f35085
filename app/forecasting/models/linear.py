"""Models with normal errors, whose whole prediction follows from one pass of a filter."""

import dataclasses
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.distributions import Normal
from app.forecasting.kernels.criteria import gaussian_fit
from app.forecasting.models.history import History
from app.forecasting.models.model import BY_KIND, Model
from app.forecasting.models.prediction import Likelihood, Prediction
from app.forecasting.results import Coefficient, ModelSummary

Filtered = tuple[Floats, Floats, Floats, float]
"""One-step predictions followed by forecasts, their variances over sigma², ψ weights, and sigma."""


@dataclass(frozen=True, kw_only=True)
class LinearModel(Model):
    @abstractmethod
    def filter(self, history: History, horizon: int) -> Filtered: ...

    @abstractmethod
    def refit(self, history: History) -> "LinearModel": ...

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many numbers were estimated, the variance among them."""

    @property
    @abstractmethod
    def title(self) -> tuple[str, str]:
        """Its type and its name."""

    def summary(self, coefficients: list[Coefficient]) -> ModelSummary:
        kind, name = self.title
        return {"type": kind, "name": name, "coefficients": coefficients}

    def likelihood(self, history: History, filtered: Filtered) -> Likelihood:
        """A sigma that is NaN is estimated, if the parameters leave an error to go by."""
        expected, variances, _, sigma = filtered
        height, sigma, count = gaussian_fit(history.values, expected, variances, sigma)
        parameters = self.parameters
        return Likelihood(height, sigma if count >= parameters else math.nan, count, parameters)

    def predict(self, history: History, horizon: int) -> Prediction:
        expected, variances, impulse, _ = filtered = self.filter(history, horizon)
        n, likelihood = len(history.values), self.likelihood(history, filtered)
        deviations = likelihood.sigma * np.sqrt(variances)
        future = Normal(expected[n:], deviations[n:])
        return Prediction(expected[:n], deviations[:n], future, impulse, likelihood)


AnyLinearModel = Annotated[LinearModel, BY_KIND]
Linear = TypeVar("Linear", bound=LinearModel)


def with_sigma(model: Linear, history: History) -> Linear:
    """A model whose `sigma` is NaN, with the one that suits its errors on `history`."""
    sigma = model.likelihood(history, model.filter(history, 0)).sigma
    history.budget.check()
    return dataclasses.replace(model, sigma=sigma)  # type: ignore[call-arg]
