"""How often a series that may be killing its process was begun alone, and did not finish."""

from sqlalchemy import ColumnElement, Connection, delete, insert, update

from app.store.tables import isolated_retries as retries


def _of(run_id: int, position: int) -> ColumnElement[bool]:
    return (retries.c.run_id == run_id) & (retries.c.position == position)


def count_retry(connection: Connection, run_id: int, position: int) -> int:
    """Note one more, and return how many came before it. Lock the model first."""
    another = update(retries).where(_of(run_id, position)).values(count=retries.c.count + 1)
    if count := connection.scalar(another.returning(retries.c.count)):
        return int(count) - 1
    connection.execute(insert(retries).values(run_id=run_id, position=position, count=1))
    return 0


def forget_retries(connection: Connection, run_id: int, position: int) -> None:
    connection.execute(delete(retries).where(_of(run_id, position)))
