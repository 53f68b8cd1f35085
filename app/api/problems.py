"""Turning errors into RFC 9457 problem details, in one place."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app import errors
from app.schemas.common import Cause, Problem

MEDIA_TYPE = "application/problem+json"
MAX_CAUSES = 100

_STATUSES = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def problem(
    status: int,
    code: str,
    detail: str,
    causes: Sequence[tuple[str, str]] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        code=code,
        errors=[Cause(location=location, message=message) for location, message in causes],
    )
    return Response(body.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def problem_of(error: errors.ForecastdError) -> Response:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    return problem(status, error.code, error.message, error.causes)


def add_problem_handlers(app: FastAPI) -> None:
    @app.exception_handler(errors.ForecastdError)
    async def ours(_request: Request, error: errors.ForecastdError) -> Response:
        return problem_of(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        causes = [
            (".".join(map(str, cause["loc"][1:] or cause["loc"])), cause["msg"])
            for cause in error.errors()[:MAX_CAUSES]
        ]
        return problem(422, "invalid_input", "{}: {}".format(*causes[0]), causes)

    @app.exception_handler(HTTPException)
    async def http(_request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        return problem(error.status_code, code, error.detail, headers=error.headers)
