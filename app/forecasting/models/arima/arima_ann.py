"""ARIMA plus a small neural network on what it leaves (Zhang 2003; Khashei and Bijari 2011)."""

import warnings
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from app.forecasting.arrays import Floats, Number
from app.forecasting.distributions import Simulated
from app.forecasting.kernels.criteria import gaussian_fit
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.models.arima.auto_arima import AutoArimaSpec
from app.forecasting.models.history import History
from app.forecasting.models.model import AnyModel, Fit, LagPolynomials, Model
from app.forecasting.models.prediction import Likelihood, Prediction
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.results import ModelSummary, Notice, notice

PATHS = 1_000
TRAINING_POINTS = 3_000  # Training cannot be interrupted, so its size is bounded.
FEWEST_POINTS = 32
HELD_OUT_SHARE = 0.3
WEIGHT_DECAY = 0.3


@dataclass(frozen=True, kw_only=True)
class Network:
    """One tanh layer, from the last values and ARIMA residuals to the next residual."""

    lags: int
    centre: float  # Of the values.
    spread: float
    residual_spread: float
    hidden_weights: Floats  # Input by input.
    hidden_biases: Floats
    output_weights: Floats
    output_bias: float

    def inputs(self, values: Floats, residuals: Floats) -> Floats:
        """From rows of the last `lags` values and residuals, oldest first."""
        return np.hstack([(values - self.centre) / self.spread, residuals / self.residual_spread])

    def __call__(self, inputs: Floats) -> Floats:
        hidden = np.tanh(
            inputs @ self.hidden_weights.reshape(2 * self.lags, -1) + self.hidden_biases
        )
        return np.asarray((hidden @ self.output_weights + self.output_bias) * self.residual_spread)


@dataclass(frozen=True, kw_only=True)
class Hybrid(Model):
    kind: str = "arima_ann"
    linear: AnyModel
    network: Network
    seed: int
    sigma: Number

    def predict(self, history: History, horizon: int) -> Prediction:
        linear, lags = self.linear.predict(history, horizon), self.network.lags
        values, residuals = _filled(history, linear, self.network.centre)
        fitted = linear.fitted.copy()
        for first in range(0, len(values) - lags, TRAINING_POINTS):
            end = min(first + TRAINING_POINTS, len(values) - lags)
            windows = (sliding_window_view(part, lags)[first:end] for part in (values, residuals))
            fitted[first + lags : end + lags] += self.network(self.network.inputs(*windows))
        fitted[:lags] = np.nan
        variances = np.ones(len(values))
        height, sigma, count = gaussian_fit(history.values, fitted, variances, self.sigma)
        weights = len(self.network.hidden_weights) + 2 * len(self.network.hidden_biases) + 1
        likelihood = Likelihood(height, sigma, count, linear.likelihood.parameters + weights)
        paths = self._simulate(history, linear, values, residuals, sigma)
        return Prediction(fitted, sigma * variances, Simulated(paths), linear.impulse, likelihood)

    def _simulate(
        self, history: History, linear: Prediction, values: Floats, residuals: Floats, sigma: float
    ) -> Floats:
        """Each path's residuals come from the network plus noise, and pass through the ARIMA."""
        lags, centre = self.network.lags, linear.future.median()
        ar, ma, _, differences = self.linear.lag_polynomials()
        of_errors, rng = -np.convolve(ar, differences)[1:], np.random.default_rng(self.seed)
        paths, shocks, errors = np.empty((3, lags + len(centre), PATHS))
        paths[:lags], shocks[:lags] = values[-lags:, np.newaxis], residuals[-lags:, np.newaxis]
        for step in range(len(centre)):
            history.budget.check()
            now, noise = lags + step, rng.standard_normal(PATHS // 2) * sigma
            inputs = self.network.inputs(paths[step:now].T, shocks[step:now].T)
            shocks[now] = self.network(inputs) + np.concatenate([noise, -noise])
            errors[now] = _lagged(ma, shocks[lags : now + 1]) + _lagged(of_errors, errors[lags:now])
            paths[now] = centre[step] + errors[now]
        return np.sort(paths[lags:].T, axis=0)

    def refit(self, history: History) -> Model:
        linear, size = self.linear.refit(history), len(self.network.hidden_biases)
        return _combine(history, linear, self.network.lags, size, self.seed) or linear

    def describe(self) -> ModelSummary:
        summary, network = self.linear.describe(), self.network
        summary["name"] += f" + ANN({2 * network.lags},{len(network.hidden_biases)})"
        return summary

    def warnings(self, history: History) -> list[Notice]:
        return self.linear.warnings(history)

    def regressor_effects(self) -> dict[str, float]:
        return self.linear.regressor_effects()

    def lag_polynomials(self) -> LagPolynomials:
        return self.linear.lag_polynomials()


def _lagged(weights: Floats, rows: Floats) -> Floats:
    """The last row times the first weight, plus the one before times the second, and so on."""
    count = min(len(weights), len(rows))
    return np.asarray(weights[:count][::-1].copy() @ rows[len(rows) - count :])


def _filled(history: History, linear: Prediction, centre: float) -> tuple[Floats, Floats]:
    """Values and residuals to feed the network: at a gap, the prediction and no residual."""
    values = np.where(np.isnan(history.values), linear.fitted, history.values)
    return np.nan_to_num(values, nan=centre), np.nan_to_num(history.values - linear.fitted)


@cache
def _regressor_class() -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    # The iteration count is the intended bound, and held-out points judge the outcome.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    return MLPRegressor


def _train(blank: Network, inputs: Floats, targets: Floats, seed: int) -> Network:
    size = len(blank.hidden_biases)
    trained = _regressor_class()(
        hidden_layer_sizes=(size,),
        activation="tanh",
        solver="lbfgs",
        alpha=WEIGHT_DECAY,
        max_iter=150,
        random_state=seed,
        # Training magnifies the last digits, which a change of units alters.
    ).fit(inputs.round(2), (targets / blank.residual_spread).round(2))
    return replace(
        blank,
        hidden_weights=trained.coefs_[0].ravel(),
        hidden_biases=trained.intercepts_[0],
        output_weights=trained.coefs_[1].ravel(),
        output_bias=float(trained.intercepts_[1][0]),
    )


def _combine(history: History, linear: Model, lags: int, size: int, seed: int) -> Hybrid | None:
    """The hybrid, if its network is clearly better than nothing on the latest points."""
    prediction = linear.predict(history, 0)
    centre = float(np.nanmean(history.values))
    values, residuals = _filled(history, prediction, centre)
    known = np.flatnonzero(~np.isnan(history.values - prediction.fitted))
    known = known[known >= lags][-TRAINING_POINTS:]
    if len(known) < FEWEST_POINTS or not prediction.likelihood.sigma > 1e-12 * abs(centre):
        return None
    blank = Network(
        lags=lags,
        centre=centre,
        spread=root_mean_square(values - centre),
        residual_spread=root_mean_square(residuals),
        hidden_weights=np.zeros(2 * lags * size),
        hidden_biases=np.zeros(size),
        output_weights=np.zeros(size),
        output_bias=0.0,
    )
    inputs = blank.inputs(
        *(sliding_window_view(part, lags)[known - lags] for part in (values, residuals))
    )
    targets, split = residuals[known], round(len(known) * (1 - HELD_OUT_SHARE))
    errors = targets[split:] - _train(blank, inputs[:split], targets[:split], seed)(inputs[split:])
    gains = (targets[split:] / blank.residual_spread) ** 2 - (errors / blank.residual_spread) ** 2
    history.budget.check()
    if gains.mean() <= 1.645 * gains.std() / np.sqrt(len(gains)):  # Diebold and Mariano (1995).
        return None
    network = _train(blank, inputs, targets, seed)
    hybrid = Hybrid(linear=linear, network=network, seed=seed, sigma=np.nan)
    return replace(hybrid, sigma=hybrid.predict(history, 0).likelihood.sigma)


class ArimaAnnSpec(RegressionSpec):
    """Auto-ARIMA plus a neural network that predicts its residual, if that helps."""

    label = "ARIMA with a network"
    threaded_from = 0
    type: Literal["arima_ann"]
    lags: int = Field(default=3, ge=1, le=48, description="Of the values and of the residuals.")
    hidden_units: int = Field(default=8, ge=1, le=64)
    seed: int = Field(default=0, ge=0, lt=2**32)

    def fit(self, history: History) -> Fit:
        linear = AutoArimaSpec(type="auto_arima").fit(history)
        if hybrid := _combine(history, linear.model, self.lags, self.hidden_units, self.seed):
            return replace(linear, model=hybrid)
        message = "The network did not help on held-out points, so the model is ARIMA alone."
        return replace(linear, warnings=[*linear.warnings, notice("network_dropped", message)])
