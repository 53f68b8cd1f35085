"""The stage of a model with alerts.

It comes last, so alerts change in the transaction in which their run succeeds, or not at all.
"""

from typing import NamedTuple

from sqlalchemy import Connection

from app.forecasting.results import Notice
from app.schemas.alerts import MAX_LISTED, AlertChange, Firing
from app.schemas.webhooks import Event, EventType
from app.services.judging import Silence, judge
from app.services.stages.stage import Save, Stage, StageContext
from app.services.webhooks import send_event
from app.store.alerts import (
    AlertRecord,
    alerts_after,
    count_alerts,
    find_alert,
    firings_of,
    replace_firings,
    update_alert,
)
from app.store.runs import RunRecord, run_in_service
from app.store.snapshots import entries_at, positions_by_dataset_position, positions_by_id
from app.store.tables import now


class _Judgement(NamedTuple):
    alert: AlertRecord
    before: dict[str, Firing]
    after: dict[str, Firing]
    skipped: int


def _is_needed(connection: Connection, run: RunRecord) -> bool:
    return run.kind == "forecast" and count_alerts(connection, run.model_id) > 0


def _work(context: StageContext) -> Save:
    with context.database.read() as connection:
        alerts = alerts_after(connection, context.model.id)
    judgements = [_judged(context, alert) for alert in alerts]

    def save(connection: Connection) -> None:
        for judgement in judgements:
            _save(connection, context, judgement)

    return save


def _judged(context: StageContext, alert: AlertRecord) -> _Judgement:
    with context.database.read() as connection:
        firings = firings_of(connection, alert.id)
        ids = [] if alert.rule.group else [firing.id for firing in firings]
        new_ids = _new_ids(connection, context.run, ids)
    # A series that has taken the id of a deleted one comes later, and so takes its place.
    firings.sort(key=lambda firing: firing.id in new_ids)
    renamed = (
        firing.model_copy(update={"id": new_ids.get(firing.id, firing.id)}) for firing in firings
    )
    before = {firing.id: firing for firing in renamed}
    after, skipped, start = {}, 0, {"since": now(), "since_run": context.run.number}
    for id_, verdict in judge(context.database, context.run, alert.rule, before, context.budget):
        old = before.get(id_)
        if not isinstance(verdict, Silence):
            since = {"since": old.since, "since_run": old.since_run} if old else start
            after[id_] = Firing.model_validate({**vars(verdict), "id": id_, **since})
        elif verdict is Silence.UNKNOWN:
            skipped += 1
            if old:
                after[id_] = old
    return _Judgement(alert, before, after, skipped)


def _new_ids(connection: Connection, run: RunRecord, ids: list[str]) -> dict[str, str]:
    """By their id in the run in service, the new ids of those series that were renamed since."""
    old = run_in_service(connection, run.model_id)
    if old is None or old.edition_id != run.edition_id:
        return {}
    then = entries_at(connection, old.id, list(positions_by_id(connection, old.id, ids).values()))
    old_ids = {entry.dataset_position: entry.id for entry in then}
    positions = positions_by_dataset_position(connection, run.id, list(old_ids))
    entries = entries_at(connection, run.id, list(positions.values()))
    return {
        old_ids[e.dataset_position]: e.id for e in entries if e.id != old_ids[e.dataset_position]
    }


def _save(connection: Connection, context: StageContext, judgement: _Judgement) -> None:
    (alert, before, after, skipped), model, number = judgement, context.model, context.run.number
    if find_alert(connection, model.id, alert.name) != alert:  # It was changed or deleted since.
        return
    replace_firings(connection, alert.id, list(after.values()))
    update_alert(connection, alert.id, judged_run=number, skipped=skipped, error=None)
    changes: dict[EventType, list[Firing]] = {
        "alert.fired": [firing for id_, firing in after.items() if id_ not in before],
        "alert.resolved": [firing for id_, firing in before.items() if id_ not in after],
    }
    for kind, series in changes.items():
        if series:
            change = AlertChange(
                model=model.name,
                alert=alert.name,
                run=number,
                rule=alert.rule,
                count=len(series),
                series=series[:MAX_LISTED],
            )
            event = Event(type=kind, timestamp=now(), data=change)
            send_event(connection, context.queue, model.id, number, event)


def _note_failure(connection: Connection, run: RunRecord, error: Notice) -> None:
    for alert in alerts_after(connection, run.model_id):
        update_alert(connection, alert.id, error=error)


ALERT = Stage(is_needed=_is_needed, work=_work, on_failure=_note_failure, is_essential=False)
