"""From a fitted model to the result that a caller gets."""

import math
from collections.abc import Callable, Collection
from functools import lru_cache
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.distributions import Restored
from app.forecasting.kernels.criteria import criteria, error_measures, naive_error
from app.forecasting.models.history import History
from app.forecasting.models.prediction import Prediction
from app.forecasting.pipeline.components import components
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.paths import total_quantiles
from app.forecasting.results import (
    Anomaly,
    Candidate,
    Forecast,
    Metrics,
    ModelSummary,
    Notice,
    Result,
    Total,
    notice,
)
from app.forecasting.series.series import Series
from app.forecasting.statistics.residual_tests import diagnose_residuals

Part = Literal["candidates", "fitted", "diagnostics", "anomalies", "components", "total"]


class ForecastOptions(NamedTuple):
    """What a caller wants to know of the future."""

    horizon: int
    levels: tuple[float, ...] = (80.0, 95.0)
    include: Collection[Part] = ()


def report(
    fitted: FittedModel,
    series: Series,
    options: ForecastOptions,
    budget: Budget,
    candidates: Callable[[], list[Candidate]] = list,
    predicted: tuple[History, Prediction] | None = None,
) -> Result:
    """The result of a fitted model on `series`, which may have grown since the fit.

    `predicted` is what `fitted.predict` gave, for a caller that has already needed it.
    """
    history, prediction = predicted or fitted.predict(series, options.horizon, budget)
    future = fitted.outcomes(series, prediction)
    one_step = future.restore(prediction.fitted)
    ahead = _forecast(series, future, options)
    result: Result = {
        "id": series.id,
        "status": "fallback" if fitted.is_fallback else "ok",
        "model": _summary(fitted),
        "metrics": _metrics(series, history, prediction, one_step),
        "forecast": ahead,
        "warnings": fitted.warnings + _data_warnings(series, history, ahead),
    }
    if series.attributes:
        result["attributes"] = dict(series.attributes)
    if names := fitted.preparation.regressors:
        rows = history.regressors[:, len(series.values) :]
        result["future_regressors"] = dict(zip(names, rows, strict=False))
    if "candidates" in options.include:
        result["candidates"] = candidates()
    if "fitted" in options.include:
        result["fitted"] = {
            "timestamps": series.timestamps(0, len(one_step)),
            "values": one_step,
            "residuals": series.values - one_step,
        }
    if "diagnostics" in options.include:
        ar, ma, parameters, _ = fitted.model.lag_polynomials()
        result["diagnostics"] = diagnose_residuals(
            standardised_residuals(history, prediction),
            season=history.season,
            arma_parameters=parameters,
            ar=ar,
            ma=ma,
        )
    if "anomalies" in options.include:
        result["anomalies"] = _anomalies(fitted, series, history)
    if "components" in options.include:
        result["components"] = components(fitted, series, ahead["point"], budget)
    if "total" in options.include:
        result["total"] = _total(prediction, future, ahead, options)
    return result


def _data_warnings(series: Series, history: History, ahead: Forecast) -> list[Notice]:
    warnings = []
    if series.regressors and (lost := np.isfinite(series.values).sum() - history.observations):
        message = f"{lost} values lack a regressor, so they were treated as gaps."
        warnings.append(notice("regressor_gaps", message))
    if ahead["intervals"] and math.isnan(ahead["intervals"][0]["lower"].max()):
        message = "The data is too sparse to give a variance, so bounds are null."
        warnings.append(notice("no_intervals", message))
    return warnings


def _anomalies(fitted: FittedModel, series: Series, history: History) -> list[Anomaly]:
    invert = fitted.preparation.transform.invert
    return [
        {
            "kind": kind,
            "position": at,
            "timestamp": series.timestamp(at),
            "value": float(series.values[at]),
            "size": float(series.values[at] - invert(history.values[at : at + 1] - size)[0]),
        }
        for at, kind, size in fitted.model.anomalies(history)
    ]


def _total(
    prediction: Prediction, future: Restored, ahead: Forecast, options: ForecastOptions
) -> Total:
    scores = np.append(interval_scores(options.levels), 0)
    *bounds, median = total_quantiles(prediction, future, scores).tolist()
    return {
        "point": float(ahead["point"].sum()) if math.isnan(median) else median,
        "mean": float(ahead["mean"].sum()),
        "intervals": [
            {"level": level, "lower": bounds[2 * i], "upper": bounds[2 * i + 1]}
            for i, level in enumerate(options.levels)
        ],
    }


def standardised_residuals(history: History, prediction: Prediction) -> Floats:
    """One-step errors in standard deviations. NaN at gaps, and throughout an exact fit."""
    deviations = np.where(prediction.deviations > 0, prediction.deviations, np.nan)
    return (history.values - prediction.fitted) / deviations


@lru_cache(maxsize=64)
def interval_scores(levels: tuple[float, ...]) -> Floats:
    """A column of normal scores: the lower and the upper one of each level in turn."""
    lower = [NormalDist().inv_cdf((100 - level) / 200) for level in levels]
    return np.array([(score, -score) for score in lower]).reshape(-1, 1)


def _forecast(series: Series, future: Restored, options: ForecastOptions) -> Forecast:
    bounds = future.at(interval_scores(options.levels))
    return {
        "timestamps": series.timestamps(len(series.values), options.horizon),
        "point": future.median(),
        "mean": future.mean(),
        "intervals": [
            {"level": level, "lower": bounds[2 * i], "upper": bounds[2 * i + 1]}
            for i, level in enumerate(options.levels)
        ],
    }


def _summary(fitted: FittedModel) -> ModelSummary:
    summary, transform = fitted.model.describe(), fitted.preparation.transform
    summary["type"] = summary["type"] if fitted.is_fallback else fitted.type
    summary["season_length"], summary["transform"] = fitted.preparation.seasons, transform.name
    if transform.name == "boxcox":
        summary["boxcox_lambda"] = transform.power
    return summary


def _metrics(series: Series, history: History, prediction: Prediction, one_step: Floats) -> Metrics:
    height, sigma, count, parameters = prediction.likelihood
    aic, aicc, bic, hqic = criteria(height, parameters, count)
    scale = naive_error(series.values, history.season)
    mae, mse, rmse, mape, smape, mase, bias = error_measures(series.values, one_step, scale)
    return {
        "log_likelihood": height,
        "aic": aic,
        "aicc": aicc,
        "bic": bic,
        "hqic": hqic,
        "sigma2": sigma * sigma,
        "mae": mae,
        "mse": mse,
        "rmse": rmse,
        "mape": mape,
        "smape": smape,
        "mase": mase,
        "bias": bias,
    }
