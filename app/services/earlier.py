"""What the run in service issued for the series of a later run."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from app.forecasting.series.series import Series
from app.store.results import IssuedForecast, issued_at
from app.store.runs import RunRecord, run_in_service
from app.store.snapshots import SnapshotEntry, positions_followed, series_seen


class Earlier(NamedTuple):
    run: RunRecord
    issued: IssuedForecast
    series: Series  # As that run saw its values. The regressors may be those of the later run.


def can_go_on_from(earlier: RunRecord, run: RunRecord) -> bool:
    """Whether the earlier run's models apply to this one's series."""
    is_alike = earlier.edition_id == run.edition_id and earlier.request.model == run.request.model
    return is_alike and bool(earlier.span) <= bool(run.span)  # Groups lengthen a late series.


def earlier_results(
    connection: Connection,
    run: RunRecord,
    entries: Sequence[SnapshotEntry],
    series: Sequence[Series],
) -> list[Earlier | None]:
    """One for each entry."""
    old = run_in_service(connection, run.model_id)
    if old is None or old.request.dataset != run.request.dataset:
        return [None] * len(entries)
    is_same_edition = old.edition_id == run.edition_id
    places = [(entry.dataset_position, entry.id) for entry in entries]
    positions = positions_followed(connection, old, run.pinned_edition, places)
    found = issued_at(connection, old.id, [at for at in positions if at is not None])
    issued = {item.entry.position: item for item in found}
    seen, revised = {}, []
    for at, entry, now in zip(positions, entries, series, strict=True):
        if at is None or at not in issued:
            continue
        then = issued[at].entry
        if is_same_edition and then.revision == entry.revision:  # Points were only appended.
            seen[at] = old.completed(now.head(then.length))
        else:
            revised.append(then)
    positions_revised = (entry.position for entry in revised)
    seen.update(zip(positions_revised, series_seen(connection, old, revised), strict=True))
    return [
        Earlier(old, issued[at], seen[at]) if at is not None and at in seen else None
        for at in positions
    ]
