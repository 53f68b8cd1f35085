"""The engine's entry point: from a batch of series to a result for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from app.errors import ForecastdError
from app.forecasting.budget import Budget
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.parallel import explained, map_on_cores
from app.forecasting.pipeline.refresh import Previous, refresh
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.results import Action, Result, failed
from app.forecasting.series.attributes import Attributes
from app.forecasting.series.series import Series

Value = TypeVar("Value", bound=Mapping[str, Any] | Series)


class Outcome(NamedTuple):
    fitted: FittedModel | None
    result: Result


class EarlierRun(NamedTuple):
    """What a refresh goes on from."""

    previous: Sequence[Previous | None]  # One for each series of the batch.
    mode: Action | Literal["auto"] = "auto"


def guarded(series_id: str, work: Callable[[], Value]) -> Value | Result:
    """What `work` gives, or a failed result. One bad series never fails the others."""
    try:
        return work()
    except Exception as error:
        return failed(series_id, explained(error))


def with_attributes(result: Result, attributes: Attributes | None) -> Result:
    """Every result repeats its series' attributes, a failed one too."""
    if attributes:
        result["attributes"] = dict(attributes)
    return result


def forecast_batch(
    spec: Spec,
    series: Sequence[Series],
    options: ForecastOptions,
    budget: Budget,
    *,
    threads: int = 1,
    earlier: EarlierRun | None = None,
    keep_going: Callable[[Outcome], bool] = lambda _: True,
    keep_models: bool = True,
) -> list[Outcome]:
    """Fit each series, or refresh it from an `earlier` run, and forecast it, on `threads` cores.

    `keep_going` sees each outcome. Once it returns False no further series is begun, and the
    outcomes are those of the first series only. A caller that needs only the results saves time
    and memory with `keep_models=False`.
    """
    previous = earlier.previous if earlier else [None] * len(series)
    return map_on_cores(
        _Work(spec, options, earlier.mode if earlier else None, keep_models),
        list(zip(series, previous, strict=True)),
        budget,
        failure=_failure,
        cores=threads,
        threads=spec.useful_threads([len(item.values) for item in series], threads),
        keep_going=keep_going,
    )


@dataclass(frozen=True)
class _Work:
    """What is done with each series. Its fields go to each worker process once."""

    spec: Spec
    options: ForecastOptions
    mode: Action | Literal["auto"] | None  # None unless this is a refresh.
    keep_models: bool

    def __call__(self, item: tuple[Series, Previous | None], budget: Budget) -> Outcome:
        (series, previous), spec, options = item, self.spec, self.options
        if self.mode:
            fitted, result = refresh(spec, series, previous, self.mode, options, budget)
        else:
            fitted, candidates = fit(spec, series, budget, options.horizon)
            result = report(fitted, series, options, budget, candidates)
        model = fitted if self.keep_models else None
        return Outcome(model, with_attributes(result, series.attributes))


def _failure(item: tuple[Series, Previous | None], error: ForecastdError) -> Outcome:
    series, _ = item
    return Outcome(None, with_attributes(failed(series.id, error), series.attributes))
