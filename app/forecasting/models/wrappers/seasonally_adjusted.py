"""A model of a series with its seasonal profiles taken out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.forecasting.models.history import History
from app.forecasting.models.linear import AnyLinearModel, Filtered, LinearModel
from app.forecasting.models.model import Wrapper
from app.forecasting.preprocessing.seasonal_profiles import (
    Profile,
    estimate_profiles,
    total_profile,
)
from app.forecasting.results import ModelSummary


@dataclass(frozen=True, kw_only=True)
class SeasonallyAdjusted(Wrapper, LinearModel):
    kind: str = "seasonally_adjusted"
    inner: AnyLinearModel
    profiles: tuple[Profile, ...]
    memory: float | None  # In cycles.

    @property
    def parameters(self) -> int:
        return self.inner.parameters

    @property
    def title(self) -> tuple[str, str]:
        kind, name = self.inner.title
        periods = ", ".join([f"{profile.period:g}" for profile in self.profiles])
        return kind, f"{name} + Fourier[{periods}]"

    def filter(self, history: History, horizon: int) -> Filtered:
        n = len(history.values)
        effect = total_profile(self.profiles, n + horizon)
        adjusted = history._replace(values=history.values - effect[:n])
        expected, variances, impulse, sigma = self.inner.filter(adjusted, horizon)
        return expected + effect, variances, impulse, sigma

    def refit(self, history: History) -> LinearModel:
        periods = tuple(profile.period for profile in self.profiles)
        effects = self.inner.regressor_effects()
        return deseason(history, periods, self.memory, effects).fit(self.inner.refit)

    def describe(self) -> ModelSummary:
        summary = self.inner.describe()
        summary["name"] = self.title[1]
        return summary


class Deseasoned(NamedTuple):
    """A history without its seasonal profiles, to which several models can be fitted."""

    history: History
    profiles: tuple[Profile, ...] = ()
    memory: float | None = None

    def fit(self, fit_inner: Callable[[History], LinearModel]) -> LinearModel:
        inner = fit_inner(self.history)
        if not self.profiles:
            return inner
        return SeasonallyAdjusted(profiles=self.profiles, memory=self.memory, inner=inner)


def deseason(
    history: History,
    periods: tuple[float, ...],
    memory: float | None = None,
    effects: dict[str, float] | None = None,
) -> Deseasoned:
    """The profiles are of what the regressors' `effects` leave, so that nothing counts twice."""
    if not periods:
        return Deseasoned(history)
    values, n = history.values, len(history.values)
    rest = values - history.effect(effects, n) if effects else values
    profiles = estimate_profiles(rest, periods, memory or np.inf)
    return Deseasoned(
        history._replace(values=values - total_profile(profiles, n)), profiles, memory
    )
