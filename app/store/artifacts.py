"""Artifacts: content that is stored once, however many results and runs refer to it."""

from collections.abc import Sequence

from sqlalchemy import Connection, Select, delete, exists, insert, select, union

from app.store.bulk import batches
from app.store.compression import compress, decompress
from app.store.tables import artifacts, results, run_artifacts

_ADD = insert(artifacts).returning(artifacts.c.id, sort_by_parameter_order=True)


def add_artifacts(connection: Connection, contents: Sequence[bytes]) -> list[int]:
    """Their ids, in order. The same transaction must refer to them, or they are never pruned."""
    rows = [{"content": compress(content)} for content in contents]
    return list(connection.scalars(_ADD, rows)) if rows else []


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
