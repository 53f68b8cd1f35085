"""Work that is done in one call and stores nothing."""

import contextvars
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import structlog

from app.errors import ForecastdError, InvalidInput
from app.forecasting import pipeline
from app.forecasting.budget import Budget, map_on_threads
from app.forecasting.models.base import Spec
from app.forecasting.pipeline import Outlook
from app.forecasting.results import Result, failed
from app.forecasting.series import Series
from app.schemas.series import SeriesInput
from app.settings import Limits
from app.telemetry import count_fits

Outcome = TypeVar("Outcome", bound=Mapping[str, Any])

_log = structlog.get_logger()


def guarded(series_id: str, work: Callable[[], Outcome]) -> Outcome | Result:
    """One bad series never fails the others, even if the fault is ours."""
    try:
        return work()
    except ForecastdError as error:
        return failed(series_id, error)
    except Exception as error:
        _log.exception("series_crashed")
        message = f"The computation failed unexpectedly ({type(error).__name__})."
        return failed(series_id, ForecastdError(message, code="internal_error"))


def for_each_series(
    work: Callable[[Series, Budget], Outcome],
    inputs: Sequence[SeriesInput | Series],
    budget: Budget,
    threads: int,
) -> list[Outcome | Result]:
    """The outcome of `work` for each series, or why it failed. Refuses if all of them did."""
    limits = budget.limits
    limits.enforce("max_series_per_call", len(inputs), "The number of series", "series")

    def attempt(item: SeriesInput | Series) -> Outcome:
        budget.check()
        series = item if isinstance(item, Series) else item.to_series(limits)
        return work(series, budget.for_one_series())

    context = contextvars.copy_context()  # So that every thread logs the request's id.
    outcomes = map_on_threads(
        lambda item: context.copy().run(guarded, item.id or "", lambda: attempt(item)),
        inputs,
        threads,
    )
    count_fits("call", (outcome.get("status", "ok") for outcome in outcomes))
    errors = [outcome.get("error") for outcome in outcomes]
    if all(errors) and (first := errors[0]):
        causes = [
            (f"series.{i}", error["message"]) for i, error in enumerate(errors[:100]) if error
        ]
        prefix = "Every series failed. The first: " if len(errors) > 1 else ""
        raise InvalidInput(prefix + first["message"], code=first["code"], causes=causes)
    return outcomes


def check_outlook(outlook: Outlook, limits: Limits, series: int = 1, points: int = 0) -> None:
    """Refuse, before any work, a horizon or a reply that would be too large."""
    limits.enforce("max_horizon", outlook.horizon, "The horizon", "horizon")
    columns = 2 + 2 * len(outlook.levels) + 4 * ("components" in outlook.include)
    numbers = series * outlook.horizon * columns + 2 * points * ("fitted" in outlook.include)
    limits.enforce("max_reply_numbers", numbers, "The count of numbers in the reply")


def forecast_all(
    spec: Spec,
    inputs: Sequence[SeriesInput | Series],
    outlook: Outlook,
    budget: Budget,
    threads: int,
) -> list[Result]:
    lengths = [len(item.values) for item in inputs]
    check_outlook(outlook, budget.limits, len(inputs), sum(lengths))
    return for_each_series(
        lambda series, share: pipeline.forecast(spec, series, outlook, share),
        inputs,
        budget,
        spec.useful_threads(lengths, threads),
    )
