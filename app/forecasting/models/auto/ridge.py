"""A shrunken autoregression on lags around the seasons: a member of `auto` for long series."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats, Number
from app.forecasting.kernels.autoregression import autoregress, impulse_response
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.known import known_mean
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.kernels.ridge import ridge_on_lags
from app.forecasting.models.history import History
from app.forecasting.models.linear import Filtered, LinearModel, with_sigma
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import ModelSummary

MEMORY_CYCLES = 6  # A point's weight falls by e over this many of the longest seasons.
MOST_ROWS = 8_000
DENSE_LAGS, LONGEST_LAG = 54, 25_000


@dataclass(frozen=True, kw_only=True)
class RidgeAutoregression(LinearModel):
    kind: str = "ridge"
    difference: int  # The lag at which the series was differenced for the fit, or 0.
    lags: tuple[int, ...]  # With that difference multiplied in.
    weights: Floats
    level: float
    intercept: float  # For the series less its `level`.
    sigma: Number

    @property
    def parameters(self) -> int:
        return 1

    @property
    def title(self) -> tuple[str, str]:
        return "autoreg", "Ridge AR" + f" of lag-{self.difference} changes" * bool(self.difference)

    def filter(self, history: History, horizon: int) -> Filtered:
        values, effect = history.values, np.full(len(history.values) + horizon, self.intercept)
        lags = np.array(self.lags, np.int64)
        expected, variances, impulse = autoregress(values - self.level, lags, self.weights, effect)
        return expected + self.level, variances, impulse, self.sigma

    def refit(self, history: History) -> "RidgeAutoregression":
        return fit_ridge(history, self.difference)

    def describe(self) -> ModelSummary:
        return self.summary([])


def _lags(seasons: tuple[float, ...], longest: int) -> list[int]:
    """All through the first season, then those around the multiples of each."""
    lags = set(range(1, min(max(round(seasons[0]) + 2, 14), DENSE_LAGS) + 1))
    for season, following in zip(seasons, (*seasons[1:], 0), strict=True):
        multiples = min(int(following / season), 7) if following else 1 + (len(seasons) > 1)
        centres = {round(season * multiple) for multiple in range(1, multiples + 1)}
        # A year ago on the same weekday, as well as on the same date.
        centres.add(round(round(season / seasons[0]) * seasons[0]))
        lags |= {centre + offset for centre in centres for offset in (-1, 0, 1)}
    return sorted(lag for lag in lags if lag <= longest)


def _stabilised(lags: np.ndarray, weights: Floats) -> Floats:
    """Damped until a shock no longer grows, so that no horizon makes the forecast explode."""
    reach = int(lags[-1])
    span, damping = max(4 * reach, 1_000), 1e-3 / reach
    while damping < 10:
        response = np.abs(impulse_response(lags, weights, span))
        if response[span // 2 :].max() <= response[: span // 2].max() < np.inf:
            break
        weights, damping = weights * np.exp(-damping * lags), 4 * damping
    return weights


def fit_ridge(history: History, difference: int) -> RidgeAutoregression:
    seasons = usable_seasons(history.seasons, history.values) or history.seasons[:1]
    level, cycle = known_mean(history.values), round(seasons[-1])
    values, bridged, mean = history.values - level, bridge_gaps(history.values) - level, 0.0
    if difference == 1:  # The drift, between whole seasons so that no season counts as trend.
        mean = (bridged[-cycle:].mean() - bridged[:cycle].mean()) / max(len(values) - cycle, 1)
    if difference:
        values, bridged = (part[difference:] - part[:-difference] for part in (values, bridged))
    lags = np.array(_lags(seasons, min(max(len(values) // 2, 1), LONGEST_LAG)))
    ages = np.arange(min(len(values) - lags[-1], MOST_ROWS))[::-1]
    recency, scale = np.exp(ages / (-2 * MEMORY_CYCLES * cycle)), root_mean_square(bridged - mean)
    # A bridged gap may stand among the lags, but never as a value to be explained.
    recency[np.isnan(values[len(values) - len(ages) :])] = 0
    weights = _stabilised(lags, ridge_on_lags((bridged - mean) / (scale or 1.0), lags, recency))
    polynomial = np.zeros(lags[-1] + difference + 1)
    polynomial[0], polynomial[lags] = -1, weights
    if difference:
        polynomial[difference:] -= polynomial[:-difference].copy()
    used = np.flatnonzero(polynomial)[1:]
    model = RidgeAutoregression(
        difference=difference,
        lags=tuple(used.tolist()),
        weights=polynomial[used],
        level=level,
        intercept=float(mean * (1 - weights.sum())),
        sigma=np.nan,
    )
    return with_sigma(model, history)
