"""Pictures of one stored series. The drawing modules load matplotlib, so they load on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from app.api.computing import compute
from app.api.context import Name, Service
from app.api.routing import Route
from app.charts import ImageFormat
from app.forecasting.budget import Budget
from app.forecasting.statistics.decomposition import decompose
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
# An SVG that is opened by itself is a document, and ours has no need to run or load anything.
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}

Found = TypeVar("Found")
router = APIRouter(
    prefix="/v1",
    route_class=Route,
    tags=["Plots"],
    default_response_class=Response,
    responses=_RESPONSES,
)
Format = Annotated[ImageFormat, Path(openapi_examples={"png": {"value": "png"}})]


@dataclass
class _PlotCall:
    """What every request for a picture has."""

    name: Name
    format: Format
    request: Request
    service: Service

    def read(self, find: Callable[..., Found], *which: object) -> Found:
        with self.service.database.read() as connection:
            return find(connection, self.name, *which)

    async def reply(self, draw: Callable[[Budget], bytes]) -> Response:
        image = await compute(self.request, lambda budget: draw(budget.for_one_series()))
        headers = _INERT if self.format == "svg" else None
        return Response(image, media_type=MEDIA_TYPES[self.format], headers=headers)


PlotCall = Annotated[_PlotCall, Depends()]


@router.get("/datasets/{name}/plots/overview.{format}")
async def plot_overview(call: PlotCall, options: Annotated[OverviewPlot, Query()]) -> Response:
    """Draw a series with its rolling mean and deviation, histogram, ACF and PACF."""

    def draw(_: Budget) -> bytes:
        from app.charts.series import overview_chart

        series = call.read(dataset_series, options.id)
        return overview_chart(options.view(series), options.lags, call.format)

    return await call.reply(draw)


@router.get("/datasets/{name}/plots/decomposition.{format}")
async def plot_decomposition(
    call: PlotCall, options: Annotated[DecompositionPlot, Query()]
) -> Response:
    """Draw a series' trend, seasons and remainder."""

    def draw(budget: Budget) -> bytes:
        from app.charts.series import decomposition_chart

        series = call.read(dataset_series, options.id)
        view = options.view(series)
        parts = decompose(view.values, view.seasons, options.decomposition, budget)
        return decomposition_chart(view, parts, call.format)

    return await call.reply(draw)


@router.get("/datasets/{name}/plots/lag.{format}")
async def plot_lags(call: PlotCall, options: Annotated[LagPlot, Query()]) -> Response:
    """Draw a series' values against its earlier values."""

    def draw(_: Budget) -> bytes:
        from app.charts.series import lag_chart

        series = call.read(dataset_series, options.id)
        return lag_chart(options.view(series), options.lag, call.format)

    return await call.reply(draw)


@router.get("/models/{name}/plots/forecast.{format}")
async def plot_forecast(call: PlotCall, options: Annotated[ForecastPlot, Query()]) -> Response:
    """Draw a series' history and its forecast as a fan."""

    def draw(_: Budget) -> bytes:
        from app.charts.forecast import forecast_chart

        issued, series = call.read(issued_series, options.run, options.id, options.group)
        return forecast_chart(series, issued.result(), call.format, options.history)

    return await call.reply(draw)


@router.get("/models/{name}/plots/residuals.{format}")
async def plot_residuals(call: PlotCall, options: Annotated[RunPlot, Query()]) -> Response:
    """Draw a fitted model's residuals over time, as a histogram, as a Q-Q plot and as an ACF."""

    def draw(budget: Budget) -> bytes:
        from app.charts.residuals import residuals_chart

        issued, series = call.read(issued_series, options.run, options.id, options.group)
        return residuals_chart(series, issued.result(), issued.fitted(series), budget, call.format)

    return await call.reply(draw)


@router.get("/models/{name}/plots/backtest.{format}")
async def plot_backtest(call: PlotCall, options: Annotated[BacktestPlot, Query()]) -> Response:
    """Draw a backtest's forecasts, and its errors over time and by step."""

    def draw(_: Budget) -> bytes:
        from app.charts.backtest import backtest_chart

        series, result = call.read(backtested_series, options.backtest, options.id, options.group)
        return backtest_chart(series, result, call.format)

    return await call.reply(draw)
