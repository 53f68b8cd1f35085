"""Alembic's entry point. `app.store.migrate` hands it a connection in a transaction."""

from alembic import context

from app.store.tables import metadata


def is_ours(name: str | None, kind: str, _parents: object) -> bool:
    """The job engine keeps its own tables in the same database."""
    return kind != "table" or name in metadata.tables


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=is_ours,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
