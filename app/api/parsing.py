"""Parsing a body that is mostly the values of series.

Python's parser is slow with numbers. orjson is quick, but would hold the GIL and every number until
the body's end. So orjson reads each list of values, and Python's parser all that is between them.
"""

import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

import orjson

from app.forecasting.arrays import Floats
from app.schemas.series import SHORTEST_COMPACTED, compact, packed

# The key, which no escaped quote begins, and its list. That need not close, so no text is searched
# twice, and it is bounded, since orjson reserves many times its size.
_VALUES = re.compile(rb'("values"(?<!\\"values")\s*:\s*)(\[[^\]]{0,16000000}\]?)')
_PLACEHOLDER = "-Infinity"  # Python's parser asks a hook what this stands for.


def parse_json(body: bytes | bytearray) -> Any:
    """As `json.loads`, errors included, but with each series made compact."""
    with suppress(ValueError):  # The whole body is parsed next, which gives the error's true place.
        return _parse_around_values(body)
    return _parse(body)


def _parse(text: bytes | bytearray, **hooks: Any) -> Any:
    # The parser holds the GIL throughout, except while it calls a hook written in Python.
    return json.loads(text, object_hook=partial(compact, {}), **hooks)


def _parse_around_values(body: bytes | bytearray) -> Any:
    arrays: list[Floats] = []
    placeholder = _PLACEHOLDER.encode()

    def take_out(found: re.Match[bytes]) -> bytes:
        with suppress(TypeError, ValueError):  # Anything unusual stays where it is.
            if len(numbers := orjson.loads(found[2])) >= SHORTEST_COMPACTED:
                arrays.append(packed(numbers))
                return found[1] + placeholder
        return found[0]

    rest = _VALUES.sub(take_out, body)
    if rest.count(placeholder) != len(arrays) or not json.detect_encoding(body).startswith("utf-8"):
        raise ValueError("The placeholders could be mistaken.")
    in_turn = iter(arrays)
    return _parse(
        rest, parse_constant=lambda name: next(in_turn) if name == _PLACEHOLDER else float(name)
    )
