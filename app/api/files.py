"""Forecasts and datasets from files. The reader's libraries are loaded on first use."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from pydantic import Field

from app.api.computing import compute
from app.api.context import Name, SeriesIds, Service
from app.api.replies import json_reply
from app.api.routing import Route
from app.api.tables import TABLE_REPLIES, CallReply
from app.errors import NotFound
from app.forecasting.budget import Budget
from app.forecasting.series.series import Series, quoted
from app.schemas.common import Body
from app.schemas.datasets import Dataset
from app.schemas.forecasts import FileForecastReply, ForecastForm
from app.schemas.observations import AppendOptions, ObservationsReply
from app.schemas.reading import Preview, Reading, ReadingOptions, ReadReply
from app.schemas.series import stored_series
from app.services.calls import check_forecast_options
from app.services.datasets import put_dataset, size_of
from app.services.files import add_file, first_reading
from app.store.datasets import find_dataset

router = APIRouter(prefix="/v1", route_class=Route)

MULTIPART = Form(media_type="multipart/form-data")


class _File(Body):
    file: UploadFile = Field(description="CSV, TSV, xlsx, xls, ods, Parquet, JSON or JSON Lines.")


class Upload(ReadingOptions, _File):
    """A file. The options that are omitted are worked out from it."""

    def read(self, budget: Budget, replaced: Reading | None = None) -> tuple[list[Series], Reading]:
        from app.ingest.reader import read_series

        outcome = read_series(self.file.file, self, budget.limits, replaced)
        budget.check()
        return outcome


class ForecastUpload(Upload, ForecastForm):
    """A file, what to forecast, and how to read it."""


class LaterUpload(Upload):
    """A file. The options that are omitted are those of the dataset's first file."""

    offset: int | None = Field(
        default=None,
        ge=0,
        lt=2**31,
        description="For series without time: the position of the first row, from 0.",
    )


@router.post(
    "/forecast/file", response_model=FileForecastReply, responses=TABLE_REPLIES, tags=["One call"]
)
async def forecast_file(
    form: Annotated[ForecastUpload, MULTIPART],
    request: Request,
    service: Service,
    reply: CallReply,
) -> Response:
    """Read the series in a file and forecast them. Nothing is stored."""
    spec, groups, options = form.parse()
    check_forecast_options(options, service.settings)
    reply.check(options, groups)

    def work(budget: Budget) -> Response:
        series, reading = form.read(budget)
        threads, read = service.settings.call_threads, reading.model_dump()
        return reply.forecast(spec, series, groups, options, budget, threads, reading=read)

    return await compute(request, work)


@router.post("/read", response_model=ReadReply, tags=["One call"])
async def read_file(
    form: Annotated[Upload, MULTIPART],
    request: Request,
    ids: SeriesIds = None,
    limit: Annotated[int, Query(ge=0, le=5000, description="The most series to return.")] = 100,
) -> Response:
    """See how a file is read, and get its series as JSON. Nothing is stored."""

    def work(budget: Budget) -> Response:
        series, reading = form.read(budget)
        by_id = {item.id: item for item in series}
        if unknown := [series_id for series_id in ids or [] if series_id not in by_id]:
            raise NotFound(f"The file has no series with the id {quoted(unknown[:10])}.")
        chosen = [by_id[series_id] for series_id in ids] if ids else series[:limit]
        numbers = sum(size_of(item) // 8 + len(item.values) for item in chosen)
        budget.limits.enforce("max_reply_numbers", numbers, "The count of numbers", "limit")
        listed = [stored_series(item) for item in chosen]
        every = [{"id": item.id, "length": len(item.values)} for item in series]
        found = {"reading": reading.model_dump(), "series_count": len(series)}
        return json_reply(found | {"ids": every, "series": listed})

    return await compute(request, work)


@router.post("/preview", tags=["One call"])
async def preview_file(form: Annotated[Upload, MULTIPART], request: Request) -> Preview:
    """See a file's columns and first rows as text, even if its series cannot be read."""

    def work(budget: Budget) -> Preview:
        from app.ingest.reader import preview

        return preview(form.file.file, form, budget.limits)

    return await compute(request, work)


@router.put(
    "/datasets/{name}/file", status_code=201, responses={200: {"model": Dataset}}, tags=["Datasets"]
)
async def put_dataset_file(
    name: Name,
    form: Annotated[Upload, MULTIPART],
    request: Request,
    response: Response,
    service: Service,
    replace: bool = False,
) -> Dataset:
    """Store the series in a file under a name. The same content again changes nothing."""

    def work(budget: Budget) -> tuple[Dataset, bool]:
        with service.database.read() as connection:
            replaced = first_reading(connection, name) if find_dataset(connection, name) else None
        series, reading = form.read(budget, replaced)
        with service.database.write() as connection:
            return put_dataset(
                connection, name, series, replace=replace, reading=reading.model_dump()
            )

    dataset, is_new = await compute(request, work)
    response.status_code = 201 if is_new else 200
    return dataset


@router.post("/datasets/{name}/observations/file", tags=["Datasets"])
async def add_observations_file(
    name: Name,
    form: Annotated[LaterUpload, MULTIPART],
    append: Annotated[AppendOptions, Query()],
    request: Request,
    service: Service,
) -> ObservationsReply:
    """Add or correct points from a file, read as the first was. `reading` is this file's."""

    def work(budget: Budget) -> ObservationsReply:
        from app.ingest.reader import read_observations

        with service.database.read() as connection:
            first = first_reading(connection, name)
        points, reading = read_observations(form.file.file, form, first, form.offset, budget.limits)
        budget.check()
        with service.database.write() as connection:
            return add_file(connection, name, points, reading, form, budget.limits, append)

    return await compute(request, work)
