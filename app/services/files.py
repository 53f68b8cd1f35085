"""Adding a later file to a dataset."""

from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import Connection

from app.errors import InvalidInput
from app.forecasting.series.jitter import snapped_to
from app.forecasting.series.merging import GapFill, Observations, empty_series
from app.forecasting.series.series import Series, quoted
from app.forecasting.series.times import parse_times
from app.schemas.observations import DEFAULT_APPEND, AppendOptions, ObservationsReply
from app.schemas.reading import Reading, ReadingOptions
from app.services.datasets import blaming
from app.services.observations import add_observations
from app.settings import Limits
from app.store.bulk import BATCH
from app.store.datasets import get_dataset, update_dataset
from app.store.series import first_series, positions_of, series_named


def first_reading(connection: Connection, name: str) -> Reading | None:
    stored = get_dataset(connection, name).reading
    return Reading.model_validate(stored) if stored else None


def add_file(
    connection: Connection,
    name: str,
    observations: Sequence[Observations],
    reading: Reading,
    options: ReadingOptions,
    limits: Limits,
    append: AppendOptions = DEFAULT_APPEND,
) -> ObservationsReply:
    """`options` are those that the caller gave with this file."""
    edition_id = get_dataset(connection, name, lock=True).edition_id
    first = first_reading(connection, name)
    if not (first or options.id_columns or reading.id_columns):
        _check_ids(connection, edition_id, [new.id for new in observations], reading)
    if first and not options.id_columns:
        _check_subjects(first, reading)
    if first and first.duplicates in ("sum", "mean") and not options.duplicates:
        for index, before, new in _with_stored(connection, edition_id, observations):
            with blaming(new.id, index):
                _check_whole_period(before, new)
    skipped = _skipped_period(first, reading)
    if first and not append.dry_run and (kept := _updated(first, reading)) != first:
        update_dataset(connection, name, reading=kept.model_dump())
    if skipped:
        message = f"The period {skipped} was unfinished and stays a gap. Send all of its rows."
        reading.repair("partial_period", message)
    gaps = GapFill(reading.gaps == "zero", parse_times([skipped]) if skipped else None)
    reply = add_observations(connection, name, observations, limits, append, gaps)
    return reply.model_copy(update={"reading": reading})


def _updated(first: Reading, later: Reading) -> Reading:
    """The dataset's reading, with how far its files reach and any regressors that they added."""
    added = [name for name in later.regressor_columns if name not in first.regressor_columns]
    columns = {column.name: column for column in first.columns}
    columns |= {column.name: column for column in later.columns if column.name in added}
    changes = {
        "coverage": later.coverage or first.coverage,
        "regressor_columns": first.regressor_columns + added,
        "categories": later.categories | first.categories,
        "columns": list(columns.values()) if added else first.columns,
    }
    return first.model_copy(update=changes)


def _check_ids(connection: Connection, edition_id: int, ids: list[str], reading: Reading) -> None:
    """With no first file to go by, one store's file looks like a series named after its column."""
    ignored = [column.name for column in reading.columns if column.role == "ignored"]
    if ignored and not positions_of(connection, edition_id, ids):
        raise InvalidInput(
            f"The dataset has none of the series {quoted(ids[:10])}, and the file's columns "
            f"{quoted(ignored[:10])} were not used. Give `id_columns`, or `id_columns=none` to add "
            "these series.",
            code="ambiguous_ids",
            location="id_columns",
        )


def _check_subjects(first: Reading, later: Reading) -> None:
    """Such a column is in no id, so another store's file would overwrite the first store."""
    subjects = {column.name: column.only_text for column in first.columns}
    for column in later.columns:
        before = subjects.get(column.name)
        if before and column.only_text and before != column.only_text:
            raise InvalidInput(
                f"The dataset's first file had only {before!r} in column {column.name!r}, so that "
                f"is in no id, but this one has {column.only_text!r}. Give `id_columns`: that "
                "column for series of their own, or `none` to add to the same.",
                code="ambiguous_ids",
                location="id_columns",
            )


def _with_stored(
    connection: Connection, edition_id: int, observations: Sequence[Observations]
) -> Iterator[tuple[int, Series, Observations]]:
    usual = first_series(connection, edition_id).timeline
    for first in range(0, len(observations), BATCH):
        batch = observations[first : first + BATCH]
        stored = series_named(connection, edition_id, [new.id for new in batch])
        for index, new in enumerate(batch, first):
            with blaming(new.id, index):
                before = stored[new.id].series if new.id in stored else empty_series(new, usual)
            yield index, before, new


def _check_whole_period(before: Series, new: Observations) -> None:
    """A late transaction must not replace the total of its day, week or month."""
    timeline = before.timeline
    if timeline is None or new.times is None or not len(new.values):
        return
    positions = timeline.positions(snapped_to(timeline, new.times))[: len(new.values)]
    inside = np.flatnonzero((positions >= 0) & (positions < len(before.values)))
    for at in inside[np.abs(before.values[positions[inside]]) > 0][:1]:
        if not np.isclose(stored := before.values[positions[at]], new.values[at], rtol=1e-12):
            raise InvalidInput(
                f"The period {timeline.label(int(positions[at]))} holds {stored:.15g}, which the "
                f"file's {new.values[at]:.15g} would replace. Send the whole period's rows, and "
                "give `duplicates` to confirm that.",
                code="partial_period",
            )


def _skipped_period(first: Reading | None, later: Reading) -> str | None:
    """The period that was left out as unfinished, if this file starts after it."""
    coverage = first.coverage if first else None
    if coverage and coverage.unfinished_since:
        return (
            coverage.last_period if (later.first_timestamp or "") > coverage.last_period else None
        )
    return None
