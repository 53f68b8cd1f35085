"""Who may do what."""

import hashlib
import hmac
import ipaddress
import re
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.types import Scope

from app.errors import Forbidden, Unauthorized
from app.settings import Settings

# Lists of what is allowed, so that a new route is closed until it is named here.
_PUBLIC = re.compile(r"/?|/(healthz|readyz|docs|openapi\.json)|/static/.*")
_STORES_NOTHING = re.compile(
    r"/v1/((forecast|backtest|diagnose)(/file)?|read|preview|models/[^/]+/forecast)(/table)?"
)
_HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::[0-9]*)?")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def needs_key(path: str) -> bool:
    return not _PUBLIC.fullmatch(path)


def _digest(key: str) -> bytes:
    """Digests are equally long, so comparing them does not even tell a key's length."""
    return hashlib.sha256(key.encode()).digest()


def _is_among(digest: bytes, known: list[bytes]) -> bool:
    return sum(hmac.compare_digest(digest, other) for other in known) > 0


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._full = [_digest(key) for key in settings.api_keys]
        self._reading = [_digest(key) for key in settings.read_keys]

    def check(self, scope: Scope, headers: Headers, path: str) -> None:
        if not self._settings.has_keys:
            self._check_is_local(scope, headers)
        elif needs_key(path):
            self._check_key(scope["method"], path, headers.get("authorization", ""))

    def _check_is_local(self, scope: Scope, headers: Headers) -> None:
        advice = "Set FORECASTD_API_KEYS to serve others."
        if not (scope["client"] and is_loopback(scope["client"][0])):
            raise Forbidden(
                f"Without keys, the service answers only its own machine. {advice}",
                code="foreign_peer",
            )
        # A web page can point its own name at 127.0.0.1, but cannot change the Host it sends.
        host = _HOST.fullmatch(headers.get("host", ""))
        if not (host and is_loopback(host["ipv6"] or host["name"])):
            raise Forbidden(
                f"Without keys, the Host must be localhost, 127.0.0.1 or [::1]. {advice}",
                code="foreign_host",
            )
        allowed = (None, f"http://{host[0]}", f"https://{host[0]}", *self._settings.cors_origins)
        if headers.get("origin") not in allowed:
            raise Forbidden(
                "Without keys, pages from another origin may not call the service. "
                "Name the origin in FORECASTD_CORS_ORIGINS.",
                code="foreign_origin",
            )

    def _check_key(self, method: str, path: str, authorization: str) -> None:
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized("This service needs a key. Send `Authorization: Bearer <key>`.")
        digest = _digest(key.strip())
        may_write, may_read = _is_among(digest, self._full), _is_among(digest, self._reading)
        if not (may_write or may_read):
            raise Unauthorized("The key is not one of this service's keys.")
        only_reads = method in ("GET", "HEAD") or (
            method == "POST" and _STORES_NOTHING.fullmatch(path)
        )
        if not (may_write or only_reads):
            raise Forbidden(
                "A read key changes nothing that is stored. Use one of FORECASTD_API_KEYS.",
                code="read_only_key",
            )
