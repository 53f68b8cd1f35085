"""Add deleted runs, trials and old secrets; drop digests; order names by their bytes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAMES = (("datasets", "name"), ("models", "name"), ("models", "dataset"), ("series", "id"))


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
