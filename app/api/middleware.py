"""What every request passes through. Plain ASGI, since it must cost only microseconds."""

import asyncio
import re
import secrets
import time
from http import HTTPMethod

import structlog
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.access import Access
from app.api.problems import Refusal, problem_of
from app.settings import Settings
from app.telemetry import REQUEST_SECONDS, REQUESTS

STALLED_SECONDS = 60

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_PROBES = ("/healthz", "/readyz", "/metrics")
_DEFAULT_HEADERS = {
    # For replies that are not pages. An SVG plot needs its own styles, and nothing else.
    b"content-security-policy": b"default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    b"frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}

_log = structlog.get_logger()


class Envelope:
    """Gives a request its id and path prefix, and its reply the usual headers and a log line."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 0
        request_id = Headers(scope=scope).get("x-request-id", "")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = secrets.token_hex(8)
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(request_id=request_id)
        scope["root_path"] = self._prefix
        if not f"{scope['path']}/".startswith(f"{self._prefix}/"):  # The proxy took it off.
            scope["path"] = self._prefix + scope["path"]

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, own = message["status"], dict(message["headers"])
                message["headers"] = [
                    *message["headers"],
                    *(header for header in _DEFAULT_HEADERS.items() if header[0] not in own),
                    (b"x-request-id", request_id.encode()),
                ]
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The template, not the path or the query: those hold users' text, and have no bound.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    REQUESTS.labels(method, route, status).inc()
    REQUEST_SECONDS.labels(method, route).observe(seconds)
    name = scope.get("path_params", {}).get("name") if status < 300 else None
    (_log.debug if route in _PROBES else _log.info)(
        "request",
        method=method,
        route=route,
        status=status,
        ms=round(1000 * seconds, 1),
        **({"name": name} if name else {}),
    )


async def _unless_stalled(receive: Receive) -> Message:
    """A caller that vanishes in the middle of a body must not keep its share of the limits."""
    try:
        async with asyncio.timeout(STALLED_SECONDS):
            return await receive()
    except TimeoutError:
        detail = f"No more of the body came for {STALLED_SECONDS} s. Send the request again."
        raise Refusal(408, "request_timeout", detail) from None


class Gate:
    """Lets in the requests that are allowed and that fit, and answers for those that fail."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._access = app, settings, Access(settings)
        self._open_requests = self._open_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, is_sending, has_replied = 0, True, False

        async def receive_within_limits() -> Message:
            nonlocal received, is_sending
            message = await (_unless_stalled(receive) if is_sending else receive())
            is_sending = message.get("more_body", False)
            if size := len(message.get("body", b"")):
                received += size
                self._open_bytes += size
                self._check_body(received, self._open_bytes - received)
            return message

        async def send_and_note(message: Message) -> None:
            nonlocal has_replied
            has_replied = True
            await send(message)

        self._open_requests += 1
        try:
            self._admit(scope)
            await self._app(scope, receive_within_limits, send_and_note)
        except Exception as error:
            if has_replied:
                raise
            await problem_of(error)(scope, receive, send)
        finally:
            self._open_requests -= 1
            self._open_bytes -= received

    def _admit(self, scope: Scope) -> None:
        headers, path = Headers(scope=scope), scope["path"].removeprefix(scope["root_path"])
        self._access.check(scope, headers, path)
        if self._open_requests > (most := self._settings.max_open_requests) and path not in _PROBES:
            detail = f"The service has {most:,} requests open (FORECASTD_MAX_OPEN_REQUESTS)."
            raise Refusal(503, "overloaded", f"{detail} Try again shortly.")
        self._check_body(int(headers.get("content-length", 0)), self._open_bytes)

    def _check_body(self, size: int, others: int) -> None:
        settings = self._settings
        if size > settings.max_body_bytes:
            raise Refusal(
                413,
                "limit_exceeded",
                f"The request body has at least {size:,} bytes, over the limit of "
                f"{settings.max_body_bytes:,}. Send it in parts, or raise "
                "FORECASTD_MAX_BODY_BYTES.",
            )
        if size and others and size + others > settings.max_open_body_bytes:
            raise Refusal(
                503,
                "overloaded",
                f"The bodies of open requests would pass {settings.max_open_body_bytes:,} bytes "
                "(FORECASTD_MAX_OPEN_BODY_BYTES). Try again shortly.",
            )
