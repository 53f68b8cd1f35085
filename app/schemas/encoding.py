"""Writing JSON, and judging what reading it will cost."""

import orjson


def to_json(content: object) -> bytes:
    """With arrays as lists, and NaN or infinity as null."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)


def parsed_size(text: bytes | bytearray) -> int:
    """About how many bytes its lists, objects and strings will take in Python."""
    return 128 * (text.count(b"[") + text.count(b"{")) + 28 * text.count(b'"')
