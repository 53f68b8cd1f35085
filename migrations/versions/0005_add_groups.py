"""Add the results of groups, and the span that a run's series share."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("runs", sa.Column("span", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "group_results",
        sa.Column("run_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("name", "id", "attributes")),
        *(
            sa.Column(name, sa.LargeBinary(), nullable=name == "scorecard")
            for name in ("history", "effect", "record", "scorecard", "body")
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("group_results_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name=op.f("group_results_pk")),
    )
    if op.get_bind().dialect.name == "postgresql":  # As in revision 0003.
        op.execute("ALTER TABLE group_results ALTER COLUMN run_id SET STATISTICS 0")
