"""What runs wrote for each series."""

import math
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, bindparam, select

from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.learning import NOTHING_LEARNED, Learned
from app.forecasting.results import Result
from app.forecasting.series.series import Series
from app.schemas.encoding import to_json
from app.store.artifacts import add_artifacts
from app.store.bulk import insert_rows, update_rows
from app.store.compression import compress, decompress
from app.store.learned import learned_in_run
from app.store.lookup import Lookup
from app.store.snapshots import SnapshotEntry, entries_at
from app.store.tables import artifacts, models, result_warnings, results, runs, snapshots


def encode_result(result: Mapping[str, Any]) -> bytes:
    """A result as it is stored. Call this before taking a lock."""
    return compress(to_json(result))


def decode_result(body: bytes) -> Result:
    """The result in a body that this module gave. Its arrays are lists, with None for NaN."""
    result: Result = orjson.loads(body)
    return result


class Ranks(NamedTuple):
    """What results are sorted by. Lower comes first."""

    change_rank: float = 0.0
    relative_change_rank: float = 0.0

    @staticmethod
    def of(result: Result) -> "Ranks":
        if not (change := result["refresh"].get("change") if "refresh" in result else None):
            return Ranks()
        # A change from zero has no relative size, and is larger than any that has.
        sizes = (abs(change["absolute"]), abs(change["relative"]))
        return Ranks(*(-size if math.isfinite(size) else -sys.float_info.max for size in sizes))


class ResultRow(NamedTuple):
    """A result to store."""

    position: int
    status: str
    body: bytes  # From `encode_result`.
    action: str | None = None
    artifact_id: int | None = None  # Of a fitted model that is stored already,
    record: bytes | None = None  # or else a new one, from `encode_artifact`.
    estimated_revision: int | None = None
    scorecard: bytes | None = None
    ranks: Ranks = Ranks()
    warning_codes: Collection[str] = ()


@dataclass(frozen=True)  # With slots, it would take longer to send to a worker process.
class StoredResult:
    """The result of a series or a group, with the model behind it."""

    body: bytes  # JSON.
    record: bytes | None
    learned: Learned = field(default=NOTHING_LEARNED, kw_only=True)  # By its run, across series.

    def result(self) -> Result:
        return decode_result(self.body)

    def fitted(self, series: Series) -> FittedModel | None:
        """The whole model of `series`: its own record, with what was learned for its frequency."""
        if not self.record:
            return None
        return self.learned.joined(FittedModel.from_record(self.record), series)


@dataclass(frozen=True)
class IssuedForecast(StoredResult):
    """One series' result in a run."""

    entry: SnapshotEntry
    artifact_id: int | None
    estimated_revision: int | None


_COLUMNS = [name for name in ResultRow._fields if name in results.c]
_OF_RUN = select(results.c.position).where(results.c.run_id == bindparam("run"))
_FINISHED = _OF_RUN.where(
    results.c.position >= bindparam("first"), results.c.position < bindparam("end")
)
_BODIES = Lookup(_OF_RUN.add_columns(results.c.body), results.c.position)
_ISSUED = Lookup(
    _OF_RUN.add_columns(
        results.c.body, results.c.artifact_id, artifacts.c.content, results.c.estimated_revision
    ).outerjoin_from(results, artifacts),
    results.c.position,
)
_run_in_service = (
    select(runs.c.id, runs.c.number)
    .where(
        runs.c.model_id
        == select(models.c.id).where(models.c.name == bindparam("name")).scalar_subquery(),
        runs.c.kind == "forecast",
        runs.c.status == "succeeded",
    )
    .order_by(runs.c.number.desc())
    .limit(1)
    .subquery()
)
_IN_SERVICE = select(_run_in_service.c.number, results.c.body).where(
    snapshots.c.run_id == _run_in_service.c.id,
    snapshots.c.id == bindparam("id"),
    results.c.run_id == _run_in_service.c.id,
    results.c.position == snapshots.c.position,
)


def add_results(connection: Connection, run_id: int, rows: Sequence[ResultRow]) -> None:
    new_ids = iter(add_artifacts(connection, [row.record for row in rows if row.record]))
    linked = (row._replace(artifact_id=next(new_ids)) if row.record else row for row in rows)
    values = ((run_id, *(getattr(row, name) for name in _COLUMNS), *row.ranks) for row in linked)
    insert_rows(connection, results, ("run_id", *_COLUMNS, *Ranks._fields), values)
    warned = ((run_id, code, row.position) for row in rows for code in row.warning_codes)
    insert_rows(connection, result_warnings, ("run_id", "code", "position"), warned)


def replace_bodies(
    connection: Connection, run_id: int, bodies: Mapping[int, tuple[bytes, Ranks]]
) -> None:
    """Rewrite results of a run that has not ended. `bodies` are from `encode_result`."""
    rows = ((body, *ranks, run_id, position) for position, (body, ranks) in bodies.items())
    update_rows(connection, results, ("body", *Ranks._fields), rows)


def finished_positions(connection: Connection, run_id: int, first: int, end: int) -> set[int]:
    return set(connection.scalars(_FINISHED, {"run": run_id, "first": first, "end": end}).all())


def failed_ids(connection: Connection, run_id: int) -> set[str]:
    query = select(snapshots.c.id).where(
        snapshots.c.run_id == run_id,
        results.c.run_id == run_id,
        results.c.position == snapshots.c.position,
        results.c.status == "failed",
    )
    return set(connection.scalars(query))


def bodies_at(connection: Connection, run_id: int, positions: Sequence[int]) -> dict[int, bytes]:
    """The JSON of the results that exist, in the order of `positions`."""
    found = {row[0]: row[1] for row in _BODIES.rows(connection, positions, run=run_id)}
    return {position: decompress(found[position]) for position in positions if position in found}


def issued_at(
    connection: Connection, run_id: int, positions: Sequence[int]
) -> list[IssuedForecast]:
    """Those that exist, in the order of `positions`."""
    found = {row.position: row for row in _ISSUED.rows(connection, positions, run=run_id)}
    learned = learned_in_run(connection, run_id)
    return [
        IssuedForecast(
            decompress(row.body),
            row.content and decompress(row.content),
            entry,
            row.artifact_id,
            row.estimated_revision,
            learned=learned,
        )
        for entry in entries_at(connection, run_id, positions)
        if (row := found.get(entry.position))
    ]


def body_in_service(connection: Connection, name: str, series_id: str) -> tuple[int, bytes] | None:
    """The number of a model's run in service, and the JSON of its result for one series."""
    row = connection.execute(_IN_SERVICE, {"name": name, "id": series_id}).first()
    return (row.number, decompress(row.body)) if row else None


def scorecards(connection: Connection, run_id: int) -> list[bytes]:
    query = select(results.c.scorecard).where(results.c.run_id == run_id)
    return list(filter(None, connection.scalars(query.order_by(results.c.position))))
