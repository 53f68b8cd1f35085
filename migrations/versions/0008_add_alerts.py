"""Add alerts, and the series that each fires for."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", KEY, nullable=False),
        sa.Column("model_id", KEY, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("judged_run", sa.Integer()),
        sa.Column("skipped", sa.Integer(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True)),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=op.f("alerts_model_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("alerts_pk")),
        sa.UniqueConstraint("model_id", "name", name=op.f("alerts_model_id_name_uq")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "firings",
        sa.Column("alert_id", KEY, nullable=False),
        sa.Column("series_id", NAME, nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("since_run", sa.Integer(), nullable=False),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["alert_id"], ["alerts.id"], name=op.f("firings_alert_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("alert_id", "series_id", name=op.f("firings_pk")),
    )
