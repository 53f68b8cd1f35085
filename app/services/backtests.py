"""Backtests, in one call and over a stored dataset."""

from collections.abc import Callable, Sequence
from typing import Any

import orjson
from sqlalchemy import Connection

from app.forecasting.budget import Budget
from app.forecasting.evaluation.backtest import (
    contenders,
)
from app.forecasting.groups.alignment import Extent, common_span
from app.forecasting.groups.hierarchy import check_attributes, count_groups, summed_groups
from app.forecasting.series.series import Series
from app.schemas.backtests import BacktestRequest, StoredBacktestRequest
from app.services.backtesting import Backtest
from app.services.calls import for_each_series
from app.services.forecasts import chosen_positions, load_bodies
from app.services.paging import page_of_positions
from app.services.queue import JobQueue
from app.services.runs import describe_run, request_run
from app.services.slices import Batch, Compute, check_stored_size
from app.settings import Limits
from app.store.groups import group_scorecards
from app.store.learned import learned_in_backtest
from app.store.models import get_model
from app.store.results import ResultRow, encode_result, scorecards
from app.store.runs import RunRecord, get_run


def backtest_all(request: BacktestRequest, budget: Budget, threads: int) -> dict[str, Any]:
    backtest_plan = request.to_plan(request.models, request.horizon, request.levels)
    backtest = Backtest(contenders(request.models), backtest_plan)
    groupings, attributes = request.groups, [item.attributes or {} for item in request.series]
    check_attributes(groupings, {name for named in attributes for name in named})
    backtest.check(budget.limits, len(attributes) + count_groups(groupings, attributes))
    groups: dict[str, list[dict[str, Any]]] = {name: [] for name in groupings}
    cards: list[bytes] = []

    def work(series: Sequence[Series]) -> list[dict[str, Any]]:
        if groupings:
            span = common_span(map(Extent.of, series))
            summed = summed_groups(groupings, span, series, budget.limits)
            scored = backtest.for_groups().run_all([g.series() for g in summed], budget, threads)
            for group, (result, _) in zip(summed, scored, strict=True):
                groups[group.name].append(result)
        outcomes = backtest.having_learned(series, budget).run_all(series, budget, threads)
        cards.extend(card for _, card in outcomes if card)
        return [result for result, _ in outcomes]

    results = for_each_series(work, request.series, budget.limits)
    reply = {"results": results, "overall": backtest.standings(cards)}
    return reply | {"groups": groups} if groups else reply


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
    backtest = Backtest.of_model(model.request, options)
    backtest.check(limits)
    check_stored_size(backtest.numbers_per_series, limits)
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
    group: str | None,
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
    backtest, chosen = Backtest.of_run(run), chosen_positions(connection, run, ids, group=group)
    most = max(limits.max_reply_numbers // backtest.numbers_per_series, 1)
    page, reply["next"] = page_of_positions(cursor, min(limit, most), len(chosen))
    bodies = load_bodies(connection, run, sorted(chosen[page.start : page.stop]), group)
    reply["results"] = list(map(orjson.Fragment, bodies))
    if not ids and page.start == 0:
        cards = (
            group_scorecards(connection, run.id, group) if group else scorecards(connection, run.id)
        )
        reply["overall"] = backtest.standings(cards)
    return reply


def numbers_per_result(run: RunRecord) -> int:
    return Backtest.of_run(run).numbers_per_series


def plan(connection: Connection, batch: Batch) -> Compute:
    learned = learned_in_backtest(connection, batch.run.id)
    backtest = Backtest.of_run(batch.run)._replace(learned=learned)

    def compute(budget: Budget, threads: int, keep_going: Callable[[str], bool]) -> list[ResultRow]:
        outcomes = backtest.run_all(batch.series, budget, threads, keep_going)
        return [
            ResultRow(entry.position, result["status"], encode_result(result), scorecard=card)
            for entry, (result, card) in zip(batch.entries, outcomes, strict=False)
        ]

    return compute
