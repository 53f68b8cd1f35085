"""What a forecast run does with each series."""

from collections.abc import Callable, Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, Row

from app.forecasting.budget import Budget
from app.forecasting.pipeline.batch import guarded
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.refresh import Previous, refresh, rewritten_share
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.results import Result
from app.forecasting.series.series import Series
from app.schemas.encoding import to_json
from app.schemas.models import ModelRequest
from app.store.results import ResultRow, results_at
from app.store.runs import latest_run
from app.store.series import SeriesRow, series_as_of


def plan(
    connection: Connection, run: Row[Any], rows: Sequence[SeriesRow]
) -> Callable[[SeriesRow, Budget], ResultRow]:
    """Read what the work on `rows` needs, and return that work, which needs no database."""
    definition = ModelRequest.model_validate(run.definition)
    options = ForecastOptions(definition.horizon, tuple(definition.levels))
    earlier: dict[int, Row[Any]] = {}
    in_service = latest_run(connection, run.model_id, "forecast", "succeeded")
    if (
        in_service
        and in_service.edition_id == run.edition_id
        and ModelRequest.model_validate(in_service.definition).model == definition.model
    ):
        found = results_at(connection, in_service.id, [row.position for row in rows])
        earlier = {result.position: result for result in found}
    revised = [
        (row.position, result.revision)
        for row in rows
        if (result := earlier.get(row.position)) and result.revision != row.revision
    ]
    as_seen = series_as_of(connection, run.edition_id, revised)

    def work(row: SeriesRow, budget: Budget) -> ResultRow:
        before, record, action = earlier.get(row.position), None, "select"

        def update() -> Result:
            nonlocal record, action
            previous = before and _previous(before, row, as_seen.get(row.position, row.series))
            fitted, result = refresh(
                definition.model, row.series, previous, run.mode, options, budget
            )
            record, action = fitted.to_record() if fitted else None, result["refresh"]["action"]
            return result

        result = guarded(row.series.id, update)
        estimated_on = before.estimated_revision if before and action == "advance" else row.revision
        length, body = len(row.series.values), to_json(result)
        return ResultRow(
            row.position, row.revision, length, result["status"], action, record, body, estimated_on
        )

    return work


def _previous(result: Row[Any], row: SeriesRow, as_seen: Series) -> Previous:
    forecast = orjson.loads(result.body).get("forecast")
    return Previous(
        FittedModel.from_record(result.model) if result.model else None,
        result.length,
        forecast["intervals"] if forecast else [],
        is_corrected=result.estimated_revision != row.revision,
        has_moved=as_seen.timeline != row.series.timeline,
        rewritten=rewritten_share(as_seen, row.series, result.length),
    )
