"""Which addresses a webhook may be sent to."""

import re
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from app.errors import CannotStart, InvalidInput

_GLOBAL_UNICAST = ip_network("2000::/3")
# Relays into other networks, and special ranges that some Python versions take for global.
_SPECIAL = [
    ip_network(text)
    for text in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")
]
_HOST_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special


class Targets:
    """Public addresses, and the hosts and networks that the operator allows."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self._hosts: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                if not _HOST_NAME.fullmatch(host := entry.lower().removesuffix(".")):
                    raise CannotStart(
                        "FORECASTD_WEBHOOK_ALLOW takes host names, addresses and networks, such as "
                        f"app.internal,10.0.0.0/8, with no scheme or port. It holds {entry!r}."
                    ) from None
                self._hosts.add(host)

    def resolve(self, host: str) -> list[str]:
        """The addresses of a host, refused unless all are allowed. OSError if it has none."""
        name = host.removesuffix(".")
        if name.endswith(".invalid"):  # RFC 6761: never in the DNS, so not worth asking for.
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except UnicodeError as error:
            raise InvalidInput("The URL's host is not a valid name.", location="url") from error
        addresses = [str(entry[4][0]) for entry in found]
        if name not in self._hosts and not all(map(self._allows, addresses)):
            raise InvalidInput(
                "The URL leads to a private, loopback or link-local address. Use a public one, or "
                "have the operator add its host or network to FORECASTD_WEBHOOK_ALLOW.",
                code="webhook_target_refused",
                location="url",
            )
        return addresses

    def _allows(self, text: str) -> bool:
        address = ip_address(text)
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return is_public(address) or any(address in network for network in self._networks)
