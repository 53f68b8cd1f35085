"""From a fitted model to the result that a caller gets."""

import math
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple, cast

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.distributions import Distribution
from app.forecasting.kernels.criteria import criteria, error_measures, naive_error
from app.forecasting.models.history import History
from app.forecasting.models.prediction import Prediction
from app.forecasting.pipeline.adjustment import Adjusted, Adjustment
from app.forecasting.pipeline.components import components
from app.forecasting.pipeline.decisions import Decisions
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.preprocessing.anomalies import Finding
from app.forecasting.results import (
    Anomaly,
    Candidate,
    Forecast,
    MemberName,
    Metrics,
    ModelSummary,
    Notice,
    Result,
    notice,
)
from app.forecasting.series.series import Series
from app.forecasting.statistics.residual_tests import diagnose_residuals

Part = Literal["candidates", "fitted", "diagnostics", "anomalies", "components", "total"]

_DEPEND_ON_THE_OPTIONS = {"regressors_filled", "holidays_unknown", "no_intervals"}  # Warnings.
_SET_BY_THE_CALLER = ("attributes", "refresh", "series_count")

_SHARED_PARTS: dict[str, tuple[MemberName, str]] = {
    "trees": ("global", "Boosted trees"),
    "network": ("global", "Neural network"),
    "pretrained": ("pretrained", "Pretrained network"),
}


class ForecastOptions(NamedTuple):
    """What a caller wants to know of the future."""

    horizon: int
    levels: tuple[float, ...] = (80.0, 95.0)
    include: Collection[Part] = ()
    quantiles: tuple[float, ...] = ()
    cumulative: bool = False
    aggregate: str | None = None  # A slower frequency.
    above: float | None = None
    below: float | None = None
    paths: int = 0
    history: int = 0  # How many of the latest values to repeat.

    @property
    def is_plain(self) -> bool:
        """Whether it asks for a forecast with intervals and nothing else."""
        return not self.include and self == ForecastOptions(self.horizon, self.levels, self.include)

    def reply_numbers(self, series: int, points: int) -> int:
        """At most how many numbers the results hold, for `series` with `points` in all."""
        sums = self.cumulative + (self.aggregate is not None)
        columns = (2 + 2 * len(self.levels) + len(self.quantiles)) * (1 + sums)
        columns += self.paths + 4 * ("components" in self.include)
        past = 2 * points * ("fitted" in self.include) + min(points, series * self.history)
        return series * self.horizon * columns + past


def report(
    fitted: FittedModel,
    series: Series,
    options: ForecastOptions,
    budget: Budget,
    candidates: Callable[[], list[Candidate]] = list,
    predicted: tuple[History, Prediction] | None = None,
    adjustment: Adjustment | None = None,
) -> Result:
    """The result of a fitted model on `series`, which may have grown since the fit.

    `predicted` is what `fitted.predict` gave, for a caller that has already needed it.
    """
    history, prediction = predicted or fitted.predict(series, options.horizon, budget)
    outcomes = fitted.outcomes(series, prediction)
    one_step = outcomes.restore(prediction.fitted)
    metrics = _metrics(series, history, prediction, one_step)
    future: Distribution = outcomes
    if adjustment:
        future = Adjusted(outcomes, outcomes.mean(), metrics["rmse"], adjustment)
    decisions = Decisions(
        series, prediction, future, options.horizon, options.levels, options.quantiles
    )
    ahead = decisions.forecast()
    # A new item that borrows from other series does more than continue its last values.
    is_fallback = fitted.is_fallback and not prediction.shares
    warnings = [w for w in fitted.warnings if w["code"] != "too_short" or not prediction.shares]
    result: Result = {
        "id": series.id,
        "status": "fallback" if is_fallback else "ok",
        "model": _summary(fitted, series, history, prediction),
        "metrics": metrics,
        "origin": series.timestamp(len(series.values) - 1),
        "forecast": ahead,
        "warnings": [
            *warnings,
            *fitted.preparation.warnings(series, history, options.horizon),
            *_interval_warnings(ahead),
        ],
    }
    if adjustment:
        result["adjustment"] = adjustment.shift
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
        result["anomalies"] = _anomalies(fitted.model.anomalies(history), fitted, series, history)
    if "components" in options.include:
        result["components"] = components(fitted, series, ahead["point"], budget)
    if options.history:
        latest = series.tail(options.history)
        times = latest.timestamps(0, len(latest.values))
        result["history"] = {"timestamps": times, "values": latest.values}
    _add_decisions(result, decisions, options)
    return result


def updated(earlier: Result, later: Result) -> Result:
    """A series reported again from the same fit, with what only the first report could know."""
    codes = _DEPEND_ON_THE_OPTIONS | {warning["code"] for warning in later["warnings"]}
    warnings = later["warnings"] + [w for w in earlier["warnings"] if w["code"] not in codes]
    kept = {key: value for key, value in earlier.items() if key in _SET_BY_THE_CALLER}
    return cast(Result, {**later, **kept, "warnings": warnings})


def _add_decisions(result: Result, decisions: Decisions, options: ForecastOptions) -> None:
    if "total" in options.include:
        result["total"] = decisions.total()
    if options.cumulative:
        result["cumulative"] = decisions.cumulative()
    if options.aggregate:
        result["aggregate"], warnings = decisions.aggregate(options.aggregate)
        result["warnings"] += warnings
    if (threshold := options.below if options.above is None else options.above) is not None:
        result["crossing"] = decisions.crossing(threshold, is_above=options.above is not None)
    if options.paths:
        result["paths"] = decisions.paths(options.paths)


def _interval_warnings(ahead: Forecast) -> list[Notice]:
    warnings = []
    if ahead["intervals"] and math.isnan(ahead["intervals"][0]["lower"].max()):
        message = "The data is too sparse to give a variance, so bounds are null."
        warnings.append(notice("no_intervals", message))
    return warnings


def _anomalies(
    findings: list[Finding], fitted: FittedModel, series: Series, history: History
) -> list[Anomaly]:
    invert = fitted.preparation.transform.invert
    return [
        {
            "kind": kind,
            "position": at,
            "timestamp": series.timestamp(at),
            "value": float(series.values[at]),
            "size": float(series.values[at] - invert(history.values[at : at + 1] - size)[0]),
            "length": length,
        }
        for at, kind, size, length in findings
    ]


def standardised_residuals(history: History, prediction: Prediction) -> Floats:
    """One-step errors in standard deviations. NaN at gaps, and throughout an exact fit."""
    deviations = np.where(prediction.deviations > 0, prediction.deviations, np.nan)
    return (history.values - prediction.fitted) / deviations


def _summary(
    fitted: FittedModel, series: Series, history: History, prediction: Prediction
) -> ModelSummary:
    summary, transform = described(fitted, prediction), fitted.preparation.transform
    summary["type"] = (
        summary["type"] if fitted.is_fallback and not prediction.shares else fitted.type
    )
    summary["season_length"], summary["transform"] = fitted.model.seasons(history), transform.name
    if outages := fitted.model.outages(history):
        summary["set_aside"] = _anomalies(outages, fitted, series, history)
    if transform.name == "boxcox":
        summary["boxcox_lambda"] = transform.power
    return summary


def described(fitted: FittedModel, prediction: Prediction) -> ModelSummary:
    """The model, with the other parts of a blend listed beside its local members."""
    summary, shares = fitted.model.describe(), prediction.shares
    if not shares:
        return summary
    members = summary["members"] if shares["local"] else []
    for member in members:
        member["weight"] *= shares["local"]
    for part, (kind, name) in _SHARED_PARTS.items():
        if part in shares:
            members.append({"type": kind, "name": name, "weight": shares[part], "member": kind})
    summary["members"] = members
    summary["name"] = f"Combination of {len(members)} models" if members[1:] else members[0]["name"]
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
        "mase_lag": history.season,
        "bias": bias,
    }
