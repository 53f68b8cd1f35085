"""Sending one message, signed as Standard Webhooks (standardwebhooks.com) lays down."""

import base64
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import urlsplit

from standardwebhooks import Webhook

from app.errors import InvalidInput
from app.outbound.deadline import Deadline
from app.outbound.http import describe_failure, request
from app.outbound.targets import Targets

REPLY_SECONDS = 15.0


class Outcome(NamedTuple):
    status_code: int | None
    error: str | None  # None on success. It never holds the URL or what the receiver said.
    retry_after: float = 0


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def check_url(url: str, targets: Targets) -> None:
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise InvalidInput(
            "The URL holds a user name or password. Remove it, and have the receiver check the "
            "signature instead.",
            location="url",
        )
    # A name that does not resolve yet is let through, since each delivery checks again.
    with suppress(OSError):
        targets.resolve(parts.hostname or "")


def send(
    url: str, keys: Sequence[str], message_id: str, payload: bytes, targets: Targets
) -> Outcome:
    moment = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": " ".join(
            Webhook(key).sign(message_id, moment, payload) for key in keys
        ),
    }
    try:
        status, retry_after = _post(url, headers, payload, targets)
    except InvalidInput as error:
        return Outcome(None, error.message)
    except (OSError, HTTPException) as error:
        return Outcome(None, describe_failure(error, "receiver"))
    if 200 <= status < 300:
        return Outcome(status, None)
    hint = " Redirects are not followed, so set the final URL." if 300 <= status < 400 else ""
    return Outcome(status, f"Expected a 2xx status, got {status}.{hint}", _seconds(retry_after))


def _post(url: str, headers: dict[str, str], payload: bytes, targets: Targets) -> tuple[int, str]:
    """The reply's status and Retry-After. Its body is not read."""
    addresses, deadline = targets.resolve(urlsplit(url).hostname or ""), Deadline(REPLY_SECONDS)
    with request(
        "POST", url, headers=headers, body=payload, addresses=addresses, deadline=deadline
    ) as reply:
        return reply.status, reply.getheader("Retry-After", "")


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - datetime.now(UTC).timestamp()
    except (ValueError, OverflowError):
        return 0
