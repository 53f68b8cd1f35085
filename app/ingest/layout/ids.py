"""Which columns tell the series apart."""

import re
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd

from app.errors import InvalidInput
from app.forecasting.arrays import Integers, is_in_blocks, paired
from app.forecasting.series.series import quoted
from app.ingest.cells.numbers import has_fractions
from app.ingest.cells.table import Column, Table, names_of, shown, unreadable
from app.ingest.cells.words import names_code, names_day_period, names_entity, names_time
from app.ingest.layout.layout import Context, Groups
from app.ingest.layout.time_parts import counts_day_periods

_MOST_CANDIDATES, _MOST_COLUMNS, LONGEST_ID = 8, 5, 500
_LEADING_ZERO = re.compile(r"\n0\d+$", re.MULTILINE)
_LONG_NUMBERS = re.compile(r"(\n\d{12,})+")


def is_code(column: Column) -> bool:
    """Whether its digits name something rather than count it, as 00123 or a barcode does."""
    sample = "\n".join(["", *column.sample])
    is_long = _LONG_NUMBERS.fullmatch(sample) and 4 * len(column.distinct) <= len(column.codes)
    return names_code(column.name) or bool(is_long or _LEADING_ZERO.search(sample))


def find_ids(
    table: Table, labels: list[Column], numeric: list[Column], moments: Integers, context: Context
) -> list[Column]:
    """The id columns that the options name, or else some of the `labels` and `numeric` columns."""
    named = context.options.id_columns
    labels = [c for c in labels if c.filled.any() and not names_time(c.name)][:30]
    labels = table.find(named, "id_columns") if named else labels
    numeric = [column for column in numeric[:30] if not names_time(column.name)]
    ids = labels if named else _chosen(labels, numeric, moments, context)
    sparse = [column.name for column in labels if column.is_written_once]
    if sparse and not (_name_every_row(ids) and _repeats(ids, moments) == 0):
        labels = [column.filled_down() if column.name in sparse else column for column in labels]
        ids = labels if named else _chosen(labels, numeric, moments, context)
        for name in (name for name in names_of(ids) if name in sparse):
            message = f"Empty cells in column {name!r} were given the label above them."
            context.notes.repair("filled_down", message, column=name)
    return ids if named else sorted(ids, key=lambda c: names_of(table.columns).index(c.name))


def _chosen(
    labels: list[Column], numeric: list[Column], moments: Integers, context: Context
) -> list[Column]:
    """The fewest columns, leftmost first, that leave one row for each series and moment."""
    rows, moment_count = len(moments), int(moments.max()) + 1
    adds_up, stray = context.options.duplicates in ("sum", "mean"), rows // 50
    always = [column for column in labels if column.name.lower() == "unique_id"]
    if (repeats := _repeats(always, moments) if always else rows - moment_count) == 0:
        return always

    def can_serve(column: Column) -> bool:
        if column in always or (count := len(column.distinct)) < 2:
            return False
        if names_entity(column.name):
            return count < rows or moment_count == 1
        # A column that only explains a stray repeat, such as a comment, is no id.
        return 5 * repeats >= rows and (2 * count <= rows or count * moment_count <= 1.5 * rows)

    def is_numbering(column: Column) -> bool:
        """A quantity also tells rows apart, but leaves most of its would-be series empty."""
        is_dense = len(column.distinct) * moment_count <= 2 * rows or is_in_blocks(column.codes)
        return names_entity(column.name) or (is_dense and moment_count > 1 and not adds_up)

    candidates = [column for column in labels if can_serve(column)][:_MOST_CANDIDATES]
    if (left := _repeats([*always, *candidates], moments)) > stray:
        whole = [column for column in numeric[:_MOST_CANDIDATES] if not has_fractions(column)]
        codes = [column for column in whole if can_serve(column) and is_numbering(column)]
        entities = [column for column in codes if names_entity(column.name)]
        # One numeric column must be left for the values, unless they are named.
        spare = len(numeric) - (not context.options.value_columns)
        for extra in (entities, codes):
            more = list(dict.fromkeys([*candidates, *extra[:spare]]))
            fewer = _repeats([*always, *more], moments) if left > stray else left
            if left > stray and (extra == entities or fewer <= stray):
                candidates, left = more, fewer
    if adds_up and len(candidates) > 1 and not always:
        problem = f"The rows can be added up by {quoted(names_of(candidates))}."
        raise _ambiguous(problem, "those that make a series, or `none` for one series in all")
    if adds_up or left == repeats:
        return always or (candidates if adds_up else [])
    for size in range(1, min(len(candidates), _MOST_COLUMNS + 1)):
        for ids in ([*always, *chosen] for chosen in combinations(candidates, size)):
            room = moment_count * prod(len(column.distinct) for column in ids)
            if room >= rows - left and _name_every_row(ids) and _repeats(ids, moments) == left:
                return ids
    return [*always, *candidates]


def _ambiguous(problem: str, choices: str) -> InvalidInput:
    return unreadable(f"{problem} Give `id_columns`: {choices}.", code="ambiguous_ids")


def refuse_succession(columns: list[Column], moments: Integers) -> None:
    """One store's rows after another's may be one series or two."""
    for column in columns:
        is_few = 4 * len(column.distinct) <= len(moments)
        if is_few and is_in_blocks(column.codes[moments.argsort()]):
            one, two = map(shown, column.distinct[:2].to_pylist())
            problem = f"No time repeats, but column {column.name!r} changes from {one} to {two}."
            raise _ambiguous(problem, "that column for a series each, or `none` for one series")


def refuse_day_periods(ids: list[Column], time_names: list[str]) -> None:
    """Ids that run from 1 to 48 may as well be the half hours of each day."""
    for column in ids:
        is_named = names_day_period(column.name) and column.mostly(re.compile(r"\d").search)
        if not names_entity(column.name) and (is_named or counts_day_periods(column)):
            both = ",".join([*time_names, column.name])
            problem = f"Column {column.name!r} may number the periods of each day."
            raise _ambiguous(problem, f"it for a series each. Or give `time_column`: {both}")


def _groups(columns: list[Column], rows: int) -> Integers:
    """A code for each combination of their texts, in order of appearance."""
    groups = columns[0].codes if columns else np.zeros(rows, np.int64)
    for column in columns[1:]:
        groups = pd.factorize(paired(groups, column.codes))[0]
    return groups


def _repeats(columns: list[Column], moments: Integers) -> int:
    keys = paired(_groups(columns, len(moments)), moments)
    keys.sort()
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def _name_every_row(columns: list[Column]) -> bool:
    return bool(np.any([column.filled for column in columns], axis=0).all())


def group_rows(ids: list[Column], rows: Integers) -> Groups:
    index = _groups(ids, len(rows))
    numbers = np.arange(index.max() + 1, dtype=index.dtype)
    first = np.searchsorted(np.maximum.accumulate(index), numbers)
    texts = {column.name: column.distinct.take(column.codes[first]).to_pylist() for column in ids}
    keys = list(map("/".join, zip(*texts.values(), strict=True))) or [""]
    if ids and (blank := "/" * (len(ids) - 1)) in keys:
        problem = f"Row {rows[first[keys.index(blank)]]} has nothing in {quoted(list(texts))}."
        raise unreadable(f"{problem} Fill in its series, or give `id_columns`.", code="missing_id")
    return Groups(index, keys, texts)
