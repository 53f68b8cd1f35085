"""Getting a source's data, in a form that the file reader takes."""

import io
import time
from datetime import UTC, datetime
from typing import Any, NamedTuple

from app.connectors import http_source, prometheus, sql_query
from app.connectors.registry import Endpoint
from app.errors import InvalidInput
from app.outbound.deadline import Deadline
from app.schemas.reading import ReadingOptions
from app.schemas.sources import DEFAULT_HISTORY, DEFAULT_STEP, SourceRequest, seconds_of
from app.services.since import steps_in
from app.settings import Limits

_FIELDS = {"sql": {"query"}, "http": {"path"}, "prometheus": {"query", "step", "history"}}


class Fetched(NamedTuple):
    data: Any  # An Arrow table or a binary file. None if the source had no rows.
    options: ReadingOptions
    since: datetime | None = None  # None if the source was asked for everything.
    warnings: tuple[str, ...] = ()
    has_exact_times: bool = False  # Then a gap before a point is no sign of a typo.


def check_source(source: SourceRequest, endpoint: Endpoint) -> None:
    """What can be told without connecting."""
    allowed = _FIELDS[endpoint.kind]
    for field in ("query", "path", "step", "history"):
        if getattr(source, field) is not None and field not in allowed:
            raise InvalidInput(
                f"The source {endpoint.name!r} is of the kind {endpoint.kind}, which takes no "
                f"`{field}`. It takes {', '.join(f'`{name}`' for name in sorted(allowed))}.",
                location=field,
            )
    if endpoint.kind == "sql":
        sql_query.check_query(source.query or "")
    elif endpoint.kind == "http":
        http_source.check_path(source.path or "")


def fetch(
    source: SourceRequest,
    endpoint: Endpoint,
    since: datetime | None,
    limits: Limits,
    deadline: Deadline,
) -> Fetched:
    check_source(source, endpoint)  # The operator may have changed what the name stands for.
    query = source.query or ""
    if endpoint.kind == "http":
        file = http_source.fetch_file(endpoint.url, source.path or "", limits, deadline)
        return Fetched(io.BytesIO(file), source.reading)
    if endpoint.kind == "sql":
        from app.connectors.sql_source import run_query  # This loads Arrow.

        start = since or sql_query.BEFORE_ANY_DATA
        table = run_query(endpoint.url, query, start, limits, deadline)
        since = since if sql_query.uses_since(query) else None
        return Fetched(table if len(table) else None, source.reading, since)
    times = _evaluation_times(source, since)
    matrix = prometheus.query_range(endpoint.url, query, times, limits, deadline)
    # A series that has just appeared has too few points to show the frequency.
    frequency = source.reading.frequency or _alias(times.step)
    return Fetched(
        io.BytesIO(matrix.document) if matrix.point_count else None,
        source.reading.model_copy(update={"frequency": frequency}),
        since,
        tuple(matrix.warnings),
        has_exact_times=True,
    )


def _evaluation_times(source: SourceRequest, since: datetime | None) -> range:
    """Whole multiples of the step, so that the points of every pull lie on one grid."""
    step = source.step or DEFAULT_STEP
    step = step if isinstance(step, int) else seconds_of(step)
    last = int(time.time()) // step
    first = last - steps_in(DEFAULT_HISTORY if source.history is None else source.history, step)
    if since:
        first = int(since.replace(tzinfo=since.tzinfo or UTC).timestamp()) // step
    return range(max(first, 0) * step, last * step + 1, step)


def _alias(seconds: int) -> str:
    return f"{seconds}s" if seconds % 86_400 else f"{seconds // 86_400}D"
