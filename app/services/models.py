"""Defining and deleting stored models."""

import math
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, update

from app.forecasting.models.base import Spec
from app.forecasting.models.sarimax import SarimaxSpec
from app.forecasting.models.sarimax_grid import SarimaxGridSpec
from app.forecasting.pipeline import Outlook
from app.schemas.models import ModelRequest, StoredModel
from app.services.calls import check_outlook
from app.services.runs import JobQueue, describe_run, request_run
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


def _check_size(spec: Spec, limits: Limits) -> None:
    """Refuse a spec that is over a limit whatever the series, before it replaces a working one."""
    if isinstance(spec, SarimaxSpec):
        (p, _, q), (P, _, Q, season) = spec.order, spec.seasonal_order
        longest = max(p + P * season, q + Q * season)
        limits.enforce("max_arma_lag", longest, "The longest lag", "model")
    elif isinstance(spec, SarimaxGridSpec):
        axes = (spec.p, spec.d, spec.q, spec.P, spec.D, spec.Q, spec.trend)
        fewest = math.prod(len(set(axis)) for axis in axes if isinstance(axis, list))
        limits.enforce("max_grid_candidates", fewest, "The number of candidates", "model")


def put_model(
    connection: Connection, queue: JobQueue, name: str, request: ModelRequest, limits: Limits
) -> bool:
    """Store the definition. True if that started a run, as any change to the forecast does."""
    check_outlook(Outlook(request.horizon, tuple(request.levels)), limits)
    _check_size(request.model, limits)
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
