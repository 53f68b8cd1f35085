"""Range queries, as prometheus.io/docs/prometheus/latest/querying/api describes them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlencode

import orjson
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from app.connectors.http_source import fetch, unexpected_status
from app.errors import ConnectionFailed
from app.outbound.deadline import Deadline
from app.settings import Limits

MAX_POINTS_PER_QUERY = 11_000  # For each series. Prometheus refuses a longer range.
_MAX_WARNINGS, _MAX_MESSAGE_LENGTH = 20, 500
_NOT_FINITE = frozenset(["NaN", "+Inf", "-Inf"])


class Matrix(NamedTuple):
    document: bytes  # A range query's reply, for the file reader.
    point_count: int
    warnings: list[str]


class _Series(BaseModel):
    metric: dict[str, str]
    values: list[tuple[float, str]] = []
    histograms: list[Any] = []


class _Data(BaseModel):
    resultType: Literal["matrix"]
    result: list[_Series]


class _Success(BaseModel):
    status: Literal["success"]
    data: _Data
    warnings: list[str] = []
    infos: list[str] = []  # Milder, but some say that samples were left out.


class _Failure(BaseModel):
    """It may have `data` too, of any shape."""

    status: Literal["error"]
    error: str = ""


_REPLY: TypeAdapter[_Success | _Failure] = TypeAdapter(
    Annotated[_Success | _Failure, Field(discriminator="status")]
)


def query_range(base: str, query: str, times: range, limits: Limits, deadline: Deadline) -> Matrix:
    """The query's finite values at `times`, which are seconds since 1970."""
    limits.enforce("max_points", len(times), "The number of steps to pull", "history")
    # By labels. The points are kept as JSON, which takes a fifth of the memory of objects.
    pieces: dict[bytes, list[bytes]] = {}
    warnings: dict[str, None] = {}
    point_count, byte_count = 0, 0
    for window in _windows(times):
        result, window_warnings = _query(base, query, window, limits, deadline)
        warnings |= dict.fromkeys(text[:_MAX_MESSAGE_LENGTH] for text in window_warnings)
        for series in result:
            if points := [point for point in series.values if point[1] not in _NOT_FINITE]:
                labels = orjson.dumps(series.metric, option=orjson.OPT_SORT_KEYS)
                pieces.setdefault(labels, []).append(piece := orjson.dumps(points)[1:-1])
                point_count += len(points)
                byte_count += len(labels) + len(piece)
        limits.enforce("max_pull_rows", point_count, "The number of points so far", "query")
        limits.enforce("max_unpacked_bytes", byte_count, "The points' size in bytes so far")
    merged = [
        {"metric": orjson.Fragment(labels), "values": orjson.Fragment(b"[%b]" % b",".join(parts))}
        for labels, parts in pieces.items()
    ]
    document = {"status": "success", "data": {"resultType": "matrix", "result": merged}}
    return Matrix(orjson.dumps(document), point_count, list(warnings)[:_MAX_WARNINGS])


def _windows(times: range) -> Iterator[range]:
    for first in range(0, len(times), MAX_POINTS_PER_QUERY):
        yield times[first : first + MAX_POINTS_PER_QUERY]


def _query(
    base: str, query: str, times: range, limits: Limits, deadline: Deadline
) -> tuple[list[_Series], list[str]]:
    form = urlencode({"query": query, "start": times[0], "end": times[-1], "step": times.step})
    status, body = fetch(base, "api/v1/query_range", limits, deadline, form)
    try:
        reply = _REPLY.validate_json(body)
    except ValidationError:
        reply = None
    if isinstance(reply, _Failure):
        raise ConnectionFailed(f"Prometheus answered: {reply.error[:_MAX_MESSAGE_LENGTH]}")
    if status != 200:
        raise unexpected_status(status)
    if reply is None:
        raise ConnectionFailed(
            "The source's reply is not that of a Prometheus range query. Check that its address "
            "ends before /api/v1."
        )
    if any(series.histograms for series in reply.data.result):
        raise ConnectionFailed(
            "The query gives native histograms. Make numbers of them, such as with "
            "histogram_count or histogram_quantile."
        )
    return reply.data.result, reply.warnings + reply.infos
