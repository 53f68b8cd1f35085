"""Refreshing one series at the cheapest tier that keeps its forecast good.

`advance` filters the new points with the estimates held fixed, `refit` estimates the same form
again, and `reselect` searches anew.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from app.errors import ForecastdError, InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.fitting import FittedModel, fit
from app.forecasting.models.base import History, Prediction, Spec
from app.forecasting.pipeline import Outlook, report
from app.forecasting.results import Action, Interval, Result, Surprise, failed, notice
from app.forecasting.series import Series

# How much a series may grow before its estimates, and then its form, are out of date.
REFIT_GROWTH, RESELECT_GROWTH = 0.15, 0.5
SPIKE = 4.0  # In standard deviations of the one-step error.
BEYOND_ROUNDING = 1e6  # Only a model whose deviation is mere rounding misses by so many.
DRIFT = 3.0  # The normal score at which recent errors are too one-sided or too large.
MIN_RECENT, USUAL_RECENT = 3, 12


class Previous(NamedTuple):
    """A series in the run before."""

    fitted: FittedModel | None  # None if it failed.
    length: int
    intervals: list[Interval]  # As issued.
    is_corrected: bool = False  # Its past has changed since the model was estimated.
    has_moved: bool = False  # Points were put before its start, so positions no longer match.


class Decision(NamedTuple):
    action: Action
    reason: str


class Refreshed(NamedTuple):
    fitted: FittedModel | None  # A failed series keeps a sound model, to go on from next time.
    result: Result


def refresh(
    spec: Spec,
    series: Series,
    previous: Previous | None,
    mode: Action | Literal["auto"],
    outlook: Outlook,
    budget: Budget,
) -> Refreshed:
    """Bring a series' forecast up to date. What goes wrong with it goes into its result."""
    decision = _forced(previous, mode)
    fitted = previous.fitted if previous and not previous.has_moved else None
    predicted, spikes = None, []
    try:
        if previous and fitted and (decision is None or decision.action in ("advance", "refit")):
            try:
                # Without future regressors, the model can still be brought up to date.
                horizon = outlook.horizon if _covers(series, outlook.horizon) else 0
                advanced = fitted.predict(series, horizon, budget)
                first, errors = _recent_errors(*advanced, previous.length)
                new = enumerate(errors[previous.length - first :], previous.length)
                spikes = [position for position, error in new if abs(error) > SPIKE]
                since = errors[max(fitted.selected_at - first, 0) :]
                decision = decision or decide(previous, fitted, len(series.values), since, spikes)
                if decision.action == "refit":
                    fitted = fitted.refit(series, budget)
                elif decision.action == "advance" and horizon:
                    predicted = advanced
            except InvalidInput as error:
                if mode != "auto":
                    raise
                decision = Decision("reselect", f"The model no longer applies. {error.message}")
        if fitted is None or decision is None or decision.action in ("select", "reselect"):
            fitted = None
            fitted, _ = fit(spec, series, budget)
        result = report(fitted, series, outlook, budget, predicted=predicted)
    except ForecastdError as error:
        result = failed(series.id, error)
        fitted = fitted if error.code == "missing_future_regressors" else None
    action, reason = decision or Decision("advance", "The new points could not be judged.")
    result["refresh"] = {
        "action": action,
        "reason": reason,
        "new_points": len(series.values) - (previous.length if previous else 0),
        "outside_interval": _surprises(series, previous) if previous else [],
    }
    if spikes:
        message = f"{_spike_label(series, spikes)} lies far from what the model expected."
        result["warnings"] = [*result["warnings"], notice("new_spike", message)]
    return Refreshed(fitted, result)


def _forced(previous: Previous | None, mode: Action | Literal["auto"]) -> Decision | None:
    """The decision, if it does not depend on the new points."""
    if previous is None:
        return Decision("select", "There is no earlier fit of this spec to this series.")
    if previous.fitted is None:
        return Decision("select", "The series failed in the run before.")
    if previous.has_moved:
        return Decision("reselect", "Points were added before the start of the series.")
    return None if mode == "auto" else Decision(mode, f"The run's mode is {mode}.")


def decide(
    previous: Previous, fitted: FittedModel, length: int, errors: list[float], spikes: list[int]
) -> Decision:
    """What `auto` does. `errors` are the recent standardised ones since the form was chosen."""
    if length == previous.length and not previous.is_corrected and not _is_stale(fitted, length):
        return Decision("advance", "There are no new points.")
    if fitted.is_fallback:
        return Decision("reselect", "The model was a fallback, and the series has changed.")
    if any(abs(error) > BEYOND_ROUNDING for error in errors):
        return Decision("reselect", "The model fitted exactly, and the new points depart from it.")
    if symptom := drift(errors):
        return Decision("reselect", symptom)
    if length >= fitted.selected_at * (1 + RESELECT_GROWTH):
        growth = f"from {fitted.selected_at} to {length} points"
        return Decision("reselect", f"The series has grown {growth} since the model was chosen.")
    if previous.is_corrected:
        return Decision("refit", "The past was corrected.")
    if spikes:
        return Decision("refit", "A new point is a spike.")
    if _is_stale(fitted, length):
        growth = f"from {fitted.estimated_at} to {length} points"
        return Decision("refit", f"The series has grown {growth} since the last estimate.")
    return Decision("advance", "The new points agree with the model.")


def _is_stale(fitted: FittedModel, length: int) -> bool:
    return length - fitted.estimated_at >= fitted.estimated_at * REFIT_GROWTH


def drift(errors: list[float]) -> str | None:
    """How the errors show drift, if they do. Each is capped, so that one spike is not drift."""
    capped = [min(max(error, -DRIFT), DRIFT) for error in errors if not math.isnan(error)]
    if (count := len(capped)) < MIN_RECENT:
        return None
    # In a long stretch even a harmless fault is significant, so it must also be of some size.
    weight = min(count, 2 * USUAL_RECENT)
    mean, square = sum(capped) / count, sum(error * error for error in capped) / count
    if abs(mean) * math.sqrt(weight) > DRIFT:
        side = "above" if mean > 0 else "below"
        return f"Drift: the last {count} points ran {side} their predictions."
    # The cube root of a chi-square is nearly normal (Wilson and Hilferty 1931).
    variance = 2 / (9 * weight)
    if square ** (1 / 3) - (1 - variance) > DRIFT * math.sqrt(variance):
        return f"Drift: the last {count} errors were much larger than the model expects."
    return None


def _covers(series: Series, horizon: int) -> bool:
    n = len(series.values)
    return all(
        np.count_nonzero(~np.isnan(column[n : n + horizon])) == horizon
        for column in series.regressors.values()
    )


def _recent_errors(history: History, prediction: Prediction, known: int) -> tuple[int, list[float]]:
    """The first recent position, and the one-step errors from there, in standard deviations."""
    first = max(min(known, len(history.values) - USUAL_RECENT), 0)
    columns = (history.values, prediction.fitted, prediction.deviations)
    errors = []
    for value, expected, deviation in zip(*(c[first:].tolist() for c in columns), strict=True):
        if math.isclose(value, expected):  # Rounding must not count against an exact fit.
            errors.append(0.0)
        else:
            errors.append(
                (value - expected) / deviation if deviation else (value - expected) * math.inf
            )
    return first, errors


def _surprises(series: Series, previous: Previous) -> list[Surprise]:
    if previous.has_moved or not previous.intervals:
        return []
    widest = max(previous.intervals, key=lambda interval: interval["level"])
    values = series.values[previous.length : previous.length + len(widest["lower"])].tolist()
    points = enumerate(zip(values, widest["lower"], widest["upper"], strict=False), previous.length)
    return [
        {
            "position": position,
            "timestamp": series.timestamp(position),
            "value": value,
            "level": widest["level"],
            "lower": lower,
            "upper": upper,
        }
        for position, (value, lower, upper) in points
        if lower is not None and upper is not None and (value < lower or value > upper)
        if not (math.isclose(value, lower) or math.isclose(value, upper))
    ]


def _spike_label(series: Series, positions: list[int]) -> str:
    first = positions[0]
    place = series.timestamp(first) or f"position {first}"
    others = f", like {len(positions) - 1} more," if len(positions) > 1 else ""
    return f"The value {series.values[first]:g} at {place}{others}"
