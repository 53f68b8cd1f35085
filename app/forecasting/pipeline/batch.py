"""The engine's entry point: from a batch of series to a result for each."""

import contextvars
import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal, NamedTuple, TypeVar

import structlog

from app.errors import ForecastdError
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.refresh import Previous, refresh
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.results import Action, Result, failed
from app.forecasting.series.attributes import Attributes
from app.forecasting.series.series import Series

Value = TypeVar("Value", bound=Mapping[str, Any] | Series)

_log = structlog.get_logger()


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
    except ForecastdError as error:
        return failed(series_id, error)
    except Exception as error:
        _log.exception("series_crashed")
        message = f"The computation failed unexpectedly ({type(error).__name__})."
        return failed(series_id, ForecastdError(message, code="internal_error"))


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
) -> list[Outcome]:
    """Fit each series, or refresh it from an `earlier` run, and forecast it.

    `keep_going` sees each outcome. Once it returns False no further series is begun, and the
    outcomes are those of the first series only.
    """
    stop, context = threading.Event(), contextvars.copy_context()  # The log's request id.

    def attempt(index: int) -> Outcome | None:
        item, share, fitted = series[index], budget.for_one_series(), None

        def work() -> Result:
            nonlocal fitted
            if earlier:
                previous = earlier.previous[index]
                fitted, result = refresh(spec, item, previous, earlier.mode, options, share)
                return result
            fitted, candidates = fit(spec, item, share, options.horizon)
            return report(fitted, item, options, share, candidates)

        if stop.is_set():
            return None
        result = with_attributes(context.copy().run(guarded, item.id, work), item.attributes)
        if not keep_going(outcome := Outcome(fitted, result)):
            stop.set()
        return outcome

    threads = spec.useful_threads([len(item.values) for item in series], threads)
    outcomes = map_on_threads(attempt, range(len(series)), threads)
    return [outcome for outcome in takewhile(bool, outcomes) if outcome]
