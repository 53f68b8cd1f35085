"""Series ids that are probably one id, written in two ways."""

import unicodedata
from collections.abc import Iterable, Sequence

MAX_SIMILAR_IDS = 100


def similar_ids(new_ids: Sequence[str], stored_ids: Iterable[str] = ()) -> list[tuple[str, str]]:
    """The first new ids that differ from an earlier one only in case, spacing or a full stop."""
    new, keys = set(new_ids), list(map(_plain, new_ids))
    wanted = set(keys)
    earlier = {key: old for old in stored_ids if (key := _plain(old)) in wanted and old not in new}
    if not earlier and len(wanted) == len(keys):
        return []
    pairs = ((id_, earlier.setdefault(key, id_)) for id_, key in zip(new_ids, keys, strict=True))
    return [(id_, old) for id_, old in pairs if id_ != old][:MAX_SIMILAR_IDS]


def _plain(series_id: str) -> str:
    return "".join(unicodedata.normalize("NFKC", series_id).casefold().split()).rstrip(".")
