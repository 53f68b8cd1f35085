"""Defining and deleting stored models."""

from sqlalchemy import Connection

from app.schemas.models import ModelRequest, StoredModel
from app.services.calls import check_forecast_options
from app.services.groups import check_size, checked_span
from app.services.queue import JobQueue
from app.services.runs import describe_run, request_run
from app.settings import Limits
from app.store.datasets import get_dataset
from app.store.models import ModelRecord, get_model, lock_model_name, remove_model, save_model
from app.store.retention import prune_runs, remove_runs_of
from app.store.runs import latest_run


def describe_model(connection: Connection, model: ModelRecord) -> StoredModel:
    run = latest_run(connection, model.id, "forecast")
    return StoredModel(
        **model.definition,
        name=model.name,
        latest_run=describe_run(run, model.name) if run else None,
        created_at=model.created_at,
        updated_at=model.updated_at,
    )


def put_model(
    connection: Connection, queue: JobQueue, name: str, request: ModelRequest, limits: Limits
) -> tuple[StoredModel, bool]:
    """Store the definition. True if that started a run, as any change to the forecast does."""
    check_forecast_options(request.forecast_options, limits)
    request.model.check_size(limits)  # Before it replaces a spec that works.
    old = lock_model_name(connection, name)
    dataset = get_dataset(connection, request.dataset, lock=True)
    if request.groups:
        check_size(dataset.series_count, request.horizon, limits)
        checked_span(connection, dataset.edition_id, request.groups)
    model = old if old and old.request == request else save_model(connection, name, request)
    is_same = old and old.request.model_copy(update={"keep_runs": request.keep_runs}) == request
    if is_same:
        prune_runs(connection, model)
    else:
        request_run(connection, queue, model)
    return describe_model(connection, model), not is_same


def delete_model(connection: Connection, name: str) -> None:
    model = get_model(connection, name, lock=True)
    remove_runs_of(connection, model.id)
    remove_model(connection, model.id)
