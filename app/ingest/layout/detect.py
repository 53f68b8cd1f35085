"""Deciding a table's layout."""

import re
from dataclasses import replace

import numpy as np

from app.ingest.cells.numbers import is_numeric
from app.ingest.cells.table import Column, Table, names_of, unreadable
from app.ingest.cells.words import MISSING, TOTALS, names_entity
from app.ingest.layout.attributes import find_attributes
from app.ingest.layout.axis import with_clock_changes
from app.ingest.layout.decimals import find_decimals
from app.ingest.layout.ids import LONGEST_ID
from app.ingest.layout.layout import Context, Layout
from app.ingest.layout.long import detect_long
from app.ingest.layout.partial_periods import with_partial_periods
from app.ingest.layout.wide import detect_wide, find_periods
from app.ingest.notes import Notes
from app.schemas.reading import Reading, ReadingOptions
from app.schemas.series import MAX_REGRESSORS

_MOST_CATEGORIES = 100


def detect(table: Table, options: ReadingOptions, previous: Reading | None) -> Layout:
    """`previous` is the reading of a dataset's first file. It holds where `options` are silent."""
    settled = options.with_defaults(previous.as_options() if previous else {})
    context = Context(settled.with_defaults(table.implied_options), previous, Notes())
    periods = find_periods(table, context)
    layout, data = detect_wide(table, periods, context) if periods else detect_long(table, context)
    values, regressors = data.find(layout.columns["value"]), data.find(layout.columns["regressor"])
    categories = _categories(regressors, previous)
    numbers = values + [column for column in regressors if column.name not in categories]
    decimal, own_decimals = find_decimals(data, numbers, context)
    used = [name for names in layout.columns.values() for name in names]
    layout = replace(
        layout,
        columns={**layout.columns, "attribute": names_of(find_attributes(data, layout, context))},
        has_suffix=len(previous.value_columns if previous else values) > 1 and not periods,
        decimal=decimal,
        own_decimals=own_decimals,
        categories=categories,
        subjects={c.name: text for c in data.without(used) if (text := _subject(c))},
    )
    if previous and not options.id_columns:
        _check_subjects(previous, layout)
    if settled.duplicates in (None, "error"):
        return replace(layout, axis=with_clock_changes(layout.axis, layout.record_groups))
    return with_partial_periods(layout, values, context, is_confirmed=bool(options.duplicates))


def _categories(regressors: list[Column], previous: Reading | None) -> dict[str, list[str]]:
    """The texts of each text regressor. The first is the baseline, which gets no dummy."""
    known, found = previous.categories if previous else {}, {}
    for column in regressors:
        if column.name in known:
            found[column.name] = known[column.name]
        elif column.sample and not is_numeric(column):
            texts = ["" if t.lower() in MISSING else t for t in column.distinct.to_pylist()]
            baseline = "" if "" in texts else texts[np.bincount(column.codes).argmax()]
            found[column.name] = [baseline, *sorted(set(texts) - {baseline})]
    counts = {c.name: len(found[c.name]) - 1 if c.name in found else 1 for c in regressors}
    if sum(counts.values()) > MAX_REGRESSORS or max(counts.values(), default=0) >= _MOST_CATEGORIES:
        raise unreadable(
            f"The regressors come to {sum(counts.values()):,}, with a dummy for each text. There "
            f"can be {MAX_REGRESSORS} in all, and {_MOST_CATEGORIES} texts in a column. Group the "
            f"texts of {max(counts, key=counts.__getitem__)!r}, or name fewer columns.",
            "regressor_columns",
            "limit_exceeded",
        )
    return found


def _subject(column: Column) -> str | None:
    """The one store or product that the whole file is about, if this column names it."""
    is_single = names_entity(column.name) and len(column.distinct) <= 2
    labels = list(filter(None, column.distinct.to_pylist())) if is_single else []
    return labels[0][:LONGEST_ID] if len(labels) == 1 and not re.search(TOTALS, labels[0]) else None


def _check_subjects(previous: Reading, layout: Layout) -> None:
    """Such a column is in no id, so another store's file would overwrite the first store."""
    for column in previous.columns:
        text = layout.subjects.get(column.name)
        if column.only_text and text and column.only_text != text:
            raise unreadable(
                f"The dataset's first file had only {column.only_text!r} in column "
                f"{column.name!r}, so that is in no id, but this one has {text!r}. Give "
                "`id_columns`: that column for series of their own, or `none` to add to the same.",
                "id_columns",
                "ambiguous_ids",
            )
