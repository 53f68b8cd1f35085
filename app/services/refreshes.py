"""What a forecast run does with each series."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Row

from app.forecasting.budget import Budget
from app.forecasting.fitting import fit
from app.forecasting.pipeline import Outlook, report
from app.forecasting.results import Result
from app.schemas.encoding import to_json
from app.schemas.models import ModelRequest
from app.services.calls import guarded
from app.store.results import ResultRow
from app.store.series import SeriesRow


def plan(
    connection: Connection, run: Row[Any], rows: Sequence[SeriesRow]
) -> Callable[[SeriesRow, Budget], ResultRow]:
    """Read what the work on `rows` needs, and return that work, which needs no database."""
    definition = ModelRequest.model_validate(run.definition)
    outlook = Outlook(definition.horizon, tuple(definition.levels))

    def work(row: SeriesRow, budget: Budget) -> ResultRow:
        record = None

        def select() -> Result:
            nonlocal record
            fitted, _ = fit(definition.model, row.series, budget, outlook.horizon)
            record = fitted.to_record()
            return report(fitted, row.series, outlook, budget)

        result = guarded(row.series.id, select)
        length, body = len(row.series.values), to_json(result)
        return ResultRow(
            row.position, row.revision, length, result["status"], "select", record, body
        )

    return work
