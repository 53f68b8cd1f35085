"""Adding to a dataset: later points, corrections, and new series and regressors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from app.forecasting.models.spec import RegressionSpec
from app.forecasting.results import Notice, notice
from app.forecasting.series.ids import similar_ids
from app.forecasting.series.merging import GapFill, Merged, Observations, empty_series, merge
from app.forecasting.series.series import Series, check_size, quoted
from app.forecasting.series.typo_guard import TypoGuard
from app.schemas.observations import DEFAULT_APPEND, AppendOptions, ObservationsReply
from app.services.datasets import blaming, size_of
from app.settings import Limits
from app.store.bulk import BATCH
from app.store.datasets import DatasetRecord, get_dataset, update_dataset
from app.store.models import get_model, models_using
from app.store.retention import prune_superseded
from app.store.series import (
    SeriesRow,
    add_series,
    all_ids,
    encode,
    first_series,
    next_position,
    series_named,
    stretches,
    supersede,
    update_series,
)


@dataclass
class _Changes:
    """What the observations have changed so far."""

    new_ids: list[str] = field(default_factory=list)
    ended_ids: list[str] = field(default_factory=list)  # Of ended series that got new points.
    points_added: int = 0
    points_corrected: int = 0
    bytes_added: int = 0
    has_new_regressors: bool = False
    has_changed: bool = False

    def count(self, before: Series, merged: Merged, *, is_new: bool) -> None:
        if is_new:
            self.new_ids.append(before.id)
        elif before.ended and merged.added:
            self.ended_ids.append(before.id)
        self.points_added += merged.added
        self.points_corrected += merged.corrected
        self.bytes_added += size_of(merged.series) - size_of(before)
        self.has_new_regressors |= len(merged.series.regressors) > len(before.regressors)
        self.has_changed |= merged.changes_anything


def add_observations(
    connection: Connection,
    name: str,
    observations: Sequence[Observations],
    limits: Limits,
    options: AppendOptions = DEFAULT_APPEND,
    fill: GapFill | None = None,
) -> ObservationsReply:
    """Write observations, whose ids all differ, into the dataset. An error must roll back.

    `fill` follows the dataset's reading by default.
    """
    # The lock makes concurrent appends take turns, so that none overwrites another's points.
    dataset = get_dataset(connection, name, lock=True)
    edition_id, changes = dataset.edition_id, _Changes()
    fill, given = (
        fill or GapFill(dataset.implies_zeros),
        sum(new.number_count for new in observations),
    )
    sample = first_series(connection, edition_id)
    guard = TypoGuard(sample, lambda: stretches(connection, edition_id, with_ended=True))
    for first in range(0, len(observations), BATCH):
        batch, outcomes = observations[first : first + BATCH], []
        stored = series_named(connection, edition_id, [new.id for new in batch])
        total = dataset.series_count + len(changes.new_ids) + len(batch) - len(stored)
        limits.enforce("max_series_per_dataset", total, "The number of series", "series")
        for index, new in enumerate(batch, first):
            row = stored.get(new.id)
            with blaming(new.id, index):
                before = row.series if row else empty_series(new, sample.timeline)
                merged = merge(before, new, limits, fill)
            changes.count(before, merged, is_new=row is None)
            check_size(given, changes.bytes_added // 8, limits, "series")
            if merged.added and not options.allow_gap:
                guard.see(before, merged.positions, index)
            outcomes.append((row, merged))
        if not options.dry_run:
            _write(connection, edition_id, outcomes)
    guard.check()
    dataset = replace(dataset, series_count=dataset.series_count + len(changes.new_ids))
    if changes.has_changed and not options.dry_run:
        dataset = update_dataset(connection, name, series_count=dataset.series_count)
        prune_superseded(connection)
    return ObservationsReply(
        **vars(dataset),
        series_added=len(changes.new_ids),
        points_added=changes.points_added,
        points_corrected=changes.points_corrected,
        warnings=_warnings(connection, dataset, changes),
        dry_run=options.dry_run,
    )


def _write(
    connection: Connection, edition_id: int, outcomes: Sequence[tuple[SeriesRow | None, Merged]]
) -> None:
    supersede(connection, edition_id, [row for row, new in outcomes if row and new.changes_past])
    changed = [
        SeriesRow(row.position, row.revision + new.changes_past, new.series)
        for row, new in outcomes
        if row and new.changes_anything
    ]
    update_series(connection, edition_id, changed)
    if added := [encode(new.series) for row, new in outcomes if row is None]:
        add_series(connection, edition_id, added, next_position(connection, edition_id))


def _warnings(connection: Connection, dataset: DatasetRecord, changes: _Changes) -> list[Notice]:
    warnings = []
    if changes.new_ids:
        warnings += _similar_ids(changes.new_ids, all_ids(connection, dataset.edition_id))
    if changes.ended_ids:
        message = (
            f"{quoted(changes.ended_ids[:10])} got new points, but will get no forecasts until "
            "`ended` is set to false."
        )
        warnings.append(notice("series_ended", message))
    for name in models_using(connection, dataset.name) if changes.has_new_regressors else ():
        if not isinstance(spec := get_model(connection, name).request.model, RegressionSpec):
            message = (
                f"The model {name!r} is of type {spec.type}, which cannot use regressors, so the "
                "series that have one will fail. Change it to auto or sarimax."
            )
            warnings.append(notice("regressors_not_supported", message))
    return warnings


def _similar_ids(new_ids: Sequence[str], stored_ids: Iterable[str]) -> list[Notice]:
    """Warnings for the new ids that differ from an earlier one only in case or spacing."""
    return [
        notice(
            "similar_id",
            f"The new series {new_id!r} differs from {old_id!r} only in case or spacing. If they "
            "are the same, delete it and send its points again under that id.",
        )
        for new_id, old_id in similar_ids(new_ids, stored_ids)
    ]
