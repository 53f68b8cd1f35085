"""What a stored backtest does with each series."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Row

from app.forecasting.budget import Budget
from app.store.results import ResultRow
from app.store.series import SeriesRow


def plan(
    connection: Connection, run: Row[Any], rows: Sequence[SeriesRow]
) -> Callable[[SeriesRow, Budget], ResultRow]:
    raise NotImplementedError("no route starts a stored backtest")
