"""The engine's entry point: from a batch of series to a result for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from app.errors import ForecastdError
from app.forecasting.budget import Budget
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.learning import NOTHING_LEARNED, Learned, learn, usable_cores
from app.forecasting.pipeline.parallel import explained, map_on_cores
from app.forecasting.pipeline.refresh import Previous, refresh
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.processes import pickle_by_fields
from app.forecasting.results import Action, Result, failed
from app.forecasting.series.attributes import Attributes
from app.forecasting.series.series import Series

Value = TypeVar("Value", bound=Mapping[str, Any] | Series)
Packed = TypeVar("Packed", covariant=True)

pickle_by_fields(Series)


class Outcome(NamedTuple):
    fitted: FittedModel | None
    result: Result


class Learning(NamedTuple):
    """What was learned across series."""

    now: Learned = NOTHING_LEARNED
    before: Learned = NOTHING_LEARNED  # By the run that a refresh is compared with.


class Job(Protocol[Packed]):
    """One series of a batch. Its methods run where the series is computed, on whichever core."""

    @property
    def series(self) -> Series: ...

    def previous(self) -> Previous | None:
        """What a refresh goes on from."""

    def pack(self, outcome: Outcome, learning: Learning, budget: Budget) -> Packed:
        """What the caller wants of the outcome."""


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
    keep_going: Callable[[Outcome], bool] = lambda _: True,
    keep_models: bool = True,
) -> list[Outcome]:
    """Learn what the series share, then fit each and forecast it.

    `keep_models=False` saves time and memory."""
    jobs = [_FirstFit(item, keep_models) for item in series]
    learned = learn(spec, series, budget, threads)
    outcomes = forecast_jobs(
        spec,
        jobs,
        options,
        budget,
        learning=Learning(learned),
        threads=threads,
        keep_going=keep_going,
    )
    pairs = zip(outcomes, series, strict=False)
    return [
        Outcome(fitted and learned.joined(fitted, item), result) for (fitted, result), item in pairs
    ]


def forecast_jobs(
    spec: Spec,
    jobs: Sequence[Job[Packed]],
    options: ForecastOptions,
    budget: Budget,
    *,
    learning: Learning,
    threads: int = 1,
    mode: Action | Literal["auto"] | None = None,
    keep_going: Callable[[Packed], bool] = lambda _: True,
) -> list[Packed]:
    """Fit each job's series, or with a `mode` refresh it, and forecast it, on `threads` cores.

    `keep_going` sees each outcome. Once it returns False no further series is begun, and the
    outcomes are those of the first series only.
    """
    threads = usable_cores([spec], threads)
    return map_on_cores(
        _Work(spec, options, mode, learning),
        jobs,
        budget,
        failure=partial(_failure, Budget(budget.limits, seconds=0)),
        cores=threads,
        threads=spec.useful_threads([len(job.series.values) for job in jobs], threads),
        keep_going=keep_going,
    )


class _FirstFit(NamedTuple):
    series: Series
    keep_model: bool

    def previous(self) -> None:
        return None

    def pack(self, outcome: Outcome, learning: Learning, budget: Budget) -> Outcome:
        # What was learned is large, and need not come back from a worker process.
        fitted = outcome.fitted.sharing(None) if outcome.fitted and self.keep_model else None
        return Outcome(fitted, outcome.result)


@dataclass(frozen=True)
class _Work:
    """What is done with each series. Its fields go to each worker process once."""

    spec: Spec
    options: ForecastOptions
    mode: Action | Literal["auto"] | None
    learning: Learning

    def __call__(self, job: Job[Packed], budget: Budget) -> Packed:
        series, spec, options = job.series, self.spec, self.options
        if self.mode:
            previous = job.previous()
            fitted, result = refresh(
                spec, series, previous, self.mode, options, budget, self.learning.now
            )
        else:
            fitted, candidates = fit(spec, series, budget, options.horizon)
            fitted = self.learning.now.completed(spec, fitted, series, budget)
            result = report(fitted, series, options, budget, candidates)
        return job.pack(
            Outcome(fitted, with_attributes(result, series.attributes)), self.learning, budget
        )


def _failure(budget: Budget, job: Job[Packed], error: ForecastdError) -> Packed:
    result = with_attributes(failed(job.series.id, error), job.series.attributes)
    return job.pack(Outcome(None, result), Learning(), budget)
