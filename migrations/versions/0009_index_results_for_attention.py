"""Index results by status, warning and change, and count each run's warnings."""

import json
from collections import Counter

import sqlalchemy as sa
import zstandard
from alembic import op

revision = "0009"
down_revision = "0008"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
BATCH = 500


def upgrade() -> None:
    for name in ("change_rank", "relative_change_rank"):
        op.add_column("results", sa.Column(name, sa.Double(), nullable=False, server_default="0"))
        columns = ["run_id", name, "position"]
        op.create_index(op.f(f"results_{'_'.join(columns)}_ix"), "results", columns)
    is_not_ok = sa.text("status != 'ok'")
    op.create_index(
        "results_not_ok_ix",
        "results",
        ["run_id", "position", "status"],
        sqlite_where=is_not_ok,
        postgresql_where=is_not_ok,
    )
    op.add_column("runs", sa.Column("warnings", sa.JSON(), nullable=False, server_default="{}"))
    warnings = op.create_table(
        "result_warnings",
        sa.Column("run_id", KEY, nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("result_warnings_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "code", "position", name=op.f("result_warnings_pk")),
    )
    if op.get_bind().dialect.name == "postgresql":  # As in revision 0003.
        op.execute("ALTER TABLE result_warnings ALTER COLUMN run_id SET STATISTICS 0")
    runs = sa.text("SELECT id, total FROM runs WHERE kind = 'forecast'")
    for run_id, total in op.get_bind().execute(runs).all():
        _index_warnings(warnings, run_id, total)


def _index_warnings(warnings: sa.Table, run_id: int, total: int) -> None:
    connection, counts = op.get_bind(), Counter[str]()
    bodies = sa.text(
        """SELECT position, body FROM results
        WHERE run_id = :run AND position >= :first AND position < :end"""
    )
    for first in range(0, total, BATCH):
        found = connection.execute(bodies, {"run": run_id, "first": first, "end": first + BATCH})
        rows = [
            {"run_id": run_id, "code": code, "position": position}
            for position, body in found.all()
            for code in {w["code"] for w in json.loads(zstandard.decompress(body))["warnings"]}
        ]
        if rows:
            connection.execute(warnings.insert(), rows)
        counts.update(row["code"] for row in rows)
    runs = sa.table("runs", sa.column("id"), sa.column("warnings", sa.JSON()))
    connection.execute(runs.update().where(runs.c.id == run_id).values(warnings=dict(counts)))
