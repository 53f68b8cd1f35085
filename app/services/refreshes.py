"""What a forecast run does with its series: it goes on from the run in service, where it can."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from sqlalchemy import Connection

from app.forecasting.budget import Budget
from app.forecasting.pipeline.batch import Learning, Outcome, forecast_jobs
from app.forecasting.pipeline.change import forecast_change
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.learning import NOTHING_LEARNED
from app.forecasting.pipeline.refresh import Previous, rewritten_share
from app.forecasting.pipeline.staleness import lag_warnings
from app.forecasting.results import ForecastChange, Result
from app.forecasting.series.ends import DataEnds
from app.forecasting.series.rebasing import rebased
from app.forecasting.series.series import Series
from app.services.earlier import Earlier, can_go_on_from, earlier_results
from app.services.slices import Batch, Compute
from app.store.artifacts import encode_artifact
from app.store.learned import learned_in_run
from app.store.results import Ranks, ResultRow, encode_result
from app.store.runs import RunRecord
from app.store.snapshots import SnapshotEntry


def numbers_per_result(run: RunRecord) -> int:
    return run.request.horizon * (3 + 2 * len(run.request.levels))


def plan(connection: Connection, batch: Batch) -> Compute:
    run, entries, series = batch
    earlier = earlier_results(connection, run, entries, series)
    first, learned = next(filter(None, earlier), None), learned_in_run(connection, run.id)
    can_go_on = first is not None and can_go_on_from(first.run, run)
    learned_before = first.issued.learned if first else NOTHING_LEARNED
    jobs = [
        _Refresh(item, entry, _without_learned(before), can_go_on, run.ends)
        for item, entry, before in zip(series, entries, earlier, strict=True)
    ]
    ids = {entry.position: entry.id for entry in entries}

    def compute(budget: Budget, threads: int, keep_going: Callable[[str], bool]) -> list[ResultRow]:
        return forecast_jobs(
            run.request.model,
            jobs,
            run.request.forecast_options,
            budget,
            learning=Learning(learned, learned_before),
            threads=threads,
            mode=run.mode,
            keep_going=lambda row: keep_going(ids[row.position]),
        )

    return compute


def _without_learned(earlier: Earlier | None) -> Earlier | None:
    """That is large, so it goes to a worker process once, and not with every series."""
    return earlier and earlier._replace(issued=replace(earlier.issued, learned=NOTHING_LEARNED))


@dataclass
class _Refresh:
    """From what is stored of a series to the row to store, so that any core can do all of it."""

    series: Series
    entry: SnapshotEntry
    earlier: Earlier | None
    can_go_on: bool  # From the earlier model. If not, that result serves only for comparison.
    ends: DataEnds

    @cached_property
    def _earlier_result(self) -> Result:
        assert self.earlier
        return self.earlier.issued.result()

    @cached_property
    def _earlier_model(self) -> FittedModel | None:
        return self.earlier.issued.fitted(self.earlier.series) if self.earlier else None

    def previous(self) -> Previous | None:
        if not (self.earlier and self.can_go_on):
            return None
        (run, before, then), now, revision = self.earlier, self.series, self.entry.revision
        forecast, length = self._earlier_result.get("forecast"), len(then.values)
        has_moved = then.timeline != now.timeline or len(now.values) < length
        # Values that take the place of implied zeros correct the past too, with no new revision.
        may_differ = not has_moved and (
            before.entry.revision != revision or run.ends.zeros(then.timeline, before.entry.length)
        )
        rewritten = rewritten_share(then, now, length) if may_differ else 0.0
        return Previous(
            self._earlier_model,
            min(length, len(now.values)),
            forecast["intervals"] if forecast else [],
            is_corrected=before.estimated_revision != revision or rewritten > 0,
            has_moved=has_moved,
            rewritten=rewritten,
        )

    def pack(self, outcome: Outcome, learning: Learning, budget: Budget) -> ResultRow:
        (fitted, result), entry, action = outcome, self.entry, "select"
        late = lag_warnings(self.ends, self.series.timeline, entry.length)
        result["warnings"] = result["warnings"] + late
        if "refresh" in result:
            action = result["refresh"]["action"]
            result["refresh"]["change"] = self._change(result, learning, budget)
        before = self.earlier.issued if self.earlier and self.can_go_on else None
        record = fitted.to_record() if fitted else None
        kept = before.artifact_id if before and record == before.record else None
        advanced = before if action == "advance" else None
        return ResultRow(
            entry.position,
            result["status"],
            encode_result(result),
            action,
            artifact_id=kept,
            record=encode_artifact(record) if record and not kept else None,
            estimated_revision=advanced.estimated_revision if advanced else entry.revision,
            ranks=Ranks.of(result),
            warning_codes={warning["code"] for warning in result["warnings"]},
        )

    def _change(self, result: Result, learning: Learning, budget: Budget) -> ForecastChange | None:
        if self.earlier is None or (series := rebased(self.series, self.earlier.series)) is None:
            return None
        issued, then = self._earlier_result, self.earlier.series

        def earlier_model() -> FittedModel | None:
            return self._earlier_model and learning.before.joined(self._earlier_model, then)

        is_same = result["refresh"]["action"] == "advance" and learning.now is learning.before
        return forecast_change(
            issued, len(then.values), earlier_model, result, series, budget, has_same_model=is_same
        )
