"""How often a series that may kill its process was begun, and did not come back."""

from sqlalchemy import ColumnElement, Connection, delete, insert, update

from app.store.tables import trials


def _of(run_id: int, position: int) -> ColumnElement[bool]:
    return (trials.c.run_id == run_id) & (trials.c.position == position)


def count_trial(connection: Connection, run_id: int, position: int) -> int:
    """Note one more, and return how many came before it. Lock the model first."""
    another = update(trials).where(_of(run_id, position)).values(count=trials.c.count + 1)
    if count := connection.scalar(another.returning(trials.c.count)):
        return int(count) - 1
    connection.execute(insert(trials).values(run_id=run_id, position=position, count=1))
    return 0


def forget_trials(connection: Connection, run_id: int, position: int) -> None:
    connection.execute(delete(trials).where(_of(run_id, position)))
