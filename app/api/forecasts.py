"""Forecasts: in one call, and from stored models."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response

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
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.pipeline import Part
from app.schemas.common import Level
from app.schemas.forecasts import (
    ForecastPage,
    ForecastReply,
    ForecastRequest,
    StoredForecastOptions,
    WhatIfRequest,
)
from app.services.calls import forecast_all
from app.services.forecasts import finished_run, positions_in, read_results

router = APIRouter(prefix="/v1")


@router.post("/forecast", response_model=ForecastReply, tags=["One call"])
async def forecast(body: ForecastRequest, request: Request, service: Service) -> Response:
    """Fit a model to each series and forecast it. Nothing is stored."""

    def work(budget: Budget) -> Response:
        threads = service.settings.call_threads
        results = forecast_all(body.model, body.series, body.outlook, budget, threads)
        return json_reply({"results": results})

    return await compute(request, work)


def _page(
    service: Parts,
    name: str,
    options: StoredForecastOptions,
    ids: Sequence[str] | None,
    cursor: str | None,
    limit: int,
    budget: Budget,
    futures: Mapping[str, Mapping[str, Floats]] | None = None,
) -> Response:
    with service.database.read() as connection:
        run = finished_run(connection, name, options.run)
        chosen = positions_in(connection, run, ids) if ids else range(run.total)
        page, following = page_of_positions(cursor, limit, len(chosen))
        positions = chosen[page.start : page.stop]
        bodies = read_results(connection, run, positions, options, budget, futures)
    results = [orjson.Fragment(body) for body in bodies]
    return json_reply({"run": run.number, "results": results, "next": following})


@router.get("/models/{name}/forecast", response_model=ForecastPage, tags=["Models"])
def get_forecast(
    name: Name,
    service: Service,
    ids: SeriesIds = None,
    run: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    horizon: Annotated[int | None, Query(ge=1)] = None,
    levels: Annotated[list[Level] | None, Query(max_length=100)] = None,
    include: Annotated[list[Part] | None, Query()] = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """Read the latest forecasts, or a run's. Another horizon or level needs no refit."""
    options = StoredForecastOptions(run=run, horizon=horizon, levels=levels, include=include or [])
    return _page(service, name, options, ids, cursor, limit, Budget(service.settings))


@router.post("/models/{name}/forecast", response_model=ForecastPage, tags=["Models"])
async def what_if(
    name: Name,
    body: WhatIfRequest,
    request: Request,
    service: Service,
    ids: SeriesIds = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: NumberCursor = None,
) -> Response:
    """Forecast with other future regressors. Nothing is stored."""
    futures = body.future_regressors
    return await compute(
        request,
        lambda budget: _page(
            service, name, body, ids or list(futures), cursor, limit, budget, futures
        ),
    )
