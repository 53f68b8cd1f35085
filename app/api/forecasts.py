"""Forecasts: in one call, and from stored models."""

import asyncio
import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated

import orjson
from fastapi import APIRouter, Body, Query, Request, Response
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
    parts_of,
)
from app.api.replies import json_reply
from app.api.tables import TABLE_REPLIES, ReplyFormat, prepared, streamed
from app.forecasting.budget import Budget
from app.forecasting.pipeline.report import Part
from app.forecasting.results import Result
from app.schemas.common import Levels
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
from app.services.forecasts import (
    Futures,
    chosen_positions,
    finished_run,
    forecast_options_of,
    plan_results,
)
from app.services.paging import page_of_positions
from app.store.results import body_in_service, decode_result

router = APIRouter(prefix="/v1", route_class=JsonRoute)

_BATCH_ROWS, _BATCH_SERIES = 50_000, 1_000


@router.post("/forecast", response_model=ForecastReply, responses=TABLE_REPLIES, tags=["One call"])
async def forecast(
    body: Annotated[ForecastRequest, Body(openapi_examples=FORECAST_EXAMPLES)],
    request: Request,
    kind: ReplyFormat = "json",
) -> Response:
    """Fit a model to each series and forecast it. Nothing is stored."""

    def work(budget: Budget) -> Response:
        threads = parts_of(request).settings.call_threads
        results = forecast_all(body.model, body.series, body.forecast_options, budget, threads)
        if kind == "json":
            return json_reply({"results": results})
        return prepared(kind, "forecast", [results], len(results) * body.horizon, body.levels)

    return await compute(request, work)


class ForecastQuery(StoredForecastOptions):
    levels: Annotated[Levels | None, BeforeValidator(on_commas)] = None
    include: Annotated[list[Part], BeforeValidator(on_commas)] = []
    ids: SeriesIds = None
    kind: ReplyFormat = "json"
    limit: Limit = DEFAULT_LIMIT
    cursor: NumberCursor = None


@router.get(
    "/models/{name}/forecast", response_model=ForecastPage, responses=TABLE_REPLIES, tags=["Models"]
)
async def get_forecast(
    name: Name, query: Annotated[ForecastQuery, Query()], request: Request
) -> Response:
    """Read the latest forecasts, or a run's. Another horizon or level needs no refit."""
    service = parts_of(request)
    if not query.is_as_issued or query.kind in ("xlsx", "parquet"):
        return await compute(request, partial(_reply, service, name, query, {}))
    # Reading what was issued must not wait behind computations.
    return await asyncio.to_thread(_reply, service, name, query, {}, Budget(service.settings))


@router.post(
    "/models/{name}/forecast", response_model=ForecastPage, responses=TABLE_REPLIES, tags=["Models"]
)
async def what_if(
    name: Name,
    body: Annotated[WhatIfRequest, Body(openapi_examples=WHAT_IF_EXAMPLES)],
    query: Annotated[ForecastQuery, Query()],
    request: Request,
) -> Response:
    """Forecast with other future regressors. Nothing is stored."""
    in_body = body.model_dump(exclude={"future_regressors"}, exclude_defaults=True)
    query, futures = query.model_copy(update=in_body), body.future_regressors
    return await compute(request, partial(_reply, parts_of(request), name, query, futures))


def _reply(
    service: Parts, name: str, query: ForecastQuery, futures: Futures, budget: Budget
) -> Response:
    if query.kind != "json":
        return _table(service, name, query, query.kind, futures, budget)
    # By far the commonest read is one series as it was last issued, and takes one query.
    is_plain = query.is_as_issued and not (query.run or query.cursor or futures)
    if is_plain and query.ids and len(query.ids) == 1:
        with service.database.autocommit() as connection:
            if found := body_in_service(connection, name, query.ids[0]):
                number, body = found
                return _page(number, [body], None)
    with service.database.read() as connection:
        run = finished_run(connection, name, query.run)
        chosen = chosen_positions(connection, run, query.ids, futures)
        page, following = page_of_positions(query.cursor, query.limit, len(chosen))
        positions = chosen[page.start : page.stop]
        finish = plan_results(connection, run, positions, query, futures, budget.limits)
    return _page(run.number, finish(budget, service.settings.call_threads), following)


def _page(run: int, bodies: Iterable[bytes], following: str | None) -> Response:
    results = [orjson.Fragment(body) for body in bodies]
    return json_reply({"run": run, "results": results, "next": following})


def _table(
    service: Parts,
    name: str,
    query: ForecastQuery,
    kind: TableFormat,
    futures: Futures,
    budget: Budget,
) -> Response:
    from app.exports.tables import csv_pieces

    settings, query = service.settings, query.model_copy(update={"include": []})
    with service.database.read() as connection:
        run = finished_run(connection, name, query.run)
        chosen = chosen_positions(connection, run, query.ids, futures)
    horizon, levels, *_ = forecast_options_of(run, query)
    size = min(max(_BATCH_ROWS // horizon, 1), _BATCH_SERIES)

    def batches(budget: Budget) -> Iterator[list[Result]]:
        for start in range(0, len(chosen), size):
            # A run's rows never change, so no transaction has to stay open for a slow caller.
            with service.database.read() as connection:
                positions = chosen[start : start + size]
                finish = plan_results(connection, run, positions, query, futures, settings)
            bodies = finish(budget, settings.call_threads)
            budget.check()
            yield list(map(decode_result, bodies))

    if kind == "csv" and query.is_as_issued and not futures:
        return streamed(kind, name, csv_pieces(batches(Budget(settings, math.inf)), levels))
    return prepared(kind, name, batches(budget), len(chosen) * horizon, levels)
