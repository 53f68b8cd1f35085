"""Setting and reading alerts."""

from sqlalchemy import Connection

from app.errors import LimitExceeded
from app.forecasting.groups.hierarchy import check_group
from app.schemas.alerts import MAX_ALERTS, Alert, AlertRule
from app.services.paging import page_of_positions
from app.settings import Limits
from app.store.alerts import (
    AlertRecord,
    add_alert,
    count_alerts,
    count_firings,
    find_alert,
    firings_of,
    update_alert,
)
from app.store.models import ModelRecord


def put_alert(
    connection: Connection, model: ModelRecord, name: str, rule: AlertRule, limits: Limits
) -> tuple[AlertRecord, bool]:
    """Set an alert of a model that the caller has locked. True if it is new.

    One that is changed keeps its firing series, so that the next run can tell of their resolving.
    """
    limits.enforce("max_horizon", rule.within or 0, "The number of steps", "within")
    check_group(model.request.groups, rule.group)
    definition = rule.model_dump(mode="json", exclude_none=True)
    if existing := find_alert(connection, model.id, name):
        return update_alert(connection, existing.id, definition=definition), False
    if count_alerts(connection, model.id) >= MAX_ALERTS:
        raise LimitExceeded(
            f"The model {model.name!r} has {MAX_ALERTS} alerts, which is the limit. Delete one, or "
            "let one cover more series."
        )
    return add_alert(connection, model.id, name, definition=definition), True


def describe_alert(
    connection: Connection, model: ModelRecord, alert: AlertRecord, cursor: str | None, limit: int
) -> Alert:
    """With one page of the series that it fires for."""
    count = count_firings(connection, alert.id)
    page, following = page_of_positions(cursor, limit, count)
    return Alert(
        **alert.definition,
        model=model.name,
        name=alert.name,
        run=alert.judged_run,
        skipped=alert.skipped,
        error=alert.error,
        firing_count=count,
        firing=firings_of(connection, alert.id, page.start, limit),
        next=following,
    )
