"""Forecasts: in one call, and from stored models."""

import asyncio
import math
from collections.abc import Iterable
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
from app.api.tables import TABLE_REPLIES, CallReply, ReplyFormat, prepared, streamed
from app.forecasting.budget import Budget
from app.schemas.common import Levels
from app.schemas.filters import ResultFilter
from app.schemas.forecasts import (
    FORECAST_EXAMPLES,
    ForecastReply,
    ForecastRequest,
    TableFormat,
    TextReportOptions,
    on_commas,
)
from app.schemas.stored_forecasts import (
    NO_SCENARIO,
    WHAT_IF_EXAMPLES,
    ForecastPage,
    Scenario,
    StoredForecastOptions,
    WhatIfRequest,
)
from app.services.forecasts import Selection, result_bodies, select_results
from app.services.paging import page_of_positions
from app.store.results import body_in_service

router = APIRouter(prefix="/v1", route_class=JsonRoute)


@router.post("/forecast", response_model=ForecastReply, responses=TABLE_REPLIES, tags=["One call"])
async def forecast(
    body: Annotated[ForecastRequest, Body(openapi_examples=FORECAST_EXAMPLES)],
    request: Request,
    reply: CallReply,
) -> Response:
    """Fit a model to each series and forecast it. Nothing is stored."""
    options, threads = body.forecast_options, parts_of(request).settings.call_threads
    reply.check(options, body.groups)

    def work(budget: Budget) -> Response:
        return reply.forecast(body.model, body.series, body.groups, options, budget, threads)

    return await compute(request, work)


class ForecastQuery(ResultFilter, TextReportOptions, StoredForecastOptions):
    levels: Annotated[Levels | None, BeforeValidator(on_commas)] = None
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
    reply = partial(_reply, service, name, query, NO_SCENARIO)
    if not query.is_as_issued or query.kind in ("xlsx", "parquet"):
        return await compute(request, reply)
    # Reading what was issued must not wait behind computations.
    return await asyncio.to_thread(reply, Budget(service.settings))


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
    in_body = body.model_dump(
        include=set(StoredForecastOptions.model_fields), exclude_defaults=True
    )
    query = query.model_copy(update=in_body)
    return await compute(request, partial(_reply, parts_of(request), name, query, body))


def _reply(
    service: Parts, name: str, query: ForecastQuery, scenario: Scenario, budget: Budget
) -> Response:
    database, threads = service.database, service.settings.call_threads
    # By far the commonest read is one series as it was last issued, and takes one query.
    is_plain = scenario is NO_SCENARIO and query.is_as_issued and query.kind == "json"
    if (
        is_plain
        and query.is_unfiltered
        and not (query.run or query.group or query.cursor)
        and query.ids
        and len(query.ids) == 1
    ):
        with database.autocommit() as connection:
            if found := body_in_service(connection, name, query.ids[0]):
                number, body = found
                return _page(number, [body], None)
    # One result beyond the page tells whether another page follows.
    enough = int(query.cursor or 0) + query.limit + 1 if query.kind == "json" else None
    selection = select_results(database, name, query, query.ids, scenario, budget, query, enough)
    if query.kind != "json":
        return _table(service, name, selection, query.kind, budget)
    page, following = page_of_positions(query.cursor, query.limit, len(selection.positions))
    positions = selection.positions[page.start : page.stop]
    bodies = result_bodies(database, selection, positions, budget, threads)
    return _page(selection.run.number, bodies, following)


def _page(run: int, bodies: Iterable[bytes], following: str | None) -> Response:
    results = [orjson.Fragment(body) for body in bodies]
    return json_reply({"run": run, "results": results, "next": following})


def _table(
    service: Parts, name: str, selection: Selection, kind: TableFormat, budget: Budget
) -> Response:
    from app.services.tables import table_batches, table_layout

    layout = table_layout(service.database, selection)
    batches = partial(table_batches, service.database, selection, layout)
    if selection.is_as_issued and kind in ("csv", "records"):
        return streamed(kind, name, batches(Budget(service.settings, math.inf)))
    rows = layout.fewest_rows(len(selection.positions))
    return prepared(kind, name, batches(budget, service.settings.call_threads), rows)
