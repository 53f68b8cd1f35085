"""Stored models."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.bodies import JsonRoute
from app.api.context import DEFAULT_LIMIT, Limit, Name, NameCursor, Service, page_of_records
from app.api.runs import DEFAULT_WAIT, Wait, wait_for_run
from app.schemas.common import Page
from app.schemas.models import ModelRequest, StoredModel
from app.services import models
from app.store import models as stored

router = APIRouter(prefix="/v1/models", tags=["Models"], route_class=JsonRoute)


@router.put(
    "/{name}", status_code=201, responses={200: {"model": StoredModel}, 202: {"model": StoredModel}}
)
async def put_model(
    name: Name,
    body: ModelRequest,
    request: Request,
    response: Response,
    service: Service,
    wait: Wait = DEFAULT_WAIT,
) -> StoredModel:
    """Fit a model to every series of a dataset, and keep it. The same body again starts no run."""

    def put() -> tuple[StoredModel, bool]:
        with service.database.write() as connection:
            return models.put_model(connection, service.queue, name, body, service.settings)

    model, has_started = await run_in_threadpool(put)
    if model.latest_run:
        number = model.latest_run.number
        model.latest_run = await wait_for_run(request, response, name, "forecast", number, wait)
    if not has_started and response.status_code != 202:
        response.status_code = 200
    return model


@router.get("")
def list_models(
    service: Service, limit: Limit = DEFAULT_LIMIT, cursor: NameCursor = None
) -> Page[StoredModel]:
    """List the models by name."""
    with service.database.read() as connection:
        rows = stored.models_after(connection, cursor or "", limit + 1)
        return page_of_records(
            rows, limit, "name", lambda row: models.describe_model(connection, row)
        )


@router.get("/{name}")
def get_model(name: Name, service: Service) -> StoredModel:
    """Describe a model and its latest run."""
    with service.database.read() as connection:
        return models.describe_model(connection, stored.get_model(connection, name))


@router.delete("/{name}", status_code=204)
def delete_model(name: Name, service: Service) -> None:
    """Delete a model with all of its runs."""
    with service.database.write() as connection:
        models.delete_model(connection, name)
