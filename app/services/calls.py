"""Work that is done in one call and stores nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypedDict, TypeVar, final

import orjson

from app.errors import InvalidInput
from app.forecasting.budget import Budget
from app.forecasting.groups.call import forecast_with_groups
from app.forecasting.groups.hierarchy import Groupings, count_groups
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.batch import (
    Learning,
    Outcome,
    forecast_jobs,
    guarded,
    with_attributes,
)
from app.forecasting.pipeline.learning import learn
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.results import Result, Status
from app.forecasting.series.series import Series
from app.schemas.encoding import to_json
from app.schemas.forecasts import ForecastReply
from app.schemas.series import SeriesInput, check_total_size
from app.settings import Limits
from app.telemetry import count_fits

Answer = TypeVar("Answer", bound=Mapping[str, Any])


def for_each_series(
    work: Callable[[Sequence[Series]], Iterable[Answer]],
    inputs: Sequence[SeriesInput | Series],
    limits: Limits,
) -> list[Answer | Result]:
    """What `work` gives for each valid series, or why it failed. Refuses if all of them did."""
    items = _validated(inputs, limits)
    return _in_order(items, work([item for item in items if isinstance(item, Series)]))


def _validated(inputs: Sequence[SeriesInput | Series], limits: Limits) -> list[Series | Result]:
    """Each input as a series, or as a result that says why it is none."""
    limits.enforce("max_series_per_call", len(inputs), "The number of series", "series")
    check_total_size((item for item in inputs if isinstance(item, SeriesInput)), limits)
    return [item if isinstance(item, Series) else _read(item, limits) for item in inputs]


def _in_order(
    items: Sequence[Series | Result], of_series: Iterable[Answer]
) -> list[Answer | Result]:
    done = iter(of_series)
    outcomes = [next(done) if isinstance(item, Series) else item for item in items]
    count_fits("call", (outcome.get("status", "ok") for outcome in outcomes))
    errors = [outcome.get("error") for outcome in outcomes]
    if all(errors) and (first := errors[0]):
        causes = [
            (f"series.{i}", error["message"]) for i, error in enumerate(errors[:100]) if error
        ]
        prefix = "Every series failed. The first: " if len(errors) > 1 else ""
        raise InvalidInput(prefix + first["message"], code=first["code"], causes=causes)
    return outcomes


def _read(item: SeriesInput, limits: Limits) -> Series | Result:
    read = guarded(item.id or "", partial(item.to_series, limits))
    return read if isinstance(read, Series) else with_attributes(read, item.attributes)


def check_forecast_options(
    options: ForecastOptions, limits: Limits, series: int = 1, points: int = 0
) -> None:
    """Refuse, before any work, a horizon or a reply that would be too large."""
    limits.enforce("max_horizon", options.horizon, "The horizon", "horizon")
    numbers = options.reply_numbers(series, points)
    limits.enforce("max_reply_numbers", numbers, "The count of numbers in the reply")


def _checked_for_forecast(
    inputs: Sequence[SeriesInput | Series],
    groupings: Groupings,
    options: ForecastOptions,
    limits: Limits,
) -> list[Series | Result]:
    count = len(inputs) + count_groups(groupings, [item.attributes or {} for item in inputs])
    items = _validated(inputs, limits)
    points = sum(len(item.values) for item in items if isinstance(item, Series))
    check_forecast_options(options, limits, count, points * count // len(inputs))
    return items


def forecast_all(
    spec: Spec,
    inputs: Sequence[SeriesInput | Series],
    groupings: Groupings,
    options: ForecastOptions,
    budget: Budget,
    threads: int,
) -> ForecastReply:
    items = _checked_for_forecast(inputs, groupings, options, budget.limits)
    series = [item for item in items if isinstance(item, Series)]
    unreadable = [item for item in items if not isinstance(item, Series)]
    results, groups = forecast_with_groups(
        spec, series, groupings, options, budget, threads=threads, unreadable=unreadable
    )
    reply: ForecastReply = {"results": _in_order(items, results)}
    return {**reply, "groups": groups} if groups else reply


def forecast_as_json(
    spec: Spec,
    inputs: Sequence[SeriesInput | Series],
    options: ForecastOptions,
    budget: Budget,
    threads: int,
) -> list[orjson.Fragment | Result]:
    """The results of series without groups, each written by the core that computed it.

    As objects, they would take longer to come back from a worker process than to write.
    """
    items = _checked_for_forecast(inputs, {}, options, budget.limits)
    series = [item for item in items if isinstance(item, Series)]
    learning = Learning(learn(spec, series, budget, threads))
    jobs = list(map(_JsonJob, series))
    written = forecast_jobs(spec, jobs, options, budget, learning=learning, threads=threads)
    return [
        result if "id" in result else orjson.Fragment(result["json"])
        for result in _in_order(items, written)
    ]


@final
class _Written(TypedDict):
    status: Status
    json: bytes


class _JsonJob(NamedTuple):
    series: Series

    def previous(self) -> None:
        return None

    def pack(self, outcome: Outcome, learning: Learning, budget: Budget) -> _Written | Result:
        result = outcome.result
        if "error" in result:  # The call is refused with these, if there are no others.
            return result
        return {"status": result["status"], "json": to_json(result)}
