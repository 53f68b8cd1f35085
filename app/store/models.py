"""Stored models."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app.errors import NotFound
from app.schemas.models import ModelRequest
from app.schemas.runs import RunKind
from app.store.locks import lock_name
from app.store.records import all_of, first_of, one_of
from app.store.tables import models, now


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    id: int
    name: str
    dataset: str
    definition: dict[str, Any]
    highest_deleted_run: int
    highest_deleted_backtest: int
    created_at: datetime
    updated_at: datetime

    @cached_property
    def request(self) -> ModelRequest:
        return ModelRequest.model_validate(self.definition)

    def highest_deleted(self, kind: RunKind) -> int:
        return self.highest_deleted_run if kind == "forecast" else self.highest_deleted_backtest


def find_model(connection: Connection, name: str, *, lock: bool = False) -> ModelRecord | None:
    """Whoever changes a model or its runs locks it first, so such changes happen one at a time."""
    query = select(models).where(models.c.name == name)
    return first_of(connection, ModelRecord, query.with_for_update() if lock else query)


def get_model(connection: Connection, name: str, *, lock: bool = False) -> ModelRecord:
    if (model := find_model(connection, name, lock=lock)) is None:
        raise NotFound(f"There is no model named {name!r}. GET /v1/models lists them.")
    return model


def model_by_id(connection: Connection, model_id: int, *, lock: bool = False) -> ModelRecord | None:
    query = select(models).where(models.c.id == model_id)
    return first_of(connection, ModelRecord, query.with_for_update() if lock else query)


def lock_model_name(connection: Connection, name: str) -> ModelRecord | None:
    """Lock a name, and the model that has it if there is one."""
    lock_name(connection, models, name)
    return find_model(connection, name, lock=True)


def models_after(connection: Connection, name: str, limit: int) -> list[ModelRecord]:
    query = select(models).where(models.c.name > name).order_by(models.c.name)
    return all_of(connection, ModelRecord, query.limit(limit))


def models_using(connection: Connection, dataset: str) -> list[str]:
    query = select(models.c.name).where(models.c.dataset == dataset).order_by(models.c.name)
    return list(connection.scalars(query.limit(10)))


def save_model(connection: Connection, name: str, request: ModelRequest) -> ModelRecord:
    """Add or change the model of a name that the caller has locked."""
    moment, definition = now(), request.model_dump(mode="json")
    fields = {"dataset": request.dataset, "definition": definition, "updated_at": moment}
    change = update(models).where(models.c.name == name).values(fields).returning(models)
    add = insert(models).values(name=name, created_at=moment, **fields).returning(models)
    return first_of(connection, ModelRecord, change) or one_of(connection, ModelRecord, add)


def retire_number(connection: Connection, model: ModelRecord, kind: RunKind, number: int) -> None:
    """Remember that a run was deleted, so that its number is not given again."""
    column = "highest_deleted_run" if kind == "forecast" else "highest_deleted_backtest"
    highest = {column: max(number, model.highest_deleted(kind))}
    connection.execute(update(models).where(models.c.id == model.id).values(highest))


def remove_model(connection: Connection, model_id: int) -> None:
    connection.execute(delete(models).where(models.c.id == model_id))
