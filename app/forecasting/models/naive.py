"""The benchmarks that any model must beat: the last value, the last season, and drift."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers, Number
from app.forecasting.kernels.criteria import gaussian_fit
from app.forecasting.kernels.known import known_length
from app.forecasting.models.history import History
from app.forecasting.models.linear import Filtered, LinearModel
from app.forecasting.models.model import Fit, coefficient_table
from app.forecasting.models.spec import Spec
from app.forecasting.results import ModelSummary


@dataclass(frozen=True, kw_only=True)
class RandomWalk(LinearModel):
    kind: str = "random_walk"
    lag: int
    drift: float | None  # For `lag` steps.
    sigma: Number

    def filter(self, history: History, horizon: int) -> Filtered:
        values, n = history.values, len(history.values)
        expected, cycles = _walk(values, self.lag, self.drift or 0.0, horizon)
        # A position in the season that was never seen takes the last value seen.
        expected[n:][np.isnan(expected[n:])] = values[known_length(values) - 1]
        impulse = (np.arange(horizon) % self.lag == 0).astype(float)
        return expected, cycles, impulse, self.sigma

    @property
    def parameters(self) -> int:
        return 1 + (self.drift is not None)

    @property
    def title(self) -> tuple[str, str]:
        has_drift = self.drift is not None
        if self.lag == 1:
            return ("drift", "Drift") if has_drift else ("naive", "Naive")
        return "seasonal_naive", f"Seasonal naive[{self.lag}]" + " with drift" * has_drift

    def refit(self, history: History) -> "RandomWalk":
        return fit_random_walk(history.values, self.lag, with_drift=self.drift is not None)

    def seasons(self, history: History) -> tuple[float, ...]:
        return tuple(season for season in history.seasons if round(season) == self.lag)

    def describe(self) -> ModelSummary:
        table = [] if self.drift is None else coefficient_table(["drift"], [self.drift / self.lag])
        return self.summary(table)


def _last_seen(values: Floats, lag: int, length: int) -> Integers:
    """For each position, the latest earlier one in the same place of the season with a value."""
    seen = np.full(-(-(length + lag) // lag) * lag, -1)
    seen[lag : lag + len(values)] = np.where(np.isnan(values), -1, np.arange(len(values)))
    return np.maximum.accumulate(seen.reshape(-1, lag)).ravel()[:length]


def _walk(values: Floats, lag: int, drift: float, horizon: int) -> tuple[Floats, Floats]:
    """Each point's prediction, and over how many cycles it was carried."""
    source = _last_seen(values, lag, len(values) + horizon)
    cycles = np.where(source < 0, np.nan, (np.arange(len(source)) - source) / lag)
    return values[source] + drift * cycles, cycles


def fit_random_walk(values: Floats, lag: int = 1, *, with_drift: bool = False) -> RandomWalk:
    drift = None
    if with_drift:
        first, last = np.flatnonzero(~np.isnan(values))[[0, -1]]
        drift = float((values[last] - values[first]) / max(last - first, 1))
    _, sigma, _ = gaussian_fit(values, *_walk(values, lag, drift or 0.0, 0), np.nan)
    return RandomWalk(lag=lag, drift=drift, sigma=sigma)


class NaiveSpec(Spec):
    """Every forecast is the last value."""

    label = "Naive"
    type: Literal["naive"]

    def fit(self, history: History) -> Fit:
        return Fit(fit_random_walk(history.values))


class SeasonalNaiveSpec(Spec):
    """Every forecast is the value one season earlier. Of several seasons, it uses the shortest."""

    label = "Seasonal naive"
    type: Literal["seasonal_naive"]

    def fit(self, history: History) -> Fit:
        if len(history.values) < history.season:
            raise InvalidInput(
                f"The seasonal naive needs a whole season of {history.season} points, but the "
                f"series has {len(history.values)}. Use naive, or a shorter season_length.",
                code="too_short",
            )
        return Fit(fit_random_walk(history.values, history.season))


class DriftSpec(Spec):
    """The forecast continues the line from the first value through the last."""

    label = "Drift"
    type: Literal["drift"]

    def fit(self, history: History) -> Fit:
        return Fit(fit_random_walk(history.values, with_drift=True))
