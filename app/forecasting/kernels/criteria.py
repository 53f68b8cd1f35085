"""Information criteria and error measures."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.jit import brief

CRITERIA = ("aic", "aicc", "bic", "hqic")
ERROR_MEASURES = ("mae", "mse", "rmse", "mape", "smape", "mase", "bias")


@brief
def criteria(log_likelihood: float, parameters: int, count: int) -> tuple[float, ...]:
    """The `CRITERIA`. The variance counts among the parameters."""
    deviance, spare = -2 * log_likelihood, count - parameters - 1
    return (
        deviance + 2 * parameters,
        deviance + 2 * parameters * count / spare if spare > 0 else np.inf,
        deviance + parameters * np.log(count),
        deviance + 2 * parameters * np.log(np.log(count)),
    )


@brief
def naive_error(values: Floats, season: int) -> float:
    """MASE's scale: the mean absolute change over a season, or over a step if there is none."""
    for lag in (season, 1):
        total, count = 0.0, 0
        for t in range(lag, len(values)):
            change = abs(values[t] - values[t - lag])
            if not np.isnan(change):
                total += change
                count += 1
        if count:
            return total / count
    return np.nan


@brief
def error_measures(actual: Floats, predicted: Floats, scale: float) -> tuple[float, ...]:
    """The `ERROR_MEASURES` over the pairs without a gap. Bias is predicted less actual."""
    absolute = squared = relative = symmetric = signed = count = 0.0
    for t in range(len(actual)):
        error = predicted[t] - actual[t]
        if not np.isnan(error):
            count += 1
            signed += error
            if error:
                absolute += abs(error)
                squared += error * error
                relative += abs(error / actual[t])
                symmetric += 2 * abs(error) / (abs(actual[t]) + abs(predicted[t]))
    mae, mse = absolute / count, squared / count
    percent = 100 / count
    return (
        mae,
        mse,
        np.sqrt(mse),
        relative * percent,
        symmetric * percent,
        mae / scale,
        signed / count,
    )


@brief
def gaussian_fit(
    values: Floats, predicted: Floats, variances: Floats, sigma: float
) -> tuple[float, float, int]:
    """Log-likelihood, sigma and count of errors whose variances are sigma² times `variances`.

    A `sigma` that is NaN is estimated.
    """
    peak, count = 0.0, 0
    for t in range(len(values)):
        if not np.isnan(values[t] - predicted[t] + variances[t]):
            peak = max(peak, abs(values[t] - predicted[t]))
            count += 1
    squares = log_det = 0.0
    for t in range(len(values)):
        if peak and not np.isnan(values[t] - predicted[t] + variances[t]):
            squares += ((values[t] - predicted[t]) / peak) ** 2 / variances[t]
            log_det += np.log(variances[t])
    if np.isnan(sigma):
        sigma = peak * np.sqrt(squares / count)
    height = -0.5 * (log_det + squares * (peak / sigma) ** 2 + count * np.log(2 * np.pi))
    return height - count * np.log(sigma), sigma, count
