"""Adding a later file to a dataset."""

from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import Connection

from app.errors import InvalidInput
from app.forecasting.merging import Observations, empty_series
from app.forecasting.series import Series, padded, quoted
from app.forecasting.times import parse_times
from app.schemas.observations import ObservationsReply
from app.schemas.reading import Reading
from app.services.datasets import blaming
from app.services.observations import add_observations
from app.settings import Limits
from app.store.datasets import get_dataset
from app.store.series import BATCH, positions_of, series_between, series_named


def add_file(
    connection: Connection,
    name: str,
    observations: Sequence[Observations],
    reading: Reading,
    limits: Limits,
    *,
    has_id_option: bool,
) -> ObservationsReply:
    dataset = get_dataset(connection, name, lock=True)
    ignored = [column.name for column in reading.columns if column.role == "ignored"]
    # With no first file to go by, a file of one store looks like a series named after its column.
    if dataset.reading is None and ignored and not (has_id_option or reading.id_columns):
        ids = [new.id for new in observations]
        if not positions_of(connection, dataset.edition_id, ids):
            raise InvalidInput(
                f"The dataset has none of the series {quoted(ids[:10])}, and the file's columns "
                f"{quoted(ignored[:10])} were not used. Give `id_columns`, or `id_columns=none` to "
                "add these series.",
                code="ambiguous_ids",
                location="id_columns",
            )
    if reading.gaps == "zero":
        observations = list(_with_zeros(connection, dataset.edition_id, observations, limits))
    return add_observations(connection, name, observations, limits)


def _with_zeros(
    connection: Connection, edition_id: int, observations: Sequence[Observations], limits: Limits
) -> Iterator[Observations]:
    usual, size = series_between(connection, edition_id, 0, 1)[0].series.timeline, 0
    for first in range(0, len(observations), BATCH):
        batch = observations[first : first + BATCH]
        stored = series_named(connection, edition_id, [new.id for new in batch])
        for index, new in enumerate(batch, first):
            with blaming(new.id, index):
                before = stored[new.id].series if new.id in stored else empty_series(new, usual)
                filled = _filled(before, new, limits)
            size += 8 * len(filled.values) * (2 + len(filled.regressors))
            limits.enforce("max_unpacked_bytes", size, "The size in bytes of the zeros", "gaps")
            yield filled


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
    labels = [timeline.labels(int(position), 1)[0] for position in positions]
    labels[:0] = np.array(timeline.labels(start, end - start))[absent - start].tolist()
    unknown = padded(np.empty(0), len(absent))
    return new._replace(
        times=parse_times(labels, timeline.zone),
        values=np.concatenate([np.zeros(len(absent)), new.values]),
        regressors={name: np.concatenate([unknown, c]) for name, c in new.regressors.items()},
    )
