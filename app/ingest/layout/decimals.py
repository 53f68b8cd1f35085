"""Whether numbers have a decimal point or a decimal comma."""

import numpy as np

from app.ingest.cells.numbers import has_marks, read_numbers, shown_mark
from app.ingest.cells.table import Column, Table, shown, unreadable
from app.ingest.layout.layout import Context
from app.schemas.reading import Decimal


def find_decimals(
    data: Table, columns: list[Column], context: Context
) -> tuple[Decimal | None, dict[str, Decimal]]:
    """The file's decimal mark, and that of each column whose own cells show one."""
    if context.options.decimal:
        return context.options.decimal, {}
    marked = list(filter(has_marks, columns))
    own = {column.name: mark for column in marked if (mark := shown_mark(column))}
    marks = set(own.values())
    usual = context.previous.decimal if context.previous else None
    mark = marks.pop() if len(marks) == 1 else usual
    for column in marked:
        if not mark and column.name not in own:
            mark = _likelier_mark(data, column, context)
    return mark, own


def _likelier_mark(data: Table, column: Column, context: Context) -> Decimal | None:
    """For a column in which every point or comma is followed by three digits."""
    point, comma = read_numbers(column, "."), read_numbers(column, ",")
    is_read = np.isfinite(point) & np.isfinite(comma)
    if not (is_doubtful := is_read & (point != comma))[cell := int(is_doubtful.argmax())]:
        return None
    text, separator = column.text(cell), data.origin.separator
    as_thousands: Decimal = "," if "." in text else "."
    whole = np.abs(point[is_read & (point == comma) & (point != 0)])
    large = np.abs((comma if "." in text else point)[is_doubtful])
    mark: Decimal | None = None
    # Among numbers such as 950, a 1.020 is far more likely a thousand than one.
    if len(whole) and np.median(large) < 30 * np.median(whole):
        mark = None if separator == as_thousands == "," else as_thousands
    elif separator == "," or ("." in text and separator != ";"):
        mark = "."
    if mark is None:
        raise unreadable(
            f"{shown(text)} in row {data.rows[cell]}, column {column.name!r}, is {point[cell]:g} "
            f"with a decimal point and {comma[cell]:g} with a decimal comma, and no other number "
            "settles it. Give `decimal`: '.' or ','.",
            code="ambiguous_number",
        )
    number = (point if mark == "." else comma)[cell]
    message = f"{shown(text)} was read as {number:g}. If not, give `decimal`."
    context.notes.repair("decimal_assumed", message, data.rows[cell], column.name)
    return mark
