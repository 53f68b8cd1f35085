"""Artifacts: content that is stored once, however many results and runs refer to it."""

from collections.abc import Sequence

from sqlalchemy import Connection, Select, delete, exists, func, insert, select, text, union

from app.store.bulk import batches, insert_rows
from app.store.compression import compress, decompress
from app.store.tables import artifacts, results, run_artifacts


def encode_artifact(content: bytes) -> bytes:
    """An artifact as it is stored. Call this before taking a lock."""
    return compress(content)


def add_artifacts(connection: Connection, encoded: Sequence[bytes]) -> Sequence[int]:
    """Their ids, in order. The same transaction must refer to them, or they are never pruned."""
    ids = _new_ids(connection, len(encoded)) if encoded else []
    insert_rows(connection, artifacts, ("id", "content"), zip(ids, encoded, strict=True))
    return ids


def _new_ids(connection: Connection, count: int) -> Sequence[int]:
    """Known beforehand, so that the rows can be written in bulk. None was ever used before."""
    if connection.dialect.name == "postgresql":
        each = select(func.nextval("artifacts_id_seq")).select_from(func.generate_series(1, count))
        return connection.scalars(each).all()
    last = connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = 'artifacts'")) or 0
    return range(last + 1, last + 1 + count)


def read_artifact(connection: Connection, artifact_id: int) -> bytes:
    query = select(artifacts.c.content).where(artifacts.c.id == artifact_id)
    return decompress(connection.execute(query).scalar_one())


def link_artifact(connection: Connection, run_id: int, name: str, artifact_id: int) -> None:
    """Give a run an artifact, which may be new or that of an earlier run of its model."""
    link = insert(run_artifacts).values(run_id=run_id, name=name, artifact_id=artifact_id)
    connection.execute(link)


def linked_artifact(connection: Connection, run_id: int, name: str) -> int | None:
    query = select(run_artifacts.c.artifact_id).where(run_artifacts.c.run_id == run_id)
    return connection.scalars(query.where(run_artifacts.c.name == name)).first()


def artifacts_of(connection: Connection, run_ids: Select[int]) -> list[int]:
    """Those that the runs or their results refer to."""
    queries = (
        select(table.c.artifact_id).where(table.c.run_id.in_(run_ids))
        for table in (results, run_artifacts)
    )
    return list(filter(None, connection.scalars(union(*queries))))


def delete_if_unused(connection: Connection, artifact_ids: Sequence[int]) -> None:
    """Lock their model first, so that no run comes to refer to them meanwhile."""
    unused = [~exists().where(t.c.artifact_id == artifacts.c.id) for t in (results, run_artifacts)]
    for batch in batches(artifact_ids):
        connection.execute(delete(artifacts).where(artifacts.c.id.in_(batch), *unused))
