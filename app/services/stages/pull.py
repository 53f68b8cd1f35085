"""Pulling the dataset's source before the run takes its snapshot."""

from sqlalchemy import Connection

from app.forecasting.results import Notice
from app.services.pulling import Outcome, do_pull, plan_pull
from app.services.pulls import failure
from app.services.stages.stage import Save, Stage, StageContext
from app.services.transfers import log_transfer
from app.store.datasets import find_dataset
from app.store.models import model_by_id
from app.store.pulls import add_pull, find_source
from app.store.runs import RunRecord


def _source_name(connection: Connection, run: RunRecord) -> str:
    source = find_source(connection, run.request.dataset)
    return source.connection if source else ""


def _work(context: StageContext) -> Save:
    name = context.run.request.dataset
    with context.database.read() as connection:
        plan = plan_pull(connection, name)
    store = do_pull(plan, context.settings, context.budget)

    def save(connection: Connection) -> None:
        find_dataset(connection, name, lock=True)
        _record(connection, context.run, store(connection))

    return save


def _on_failure(connection: Connection, run: RunRecord, error: Notice) -> None:
    if find_dataset(connection, run.request.dataset, lock=True):
        _record(connection, run, failure(error) | {"started_at": run.started_at})


def _record(connection: Connection, run: RunRecord, outcome: Outcome) -> None:
    """List the pull among the dataset's, now that it has ended."""
    model = model_by_id(connection, run.model_id)
    origin = {"model": model and model.name, "run": run.number}
    pull = add_pull(connection, run.request.dataset, scope="recent", **origin, **outcome)
    log_transfer(connection, "pull", pull.error, dataset=pull.dataset, pull=pull.number)


PULL = Stage(
    is_needed=lambda _, run: run.pull, work=_work, peer=_source_name, on_failure=_on_failure
)
