"""Refreshing one series at the cheapest tier that keeps its forecast good.

`advance` filters the new points with the estimates held fixed, `refit` estimates the same form
again, and `reselect` searches anew.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from app.errors import ForecastdError, InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.kernels.anomalies import SETTLING_POINTS
from app.forecasting.models.auto.zeros import has_ended, is_sparse, launch
from app.forecasting.models.history import History
from app.forecasting.models.prediction import Prediction
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.fitting import LOCAL_TYPES, FittedModel, fit
from app.forecasting.pipeline.learning import NOTHING_LEARNED, Learned
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.preprocessing.seasonal_profiles import usable_seasons
from app.forecasting.results import Action, Interval, Result, Surprise, failed, notice
from app.forecasting.series.series import Series

# How much a series may grow before its estimates, and then its form, are out of date.
REFIT_GROWTH, RESELECT_GROWTH = 0.15, 0.5
REWRITTEN = 0.2  # The share of corrected points that makes it another series.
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
    has_moved: bool = False  # It has another start or is shorter, so positions do not match.
    rewritten: float = 0.0  # The share of its points that have changed since.


def rewritten_share(before: Series, now: Series, length: int) -> float:
    """Of the first `length` points."""
    if before is now or not length:
        return 0.0
    old, new = before.values[:length], now.values[:length]
    return float(np.mean((old != new) & ~(np.isnan(old) & np.isnan(new))))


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
    options: ForecastOptions,
    budget: Budget,
    learned: Learned = NOTHING_LEARNED,
) -> Refreshed:
    """Bring a series' forecast up to date. What goes wrong with it goes into its result."""
    decision = _forced(spec, series, previous, mode)
    fitted = previous.fitted if previous else None
    predicted, spikes = None, []
    try:
        if previous and fitted and (decision is None or decision.action in ("advance", "refit")):
            try:
                # Without future regressors, the model can still be brought up to date.
                horizon, preparation = options.horizon, fitted.preparation
                if preparation.fill == "none" and preparation.lacking_regressors(series, horizon):
                    horizon = 0
                fitted = learned.joined(fitted, series)
                advanced = fitted.predict(series, horizon, budget)
                errors = _recent_errors(*advanced, previous.length)
                spikes = _spikes(errors, previous.length, len(series.values))
                decision = decision or decide(previous, fitted, advanced[0], errors)
                if decision.action == "advance" and _has_old_repairs(previous, fitted, advanced[0]):
                    decision = Decision("refit", "The past was corrected since it was repaired.")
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
        before, fitted = fitted, learned.completed(spec, fitted, series, budget)
        result = report(
            fitted, series, options, budget, predicted=predicted if fitted is before else None
        )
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


def _forced(
    spec: Spec, series: Series, previous: Previous | None, mode: Action | Literal["auto"]
) -> Decision | None:
    """The decision, if it does not depend on the new points."""
    if previous is None:
        return Decision("select", "There is no earlier fit of this spec to this series.")
    if previous.fitted is None:
        return Decision("select", "The series failed in the run before.")
    if previous.has_moved:
        return Decision("reselect", "The series has another start, or has become shorter.")
    if not previous.fitted.preparation.follows(spec, series):
        return Decision("reselect", "The series has other regressors, events or exclusions now.")
    if previous.fitted.is_outdated and mode == "auto":
        return Decision("reselect", "An earlier release chose the model, by another method.")
    return None if mode == "auto" else Decision(mode, f"The run's mode is {mode}.")


def _has_old_repairs(previous: Previous, fitted: FittedModel, history: History) -> bool:
    """`auto` repairs spikes and shifts by their position, which would spoil corrected values."""
    return (
        previous.is_corrected
        and fitted.type in LOCAL_TYPES
        and bool(fitted.model.anomalies(history))
    )


def decide(
    previous: Previous, fitted: FittedModel, history: History, errors: dict[int, float]
) -> Decision:
    """What `auto` does. `errors` are the recent standardised ones, by position."""
    # A series' age counts from its first value, or from its launch.
    length, start = len(history.values), max(history.first_known, launch(history))
    age, selected, estimated = (
        n - start for n in (length, fitted.selected_at, fitted.estimated_at)
    )
    is_stale = age - estimated >= estimated * REFIT_GROWTH
    if length == previous.length and not previous.is_corrected and not is_stale:
        return Decision("advance", "There are no new points.")
    if fitted.is_fallback:
        return Decision("reselect", "The model was a fallback, and the series has changed.")
    first = max(min(previous.length, length - USUAL_RECENT), fitted.selected_at)
    since = [error for position, error in errors.items() if position >= first]
    if any(abs(error) > BEYOND_ROUNDING for error in since):
        return Decision("reselect", "The model fitted exactly, and the new points depart from it.")
    if symptom := drift(since):
        return Decision("reselect", symptom)
    if age >= selected * (1 + RESELECT_GROWTH):
        growth = f"from {max(selected, 0)} to {age} points"
        return Decision("reselect", f"The series has grown {growth} since the model was chosen.")
    if previous.rewritten > REWRITTEN:
        return Decision("reselect", f"{previous.rewritten:.0%} of the past was corrected.")
    if change := _change_of_kind(history.after(start), selected):
        return Decision("reselect", change)
    if previous.is_corrected:
        return Decision("refit", "The past was corrected.")
    if _spikes(errors, previous.length, length):
        return Decision("refit", "A new point is a spike.")
    if _spikes(errors, fitted.estimated_at - SETTLING_POINTS, fitted.estimated_at):
        return Decision("refit", "The last estimate ended on a spike, which later points explain.")
    if is_stale:
        growth = f"from {estimated} to {age} points"
        return Decision("refit", f"The series has grown {growth} since the last estimate.")
    return Decision("advance", "The new points agree with the model.")


def _change_of_kind(now: History, selected_at: int) -> str | None:
    """What the search went by, and no longer holds."""
    then = now._replace(values=now.values[:selected_at])
    if usable_seasons(now.seasons, now.values) != usable_seasons(then.seasons, then.values):
        return "The series has become long enough for a season."
    if (is_sparse(now), has_ended(now)) != (is_sparse(then), has_ended(then)):
        return "The series has ended or become sparse, or has stopped being so."
    return None


def _spikes(errors: dict[int, float], first: int, end: int) -> list[int]:
    return [at for at, error in errors.items() if first <= at < end and abs(error) > SPIKE]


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


def _recent_errors(history: History, prediction: Prediction, known: int) -> dict[int, float]:
    """By position, the one-step errors in standard deviations, from a little before `known`."""
    first = max(min(known - SETTLING_POINTS, len(history.values) - USUAL_RECENT), 0)
    columns = (history.values, prediction.fitted, prediction.deviations)
    rows = zip(*(column[first:].tolist() for column in columns), strict=True)
    errors = {}
    for at, (value, expected, deviation) in enumerate(rows, first):
        if math.isclose(value, expected):  # Rounding must not count against an exact fit.
            errors[at] = 0.0
        else:
            errors[at] = (
                (value - expected) / deviation if deviation else (value - expected) * math.inf
            )
    return errors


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
