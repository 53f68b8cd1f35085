"""Which columns tell the series apart."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from app.forecasting.arrays import Integers
from app.forecasting.series import quoted
from app.ingest.grid import Column, paired, shown, unreadable
from app.ingest.words import names_entity

_MOST_CANDIDATES, _MOST_COLUMNS, LONGEST_ID = 8, 5, 500
_FRACTION = re.compile(r"\d[.,](?!0$)\d")


def has_fractions(column: Column) -> bool:
    return any(map(_FRACTION.search, column.sample(40)))


def choose_ids(
    labels: Sequence[Column],
    numeric: Sequence[Column],
    spare: int,
    moments: Integers,
    *,
    adds_up: bool,
) -> list[Column]:
    """The fewest columns, leftmost first, that leave one row for each series and moment.

    `labels` hold text or codes. Up to `spare` of the `numeric` columns serve if those do not do.
    """
    rows, moment_count = len(moments), int(moments.max()) + 1
    always = [column for column in labels if column.name.lower() == "unique_id"]
    repeats = _repeats(always, moments) if always else rows - moment_count
    if repeats == 0:
        for column in [] if always else labels:
            _refuse_succession(column, moments)
        return always

    def can_serve(column: Column) -> bool:
        count = len(column.labels[1])
        if column in always or count < 2:
            return False
        if names_entity(column.name):
            return count < rows or moment_count == 1
        # A column that only explains a stray repeat, such as a comment, is no id.
        return 5 * repeats >= rows and (2 * count <= rows or count * moment_count <= 1.5 * rows)

    def is_code(column: Column) -> bool:
        """A quantity also tells rows apart, but leaves most of its would-be series empty."""
        if has_fractions(column) or not can_serve(column):
            return False
        is_dense = len(column.labels[1]) * moment_count <= 2 * rows
        return names_entity(column.name) or (is_dense and moment_count > 1 and not adds_up)

    candidates = [column for column in labels if can_serve(column)][:_MOST_CANDIDATES]
    left = _repeats([*always, *candidates], moments) if candidates else repeats
    if left > rows // 50:
        codes = [column for column in numeric[:_MOST_CANDIDATES] if is_code(column)]
        named = [column for column in codes if names_entity(column.name)]
        for extra in (named, codes):
            extra = extra[:spare]
            fewer = _repeats([*always, *candidates, *extra], moments) if extra else left
            if left > rows // 50 and (extra == named or fewer <= rows // 50):
                candidates, left = list(dict.fromkeys([*candidates, *extra])), fewer
    if adds_up and len(candidates) > 1 and not always:
        raise unreadable(
            f"The rows can be added up by {quoted([column.name for column in candidates])}. Give "
            "`id_columns`: those that make a series, or `none` for one series in all.",
            "id_columns",
            "ambiguous_ids",
        )
    if adds_up or left == repeats:
        return always or (candidates if adds_up else [])
    for size in range(1, min(len(candidates), _MOST_COLUMNS + 1)):
        for chosen in combinations(candidates, size):
            room = moment_count * prod(len(column.labels[1]) for column in (*always, *chosen))
            ids = [*always, *chosen]
            if room >= rows - left and _name_every_row(ids) and _repeats(ids, moments) == left:
                return ids
    return [*always, *candidates]


def _refuse_succession(column: Column, moments: Integers) -> None:
    """One store's years after another's may be one series or two."""
    if names_entity(column.name) and 1 < (count := len(column.labels[1])) <= len(moments) / 4:
        in_order = column.labels[0][moments.argsort()]
        if np.count_nonzero(np.diff(in_order)) == count - 1:
            raise unreadable(
                f"No date repeats, but column {column.name!r} changes from "
                f"{shown(column.labels[1][0])} to {shown(column.labels[1][1])}. Give `id_columns`: "
                "that column for a series each, or `none` for one series.",
                "id_columns",
                "ambiguous_ids",
            )


def _combined(codes: Sequence[Integers]) -> Integers:
    """A code for each combination, in order of appearance."""
    keys = codes[0]
    for more in codes[1:]:
        keys = pd.factorize(paired(keys, more, int(more.max()) + 1))[0]
    return keys


def _repeats(columns: Sequence[Column], moments: Integers) -> int:
    groups = _combined([column.labels[0] for column in columns])
    keys = paired(groups, moments, int(moments.max()) + 1)
    keys.sort()
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def tell_apart(columns: Sequence[Column], moments: Integers) -> bool:
    """Whether each row has an id, and no two have the same one at the same moment."""
    return _name_every_row(columns) and _repeats(columns, moments) == 0


def _name_every_row(columns: Sequence[Column]) -> bool:
    return bool(np.any([column.filled for column in columns], axis=0).all())


def is_written_once(column: Column) -> bool:
    """Whether its labels, often missing and never repeated at once, may stand for those below."""
    filled = column.filled
    if np.count_nonzero(filled) > 0.67 * len(filled) or not filled[0]:
        return False
    codes = column.encoded[0]
    return not (filled[1:] & (codes[1:] == codes[:-1])).any()


def group_rows(columns: Sequence[Column], rows: Integers) -> tuple[Integers, list[str]]:
    """Each row's series, and the ids in order of appearance."""
    if not columns:
        return np.zeros(len(rows), np.int64), [""]
    groups = _combined([column.labels[0] for column in columns])
    first = np.searchsorted(
        np.maximum.accumulate(groups), np.arange(groups.max() + 1, dtype=groups.dtype)
    )
    parts = [np.array(c.labels[1], object)[c.labels[0][first]].tolist() for c in columns]
    ids, names = list(map("/".join, zip(*parts, strict=True))), [c.name for c in columns]
    if (blank := "/" * (len(columns) - 1)) in ids:
        raise unreadable(
            f"Row {rows[first[ids.index(blank)]]} has nothing in {quoted(names)}, so its series is "
            "unknown. Fill it in, or give `id_columns`.",
            "id_columns",
            "missing_id",
        )
    return groups, ids


def check_ids(ids: Sequence[str]) -> None:
    if len(longest := max(ids, key=len, default="")) > LONGEST_ID:
        problem = f"has {len(longest):,} characters, over the limit of {LONGEST_ID}"
        raise unreadable(f"The id {shown(longest)} {problem}. Give `id_columns`.", "id_columns")
    if len(set(ids)) < len(ids):
        ((repeated, _),) = Counter(ids).most_common(1)
        raise unreadable(
            f"Two series would have the id {shown(repeated)}, since the parts of an id are joined "
            "by '/'. Rename one.",
            "id_columns",
        )
