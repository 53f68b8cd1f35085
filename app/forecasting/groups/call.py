"""Forecasting series and their groups at once, with everything in memory."""

from collections.abc import Callable, Sequence
from functools import partial

from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.groups.alignment import Extent, common_span
from app.forecasting.groups.hierarchy import Groupings, check_attributes
from app.forecasting.groups.reconciliation import Forecasted, Reconciler
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.batch import Outcome, forecast_batch, guarded
from app.forecasting.pipeline.report import ForecastOptions, report, updated
from app.forecasting.results import Result
from app.forecasting.series.series import Series


def forecast_with_groups(
    spec: Spec,
    series: Sequence[Series],
    groupings: Groupings,
    options: ForecastOptions,
    budget: Budget,
    *,
    threads: int = 1,
    unreadable: Sequence[Result] = (),
    keep_going: Callable[[Outcome], bool] = lambda _: True,
) -> tuple[list[Result], dict[str, list[Result]]]:
    """The reconciled result of each series, and by grouping, those of the groups.

    `unreadable` holds the failed results of inputs that could not be made into series.
    """
    if not groupings:
        alone = forecast_batch(
            spec, series, options, budget, threads=threads, keep_going=keep_going, keep_models=False
        )
        return [outcome.result for outcome in alone], {}
    limits, failures = budget.limits, [(r["id"], r.get("attributes", {})) for r in unreadable]
    attributes = [item.attributes for item in series] + [named for _, named in failures]
    check_attributes(groupings, {name for named in attributes for name in named})
    span = common_span(map(Extent.of, series))
    points = sum(span.length_of(item.timeline) for item in series)
    limits.enforce("max_unpacked_bytes", 8 * points, "The size in bytes of the aligned series")
    aligned = [span.aligned(item) for item in series]
    searched = [part for part in options.include if part == "candidates"]
    plain = ForecastOptions(options.horizon, options.levels, searched)
    outcomes = forecast_batch(spec, aligned, plain, budget, threads=threads, keep_going=keep_going)

    reconciler = Reconciler(spec, groupings, span, limits)
    for item, outcome in zip(aligned, outcomes, strict=True):
        reconciler.add(item, outcome.result)
    for failure in failures:
        reconciler.hierarchy.add_failure(*failure)
    adjustments, groups = reconciler.reconcile(plain, budget, threads)
    remaining = iter(adjustments)
    singles = [
        Forecasted(item, fitted, result, next(remaining) if "forecast" in result else None)
        for item, (fitted, result) in zip(aligned, outcomes, strict=True)
    ]

    def finished(item: Forecasted) -> Result:
        return _adjusted_result(item, options, budget.for_one_series())

    by_name: dict[str, list[Result]] = {name: [] for name in groupings}
    for name, group in groups:
        by_name[name].append(finished(group))
    return map_on_threads(finished, singles, threads), by_name


def _adjusted_result(item: Forecasted, options: ForecastOptions, budget: Budget) -> Result:
    series, fitted, result, adjustment = item
    if fitted is None or adjustment is None:
        return result
    if options.is_plain:
        adjustment.apply(result)
        return result
    work = partial(report, fitted, series, options, budget, lambda: result["candidates"])
    return updated(result, guarded(series.id, partial(work, adjustment=adjustment)))
