"""Sending one message, signed as Standard Webhooks (standardwebhooks.com) lays down.

The connection is made here, to the very address that was checked, and http.client only speaks
over it. So no second look-up, proxy or redirect can lead it elsewhere.
"""

import base64
import secrets
import socket
import ssl
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import urlsplit

from standardwebhooks import Webhook

from app.errors import InvalidInput
from app.outbound.targets import Targets

CONNECT_SECONDS, REPLY_SECONDS = 5.0, 15.0
MAX_ADDRESSES = 4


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
        "User-Agent": "forecastd",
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
    except socket.gaierror:
        return Outcome(None, "The host name could not be resolved.")
    except ssl.SSLCertVerificationError:
        return Outcome(None, "The receiver's certificate is not trusted, or is for another host.")
    except TimeoutError:
        return Outcome(None, "The receiver did not answer in time.")
    except (OSError, HTTPException) as error:
        return Outcome(None, f"The connection failed ({type(error).__name__}).")
    if 200 <= status < 300:
        return Outcome(status, None)
    hint = " Redirects are not followed, so set the final URL." if 300 <= status < 400 else ""
    return Outcome(status, f"Expected a 2xx status, got {status}.{hint}", _seconds(retry_after))


def _post(url: str, headers: dict[str, str], payload: bytes, targets: Targets) -> tuple[int, str]:
    """The reply's status and Retry-After. Its body is not read."""
    parts = urlsplit(url)
    host, is_secure = parts.hostname or "", parts.scheme == "https"
    port = parts.port if parts.port is not None else 443 if is_secure else 80
    path = f"{parts.path}?{parts.query}" if parts.query else parts.path
    with (
        _connect(targets.resolve(host), port) as plain,
        _cut_off_after(REPLY_SECONDS, plain),
        closing(HTTPConnection(host, port)) as http,
    ):
        http.sock = plain
        if is_secure:
            name = host.removesuffix(".")
            http.sock = ssl.create_default_context().wrap_socket(plain, server_hostname=name)
        http.request("POST", path, payload, {"Host": parts.netloc, **headers})
        with http.getresponse() as reply:
            return reply.status, reply.getheader("Retry-After", "")


def _connect(addresses: Sequence[str], port: int) -> socket.socket:
    *others, last = addresses[:MAX_ADDRESSES]
    for address in others:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS)
    return socket.create_connection((last, port), CONNECT_SECONDS)


@contextmanager
def _cut_off_after(seconds: float, connection: socket.socket) -> Iterator[None]:
    """A socket's own timeout is for each read, so a reply that trickles in would never end."""
    connection.settimeout(None)
    is_late = threading.Event()
    with connection.dup() as handle:  # TLS takes the original over.

        def cut_off() -> None:
            is_late.set()
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut_off)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            if is_late.is_set():
                raise TimeoutError


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - datetime.now(UTC).timestamp()
    except (ValueError, OverflowError):
        return 0
