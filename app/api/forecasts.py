"""Forecasts: in one call, and from stored models."""

import asyncio
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import orjson
from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import BeforeValidator

from app.api.bodies import JsonRoute
from app.api.computing import compute
from app.api.context import (
    DEFAULT_LIMIT,
    Limit,
    Name,
    NumberCursor,
    Parts,
    SeriesIds,
    Service,
    page_of_positions,
)
from app.api.replies import json_reply
from app.api.tables import TABLE_REPLIES, ReplyFormat, prepared, streamed
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.pipeline import Part
from app.forecasting.results import Result
from app.schemas.common import Level
from app.schemas.forecasts import (
    FORECAST_EXAMPLES,
    WHAT_IF_EXAMPLES,
    ForecastPage,
    ForecastReply,
    ForecastRequest,
    StoredForecastOptions,
    TableFormat,
    WhatIfRequest,
    on_commas,
)
from app.services.calls import forecast_all
from app.services.forecasts import chosen_positions, finished_run, plan_results, read_page

router = APIRouter(prefix="/v1", route_class=JsonRoute)

Futures = Mapping[str, Mapping[str, Floats]]
_BATCH_ROWS, _BATCH_SERIES = 50_000, 1_000


@router.post("/forecast", response_model=ForecastReply, responses=TABLE_REPLIES, tags=["One call"])
async def forecast(
    body: Annotated[ForecastRequest, Body(openapi_examples=FORECAST_EXAMPLES)],
    request: Request,
    service: Service,
    kind: ReplyFormat = "json",
) -> Response:
    """Fit a model to each series and forecast it. Nothing is stored."""

    def work(budget: Budget) -> Response:
        threads = service.settings.call_threads
        results = forecast_all(body.model, body.series, body.outlook, budget, threads)
        if kind == "json":
            return json_reply({"results": results})
        return prepared(kind, "forecast", [results], len(results) * body.horizon, body.levels)

    return await compute(request, work)


def _page(
    service: Parts,
    name: str,
    options: StoredForecastOptions,
    ids: Sequence[str] | None,
    cursor: str | None,
    limit: int,
    budget: Budget,
    futures: Futures | None = None,
) -> Response:
    first, threads = int(cursor or 0), service.settings.call_threads
    page = slice(first, first + limit)
    run, bodies, total = read_page(
        service.database, name, options, ids, page, budget, threads, futures
    )
    results = [orjson.Fragment(body) for body in bodies]
    following = page_of_positions(cursor, limit, total)[1]
    return json_reply({"run": run, "results": results, "next": following})


def _table(
    service: Parts,
    name: str,
    options: StoredForecastOptions,
    ids: Sequence[str] | None,
    kind: TableFormat,
    budget: Budget,
    futures: Futures | None = None,
) -> Response:
    from app.exports.tables import csv_pieces

    settings, options = service.settings, options.model_copy(update={"include": []})
    with service.database.read() as connection:
        run = finished_run(connection, name, options.run)
        chosen = chosen_positions(connection, run, ids, futures)
    horizon = options.horizon or run.definition["horizon"]
    levels = run.definition["levels"] if options.levels is None else options.levels
    size = min(max(_BATCH_ROWS // horizon, 1), _BATCH_SERIES)

    def batches(budget: Budget) -> Iterator[list[Result]]:
        for start in range(0, len(chosen), size):
            # A run's rows never change, so no transaction has to stay open for a slow caller.
            with service.database.read() as connection:
                positions = chosen[start : start + size]
                finish = plan_results(connection, run, positions, options, settings, futures)
            bodies = finish(budget, settings.call_threads)
            budget.check()
            yield [orjson.loads(body) for body in bodies]

    if kind == "csv" and not (options.horizon or options.levels is not None or futures):
        return streamed(kind, name, csv_pieces(batches(Budget(settings, math.inf)), levels))
    return prepared(kind, name, batches(budget), len(chosen) * horizon, levels)


async def _query_options(
    run: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    horizon: Annotated[int | None, Query(ge=1)] = None,
    levels: Annotated[list[Level] | None, Query(max_length=100), BeforeValidator(on_commas)] = None,
    include: Annotated[list[Part] | None, Query(), BeforeValidator(on_commas)] = None,
) -> StoredForecastOptions:
    return StoredForecastOptions(run=run, horizon=horizon, levels=levels, include=include or [])


QueryOptions = Annotated[StoredForecastOptions, Depends(_query_options)]


@router.get(
    "/models/{name}/forecast", response_model=ForecastPage, responses=TABLE_REPLIES, tags=["Models"]
)
async def get_forecast(
    name: Name,
    request: Request,
    service: Service,
    options: QueryOptions,
    ids: SeriesIds = None,
    kind: ReplyFormat = "json",
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """Read the latest forecasts, or a run's. Another horizon or level needs no refit."""

    def work(budget: Budget) -> Response:
        if kind == "json":
            return _page(service, name, options, ids, cursor, limit, budget)
        return _table(service, name, options, ids, kind, budget)

    is_as_issued = not (options.horizon or options.include) and options.levels is None
    if not is_as_issued or kind in ("xlsx", "parquet"):
        return await compute(request, work)
    # Reading what was issued must not wait behind computations.
    return await asyncio.to_thread(work, Budget(service.settings))


@router.post(
    "/models/{name}/forecast", response_model=ForecastPage, responses=TABLE_REPLIES, tags=["Models"]
)
async def what_if(
    name: Name,
    body: Annotated[WhatIfRequest, Body(openapi_examples=WHAT_IF_EXAMPLES)],
    request: Request,
    service: Service,
    query: QueryOptions,
    ids: SeriesIds = None,
    kind: ReplyFormat = "json",
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """Forecast with other future regressors. Nothing is stored."""
    futures = body.future_regressors
    in_body = body.model_dump(exclude={"future_regressors"}, exclude_defaults=True)
    options = query.model_copy(update=in_body)

    def work(budget: Budget) -> Response:
        if kind == "json":
            return _page(service, name, options, ids, cursor, limit, budget, futures)
        return _table(service, name, options, ids, kind, budget, futures)

    return await compute(request, work)
