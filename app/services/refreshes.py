"""What a forecast run does with its series: it goes on from the run in service, where it can."""

from collections.abc import Callable

from sqlalchemy import Connection

from app.forecasting.budget import Budget
from app.forecasting.pipeline.batch import EarlierRun, Outcome, forecast_batch
from app.forecasting.pipeline.refresh import Previous, rewritten_share
from app.forecasting.series.series import Series
from app.services.slices import Batch, Compute
from app.store.results import IssuedForecast, ResultRow, encode_result, issued_at
from app.store.runs import RunRecord, run_in_service
from app.store.snapshots import SnapshotEntry, positions_by_dataset_position, series_seen


def numbers_per_result(run: RunRecord) -> int:
    return run.request.horizon * (3 + 2 * len(run.request.levels))


def plan(connection: Connection, batch: Batch) -> Compute:
    run, entries, series = batch
    earlier = run_in_service(connection, run.model_id)
    issued, corrected = _issued_before(connection, batch, earlier)

    def previous(entry: SnapshotEntry, now: Series) -> Previous | None:
        if (before := issued.get(entry.dataset_position)) is None:
            return None
        then = corrected.get(entry.dataset_position, now)
        found = _previous(before, then, entry, now)
        if earlier and earlier.span:  # It forecast a late series from the groups' common end.
            return found._replace(length=earlier.pinned_span.length_of(then.timeline))
        return found

    def compute(budget: Budget, threads: int, keep_going: Callable[[str], bool]) -> list[ResultRow]:
        outcomes = forecast_batch(
            run.request.model,
            series,
            run.request.forecast_options,
            budget,
            threads=threads,
            earlier=EarlierRun(list(map(previous, entries, series)), run.mode),
            keep_going=lambda outcome: keep_going(outcome.result["id"]),
        )
        return [
            _row(entry, outcome, issued.get(entry.dataset_position))
            for entry, outcome in zip(entries, outcomes, strict=False)
        ]

    return compute


def _issued_before(
    connection: Connection, batch: Batch, earlier: RunRecord | None
) -> tuple[dict[int, IssuedForecast], dict[int, Series]]:
    """By dataset position: the results to go on from, and the old data of corrected series."""
    run = batch.run
    # Without groups a late series is shorter than it was with them.
    is_alike = (
        earlier
        and earlier.request.model == run.request.model
        and bool(earlier.span) <= bool(run.span)
    )
    if not (earlier and is_alike and earlier.edition_id == run.edition_id):
        return {}, {}
    revisions = {entry.dataset_position: entry.revision for entry in batch.entries}
    positions = positions_by_dataset_position(connection, earlier.id, list(revisions))
    issued = issued_at(connection, earlier.id, list(positions.values()))
    entries = (item.entry for item in issued)
    revised = [entry for entry in entries if entry.revision != revisions[entry.dataset_position]]
    old_series = zip(revised, series_seen(connection, earlier, revised), strict=True)
    return (
        {item.entry.dataset_position: item for item in issued},
        {entry.dataset_position: series for entry, series in old_series},
    )


def _previous(before: IssuedForecast, then: Series, entry: SnapshotEntry, now: Series) -> Previous:
    forecast, length = before.result().get("forecast"), before.entry.length
    has_moved = then.timeline != now.timeline or entry.length < length
    return Previous(
        before.fitted(),
        length,
        forecast["intervals"] if forecast else [],
        is_corrected=before.estimated_revision != entry.revision,
        has_moved=has_moved,
        rewritten=0.0 if has_moved else rewritten_share(then, now, length),
    )


def _row(entry: SnapshotEntry, outcome: Outcome, before: IssuedForecast | None) -> ResultRow:
    fitted, result = outcome
    action = result["refresh"]["action"] if "refresh" in result else "select"
    row = ResultRow(entry.position, result["status"], encode_result(result), action)
    record = fitted.to_record() if fitted else None
    if before and action == "advance":
        row = row._replace(estimated_revision=before.estimated_revision)
    else:
        row = row._replace(estimated_revision=entry.revision)
    if before and record == before.record:
        return row._replace(artifact_id=before.artifact_id)
    return row._replace(record=record)
