"""What a series knows that its groups do not: its regressors, its events and its stock-outs.

Summed over a group, their effect becomes the group's one regressor. Without it the group's forecast
would know of no promotion, and reconciling would take the promotion out of the series too.
"""

from dataclasses import replace

import numpy as np

from app.forecasting.arrays import Floats, zero_gaps
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.models.spec import RegressionSpec, Spec
from app.forecasting.preprocessing.events import events_of, exclusions_of, without_excluded
from app.forecasting.preprocessing.gaps import with_gaps_estimated
from app.forecasting.results import Result
from app.forecasting.series.series import Series, padded

_REGRESSION_POINTS = 2_000


def is_used(name: str, result: Result) -> bool:
    """Whether the model behind a result has a term for this regressor or event."""
    model = result["model"]
    terms = [term["name"] for term in model["coefficients"] if term["value"]]
    return any(f"{term} ".startswith(f"{name} ") for term in terms + model.get("closed", []))


def own_effect(spec: Spec, series: Series, result: Result) -> Floats | None:
    """Roughly what they add to the series, from its start through the result's horizon."""
    future_regressors, horizon = (
        result.get("future_regressors", {}),
        len(result["forecast"]["mean"]),
    )
    if not (
        isinstance(spec, RegressionSpec) and (future_regressors or spec.events or spec.exclude)
    ):
        return None
    n = len(series.values)
    effect = np.zeros(n + horizon)
    if excluded := exclusions_of(series, [x for x in spec.exclude if not x.is_for_all]):
        actual = with_gaps_estimated(series)
        series = replace(series, values=without_excluded(series, excluded))
        effect[:n] = actual - with_gaps_estimated(series)
    causes = [
        bridge_gaps(np.append(padded(series.regressors[name], n), future))
        for name, future in future_regressors.items()
        if is_used(name, result)
    ]
    for event in events_of(series, [event for event in spec.events if not event.is_for_all]):
        rows = zip(event.names, event.rows(series.timeline, n + horizon), strict=True)
        causes += [row for name, row in rows if is_used(name, result)]
    if causes:
        effect += _explained(series.values, np.array(causes))
    return effect if effect.any() else None


def _explained(values: Floats, causes: Floats) -> Floats:
    """What the `causes`, which go on beyond the values, add to them by least squares."""
    n = len(values)
    causes = zero_gaps(causes - causes[:, :n].mean(axis=1, keepdims=True))
    # Changes, unlike levels, do not credit a trend to the causes.
    changes = np.diff(values[-_REGRESSION_POINTS:])
    is_known = ~np.isnan(changes)
    design = np.diff(causes[:, :n][:, -_REGRESSION_POINTS:])[:, is_known]
    sizes = np.abs(design).max(axis=1, initial=0)
    sizes[sizes == 0] = np.inf
    design /= sizes[:, np.newaxis]
    # A slight ridge, since causes may be constant or repeat each other.
    ridge = 0.1 * np.eye(len(causes))
    slopes = np.linalg.solve(design @ design.T + ridge, design @ changes[is_known])
    return np.asarray((slopes / sizes) @ causes)
