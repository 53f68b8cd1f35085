"""Pydantic's complaints, put in the caller's terms."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from app.errors import InvalidInput

MAX_CAUSES = 100
_MAX_QUOTED = 60

# What pydantic puts into a location to say which member of a union it tried.
_UNION_MEMBER = re.compile(
    r"constrained-\w+|int|float|str|bool|\[key]"
    r"|(list|tuple|dict|literal|nullable|union|function-\w+)\[.*",
    re.DOTALL,
)

Complaint = Mapping[str, Any]


def invalid_input(complaints: Sequence[Complaint], within: str | None = None) -> InvalidInput:
    """One error from `ValidationError.errors()`. `within` names the field that was validated."""
    by_location: dict[str, list[Complaint]] = defaultdict(list)
    for complaint in complaints[:MAX_CAUSES]:
        parts = [within, *complaint["loc"]] if within else complaint["loc"]
        by_location[_location(parts, complaint)].append(complaint)
    causes = [
        (location, _message(group))
        for location, group in by_location.items()
        # If one member of a union got further, it is the one that the caller meant.
        if not any(other.startswith(f"{location}.") for other in by_location)
    ]
    more = f" `errors` lists {len(causes) - 1} more." if len(causes) > 1 else ""
    return InvalidInput("{}: {}".format(*causes[0]) + more, causes=causes)


def _location(parts: Sequence[str | int], complaint: Complaint) -> str:
    path = [str(part)[:_MAX_QUOTED] for part in parts]
    # The type of a model spec follows its place: "model.sarimax.order", "models.0.ets.trend".
    tag = {"model": 1, "models": 2}.get(path[0] if path else "")
    kept = [part for at, part in enumerate(path) if at != tag and not _UNION_MEMBER.fullmatch(part)]
    if complaint["type"] == "union_tag_invalid":
        kept.append("type")
    return ".".join(kept) or "body"


def _message(group: Sequence[Complaint]) -> str:
    """Several complaints about one place are the members of a union."""
    specific = [c for c in group if not c["type"].endswith(("_type", "_parsing"))] or group
    first = specific[0]
    match first["type"]:
        case "missing":
            return "This is required, but was not given."
        case "extra_forbidden":
            return "This field is not known here. Check its spelling and its place against /docs."
        case "union_tag_invalid":
            context = first["ctx"]
            return f"Expected one of {context['expected_tags']}, got {_quoted(context['tag'])}."
        case "value_error":
            text: str = first["msg"].removeprefix("Value error, ").rstrip(".")
            return f"{text[:1].upper()}{text[1:]}."
        case "too_short" | "too_long":
            return f"{first['msg'].replace(' after validation', '')}."
        case "model_attributes_type" | "model_type" | "dict_type":
            return f"Expected a JSON object, got {_quoted(first['input'])}."
    wanted = dict.fromkeys(
        complaint["msg"].partition(", unable to")[0].partition(", got ")[0]
        for complaint in specific
    )
    text = " or ".join(wanted).replace(" or Input should be", " or")
    return f"{text.replace('Input should be', 'Expected')}, got {_quoted(first['input'])}."


def _quoted(value: object) -> str:
    if isinstance(value, str) and len(value) > _MAX_QUOTED:
        return f"{len(value):,} characters of text"
    if isinstance(value, str | int | float | None):
        return json.dumps(value, ensure_ascii=False)[: 2 * _MAX_QUOTED]
    if isinstance(value, list | tuple | np.ndarray):
        return "a list"
    return "an object" if isinstance(value, dict) else "a file"
