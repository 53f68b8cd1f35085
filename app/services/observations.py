"""Adding to a dataset: later points, corrections and new series."""

from collections.abc import Sequence

from sqlalchemy import Connection

from app.forecasting.series.merging import Observations, empty_series, merge
from app.forecasting.series.series import Series, check_size
from app.schemas.observations import ObservationsReply
from app.services.datasets import blaming, size_of
from app.settings import Limits
from app.store.bulk import BATCH
from app.store.datasets import get_dataset, update_dataset
from app.store.retention import prune_superseded
from app.store.series import (
    SeriesRow,
    add_series,
    encode,
    first_series,
    next_position,
    series_named,
    supersede,
    update_series,
)


def add_observations(
    connection: Connection, name: str, observations: Sequence[Observations], limits: Limits
) -> ObservationsReply:
    """Write observations, whose ids all differ, into the dataset. An error must roll back."""
    # The lock makes concurrent appends take turns, so that none overwrites another's points.
    dataset = get_dataset(connection, name, lock=True)
    edition_id, count, growth = dataset.edition_id, dataset.series_count, 0
    given = sum(new.number_count for new in observations)
    usual = first_series(connection, edition_id).timeline
    points_added, points_corrected, has_changed = 0, 0, False
    for first in range(0, len(observations), BATCH):
        batch = observations[first : first + BATCH]
        stored = series_named(connection, edition_id, [new.id for new in batch])
        total = count + len(batch) - len(stored)
        limits.enforce("max_series_per_dataset", total, "The number of series", "series")
        added: list[Series] = []
        changed: list[SeriesRow] = []
        corrected: list[SeriesRow] = []
        for index, new in enumerate(batch, first):
            row = stored.get(new.id)
            with blaming(new.id, index):
                before = row.series if row else empty_series(new, usual)
                merged = merge(before, new, limits)
            growth += size_of(merged.series) - size_of(before)
            check_size(given, growth // 8, limits, "series")
            points_added += merged.added
            points_corrected += merged.corrected
            if row is None:
                added.append(merged.series)
            elif merged.changes_anything:
                revision = row.revision + merged.changes_past
                changed.append(SeriesRow(row.position, revision, merged.series))
                if merged.changes_past:
                    corrected.append(row)
        supersede(connection, edition_id, corrected)
        update_series(connection, edition_id, changed)
        add_series(
            connection, edition_id, map(encode, added), next_position(connection, edition_id)
        )
        count, has_changed = total, has_changed or bool(added or changed)
    series_added = count - dataset.series_count
    if has_changed:
        dataset = update_dataset(connection, name, series_count=count)
        prune_superseded(connection)
    return ObservationsReply(
        **vars(dataset),
        series_added=series_added,
        points_added=points_added,
        points_corrected=points_corrected,
    )
