"""The forecasts of groups, and the adjustments that make them and their series add up."""

import math
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.groups.alignment import Span
from app.forecasting.groups.hierarchy import Group, Groupings, Hierarchy
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.adjustment import Adjustment
from app.forecasting.pipeline.batch import Outcome, forecast_batch
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.results import Result, failed
from app.forecasting.series.series import Series
from app.settings import Limits


class Forecasted(NamedTuple):
    """A series or a group, with all that is needed to report it."""

    series: Series
    fitted: FittedModel | None
    result: Result
    adjustment: Adjustment | None


def bounds_of(spec: Spec, series: Series, count: int = 1) -> tuple[float, float]:
    """The floor and the ceiling of a series, or of a group of `count` series."""
    natural = 0.0 if np.fmin.reduce(series.values) >= 0 else -math.inf
    ceiling = math.inf if spec.ceiling is None else spec.ceiling * count
    return min(natural, ceiling) if spec.floor is None else spec.floor * count, ceiling


def group_spec(spec: Spec) -> Spec:
    """The spec for the summed series. A bound on each series is not one on their sum."""
    return spec.model_copy(update={"floor": None, "ceiling": None})


class Reconciler:
    """Takes each series with its result, then forecasts the groups and reconciles."""

    def __init__(self, spec: Spec, groupings: Groupings, span: Span, limits: Limits) -> None:
        self._spec, self.hierarchy = spec, Hierarchy(groupings, span, limits)
        self._estimates: list[tuple[Floats, Floats]] = []
        self._bounds: list[tuple[float, float]] = []

    def add(self, series: Series, result: Result) -> None:
        """`series` reaches the span's end, and `result` is its unadjusted forecast from there."""
        if "forecast" not in result:
            self.hierarchy.add_failure(series.id, series.attributes)
            return
        horizon = len(result["forecast"]["mean"])
        self.hierarchy.add(series, result.get("future_regressors", {}), horizon)
        self._bounds.append(bounds := bounds_of(self._spec, series))
        self._estimates.append(_estimate(series, result, bounds[0]))

    def reconcile(
        self, options: ForecastOptions, budget: Budget, threads: int = 1
    ) -> tuple[list[Adjustment], list[tuple[str, Forecasted]]]:
        """An adjustment for each series that has a forecast, and each group under its name.

        The series are in the order added. The groups' results are not yet adjusted.
        """
        from scipy.sparse import csr_array  # Loading these takes a tenth of a second.

        from app.forecasting.groups.least_squares import Estimates, reconciled_means

        groups = self.hierarchy.groups()
        histories = [group.series() for group in groups]
        outcomes = forecast_batch(
            group_spec(self._spec), histories, options, budget, threads=threads
        )
        if not self._estimates:
            return [], [self._finished(g, o, None) for g, o in zip(groups, outcomes, strict=True)]
        series = Estimates(*map(np.array, zip(*self._estimates, strict=True)))
        shape = len(groups), series.means.shape[1]
        summed = Estimates(np.zeros(shape), np.full(shape, np.inf))
        for row, (group, (_, result)) in enumerate(zip(groups, outcomes, strict=True)):
            if "forecast" in result:
                floor, _ = bounds_of(self._spec, history := group.series(), len(group.members))
                summed.means[row], summed.variances[row] = _estimate(history, result, floor)
        columns = np.concatenate([np.frombuffer(group.members, np.intc) for group in groups])
        row_ends = np.cumsum([0, *(len(group.members) for group in groups)])
        summing = csr_array(
            (np.ones(len(columns)), columns, row_ends), (len(groups), len(series.means))
        )
        summed = summed._replace(
            variances=group_variances(summed.variances, summing @ series.variances)
        )
        means = reconciled_means(summing, series, summed, np.array(self._bounds), budget)
        shifts = zip(means - series.means, self._bounds, strict=True)
        group_shifts = zip(groups, outcomes, summing @ means - summed.means, strict=True)
        return (
            [Adjustment(shift, *bounds) for shift, bounds in shifts],
            [self._finished(*group) for group in group_shifts],
        )

    def _finished(
        self, group: Group, outcome: Outcome, shift: Floats | None
    ) -> tuple[str, Forecasted]:
        series, count, (fitted, result) = group.series(), len(group.members), outcome
        adjustment = None
        if not count and group.failed:
            error = InvalidInput("Every series of the group failed.", code="failed_series")
            fitted, result = None, failed(group.id, error)
        elif "forecast" in result and shift is not None:
            adjustment = Adjustment(shift, *bounds_of(self._spec, series, count))
        result["attributes"], result["series_count"] = dict(group.attributes), count
        result["warnings"] = result["warnings"] + group.warnings()
        return group.name, Forecasted(series, fitted, result, adjustment)


def group_variances(own: Floats, of_series: Floats) -> Floats:
    """The variances that weigh the groups, from their own and the sum of their series'.

    A group's own variance includes what its series have in common, and theirs leave it out, so
    weighing the two as they are trusts the series too much. Tuned on the panels with groups.
    """
    with np.errstate(invalid="ignore"):  # Infinity stays infinite or NaN, and either is ignored.
        return np.asarray(np.sqrt(own) * np.sqrt(of_series) / 2)


def _estimate(series: Series, result: Result, floor: float) -> tuple[Floats, Floats]:
    """Each step's mean, and the variance that says how far it may be moved."""
    mean, error = (
        as_floats(result["forecast"]["mean"]).clip(-1e120, 1e120),
        result["metrics"]["mse"],
    )
    if error is None or not math.isfinite(error):  # The series is too short to have errors.
        return mean, mean * mean
    variance = np.where(mean == 0, 0.0, error)  # A closed day stays closed.
    if floor > -math.inf and (usual := np.nanmean(series.values) - floor) > 0:
        # As with counts, the variance follows the level. So a series that has died down stays so.
        variance *= np.maximum(mean - floor, 0) / usual
    return mean, variance
