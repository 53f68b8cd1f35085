"""What pulls and publications share."""

from collections.abc import Iterator
from contextlib import contextmanager

from app.errors import TimeLimit
from app.forecasting.budget import Budget
from app.outbound.deadline import Deadline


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
