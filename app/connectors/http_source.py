"""Fetching from beneath a source's base address."""

import base64
import re
from http.client import HTTPException, HTTPResponse, IncompleteRead
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from app.errors import ConnectionFailed, InvalidInput
from app.outbound.deadline import Deadline
from app.outbound.http import describe_failure, request
from app.settings import Limits

_READ_BYTES = 1 << 20
# What any server might take for a way out: a root, a scheme, a parent folder, a control character,
# or an escape that is left after decoding once, which a proxy may decode again.
_LEAVES_BASE = re.compile(r"^/|^\w+:/|(^|/)\s*\.\.[\s.]*(;|/|$)|[\\\x00-\x1f\x7f]|%[0-9A-Fa-f]{2}")


def check_path(path: str) -> None:
    if _LEAVES_BASE.search(unquote(path.partition("?")[0])):
        raise InvalidInput(
            "The path must stay beneath the source's base address, as `exports/sales.csv` does. "
            "It cannot begin with a slash or a scheme, or hold `..` or a backslash.",
            code="path_outside_base",
            location="path",
        )


def fetch_file(base: str, path: str, limits: Limits, deadline: Deadline) -> bytes:
    status, body = fetch(base, path, limits, deadline)
    if status != 200:
        raise unexpected_status(status)
    return body


def unexpected_status(status: int) -> ConnectionFailed:
    hint = " Redirects are not followed." if 300 <= status < 400 else ""
    return ConnectionFailed(f"Expected the status 200 from the source, got {status}.{hint}")


def fetch(
    base: str, path: str, limits: Limits, deadline: Deadline, form: str | None = None
) -> tuple[int, bytes]:
    """The status and body of a GET, or of a POST if there is a `form`."""
    parts, headers = urlsplit(base), {}
    if parts.username is not None:
        login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
    if form:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    try:
        with request(
            "POST" if form else "GET",
            _beneath(base, path),
            headers=headers,
            body=form.encode() if form else None,
            addresses=[parts.hostname or ""],
            deadline=deadline,
        ) as reply:
            return reply.status, _read(reply, limits)
    except IncompleteRead:
        raise ConnectionFailed("The source's reply was cut short.") from None
    except (OSError, HTTPException) as error:
        deadline.check()
        raise ConnectionFailed(describe_failure(error, "source")) from None


def _beneath(base: str, path: str) -> str:
    """A query in the base, such as an access token, is kept."""
    check_path(path)
    parts, (file, _, query) = urlsplit(base), path.partition("?")
    return parts._replace(
        path=quote(f"{parts.path.rstrip('/')}/{file}", safe="/%:@=,+"),
        query=quote("&".join(filter(None, [parts.query, query])), safe="/%:@=,+&"),
    ).geturl()


def _read(reply: HTTPResponse, limits: Limits) -> bytes:
    limits.enforce("max_body_bytes", reply.length or 0, "The reply's size in bytes")
    pieces, size = [], 0
    while piece := reply.read(_READ_BYTES):
        pieces.append(piece)
        size += len(piece)
        limits.enforce("max_body_bytes", size, "The reply's size in bytes so far")
    if reply.length:  # Read in pieces, a body that ends early raises nothing.
        raise IncompleteRead(b"")
    return b"".join(pieces)
