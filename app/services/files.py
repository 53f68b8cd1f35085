"""Adding a later file to a dataset."""

from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import Connection

from app.errors import InvalidInput
from app.forecasting.series.merging import Observations, empty_series
from app.forecasting.series.series import Series, padded, quoted
from app.forecasting.series.times import parse_times
from app.schemas.observations import ObservationsReply
from app.schemas.reading import Reading, ReadingOptions
from app.services.datasets import SIZE_SUBJECT, blaming
from app.services.observations import add_observations
from app.settings import Limits
from app.store.bulk import BATCH
from app.store.datasets import get_dataset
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
) -> ObservationsReply:
    """`options` are those that the caller gave with this file."""
    edition_id = get_dataset(connection, name, lock=True).edition_id
    first = first_reading(connection, name)
    if not (first or options.id_columns or reading.id_columns):
        _check_ids(connection, edition_id, [new.id for new in observations], reading)
    if (
        first
        and first.is_grouped
        and first.duplicates in ("sum", "mean")
        and not options.duplicates
    ):
        for index, before, new in _with_stored(connection, edition_id, observations):
            with blaming(new.id, index):
                _check_whole_period(before, new)
    if reading.gaps == "zero":
        filled, size = [], 0
        for index, before, new in _with_stored(connection, edition_id, observations):
            with blaming(new.id, index):
                filled.append(_filled(before, new, limits))
            size += 8 * len(filled[-1].values) * (2 + len(new.regressors))
            limits.enforce("max_unpacked_bytes", size, SIZE_SUBJECT, "gaps")
        observations = filled
    reply = add_observations(connection, name, observations, limits)
    return reply.model_copy(update={"reading": reading})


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
    """One day's transactions must not replace the total of their week or month."""
    timeline = before.timeline
    if timeline is None or timeline.step_days < 2 or new.times is None or not len(new.values):
        return
    position = int(timeline.positions(new.times)[0])
    stored = before.values[position] if 0 <= position < len(before.values) else 0
    if abs(stored) > 0 and not np.isclose(stored, new.values[0], rtol=1e-12):
        raise InvalidInput(
            f"The period {timeline.label(position)} holds {stored:.15g}, which the file's "
            f"{new.values[0]:.15g} would replace. Send the whole period's rows, and give "
            "`duplicates` to confirm that.",
            code="partial_period",
        )


def _filled(before: Series, new: Observations, limits: Limits) -> Observations:
    """Zeros for the periods from the stored series' end to the last new value. None is erased."""
    timeline, count = before.timeline, len(new.values)
    if timeline is None or new.times is None or not count:
        return new
    positions = timeline.positions(new.times)
    end = int(positions[count - 1])
    limits.enforce("max_points", end, "The number of points in the series, counting the gaps,")
    start = len(before.values)
    absent = np.setdiff1d(np.arange(start, end), positions)
    if not len(absent):
        return new
    labels = [timeline.label(int(position)) for position in positions]
    labels[:0] = np.array(timeline.labels(start, end - start))[absent - start].tolist()
    unknown = padded(np.empty(0), len(absent))
    return new._replace(
        times=parse_times(labels, timeline.zone),
        values=np.concatenate([np.zeros(len(absent)), new.values]),
        regressors={name: np.concatenate([unknown, c]) for name, c in new.regressors.items()},
    )
