"""Remember the highest number among a model's deleted backtests."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    column = sa.Column("highest_deleted_backtest", sa.Integer(), server_default="0", nullable=False)
    op.add_column("models", column)
