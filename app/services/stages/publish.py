"""Writing the run's forecast table to its model's destination."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sqlalchemy import Connection

from app.connectors.registry import Registry
from app.forecasting.results import Notice
from app.schemas.connections import Publication
from app.services.stages.stage import Save, Stage, StageContext
from app.services.transfers import log_transfer, transfer_deadline
from app.store.destinations import DESTINATIONS
from app.store.runs import RunRecord, update_run


def _destination_name(connection: Connection, run: RunRecord) -> str:
    destination = DESTINATIONS.find(connection, run.model_id)
    return destination.connection if destination else ""


def _is_needed(connection: Connection, run: RunRecord) -> bool:
    return run.kind == "forecast" and DESTINATIONS.find(connection, run.model_id) is not None


def _work(context: StageContext) -> Save:
    from app.connectors.sql_destination import write_run  # This loads Arrow.

    with context.database.read() as connection:
        destination = DESTINATIONS.find(connection, context.model.id)
    if destination is None:  # It was deleted while the stage waited.
        return lambda _: None
    endpoint = Registry(context.settings).destination(destination.connection)
    with transfer_deadline(context.budget, "destination") as deadline:
        rows = write_run(
            endpoint.url,
            destination.table,
            _batches(context),
            model=context.model.name,
            run=context.run.number,
            keep=destination.keep,
            deadline=deadline,
        )
    return partial(_record, run=context.run, error=None, rows=rows)


def _batches(context: StageContext) -> Iterator[Any]:
    import pyarrow as pa

    from app.services.tables import issued_table

    reserved = ("model", "group")
    for group, batch in issued_table(context.database, context.run, context.budget, reserved):
        batch = batch.add_column(0, "group", pa.repeat(group, len(batch)))
        yield batch.add_column(0, "model", pa.repeat(context.model.name, len(batch)))


def _record(connection: Connection, run: RunRecord, error: Notice | None, rows: int = 0) -> None:
    publication = Publication(status="failed" if error else "succeeded", error=error, rows=rows)
    update_run(connection, run.id, publication=publication.model_dump())
    log_transfer(connection, "publication", error, run_id=run.id, rows=rows)


PUBLISH = Stage(
    is_needed=_is_needed,
    work=_work,
    peer=_destination_name,
    on_failure=_record,
    is_essential=False,
)
