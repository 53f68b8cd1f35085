"""Backtests, in one call and over a stored dataset."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection

from app.errors import ForecastdError, TimeLimit
from app.forecasting.budget import Budget
from app.forecasting.evaluation.backtest import (
    Contender,
    ModelBacktest,
    SeriesBacktest,
    Trial,
    compare,
    contenders,
    failed_model,
)
from app.forecasting.evaluation.folds import USUAL_WINDOWS, BacktestPlan, split
from app.forecasting.evaluation.leaderboard import Standing, scorecard, standings
from app.forecasting.pipeline.batch import guarded
from app.forecasting.pipeline.parallel import map_on_cores
from app.forecasting.results import failed
from app.forecasting.series.series import Series
from app.schemas.backtests import BacktestRequest, StoredBacktestRequest
from app.schemas.encoding import to_json
from app.schemas.models import ModelRequest
from app.services.calls import for_each_series
from app.services.forecasts import chosen_positions
from app.services.paging import page_of_positions
from app.services.queue import JobQueue
from app.services.runs import describe_run, request_run
from app.services.slices import Batch, Compute
from app.settings import Limits
from app.store.models import get_model
from app.store.results import ResultRow, bodies_at, encode_result, scorecards
from app.store.runs import RunRecord, get_run


class Scored(NamedTuple):
    result: dict[str, Any]
    card: bytes | None


def _failure(series: Series, error: ForecastdError) -> Scored:
    return Scored(dict(failed(series.id, error)), None)


class Backtest(NamedTuple):
    """What is done with each series."""

    contenders: list[Contender]
    design: BacktestPlan

    @staticmethod
    def of_model(model: ModelRequest, options: StoredBacktestRequest) -> "Backtest":
        specs = [model.model, *options.models]
        levels = model.levels if options.levels is None else options.levels
        design = options.design(specs, options.horizon or model.horizon, levels)
        return Backtest(contenders(specs), design)

    @staticmethod
    def of_run(run: RunRecord) -> "Backtest":
        return Backtest.of_model(run.request, StoredBacktestRequest.model_validate(run.options))

    @property
    def numbers_per_series(self) -> int:
        folds, horizon = self.design.windows or USUAL_WINDOWS, self.design.horizon
        bounds = 2 * len(self.design.levels)
        forecasts, scores = folds * horizon * (3 + bounds), (folds + horizon + 1) * (11 + bounds)
        return len(self.contenders) * (forecasts + scores)

    def check(self, limits: Limits, series: int = 1) -> None:
        """Refuse, before any work, a horizon or a reply that would be too large."""
        limits.enforce("max_horizon", self.design.horizon, "The horizon", "horizon")
        numbers = series * self.numbers_per_series
        limits.enforce("max_reply_numbers", numbers, "The count of numbers in the reply")

    def standings(self, cards: Sequence[bytes]) -> list[Standing]:
        return standings(cards, [entry.name for entry in self.contenders], self.design.levels)

    def run_all(
        self,
        series: Sequence[Series],
        budget: Budget,
        threads: int,
        keep_going: Callable[[str], bool] = lambda _: True,
    ) -> list[Scored]:
        outcomes = map_on_cores(
            self._scored,
            series,
            budget,
            failure=_failure,
            cores=threads,
            threads=threads,
            keep_going=lambda outcome: keep_going(outcome.result["id"]),
        )
        for result, _ in outcomes:
            if "models" in result:
                result["models"] = orjson.Fragment(result["models"])
        return outcomes

    def _scored(self, series: Series, budget: Budget) -> Scored:
        result = self.run(series, budget)
        card = scorecard(result) if "best" in result else None
        # As objects, the folds of a large call would take many times the memory of their JSON.
        return Scored({**result, "models": to_json(result["models"])}, card)

    def run(self, series: Series, budget: Budget) -> SeriesBacktest:
        splits = split(series, self.design, budget)
        trials = [Trial(contender, splits, self.design) for contender in self.contenders]
        reports: dict[int, ModelBacktest] = {}
        # So that a slow model cannot starve the others, each first gets a fair share of the time.
        # Those that need more then go on with what is left.
        waiting = list(range(len(trials)))
        for _ in range(2):
            for turn, i in enumerate(waiting):
                share = budget.for_one_series()
                share.deadline[0] -= max(share.seconds_left, 0) * (1 - 1 / (len(waiting) - turn))
                reports[i] = _attempt(trials[i], self.contenders[i], share)
            errors = {i: reports[i].get("error") for i in waiting}
            waiting = [
                i for i, error in errors.items() if error and error["code"] == TimeLimit.code
            ]
        return compare(list(reports.values()), splits)


def _attempt(trial: Trial, contender: Contender, budget: Budget) -> ModelBacktest:
    outcome: Any = guarded(contender.name, partial(trial.run, budget))
    return failed_model(contender, outcome["error"]) if "error" in outcome else outcome


def backtest_all(request: BacktestRequest, budget: Budget, threads: int) -> dict[str, Any]:
    design = request.design(request.models, request.horizon, request.levels)
    backtest = Backtest(contenders(request.models), design)
    backtest.check(budget.limits, len(request.series))
    cards: list[bytes] = []

    def work(series: Sequence[Series]) -> list[dict[str, Any]]:
        outcomes = backtest.run_all(series, budget, threads)
        cards.extend(card for _, card in outcomes if card)
        return [result for result, _ in outcomes]

    results = for_each_series(work, request.series, budget.limits)
    return {"results": results, "overall": backtest.standings(cards)}


def start_backtest(
    connection: Connection,
    queue: JobQueue,
    name: str,
    options: StoredBacktestRequest,
    idempotency_key: str | None,
    limits: Limits,
) -> int:
    """Queue a backtest of a stored model, and return its number."""
    model = get_model(connection, name, lock=True)
    Backtest.of_model(model.request, options).check(limits)
    return request_run(
        connection,
        queue,
        model,
        kind="backtest",
        options=options.model_dump(mode="json"),
        idempotency_key=idempotency_key,
    )


def read_backtest(
    connection: Connection,
    name: str,
    number: int,
    ids: Sequence[str] | None,
    cursor: str | None,
    limit: int,
    limits: Limits,
) -> dict[str, Any]:
    """A stored backtest, with a page of its results once it has them all."""
    run = get_run(connection, get_model(connection, name), "backtest", number)
    reply = describe_run(run, name).model_dump()
    reply |= {"options": run.options, "overall": None, "results": [], "next": None}
    if not run.is_whole:
        return reply
    backtest, chosen = Backtest.of_run(run), chosen_positions(connection, run, ids)
    most = max(limits.max_reply_numbers // backtest.numbers_per_series, 1)
    page, reply["next"] = page_of_positions(cursor, min(limit, most), len(chosen))
    bodies = bodies_at(connection, run.id, sorted(chosen[page.start : page.stop]))
    reply["results"] = list(map(orjson.Fragment, bodies.values()))
    if not ids and page.start == 0:
        reply["overall"] = backtest.standings(scorecards(connection, run.id))
    return reply


def numbers_per_result(run: RunRecord) -> int:
    return Backtest.of_run(run).numbers_per_series


def plan(connection: Connection, batch: Batch) -> Compute:
    backtest = Backtest.of_run(batch.run)

    def compute(budget: Budget, threads: int, keep_going: Callable[[str], bool]) -> list[ResultRow]:
        outcomes = backtest.run_all(batch.series, budget, threads, keep_going)
        return [
            ResultRow(entry.position, result["status"], encode_result(result), scorecard=card)
            for entry, (result, card) in zip(batch.entries, outcomes, strict=False)
        ]

    return compute
