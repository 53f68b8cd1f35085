"""What only backtests read of their runs' results."""

from sqlalchemy import Connection, select

from app.store.tables import results


def scorecards(connection: Connection, run_id: int) -> list[bytes]:
    """A backtest keeps no model, so that column holds each series' few numbers for a summary."""
    query = select(results.c.model).where(results.c.run_id == run_id, results.c.model.is_not(None))
    return list(connection.scalars(query.order_by(results.c.position)))
