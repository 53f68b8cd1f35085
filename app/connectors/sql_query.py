"""The text of a source's SQL query, and its one parameter, `:since`."""

import re
from datetime import UTC, datetime, time

from sqlalchemy import TextClause, bindparam, text
from sqlalchemy.types import NullType

from app.errors import InvalidInput

BEFORE_ANY_DATA = datetime.min

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING = r"\b[eE]'(?:[^'\\]|\\.|'')*+'?|'[^']*'?|\$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z)"
_NAME = r'"[^"]*"?|`[^`]*`?|:?\w[\w$]*'
_TOKEN = re.compile(rf"(?P<comment>{_COMMENT})|{_STRING}|::|{_NAME}|\S", re.DOTALL)


def check_query(query: str) -> None:
    """Explain the usual mistakes. What protects the database is the read-only transaction."""
    tokens = _tokens(query)
    while tokens and tokens[-1] == ";":
        tokens.pop()
    if not tokens or tokens[0].upper() not in ("SELECT", "WITH", "VALUES", "TABLE", "("):
        raise InvalidInput("A source only reads, so its query must be a SELECT.", location="query")
    if ";" in tokens:
        raise InvalidInput("A source's query must be one statement.", location="query")


def uses_since(query: str) -> bool:
    return ":since" in _tokens(query)


def _tokens(query: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(query) if not token["comment"]]


def to_statement(query: str, since: datetime, dialect: str) -> TextClause:
    """SQLAlchemy would also find parameters inside quotes and comments, and miss `:since::date`."""
    names: list[str] = []

    def escaped(token: re.Match[str]) -> str:
        if token[0] != ":since":
            return token[0].replace(":", r"\:")
        # Each use is a parameter of its own, so that PostgreSQL infers a type for each.
        names.append(f"since_{len(names)}")
        return f" :{names[-1]} "

    statement = text(_TOKEN.sub(escaped, query))
    value = _as_text(since, dialect)
    return statement.bindparams(*(bindparam(name, value, NullType()) for name in names))


def _as_text(since: datetime, dialect: str) -> str:
    """As text, it compares with a column of dates, of times, or of either written as text."""
    if dialect == "sqlite" and since.tzinfo:
        # Its text may be on the local clock or in UTC. The earlier of the two misses no row.
        since = min(since.replace(tzinfo=None), since.astimezone(UTC).replace(tzinfo=None))
    if since.tzinfo is None and since.time() == time.min:
        return since.date().isoformat()
    # Zero seconds are left out, since "10:00" sorts before "10:00:00".
    return since.isoformat(" ", "auto" if since.second or since.microsecond else "minutes")
