"""Defining and deleting stored models."""

from typing import Any

from sqlalchemy import Connection, Row, delete, insert, update

from app.forecasting.pipeline.report import ForecastOptions
from app.schemas.models import ModelRequest, StoredModel
from app.services.calls import check_forecast_options
from app.services.queue import JobQueue
from app.services.runs import describe_run, request_run
from app.settings import Limits
from app.store.datasets import get_dataset
from app.store.locks import lock_name
from app.store.models import find_model, get_model
from app.store.retention import delete_runs, prune_runs
from app.store.runs import latest_run
from app.store.tables import models, now, runs


def describe_model(connection: Connection, model: Row[Any]) -> StoredModel:
    run = latest_run(connection, model.id, "forecast")
    return StoredModel(
        **model.definition,
        name=model.name,
        latest_run=run and describe_run(run, model.name),
        created_at=model.created_at,
        updated_at=model.updated_at,
    )


def put_model(
    connection: Connection, queue: JobQueue, name: str, request: ModelRequest, limits: Limits
) -> bool:
    """Store the definition. True if that started a run, as any change to the forecast does."""
    check_forecast_options(ForecastOptions(request.horizon, tuple(request.levels)), limits)
    request.model.check_size(limits)  # Before it replaces a spec that works.
    lock_name(connection, models, name)
    existing = find_model(connection, name, lock=True)
    get_dataset(connection, request.dataset, lock=True)
    definition, moment = request.model_dump(mode="json"), now()
    fields = {"dataset": request.dataset, "definition": definition, "updated_at": moment}
    if existing is None:
        connection.execute(insert(models).values(name=name, created_at=moment, **fields))
    else:
        before = ModelRequest.model_validate(existing.definition)
        if before != request:
            connection.execute(update(models).where(models.c.id == existing.id).values(fields))
        if before.model_copy(update={"keep_runs": request.keep_runs}) == request:
            prune_runs(connection, get_model(connection, name))
            return False
    request_run(connection, queue, get_model(connection, name))
    return True


def delete_model(connection: Connection, name: str) -> None:
    model = get_model(connection, name, lock=True)
    delete_runs(connection, runs.c.model_id == model.id)
    connection.execute(delete(models).where(models.c.id == model.id))
