"""Defining and deleting stored models."""

from sqlalchemy import Connection

from app.errors import InvalidInput
from app.forecasting.models.spec import RegressionSpec, Spec
from app.forecasting.series.series import quoted
from app.schemas.models import ModelRequest, StoredModel
from app.services.calls import check_forecast_options
from app.services.groups import check_size, checked_span
from app.services.queue import JobQueue
from app.services.runs import describe_run, request_run
from app.services.slices import check_stored_size
from app.settings import Limits
from app.store.datasets import DatasetRecord, get_dataset
from app.store.models import ModelRecord, get_model, lock_model_name, remove_model, save_model
from app.store.retention import prune_runs, remove_runs_of
from app.store.runs import latest_run
from app.store.series import shared_regressors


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
    check_stored_size(request.forecast_options.reply_numbers(1, 0), limits)
    request.model.check_size(limits)  # Before it replaces a spec that works.
    old = lock_model_name(connection, name)
    dataset = get_dataset(connection, request.dataset, lock=True)
    _check_regressors(connection, dataset, request.model)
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


def _check_regressors(connection: Connection, dataset: DatasetRecord, spec: Spec) -> None:
    """Refuse a spec with which every series would fail."""
    if isinstance(spec, RegressionSpec):
        return
    if names := shared_regressors(connection, dataset.edition_id):
        raise InvalidInput(
            f"A model of type {spec.type} cannot use regressors, but the series of the dataset "
            f"{dataset.name!r} have {quoted(names[:10])}. Use auto or sarimax, or store the "
            "dataset without them.",
            code="regressors_not_supported",
            location="model.type",
        )


def delete_model(connection: Connection, name: str) -> None:
    model = get_model(connection, name, lock=True)
    remove_runs_of(connection, model.id)
    remove_model(connection, model.id)
