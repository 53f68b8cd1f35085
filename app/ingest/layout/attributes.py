"""Which columns describe a series, such as its store and its category."""

import numpy as np
import pyarrow.compute as pc

from app.forecasting.series.attributes import MAX_ATTRIBUTES
from app.ingest.cells.numbers import is_numeric
from app.ingest.cells.table import Column, Table, unreadable
from app.ingest.cells.words import names_time
from app.ingest.layout.ids import LONGEST_ID, is_code
from app.ingest.layout.layout import Context, Layout


def find_attributes(data: Table, layout: Layout, context: Context) -> list[Column]:
    """Those that are named, or else the id columns and the labels that no series changes."""

    def is_constant_label(column: Column) -> bool:
        if (
            names_time(column.name)
            or not column.sample
            or (is_numeric(column) and not is_code(column))
        ):
            return False
        by_group = np.zeros(len(layout.keys), column.codes.dtype)
        by_group[layout.groups] = column.codes
        return bool((by_group[layout.groups] == column.codes).all()) and _is_short(column)

    if not (context.options.attribute_columns or context.previous):
        spare = data.without([name for names in layout.columns.values() for name in names])[:100]
        return [*data.find(layout.columns["id"]), *filter(is_constant_label, spare)][
            :MAX_ATTRIBUTES
        ]
    columns = context.named(data, "attribute_columns")
    if len(columns) > MAX_ATTRIBUTES or not all(map(_is_short, columns)):
        message = f"A series can have {MAX_ATTRIBUTES} attributes of {LONGEST_ID} characters each."
        raise unreadable(f"{message} Name other columns.", "attribute_columns", "limit_exceeded")
    return columns


def _is_short(column: Column) -> bool:
    return bool(pc.max(pc.utf8_length(column.distinct)).as_py() <= LONGEST_ID)
