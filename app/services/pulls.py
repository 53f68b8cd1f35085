"""Sources, and the pulls that callers ask for. Each is one job, whose steps are safe to repeat."""

from collections.abc import Callable

from sqlalchemy import Connection

from app.connectors.registry import Registry
from app.errors import InvalidInput, NotFound
from app.forecasting.results import Notice, notice
from app.schemas.runs import UNFINISHED
from app.schemas.sources import Pull, PullScope, Source, SourceRequest
from app.services.fetching import check_source
from app.services.pulling import Outcome, PullPlan, plan_pull, required_source
from app.services.queue import JobQueue
from app.services.transfers import log_transfer
from app.settings import Settings
from app.store.datasets import get_dataset, lock_dataset_name
from app.store.pulls import (
    PullRecord,
    add_pull,
    fail_unfinished_pulls,
    find_pull,
    find_source,
    newest_pulls,
    remove_source,
    update_pull,
)
from app.store.tables import now


def describe_pull(pull: PullRecord) -> Pull:
    return Pull.model_validate(pull, from_attributes=True)


def put_source(
    connection: Connection,
    queue: JobQueue,
    name: str,
    source: SourceRequest,
    settings: Settings,
    *,
    replace: bool,
) -> tuple[int, bool]:
    """Queue the pull that sets the source if it succeeds. Its number, and whether it is new."""
    check_source(source, Registry(settings).source(source.connection))
    dataset, old = lock_dataset_name(connection, name), find_source(connection, name)
    # Another query may bring other series, which need their whole history.
    is_changed = old is not None and not source.asks_the_same_as(old)
    scope: PullScope = "recent" if dataset and not is_changed else "all"
    return _queue(connection, queue, name, "replace" if replace else scope, source), old is None


def describe_new_source(source: SourceRequest, pull: Pull) -> Source:
    """The reply to `put_source`, or the error of its pull."""
    if pull.error:
        message = f"{pull.error['message']} The source was not set."
        raise InvalidInput(message, code=pull.error["code"])
    return Source(**dict(source), dataset=pull.dataset, latest_pull=pull)


def read_source(connection: Connection, name: str) -> Source:
    get_dataset(connection, name)
    if (source := find_source(connection, name)) is None:
        raise NotFound(
            f"The dataset {name!r} has no source. PUT /v1/datasets/{name}/source sets one."
        )
    [latest] = newest_pulls(connection, name, limit=1)
    return Source(**dict(source), dataset=name, latest_pull=describe_pull(latest))


def delete_source(connection: Connection, name: str) -> None:
    lock_dataset_name(connection, name)
    read_source(connection, name)
    remove_source(connection, name)
    error = notice("no_source", "The source was deleted during the pull.")
    fail_unfinished_pulls(connection, name, error)


def request_pull(connection: Connection, queue: JobQueue, name: str, scope: PullScope) -> int:
    """Queue a pull, and return its number."""
    get_dataset(connection, name, lock=True)
    required_source(connection, name)
    return _queue(connection, queue, name, scope, None)


def _queue(
    connection: Connection,
    queue: JobQueue,
    name: str,
    scope: PullScope,
    new_source: SourceRequest | None,
) -> int:
    definition = new_source and new_source.model_dump()
    pull = add_pull(connection, name, status="queued", scope=scope, new_source=definition)
    enqueue_pull(connection, queue, pull.id)
    return pull.number


def list_pulls(connection: Connection, name: str, before: int, limit: int) -> list[PullRecord]:
    """A dataset whose first pull has not succeeded has pulls, although it does not exist."""
    if not (found := newest_pulls(connection, name, before=before, limit=limit)):
        get_dataset(connection, name)
    return found


def _lock_unfinished(connection: Connection, pull_id: int) -> PullRecord | None:
    if pull := find_pull(connection, pull_id):
        lock_dataset_name(connection, pull.dataset)
    pull = find_pull(connection, pull_id)
    return pull if pull and pull.status in UNFINISHED else None


def _new_source(pull: PullRecord) -> SourceRequest | None:
    return SourceRequest.model_validate(pull.new_source) if pull.new_source else None


def enqueue_pull(connection: Connection, queue: JobQueue, pull_id: int) -> None:
    """Also for a pull that was interrupted, which is queued again if it is still wanted."""
    if (pull := find_pull(connection, pull_id)) and pull.status in UNFINISHED:
        source = _new_source(pull) or required_source(connection, pull.dataset)
        queue.enqueue_pull(connection, pull_id, source.connection)


def begin_pull(connection: Connection, pull_id: int) -> PullPlan | None:
    if (pull := _lock_unfinished(connection, pull_id)) is None:
        return None
    plan = plan_pull(connection, pull.dataset, pull.scope, _new_source(pull))
    update_pull(connection, pull_id, status="running", started_at=plan.started_at)
    return plan


def complete_pull(
    connection: Connection, pull_id: int, store: Callable[[Connection], Outcome]
) -> None:
    if pull := _lock_unfinished(connection, pull_id):
        outcome = store(connection)
        update_pull(connection, pull_id, **outcome)
        log_transfer(
            connection, "pull", outcome.get("error"), dataset=pull.dataset, pull=pull.number
        )


def fail_pull(connection: Connection, pull_id: int, error: Notice) -> None:
    complete_pull(connection, pull_id, lambda _: failure(error))


def failure(error: Notice) -> Outcome:
    return {"status": "failed", "error": error, "finished_at": now()}
