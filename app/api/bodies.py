"""Reading JSON bodies. FastAPI would do it on the event loop, where a large one stops everyone."""

import json
from functools import partial
from typing import Any

from fastapi import Request, Response, params
from pydantic import TypeAdapter, ValidationError

from app.api.computing import compute
from app.api.context import parts_of
from app.api.problems import Refusal
from app.api.routing import Handler, Route
from app.errors import InvalidInput, LimitExceeded
from app.schemas.encoding import parsed_size
from app.schemas.series import compact
from app.schemas.validation import invalid_input
from app.settings import Limits

# Below this, reading takes about as long as handing it to a thread.
SMALL_BODY = 50_000
_MOST_COMPLAINTS = 20_000  # Pydantic lists all or none, at about a kilobyte each.
_STRIDE = 1 << 18


class _ReadRequest(Request):
    """A request whose body is a validated model already, which FastAPI then accepts as it is."""

    def __init__(self, request: Request, content: object) -> None:
        super().__init__(request.scope, request.receive)
        self._content = content

    async def body(self) -> bytes:
        return b"" if self._content is None else b"read"

    async def json(self) -> Any:
        return self._content


class JsonRoute(Route):
    """The `route_class` of every router that takes JSON."""

    series_limit = "max_series_per_call"  # The setting that bounds a body's `series`.

    def get_body_handler(self) -> Handler:
        handle, field = super().get_body_handler(), self.body_field
        if field is None or isinstance(field.field_info, params.Form):
            return handle
        shape: TypeAdapter[object] = TypeAdapter(field.field_info.annotation or Any)

        def read(body: bytearray, limits: Limits) -> object:
            document = _parse(body, limits)
            if isinstance(document, dict) and isinstance(series := document.get("series"), list):
                limits.enforce(self.series_limit, len(series), "The number of series", "series")
            try:
                return shape.validate_python(document)
            except ValidationError as error:
                if (count := error.error_count()) <= _MOST_COMPLAINTS:
                    raise invalid_input(error.errors()) from None
            raise InvalidInput(
                f"The body has {count:,} faults, too many to list. Send a part of it to see them.",
                location="body",
            )

        async def read_and_handle(request: Request) -> Response:
            body, limits, content = bytearray(), parts_of(request).settings, None
            async for piece in request.stream():
                body += piece
            if body:
                _check_media_type(request.headers.get("content-type", ""))
            if len(body) > SMALL_BODY:
                content = await compute(request, lambda _: read(body, limits))
            elif body:
                content = read(body, limits)
            body.clear()
            return await handle(_ReadRequest(request, content))

        return read_and_handle


class DatasetRoute(JsonRoute):
    """For the routes whose series are stored."""

    series_limit = "max_series_per_dataset"


def _check_media_type(header: str) -> None:
    media_type = header.partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise Refusal(
            415,
            "unsupported_media_type",
            f"Expected the Content-Type application/json, got {media_type[:100] or 'none'}. "
            "With curl, use --json in place of -d. Files go to the paths that end in /file.",
        )


def _parse(body: bytearray, limits: Limits) -> object:
    _check_size(body, limits)
    try:
        # The parser holds the GIL throughout, except while it calls a hook written in Python.
        return json.loads(body, object_hook=partial(compact, {}))
    except RecursionError:
        raise LimitExceeded(
            "The JSON is nested too deeply: it passes Python's recursion limit, and no request "
            "needs more than 6 levels.",
            location="body",
        ) from None
    except json.JSONDecodeError as error:
        reason = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError as error:
        reason = f"byte {error.start} is not UTF-8"
    except ValueError:
        reason = "a number has too many digits"
    raise InvalidInput(
        f"The body is not valid JSON: {reason}.", code="invalid_json", location="body"
    )


def _check_size(body: bytearray, limits: Limits) -> None:
    """Parsed, JSON takes up to 40 times its text, so what is far past a limit never is."""
    size, in_list, in_object = 0, 0, 0
    for start in range(0, len(body) - _STRIDE, _STRIDE):
        piece = body[start : start + _STRIDE]
        commas, size = piece.count(b","), size + parsed_size(piece)
        in_list = 0 if b"[" in piece else in_list + commas
        limits.enforce(
            "max_points", in_list, "The number of points read so far in one list", "body"
        )
        # Numbers are Python objects until their series has ended and is made compact.
        in_object = 0 if b"}" in piece else in_object + commas
        subject = "The size in bytes of the body's first part, once parsed,"
        limits.enforce("max_unpacked_bytes", size + 32 * in_object, subject, "body")
