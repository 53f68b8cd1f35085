"""The connections in the settings, checked when the service starts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sqlalchemy import exc

from app.connectors.databases import database_engine
from app.errors import CannotStart, InvalidInput
from app.forecasting.series.series import quoted
from app.schemas.connections import ConnectionKind, Connections, NamedConnection
from app.settings import Settings


@dataclass(frozen=True, slots=True)
class Endpoint:
    name: str
    kind: ConnectionKind
    url: str = field(repr=False)


class Registry:
    def __init__(self, settings: Settings) -> None:
        self.sources = _endpoints("SOURCES", settings.sources)
        self.destinations = _endpoints("DESTINATIONS", settings.destinations)

    def describe(self) -> Connections:
        sources, destinations = (
            [NamedConnection(name=endpoint.name, kind=endpoint.kind) for endpoint in each.values()]
            for each in (self.sources, self.destinations)
        )
        return Connections(sources=sources, destinations=destinations)

    def source(self, name: str) -> Endpoint:
        return _find("source", self.sources, name)

    def destination(self, name: str) -> Endpoint:
        return _find("destination", self.destinations, name)


def _find(role: str, endpoints: Mapping[str, Endpoint], name: str) -> Endpoint:
    if name not in endpoints:
        raise InvalidInput(
            f"There is no {role} {name!r}. The operator names each in FORECASTD_{role.upper()}S__"
            f"<NAME>, and has named {quoted(list(endpoints)) or 'none'}.",
            code="unknown_connection",
            location="connection",
        )
    return endpoints[name]


def _endpoints(setting: str, urls: Mapping[str, str]) -> dict[str, Endpoint]:
    endpoints = {}
    for name, url in sorted(urls.items()):
        variable = f"FORECASTD_{setting}__{name.upper()}"
        try:
            endpoints[name] = _endpoint(name, url, is_source=setting == "SOURCES")
        except ImportError as error:
            raise CannotStart(f"{variable} needs the Python package {error.name!r}.") from None
        except (ValueError, TypeError, exc.ArgumentError):
            # The value is not repeated, since it may hold a password.
            others = ", https://host/folder or prometheus+http://host:9090"
            raise CannotStart(
                f"{variable} must look like postgresql://user:password@host/database, "
                f"sqlite:///file{others if setting == 'SOURCES' else ''}. Percent-encode any @, /, "
                "? or # in a password."
            ) from None
    return endpoints


def _endpoint(name: str, url: str, *, is_source: bool) -> Endpoint:
    if not (is_source and re.match(r"(prometheus\+)?https?://", url)):
        database_engine(url, read_only=is_source)  # This loads the driver, and does not connect.
        return Endpoint(name, "sql", url)
    address = url.removeprefix("prometheus+")
    parts = urlsplit(address)
    if not (parts.hostname or "").encode("idna") or parts.port == 0 or parts.fragment:
        raise ValueError("not an address")
    return Endpoint(name, "http" if address == url else "prometheus", address)
