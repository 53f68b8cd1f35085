"""A model of a series with its seasonal profiles taken out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.models.history import History
from app.forecasting.models.model import Model, Wrapper
from app.forecasting.models.prediction import Prediction
from app.forecasting.preprocessing.seasonal_profiles import (
    Profile,
    estimate_profiles,
    total_profile,
)
from app.forecasting.results import ModelSummary


def without(history: History, effect: Floats) -> History:
    return history._replace(values=history.values - effect[: len(history.values)])


@dataclass(frozen=True, kw_only=True)
class SeasonallyAdjusted(Wrapper):
    kind: str = "seasonally_adjusted"
    profiles: tuple[Profile, ...]
    memory: float | None  # In cycles.

    def predict(self, history: History, horizon: int) -> Prediction:
        effect = total_profile(self.profiles, len(history.values) + horizon)
        return self.inner.predict(without(history, effect), horizon).plus(effect)

    def refit(self, history: History) -> Model:
        periods = tuple(profile.period for profile in self.profiles)
        effects = self.inner.regressor_effects()
        return fit_adjusted(history, periods, self.inner.refit, self.memory, effects)

    def describe(self) -> ModelSummary:
        summary = self.inner.describe()
        periods = ", ".join(f"{profile.period:g}" for profile in self.profiles)
        summary["name"] += f" + Fourier[{periods}]"
        return summary


def fit_adjusted(
    history: History,
    periods: tuple[float, ...],
    fit_inner: Callable[[History], Model],
    memory: float | None = None,
    effects: dict[str, float] | None = None,
) -> Model:
    """The profiles are of what the regressors' `effects` leave, so that nothing counts twice."""
    if not periods:
        return fit_inner(history)
    n = len(history.values)
    rest = history.values - history.effect(effects or {}, n)
    profiles = estimate_profiles(rest, periods, memory or np.inf)
    inner = fit_inner(without(history, total_profile(profiles, n)))
    return SeasonallyAdjusted(profiles=profiles, memory=memory, inner=inner)
