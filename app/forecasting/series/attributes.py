"""Choosing series by their attributes."""

from collections.abc import Container, Mapping, Sequence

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


def is_chosen(
    series_id: str, attributes: Attributes, ids: Container[str] | None, where: Where | None
) -> bool:
    """Whether a series passes both `ids` and `where`. None lets every series pass."""
    return (ids is None or series_id in ids) and matches(attributes, where or {})
