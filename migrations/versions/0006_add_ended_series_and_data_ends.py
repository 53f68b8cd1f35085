"""Let a series be ended, and a run note where its dataset ended."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table in ("series", "superseded_series"):
        op.add_column(
            table, sa.Column("ended", sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("runs", sa.Column("data_ends", sa.JSON(none_as_null=True), nullable=True))
