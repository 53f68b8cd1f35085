"""Choosing series by their attributes."""

from collections.abc import Mapping, Sequence

MAX_ATTRIBUTES = 50

Attributes = Mapping[str, str]
Where = Mapping[str, str | Sequence[str]]
"""By attribute, the value that it must have, or several of which it must have one."""


def matches(attributes: Attributes, where: Where) -> bool:
    """Whether every name in `where` matches. A missing attribute is empty text."""
    return all(
        attributes.get(name, "") in ([wanted] if isinstance(wanted, str) else wanted)
        for name, wanted in where.items()
    )
