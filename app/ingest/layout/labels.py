"""What columns of text are for: attributes, regressors, or the subject of the whole file."""

import re

import numpy as np
import pyarrow.compute as pc

from app.forecasting.series.attributes import MAX_ATTRIBUTES
from app.forecasting.series.merging import MAX_REGRESSORS
from app.ingest.cells.numbers import is_numeric
from app.ingest.cells.table import Column, Table, names_of, unreadable
from app.ingest.cells.words import TOTALS, names_entity, names_time
from app.ingest.layout.ids import LONGEST_ID, is_code
from app.ingest.layout.layout import Context, Layout
from app.schemas.reading import Reading

_MOST_CATEGORIES = 100


def find_attributes(data: Table, layout: Layout, context: Context) -> list[str]:
    """Those that are named, or else the id columns and the labels that no series changes."""

    def is_short(column: Column) -> bool:
        return bool(pc.max(pc.utf8_length(column.distinct)).as_py() <= LONGEST_ID)

    def is_constant_label(column: Column) -> bool:
        is_label = column.sample and (is_code(column) or not is_numeric(column))
        if not is_label or names_time(column.name):
            return False
        by_group, groups = np.zeros(len(layout.groups.keys), np.int32), layout.groups.of_row
        by_group[groups] = column.codes
        return bool((by_group[groups] == column.codes).all()) and is_short(column)

    if not (context.options.attribute_columns or context.previous):
        spare = data.without(layout.used_names)
        found = [*data.find(layout.columns["id"]), *filter(is_constant_label, spare[:100])]
        return names_of(found[:MAX_ATTRIBUTES])
    columns = context.named(data, "attribute_columns")
    if len(columns) > MAX_ATTRIBUTES or not all(map(is_short, columns)):
        message = f"A series can have {MAX_ATTRIBUTES} attributes of {LONGEST_ID} characters each."
        raise unreadable(f"{message} Name other columns.", "attribute_columns", "limit_exceeded")
    return names_of(columns)


def find_categories(regressors: list[Column], previous: Reading | None) -> dict[str, list[str]]:
    """The texts of each text regressor. The first is the baseline, which gets no dummy."""
    known, found = previous.categories if previous else {}, {}
    for column in regressors:
        if column.name in known:
            found[column.name] = known[column.name]
        elif column.sample and not is_numeric(column):
            texts = column.categories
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


def subject_of(column: Column) -> str | None:
    """The one store or product that the whole file is about, if this column names it."""
    is_single = names_entity(column.name) and len(column.distinct) <= 2
    labels = list(filter(None, column.distinct.to_pylist())) if is_single else []
    return labels[0][:LONGEST_ID] if len(labels) == 1 and not re.search(TOTALS, labels[0]) else None
