"""Add deleted runs, trials and old secrets; drop digests; tune PostgreSQL's indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAMES = (("datasets", "name"), ("models", "name"), ("models", "dataset"), ("series", "id"))
OWNERS = (("series", "edition_id"), ("superseded_series", "edition_id"), ("results", "run_id"))


def upgrade() -> None:
    column = sa.Column("highest_deleted_run", sa.Integer(), server_default="0", nullable=False)
    op.add_column("models", column)
    op.add_column("webhooks", sa.Column("old_secret", sa.Text(), nullable=True))
    op.add_column("webhooks", sa.Column("rotated_at", sa.DateTime(), nullable=True))
    op.drop_column("datasets", "digest")
    op.create_table(
        "trials",
        sa.Column("run_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("trials_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name=op.f("trials_pk")),
    )
    if op.get_bind().dialect.name == "postgresql":
        for table, name in NAMES:
            op.alter_column(table, name, type_=sa.Text(collation="C"))
        # A new edition or run is missing from the statistics, so the planner would take it for
        # empty, and scan all of it for any one series. With none, it assumes a fair size.
        for table, owner in OWNERS:
            op.execute(f"ALTER TABLE {table} ALTER COLUMN {owner} SET STATISTICS 0")
