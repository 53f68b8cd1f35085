"""JSON as the service writes it: arrays as lists, and NaN or infinity as null."""

import orjson


def to_json(content: object) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)
