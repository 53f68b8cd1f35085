"""The forecasts of groups, and the adjustments that make them and their series add up."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.groups.alignment import Span
from app.forecasting.groups.effects import is_used, own_effect
from app.forecasting.groups.hierarchy import EFFECT, Group, Groupings, Hierarchy
from app.forecasting.models.auto.specs import AutoSpec, LocalSpec
from app.forecasting.models.spec import RegressionSpec, Spec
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
    """The spec for the summed series.

    A bound on each series is not one on their sum, and what is meant for some series only reaches
    their groups as part of the `own_effect`.
    """
    changes: dict[str, object] = {
        "floor": None,
        "ceiling": None,
        "exclude": [x for x in spec.exclude if x.is_for_all],
    }
    if isinstance(spec, RegressionSpec):
        changes["events"] = [event for event in spec.events if event.is_for_all]
    spec = spec.model_copy(update=changes)
    if isinstance(spec, LocalSpec):  # What was learned from the series does not hold for sums.
        options = {name: getattr(spec, name) for name in LocalSpec.model_fields}
        return AutoSpec(**options | {"type": "auto"}, members=["local"])
    return spec


class Reconciler:
    """Takes each series with its result, then forecasts the groups and reconciles."""

    def __init__(self, spec: Spec, groupings: Groupings, span: Span, limits: Limits) -> None:
        self._spec, self.hierarchy = spec, Hierarchy(groupings, span, limits)
        self._means: list[Floats] = []
        self._variances: list[Floats] = []
        self._bounds: list[tuple[float, float]] = []

    def add(self, series: Series, result: Result) -> None:
        """`series` reaches the span's end, and `result` is its unadjusted forecast from there."""
        if "forecast" not in result:
            self.hierarchy.add_failure(series.id, series.attributes)
            return
        mean, bounds = _mean_of(result), bounds_of(self._spec, series)
        self.hierarchy.add(series, own_effect(self._spec, series, result))
        self._means.append(mean)
        self._variances.append(_series_variances(series, mean, _error_variance(result), bounds[0]))
        self._bounds.append(bounds)

    def reconcile(
        self, options: ForecastOptions, budget: Budget, threads: int = 1
    ) -> tuple[list[Adjustment], list[tuple[str, Forecasted]]]:
        """An adjustment for each series that has a forecast, and each group under its name.

        The series are in the order added. The groups' results are not yet adjusted.
        """
        from scipy.sparse import csr_array  # Loading these takes a tenth of a second.

        from app.forecasting.groups.least_squares import Estimates, reconciled_means

        if not (groups := self.hierarchy.groups()):
            return [], []
        histories = [group.series() for group in groups]
        spec, shape = group_spec(self._spec), (-1, options.horizon)
        outcomes = forecast_batch(spec, histories, options, budget, threads=threads)
        columns = np.concatenate([np.frombuffer(group.members, np.intc) for group in groups])
        row_ends = np.cumsum([0, *(len(group.members) for group in groups)])
        size = len(groups), len(self._means)
        summing = csr_array((np.ones(len(columns)), columns, row_ends), size)
        series = Estimates(np.reshape(self._means, shape), np.reshape(self._variances, shape))
        summed = Estimates(*_group_estimates(histories, outcomes, summing @ series.variances))
        means = reconciled_means(summing, series, summed, np.reshape(self._bounds, (-1, 2)), budget)
        of_series = zip(means, means - series.means, self._bounds, strict=True)
        return (
            [Adjustment(mean, shift, *bounds) for mean, shift, bounds in of_series],
            list(map(self._finished, groups, outcomes, summing @ means)),
        )

    def _finished(self, group: Group, outcome: Outcome, mean: Floats) -> tuple[str, Forecasted]:
        series, count, (fitted, result) = group.series(), len(group.members), outcome
        adjustment = None
        if not count:
            error = InvalidInput("Every series of the group failed.", code="failed_series")
            fitted, result = None, failed(group.id, error)
        elif "forecast" in result:
            bounds = bounds_of(self._spec, series, count)
            adjustment = Adjustment(mean, mean - _mean_of(result), *bounds)
        result["attributes"], result["series_count"] = dict(group.attributes), count
        result["warnings"] = result["warnings"] + group.warnings()
        return group.name, Forecasted(series, fitted, result, adjustment)


def _effect_left_out(group: Series, result: Result) -> Floats | float:
    """The future effect of a group's series, if it was too faint in the sum for its model to use.

    One item's promotion hardly shows in a store's past, and still adds to its future.
    """
    if not group.regressors or is_used(EFFECT, result):
        return 0.0
    past, future = np.split(group.regressors[EFFECT], [len(group.values)])
    return np.asarray(future - past[-len(past) // 4 :].mean())


def _mean_of(result: Result) -> Floats:
    """Small enough to be squared."""
    return np.minimum(np.maximum(as_floats(result["forecast"]["mean"]), -1e120), 1e120)


def _error_variance(result: Result) -> float:
    """Of one step ahead. A series that is too short to have errors may be off by its whole size."""
    error = result["metrics"]["mse"]
    return error if error is not None and math.isfinite(error) else _mean_of(result)[0] ** 2


def _series_variances(series: Series, mean: Floats, error: float, floor: float) -> Floats:
    """For each step, the variance that says how far its mean may be moved."""
    variances = np.where(mean == 0, 0.0, error)  # A closed day stays closed.
    known = series.values[~np.isnan(series.values)]
    if floor > -math.inf and (usual := known.sum() / len(known) - floor) > 0:
        # As with counts, the variance follows the level. So a series that has died down stays so.
        variances *= np.maximum(mean - floor, 0) / usual
    return variances


def _group_estimates(
    histories: Sequence[Series], outcomes: Sequence[Outcome], of_series: Floats
) -> tuple[Floats, Floats]:
    """The groups' means, and their variances. `of_series` is the sum of their series' variances.

    A group's own errors include what its series have in common, and that sum leaves it out, so
    weighing the two as they are trusts the series too much. Half their geometric mean was chosen
    on the six panels of the groups benchmark.
    """
    means, variances = np.zeros(of_series.shape), np.full(of_series.shape, np.inf)
    for row, (history, (_, result)) in enumerate(zip(histories, outcomes, strict=True)):
        if "forecast" in result:
            means[row] = _mean_of(result) + _effect_left_out(history, result)
            variances[row] = math.sqrt(_error_variance(result)) * np.sqrt(of_series[row]) / 2
    return means, variances
