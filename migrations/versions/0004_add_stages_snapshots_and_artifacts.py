"""Add stages, snapshots, artifacts and attributes. Compress results, and store each model once."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa
import zstandard
from alembic import op

revision = "0004"
down_revision = "0003"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIES_TABLES = ("series", "superseded_series")
BATCH = 200


def upgrade() -> None:
    is_postgres = op.get_bind().dialect.name == "postgresql"
    empty = sa.text("''" if is_postgres else "x''")
    op.add_column("runs", sa.Column("stage", sa.Text(), nullable=True))
    op.execute("UPDATE runs SET stage = 'forecast' WHERE edition_id IS NOT NULL")
    for table in SERIES_TABLES:
        op.add_column(table, _required("future_regressors", sa.LargeBinary(), server_default=empty))
        op.add_column(table, _required("attributes", sa.Text(), server_default="{}"))
    op.rename_table("results", "old_results")
    if is_postgres:
        op.execute("ALTER INDEX results_pk RENAME TO old_results_pk")
    _create_tables()
    if is_postgres:  # As in revision 0003.
        for table in ("results", "snapshots"):
            op.execute(f"ALTER TABLE {table} ALTER COLUMN run_id SET STATISTICS 0")
    op.execute("INSERT INTO isolated_retries SELECT run_id, position, count FROM trials")
    op.drop_table("trials")
    _take_snapshots()
    _move_results()
    op.drop_table("old_results")
    for table in SERIES_TABLES:
        _split_regressors(table)
    op.execute(  # For the series that runs under way have yet to do.
        """UPDATE snapshots SET future_regressors = (
            SELECT s.future_regressors FROM series s JOIN runs r ON r.edition_id = s.edition_id
            WHERE r.id = snapshots.run_id AND s.position = snapshots.position)
        WHERE run_id IN (SELECT id FROM runs WHERE status IN ('queued', 'running'))
        AND NOT EXISTS (SELECT 1 FROM results
            WHERE results.run_id = snapshots.run_id AND results.position = snapshots.position)"""
    )


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _of_run(table: str, key: str, kind: Any) -> list[Any]:
    return [
        _required("run_id", KEY),
        _required(key, kind),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f(f"{table}_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", key, name=op.f(f"{table}_pk")),
    ]


def _create_tables() -> None:
    op.create_table(
        "artifacts",
        _required("id", KEY),
        _required("content", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id", name=op.f("artifacts_pk")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "snapshots",
        *_of_run("snapshots", "position", sa.Integer()),
        _required("dataset_position", sa.Integer()),
        _required("id", NAME),
        _required("revision", sa.Integer()),
        _required("length", sa.Integer()),
        _required("future_regressors", sa.LargeBinary()),
        _required("attributes", sa.Text()),
        *(
            sa.UniqueConstraint("run_id", key, name=op.f(f"snapshots_run_id_{key}_uq"))
            for key in ("id", "dataset_position")
        ),
    )
    op.create_table(
        "isolated_retries",
        *_of_run("isolated_retries", "position", sa.Integer()),
        _required("count", sa.Integer()),
    )
    with_artifacts = {
        "run_artifacts": [
            *_of_run("run_artifacts", "name", sa.Text()),
            _required("artifact_id", KEY),
        ],
        "results": [
            *_of_run("results", "position", sa.Integer()),
            _required("status", sa.Text()),
            sa.Column("action", sa.Text()),
            sa.Column("artifact_id", KEY),
            sa.Column("estimated_revision", sa.Integer()),
            sa.Column("scorecard", sa.LargeBinary()),
            _required("body", sa.LargeBinary()),
        ],
    }
    for table, columns in with_artifacts.items():
        name = op.f(f"{table}_artifact_id_fk")
        reference = sa.ForeignKeyConstraint(["artifact_id"], ["artifacts.id"], name=name)
        op.create_table(table, *columns, reference)
        op.create_index(op.f(f"{table}_artifact_id_ix"), table, ["artifact_id"])


def _execute(statement: str, values: Any) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(statement), values)


def _take_snapshots() -> None:
    """A result says what its run saw. A run under way sees the rest as it is now."""
    op.execute(
        """INSERT INTO snapshots (run_id, position, dataset_position, id, revision, length,
            future_regressors, attributes)
        SELECT r.id, s.position, s.position, s.id, coalesce(o.revision, s.revision),
            coalesce(o.length, s.length), s.future_regressors, s.attributes
        FROM runs r JOIN series s ON s.edition_id = r.edition_id AND s.position < r.total
        LEFT JOIN old_results o ON o.run_id = r.id AND o.position = s.position
        WHERE o.run_id IS NOT NULL OR r.status IN ('queued', 'running')"""
    )


def _old_results(run: Any) -> Iterator[list[Any]]:
    for first in range(0, run.total, BATCH):
        span = {"run": run.id, "edition": run.edition_id, "first": first, "end": first + BATCH}
        query = """SELECT o.*, s.regressor_names, coalesce(old.regressors, s.regressors) AS columns
            FROM old_results o JOIN series s ON s.edition_id = :edition AND s.position = o.position
            LEFT JOIN superseded_series old ON old.edition_id = :edition
                AND old.position = o.position AND old.revision = o.revision
            WHERE o.run_id = :run AND o.position >= :first AND o.position < :end"""
        if rows := _execute(query, span).all():
            yield list(rows)


def _move_results() -> None:
    latest: dict[tuple[int, int], int] = {}  # Artifacts, by model and position.
    runs = "SELECT id, model_id, kind, edition_id, total FROM runs ORDER BY id"
    for run in _execute(runs, {}).all():
        for rows in _old_results(run):
            moved = []
            for row in rows:
                artifact_id = None
                if row.model and run.kind == "forecast":
                    key = (run.model_id, row.position)
                    if key not in latest or _artifact(latest[key]) != row.model:
                        latest[key] = _add_artifact(row.model)
                    artifact_id = latest[key]
                scorecard = row.model if run.kind == "backtest" else None
                changes = {"artifact_id": artifact_id, "scorecard": scorecard}
                moved.append({**row._mapping, **changes, "body": _compressed(row.body)})
                _keep_future(row)
            _execute(
                """INSERT INTO results (run_id, position, status, action, artifact_id,
                    estimated_revision, scorecard, body)
                VALUES (:run_id, :position, :status, :action, :artifact_id,
                    :estimated_revision, :scorecard, :body)""",
                moved,
            )


def _compressed(content: bytes) -> bytes:
    return zstandard.compress(content, level=1) if content else b""


def _add_artifact(content: bytes) -> int:
    statement = "INSERT INTO artifacts (content) VALUES (:content) RETURNING id"
    return int(_execute(statement, {"content": _compressed(content)}).scalar_one())


def _artifact(artifact_id: int) -> bytes:
    found = _execute("SELECT content FROM artifacts WHERE id = :id", {"id": artifact_id})
    return zstandard.decompress(found.scalar_one())


def _table(names: list[str], numbers: bytes, width: int) -> np.ndarray:
    """A row for each regressor, filled up with gaps to at least `width`."""
    table = np.frombuffer(numbers, "<f8").reshape(len(names), -1)
    return np.pad(table, ((0, 0), (0, max(width - table.shape[1], 0))), constant_values=np.nan)


def _keep_future(row: Any) -> None:
    """The future regressors that a result was issued with, and beyond them those known now."""
    if not (names := json.loads(row.regressor_names)):
        return
    issued = json.loads(row.body).get("future_regressors", {})
    steps = max(map(len, issued.values()), default=0)
    future = _table(names, row.columns, row.length + steps)[:, row.length :]
    for name, column in issued.items():
        future[names.index(name), : len(column)] = np.array(column, float)
    _execute(
        "UPDATE snapshots SET future_regressors = :future WHERE run_id = :run AND position = :at",
        {"future": _compressed(future.tobytes()), "run": row.run_id, "at": row.position},
    )


def _split_regressors(table: str) -> None:
    """The future gets a column of its own, which a snapshot can copy."""
    keys = f"SELECT edition_id, position, revision FROM {table} WHERE regressor_names != '[]'"
    is_row = "edition_id = :edition_id AND position = :position AND revision = :revision"
    for key in _execute(keys, {}).mappings().all():
        query = f"SELECT regressor_names, regressors, length FROM {table} WHERE {is_row}"
        names, numbers, length = _execute(query, dict(key)).one()
        past, future = np.hsplit(_table(json.loads(names), numbers, length), [length])
        _execute(
            f"UPDATE {table} SET regressors = :past, future_regressors = :future WHERE {is_row}",
            {**key, "past": past.tobytes(), "future": _compressed(future.tobytes())},
        )
