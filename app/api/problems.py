"""Turning errors into RFC 9457 problem details, in one place."""

import errno
from collections.abc import Mapping, Sequence
from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app import errors
from app.schemas.common import Cause, Problem
from app.schemas.validation import invalid_input

MEDIA_TYPE = "application/problem+json"
CALLER_LEFT = 499  # As nginx logs it. Nobody receives this status.

_STATUSES = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
}
_RETRY = {"Retry-After": "1"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}

_log = structlog.get_logger()


class Refusal(HTTPException):
    """Raised while a body is read, where FastAPI would turn any other error into a bare 400."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, detail)
        self.code = code


def _writable(text: str) -> str:
    """JSON can bring in half a surrogate pair, which UTF-8 cannot take out again."""
    return text.encode(errors="backslashreplace").decode()


def problem(
    status: int,
    code: str,
    detail: str,
    causes: Sequence[tuple[str, str]] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    structlog.contextvars.bind_contextvars(code=code)
    body = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=_writable(detail),
        code=code,
        errors=[Cause(location=_writable(at), message=_writable(text)) for at, text in causes],
    )
    return Response(body.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def _is_disk_full(error: BaseException | None) -> bool:
    """Uploads and exports pass through temporary files. The database reports its own disk."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _http_problem(error: HTTPException) -> Response:
    status = error.status_code
    if isinstance(error, Refusal):
        return problem(status, error.code, error.detail)
    detail = {
        400: f"The body could not be read: {error.detail.rstrip('.')}. Send a file as "
        "multipart/form-data, as `curl -F file=@sales.csv` does.",
        404: "There is no such path. /docs lists the paths.",
        405: "This path does not take that method. The Allow header and /docs say what it takes.",
    }.get(status, error.detail)
    return problem(status, HTTPStatus(status).name.lower(), detail, headers=error.headers)


def problem_of(error: Exception) -> Response:
    """The reply to any error. One that is not the caller's doing is logged too."""
    if isinstance(error, RequestValidationError):
        # A location starts with "body" or "query", which the caller's own names do not.
        error = invalid_input([{**c, "loc": c["loc"][1:] or c["loc"]} for c in error.errors()])
    if isinstance(error, errors.ForecastdError):
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
        return problem(status, error.code, error.message, error.causes)
    if isinstance(error, ClientDisconnect) or isinstance(error.__cause__, ClientDisconnect):
        return Response(status_code=CALLER_LEFT)
    if _is_disk_full(error) or _is_disk_full(error.__cause__):
        _log.error("disk_full")
        detail = "The disk for temporary files is full. Free some space, then try again."
        return problem(503, "disk_full", detail)
    if isinstance(error, MemoryError):
        _log.error("out_of_memory", exc_info=error)
        detail = (
            "The service ran out of memory. Try again, or send less at a time. Its operator can "
            "lower FORECASTD_MAX_UNPACKED_BYTES to what the machine can hold."
        )
        return problem(503, errors.Overloaded.code, detail)
    if isinstance(error, HTTPException):
        return _http_problem(error)
    _log.error("request_crashed", exc_info=error)
    request_id = structlog.contextvars.get_contextvars().get("request_id")
    detail = f"The service failed unexpectedly. Its log has the cause under the id {request_id}."
    return problem(500, "internal_error", detail)


def add_problem_handlers(app: FastAPI) -> None:
    """Replace FastAPI's own handlers. All other errors rise to the gate, which answers them."""

    async def answer(_request: Request, error: Exception) -> Response:
        return problem_of(error)

    for kind in (errors.ForecastdError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)
