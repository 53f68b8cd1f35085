"""Add sources, pulls and destinations."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def upgrade() -> None:
    op.add_column("runs", _required("pull", sa.Boolean(), server_default=sa.false()))
    op.add_column("runs", sa.Column("publication", sa.JSON()))
    op.add_column("schedules", sa.Column("pull", sa.Boolean()))
    op.create_table(
        "sources",
        _required("dataset", NAME),
        _required("definition", sa.JSON()),
        sa.PrimaryKeyConstraint("dataset", name="sources_pk"),
        sa.ForeignKeyConstraint(
            ["dataset"], ["datasets.name"], name="sources_dataset_fk", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "pulls",
        _required("id", KEY),
        _required("dataset", NAME),
        _required("number", sa.Integer()),
        _required("status", sa.Text()),
        _required("scope", sa.Text()),
        sa.Column("new_source", sa.JSON()),
        sa.Column("model", sa.Text()),
        sa.Column("run", sa.Integer()),
        sa.Column("since", sa.Text()),
        _required("rows", sa.BigInteger()),
        _required("series_added", sa.Integer()),
        _required("points_added", sa.BigInteger()),
        _required("points_corrected", sa.BigInteger()),
        _required("warnings", sa.JSON()),
        sa.Column("error", sa.JSON()),
        _required("created_at", sa.DateTime()),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("finished_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name="pulls_pk"),
        sa.UniqueConstraint("dataset", "number", name="pulls_dataset_number_uq"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "destinations",
        _required("model_id", KEY),
        _required("connection", sa.Text()),
        _required("table", sa.Text()),
        _required("keep", sa.Text()),
        sa.PrimaryKeyConstraint("model_id", name="destinations_pk"),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="destinations_model_id_fk", ondelete="CASCADE"
        ),
    )
