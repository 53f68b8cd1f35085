"""Bringing the stored records of earlier releases into today's form."""

from typing import Any

Record = dict[str, Any]


def upgraded(record: Record) -> Record:
    """A record of version 1 keeps its `point`, and is marked if a search would now differ."""
    if record["version"] != 1:
        return record
    preparation = record["preparation"]
    place, names = preparation.pop("place"), preparation["holidays"]
    preparation["holidays"] = place and {"place": place, "names": names, "counts_days_off": True}
    model = record["model"]
    while model["kind"] != "auto" and "inner" in model:
        model = model["inner"]
    if model["kind"] == "auto":
        old = model["regression"]
        terms = [
            {"name": name, "coefficient": effect, "std_error": old["std_errors"][name]}
            for name, effect in old["effects"].items()
        ]
        model["regression"] = {"terms": terms, "intercept": -old["baseline"]}
    return record | {"version": 2, "is_outdated": bool(place) or record["type"] == "auto"}
