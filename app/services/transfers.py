"""What pulls and publications share."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from sqlalchemy import Connection

from app.errors import TimeLimit
from app.forecasting.budget import Budget
from app.forecasting.results import Notice
from app.outbound.deadline import Deadline
from app.store.database import after_commit
from app.telemetry import TRANSFERS

_log = structlog.get_logger()


@contextmanager
def transfer_deadline(budget: Budget, peer: str) -> Iterator[Deadline]:
    """The time for one exchange with `peer`. Cancelling the budget ends it too."""
    seconds = budget.limits.max_transfer_seconds
    try:
        yield Deadline(seconds, is_cancelled=lambda: budget.seconds_left <= 0)
    except TimeoutError:
        raise TimeLimit(
            f"The {peer} had not finished after {seconds:g} s, and was cut off. The limit is "
            "FORECASTD_MAX_TRANSFER_SECONDS."
        ) from None


def log_transfer(connection: Connection, kind: str, error: Notice | None, **names: object) -> None:
    """An error's message may quote a query or its rows, so only its code is logged."""
    status = "failed" if error else "succeeded"

    def log() -> None:
        TRANSFERS.labels(kind, status).inc()
        _log.info(f"{kind}_finished", status=status, code=error and error["code"], **names)

    after_commit(connection, log)
