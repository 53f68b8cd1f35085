"""The numbers, dummies and attributes in a table's columns."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.series.series import LARGEST_VALUE
from app.ingest.cells.numbers import UNREADABLE, read_numbers
from app.ingest.cells.table import Column, Table, shown
from app.ingest.formats.sizes import check_shape
from app.ingest.layout.layout import Layout
from app.schemas.reading import Notes
from app.settings import Limits

_SENTINELS = (-99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0)


def values_of(data: Table, layout: Layout, notes: Notes) -> dict[str, Floats]:
    """For each record, with NaN for an empty cell, or `UNREADABLE`."""
    columns = data.find(layout.columns["value"])
    if layout.is_wide:
        cells = np.empty((len(data.rows), len(columns)))
        for index, column in enumerate(columns):
            cells[:, index] = _numbers(column, data, layout, notes)
        return {"value": cells.ravel()}
    found = {column.name: _numbers(column, data, layout, notes) for column in columns}
    # A later file may hold only the regressors' future.
    return found or dict.fromkeys(layout.columns["value"], np.full(len(data.rows), np.nan))


def regressors_of(data: Table, layout: Layout, limits: Limits, notes: Notes) -> dict[str, Floats]:
    count = sum(map(len, layout.categories.values())) + len(layout.columns["regressor"])
    check_shape(len(data.rows), count, limits)
    numbers, dummies = {}, {}
    for column in data.find(layout.columns["regressor"]):
        if (levels := layout.categories.get(name := column.name)) is None:
            cells = _numbers(column, data, layout, notes)
            numbers[name] = np.where(cells == UNREADABLE, np.nan, cells)
            continue
        texts, codes = column.categories, column.codes
        for code in notes.to_list(np.array([text not in ("", *levels) for text in texts])):
            message = f"{shown(texts[code])} is new, so it counts as {shown(levels[0])}."
            notes.repair("unknown_category", message, data.rows[(codes == code).argmax()], name)
        for level in levels[1:]:
            dummies[f"{name}={level[:90]}"] = np.array([t == level for t in texts], float)[codes]
    return numbers | dummies


def attributes_of(data: Table, layout: Layout) -> list[dict[str, str]]:
    """For each group, the last text that each attribute column gives it."""
    groups, texts = layout.groups, dict(layout.groups.texts)
    for column in data.find([name for name in layout.columns["attribute"] if name not in texts]):
        last, rows = np.full(len(groups.keys), -1), np.flatnonzero(column.filled)
        last[groups.of_row[rows]] = column.codes[rows]
        texts[column.name] = np.array([*column.distinct.to_pylist(), ""], object)[last].tolist()
    attributes: list[dict[str, str]] = [{} for _ in groups.keys]
    for name in layout.columns["attribute"]:
        for own, text in zip(attributes, texts[name], strict=True):
            if text:
                own[name] = text
    return attributes


def _numbers(column: Column, data: Table, layout: Layout, notes: Notes) -> Floats:
    name, rows = column.name, data.rows
    values = read_numbers(column, layout.own_decimals.get(name) or layout.decimal or ".")
    if max(_SENTINELS) < values.min() and values.max() <= LARGEST_VALUE:
        return values
    values[(values > LARGEST_VALUE) | (values < -LARGEST_VALUE)] = UNREADABLE
    if (lowest := np.fmin.reduce(values)) in _SENTINELS:
        # Instruments write -999 for a gap. Among other numbers of that size it is a number.
        others = values[np.isfinite(values) & (values != lowest)]
        stands_out = np.abs(others).max(initial=0) < -lowest / 2
        if stands_out or ((values == lowest).sum() > 1 and not (others < 0).any()):
            values[values == lowest] = np.nan
    for index in notes.to_list(values == UNREADABLE):
        text, row = shown(column.text(index)), rows[index]
        message = f"{text} in row {row}, column {name!r}, is not a number, so it is a gap."
        notes.repair("unreadable_cell", message, row, name)
    if len(gaps := np.flatnonzero(np.isnan(values) & column.filled)):
        marks = ", ".join(map(shown, column.take(gaps).distinct[:5].to_pylist()))
        message = f"{marks} in column {name!r} marks a missing value, {len(gaps):,} in all."
        notes.repair("missing_mark", message, rows[gaps[0]], name)
    return values
