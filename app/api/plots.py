"""Pictures of one stored series. The drawing modules load matplotlib, so they load on first use."""

from collections.abc import Callable
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Path, Query, Request, Response

from app.api.computing import compute
from app.api.context import Name, Service
from app.charts import ImageFormat
from app.forecasting.budget import Budget
from app.forecasting.decomposition import decompose
from app.schemas.plots import (
    BacktestPlot,
    DecompositionPlot,
    ForecastPlot,
    LagPlot,
    OverviewPlot,
    RunPlot,
)
from app.services.plots import backtested_series, dataset_series, issued_series

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_IMAGE = {"schema": {"type": "string", "format": "binary"}}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The picture.", "content": dict.fromkeys(MEDIA_TYPES.values(), _IMAGE)}
}

router = APIRouter(
    prefix="/v1", tags=["Plots"], default_response_class=Response, responses=_RESPONSES
)
Format = Annotated[ImageFormat, Path(openapi_examples={"png": {"value": "png"}})]


async def _picture(request: Request, format: str, draw: Callable[[Budget], bytes]) -> Response:
    # An SVG that is opened by itself is a document, and this one has no need to run or load any.
    headers = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    image = await compute(request, lambda budget: draw(budget.for_one_series()))
    return Response(
        image, media_type=MEDIA_TYPES[format], headers=headers if format == "svg" else {}
    )


@router.get("/datasets/{name}/plots/overview.{format}")
async def plot_overview(
    name: Name,
    format: Format,
    options: Annotated[OverviewPlot, Query()],
    request: Request,
    service: Service,
) -> Response:
    """Draw a series with its rolling mean and deviation, histogram, ACF and PACF."""

    def draw(_: Budget) -> bytes:
        from app.charts.series import overview_chart

        with service.database.read() as connection:
            series = dataset_series(connection, name, options.id)
        return overview_chart(options.view(series), options.lags, format)

    return await _picture(request, format, draw)


@router.get("/datasets/{name}/plots/decomposition.{format}")
async def plot_decomposition(
    name: Name,
    format: Format,
    options: Annotated[DecompositionPlot, Query()],
    request: Request,
    service: Service,
) -> Response:
    """Draw a series' trend, seasons and remainder."""

    def draw(budget: Budget) -> bytes:
        from app.charts.series import decomposition_chart

        with service.database.read() as connection:
            series = dataset_series(connection, name, options.id)
        view = options.view(series)
        parts = decompose(view.values, view.seasons, options.decomposition, budget)
        return decomposition_chart(view, parts, format)

    return await _picture(request, format, draw)


@router.get("/datasets/{name}/plots/lag.{format}")
async def plot_lags(
    name: Name,
    format: Format,
    options: Annotated[LagPlot, Query()],
    request: Request,
    service: Service,
) -> Response:
    """Draw a series' values against its earlier values."""

    def draw(_: Budget) -> bytes:
        from app.charts.series import lag_chart

        with service.database.read() as connection:
            series = dataset_series(connection, name, options.id)
        return lag_chart(options.view(series), options.lag, format)

    return await _picture(request, format, draw)


@router.get("/models/{name}/plots/forecast.{format}")
async def plot_forecast(
    name: Name,
    format: Format,
    options: Annotated[ForecastPlot, Query()],
    request: Request,
    service: Service,
) -> Response:
    """Draw a series' history and its forecast as a fan."""

    def draw(_: Budget) -> bytes:
        from app.charts.forecast import forecast_chart

        with service.database.read() as connection:
            issued = issued_series(connection, name, options.run, options.id)
        return forecast_chart(issued.series, orjson.loads(issued.body), format, options.history)

    return await _picture(request, format, draw)


@router.get("/models/{name}/plots/residuals.{format}")
async def plot_residuals(
    name: Name,
    format: Format,
    options: Annotated[RunPlot, Query()],
    request: Request,
    service: Service,
) -> Response:
    """Draw a fitted model's residuals over time, as a histogram, as a Q-Q plot and as an ACF."""

    def draw(budget: Budget) -> bytes:
        from app.charts.residuals import residuals_chart

        with service.database.read() as connection:
            issued = issued_series(connection, name, options.run, options.id)
        return residuals_chart(
            issued.series, orjson.loads(issued.body), issued.fitted, budget, format
        )

    return await _picture(request, format, draw)


@router.get("/models/{name}/plots/backtest.{format}")
async def plot_backtest(
    name: Name,
    format: Format,
    options: Annotated[BacktestPlot, Query()],
    request: Request,
    service: Service,
) -> Response:
    """Draw a backtest's forecasts, and its errors over time and by step."""

    def draw(_: Budget) -> bytes:
        from app.charts.backtest import backtest_chart

        with service.database.read() as connection:
            series, result = backtested_series(connection, name, options.backtest, options.id)
        return backtest_chart(series, result, format)

    return await _picture(request, format, draw)
