"""One HTTP request.

The connection is made here, to the very address that the caller gives, and http.client only speaks
over it. So no second look-up, proxy or redirect can lead it elsewhere.
"""

import socket
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import urlsplit

from app.outbound.deadline import Deadline

CONNECT_SECONDS = 5.0
MAX_ADDRESSES = 4


@contextmanager
def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str],
    body: bytes | None,
    addresses: Sequence[str],
    deadline: Deadline,
) -> Iterator[HTTPResponse]:
    """The reply, whose body is yet to be read. `addresses` are those of the URL's host."""
    parts = urlsplit(url)
    host, is_secure = parts.hostname or "", parts.scheme == "https"
    port = parts.port if parts.port is not None else 443 if is_secure else 80
    path = f"{parts.path}?{parts.query}" if parts.query else parts.path
    usual = {"Host": parts.netloc.rpartition("@")[2], "User-Agent": "forecastd"}
    with (
        _connect(addresses, port) as plain,
        deadline.guarding(plain.fileno()),
        closing(HTTPConnection(host, port)) as http,
    ):
        plain.settimeout(None)
        http.sock = plain
        if is_secure:
            name = host.removesuffix(".")
            http.sock = ssl.create_default_context().wrap_socket(plain, server_hostname=name)
        http.request(method, path, body, {**usual, **headers})
        with http.getresponse() as reply:
            yield reply


def describe_failure(error: OSError | HTTPException, peer: str) -> str:
    """A sentence that holds neither the address nor what the `peer` said."""
    if isinstance(error, socket.gaierror):
        return "The host name could not be resolved."
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"The {peer}'s certificate is not trusted, or is for another host."
    if isinstance(error, TimeoutError):
        return f"The {peer} did not answer in time."
    return f"The connection failed ({type(error).__name__})."


def _connect(addresses: Sequence[str], port: int) -> socket.socket:
    *others, last = addresses[:MAX_ADDRESSES]
    for address in others:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS)
    return socket.create_connection((last, port), CONNECT_SECONDS)
