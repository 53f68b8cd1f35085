"""A model of a series with its seasonal profiles taken out."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.distributions import Shifted
from app.forecasting.models.base import AnyModel, History, LagPolynomials, Model, Prediction
from app.forecasting.profiles import Profile, estimate_profiles
from app.forecasting.results import ModelSummary


def total_profile(profiles: tuple[Profile, ...], length: int) -> Floats:
    return sum((profile.over(length) for profile in profiles), np.zeros(length))


def without(history: History, effect: Floats) -> History:
    return history._replace(values=history.values - effect[: len(history.values)])


def with_effect(prediction: Prediction, effect: Floats) -> Prediction:
    """A prediction of the series without `effect`, turned into one of the series with it."""
    n = len(prediction.fitted)
    future = Shifted(prediction.future, effect[n:])
    return prediction._replace(fitted=prediction.fitted + effect[:n], future=future)


@dataclass(frozen=True, kw_only=True)
class SeasonallyAdjusted(Model):
    kind: str = "seasonally_adjusted"
    profiles: tuple[Profile, ...]
    inner: AnyModel

    def predict(self, history: History, horizon: int) -> Prediction:
        effect = total_profile(self.profiles, len(history.values) + horizon)
        return with_effect(self.inner.predict(without(history, effect), horizon), effect)

    def refit(self, history: History) -> Model:
        periods = tuple(profile.period for profile in self.profiles)
        profiles = profiles_beside(history, periods, self.inner.regressor_effects())
        adjusted = without(history, total_profile(profiles, len(history.values)))
        return replace(self, profiles=profiles, inner=self.inner.refit(adjusted))

    def describe(self) -> ModelSummary:
        summary = self.inner.describe()
        periods = ", ".join(f"{profile.period:g}" for profile in self.profiles)
        summary["name"] += f" + Fourier[{periods}]"
        return summary

    def regressor_effects(self) -> dict[str, float]:
        return self.inner.regressor_effects()

    def lag_polynomials(self) -> LagPolynomials:
        return self.inner.lag_polynomials()


def regression_effect(history: History, effects: dict[str, float], length: int) -> Floats:
    if not effects:
        return np.zeros(length)
    return np.asarray(
        np.array([effects.get(name, 0.0) for name in history.names])
        @ history.regressors[:, :length]
    )


def profiles_beside(
    history: History, periods: tuple[float, ...], effects: dict[str, float]
) -> tuple[Profile, ...]:
    """The profiles of what the regressors leave, so that a holiday does not count twice."""
    values = history.values - regression_effect(history, effects, len(history.values))
    return estimate_profiles(values, periods)
