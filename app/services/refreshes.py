"""What a forecast run does with its series: it goes on from the run in service, where it can."""

from collections.abc import Callable

from sqlalchemy import Connection

from app.forecasting.budget import Budget
from app.forecasting.pipeline.batch import EarlierRun, Outcome, forecast_batch
from app.forecasting.pipeline.change import forecast_change
from app.forecasting.pipeline.refresh import Previous, rewritten_share
from app.forecasting.pipeline.staleness import lag_warnings
from app.forecasting.results import ForecastChange, Result
from app.forecasting.series.rebasing import rebased
from app.forecasting.series.series import Series
from app.services.earlier import Earlier, earlier_results
from app.services.slices import Batch, Compute
from app.store.results import IssuedForecast, Ranks, ResultRow, encode_result
from app.store.runs import RunRecord
from app.store.snapshots import SnapshotEntry


def numbers_per_result(run: RunRecord) -> int:
    return run.request.horizon * (3 + 2 * len(run.request.levels))


def plan(connection: Connection, batch: Batch) -> Compute:
    run, entries, series = batch
    earlier = earlier_results(connection, run, entries, series)
    usable = [item if item and _can_go_on_from(item.run, run) else None for item in earlier]

    def compute(budget: Budget, threads: int, keep_going: Callable[[str], bool]) -> list[ResultRow]:
        outcomes = forecast_batch(
            run.request.model,
            series,
            run.request.forecast_options,
            budget,
            threads=threads,
            earlier=EarlierRun(list(map(_previous, usable, entries, series)), run.mode),
            keep_going=lambda outcome: keep_going(outcome.result["id"]),
        )
        for outcome, entry, now, before in zip(outcomes, entries, series, earlier, strict=False):
            result = outcome.result
            result["warnings"] = result["warnings"] + lag_warnings(
                run.ends, now.timeline, entry.length
            )
            if "refresh" in result:
                result["refresh"]["change"] = _change(before, now, result, budget)
        return [
            _row(entry, outcome, before.issued if before else None)
            for outcome, entry, before in zip(outcomes, entries, usable, strict=False)
        ]

    return compute


def _can_go_on_from(earlier: RunRecord, run: RunRecord) -> bool:
    is_alike = earlier.edition_id == run.edition_id and earlier.request.model == run.request.model
    return is_alike and bool(earlier.span) <= bool(run.span)  # Groups lengthen a late series.


def _previous(earlier: Earlier | None, entry: SnapshotEntry, now: Series) -> Previous | None:
    if earlier is None:
        return None
    run, before, then = earlier
    forecast, length = before.result().get("forecast"), len(then.values)
    has_moved = then.timeline != now.timeline or len(now.values) < length
    is_revised = before.entry.revision != entry.revision
    # Values that take the place of implied zeros correct the past too, with no new revision.
    may_differ = not has_moved and (
        is_revised or run.ends.zeros(then.timeline, before.entry.length)
    )
    rewritten = rewritten_share(then, now, length) if may_differ else 0.0
    return Previous(
        before.fitted(),
        min(length, len(now.values)),
        forecast["intervals"] if forecast else [],
        is_corrected=before.estimated_revision != entry.revision or rewritten > 0,
        has_moved=has_moved,
        rewritten=rewritten,
    )


def _change(
    earlier: Earlier | None, now: Series, result: Result, budget: Budget
) -> ForecastChange | None:
    if earlier is None or (series := rebased(now, earlier.series)) is None:
        return None
    issued, length = earlier.issued, len(earlier.series.values)
    return forecast_change(issued.result(), length, issued.fitted, result, series, budget)


def _row(entry: SnapshotEntry, outcome: Outcome, before: IssuedForecast | None) -> ResultRow:
    fitted, result = outcome
    action = result["refresh"]["action"] if "refresh" in result else "select"
    row = ResultRow(
        entry.position,
        result["status"],
        encode_result(result),
        action,
        ranks=Ranks.of(result),
        warning_codes={warning["code"] for warning in result["warnings"]},
    )
    record = fitted.to_record() if fitted else None
    if before and action == "advance":
        row = row._replace(estimated_revision=before.estimated_revision)
    else:
        row = row._replace(estimated_revision=entry.revision)
    if before and record == before.record:
        return row._replace(artifact_id=before.artifact_id)
    return row._replace(record=record)
