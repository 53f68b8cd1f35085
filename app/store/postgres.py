"""Connecting to PostgreSQL, directly or through a pooler such as PgBouncer."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, Dialect, Engine, event, make_url

# Without these, a server that vanishes holds its callers for as long as TCP keeps trying.
_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://")
_SEVERAL_HOSTS = re.compile(r"([^/@]*@)?[^/@?]*,[^/@?]*([/?][^@]*)?$")


def is_postgres(text: str) -> bool:
    return bool(_SCHEME.match(text))


def postgres_url(text: str) -> URL:
    """Raises ValueError, or SQLAlchemy's ArgumentError, for text that is no such URL."""
    address = _SCHEME.sub("", text, count=1)
    url = _with_several_hosts(address) if _SEVERAL_HOSTS.match(address) else make_url(text)
    query = {**_TIMEOUTS, **url.query, "client_encoding": "utf8"}
    return url.set(drivername="postgresql+psycopg", query=query)


def _with_several_hosts(address: str) -> URL:
    """libpq's `host1:5432,host2:5432`, which SQLAlchemy takes only as query parameters."""
    try:
        given = conninfo_to_dict(f"postgresql://{address}")
    except psycopg.ProgrammingError:
        raise ValueError("not a PostgreSQL URL") from None  # Its message may hold the password.
    parts = {name: str(value) for name, value in given.items()}
    user, password, database = (parts.pop(name, None) for name in ("user", "password", "dbname"))
    return URL.create("postgresql", user, password, database=database, query=parts)


@event.listens_for(Engine, "do_connect")  # For every engine, since DBOS makes some of its own.
def _prepare_no_statements(dialect: Dialect, _record: Any, _args: Any, options: Any) -> None:
    """Behind a pooler, each transaction may get a session that has not prepared the statement."""
    if dialect.driver == "psycopg":
        options["prepare_threshold"] = None
