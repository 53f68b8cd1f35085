"""Information criteria and error measures."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.jit import brief

CRITERIA = ("aic", "aicc", "bic", "hqic")

# The columns of `error_sums`. Three for each level follow them: the count of intervals, the count
# of those that held the actual, and the sum of their scores.
COUNT, SCALED_COUNT, ABSOLUTE, SQUARED, RELATIVE, SYMMETRIC, SCALED, SIGNED = range(8)
POINT_COLUMNS, LEVEL_COLUMNS = 8, 3
ROUNDING = 1e-12  # Errors that are smaller than this share of a value tell nothing.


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
def error_sums(
    actual: Floats, quantiles: Floats, scales: Floats, levels: Floats, groups: Integers, size: int
) -> Floats:
    """A row of sums for each of `size` groups of forecasts. Gaps add nothing, and rows add up.

    The rows of `quantiles` are the point forecast, then each level's lower and upper bound.
    """
    sums = np.zeros((size, POINT_COLUMNS + LEVEL_COLUMNS * len(levels)))
    for t in range(len(actual)):
        group, value, point = groups[t], actual[t], quantiles[0, t]
        error = point - value
        if np.isnan(error):
            continue
        sums[group, COUNT] += 1
        if error:
            sums[group, ABSOLUTE] += abs(error)
            sums[group, SQUARED] += error * error
            sums[group, RELATIVE] += 100 * abs(error / value)
            sums[group, SYMMETRIC] += 200 * abs(error) / (abs(value) + abs(point))
            sums[group, SIGNED] += error
        if scales[t] > 0:
            sums[group, SCALED_COUNT] += 1
            sums[group, SCALED] += abs(error) / scales[t]
        for i in range(len(levels)):
            lower, upper = quantiles[2 * i + 1, t], quantiles[2 * i + 2, t]
            if not np.isnan(upper - lower):
                miss = max(lower - value, value - upper, 0.0)
                column = POINT_COLUMNS + LEVEL_COLUMNS * i
                sums[group, column] += 1
                # An exact fit has intervals without width, which rounding alone must not miss.
                sums[group, column + 1] += miss <= ROUNDING * abs(value)
                # The interval score of Gneiting and Raftery (2007).
                sums[group, column + 2] += upper - lower + miss * 200 / (100 - levels[i])
    return sums


@brief
def mean_errors(sums: Floats) -> tuple[float, ...]:
    """MAE, MSE, RMSE, MAPE, sMAPE, MASE and bias, from a row of `error_sums`."""
    count = sums[COUNT]
    return (
        sums[ABSOLUTE] / count,
        sums[SQUARED] / count,
        np.sqrt(sums[SQUARED] / count),
        sums[RELATIVE] / count,
        sums[SYMMETRIC] / count,
        sums[SCALED] / sums[SCALED_COUNT],
        sums[SIGNED] / count,
    )


@brief
def error_measures(actual: Floats, predicted: Floats, scale: float) -> tuple[float, ...]:
    """The `mean_errors` of predictions that share one scale and have no intervals."""
    scales, groups = np.full(len(actual), scale), np.zeros(len(actual), np.int64)
    sums = error_sums(actual, np.atleast_2d(predicted), scales, np.empty(0), groups, 1)
    return mean_errors(sums[0])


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
            log_det += np.log(variances[t]) if variances[t] != 1 else 0.0
    if np.isnan(sigma):
        sigma = peak * np.sqrt(squares / count)
    height = -0.5 * (log_det + squares * (peak / sigma) ** 2 + count * np.log(2 * np.pi))
    return height - count * np.log(sigma), sigma, count
