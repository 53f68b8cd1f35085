"""The numbers, dummies and attributes in a table's columns."""

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.series.series import LARGEST_VALUE
from app.ingest.cells.numbers import UNREADABLE, read_numbers
from app.ingest.cells.table import Column, Table, shown
from app.ingest.cells.words import MISSING
from app.ingest.layout.layout import Layout
from app.ingest.notes import Notes

_SENTINELS = (-99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0)


def values_of(data: Table, layout: Layout, notes: Notes) -> dict[str, Floats]:
    """For each record, with NaN for an empty cell, or `UNREADABLE`."""
    found = {c.name: _numbers(c, data, layout, notes) for c in data.find(layout.columns["value"])}
    if layout.kind == "across":
        return {"value": np.column_stack(list(found.values())).ravel()}
    # A later file may hold only the regressors' future.
    return found or dict.fromkeys(layout.columns["value"], np.full(len(data.rows), np.nan))


def regressors_of(data: Table, layout: Layout, notes: Notes) -> dict[str, Floats]:
    numbers, dummies = {}, {}
    for column in data.find(layout.columns["regressor"]):
        if (levels := layout.categories.get(name := column.name)) is None:
            cells = _numbers(column, data, layout, notes)
            numbers[name] = np.where(cells == UNREADABLE, np.nan, cells)
            continue
        texts = ["" if text.lower() in MISSING else text for text in column.distinct.to_pylist()]
        unknown = np.array([text not in ("", *levels) for text in texts])
        for code in notes.to_list(unknown):
            message = (
                f"{shown(texts[code])} in {name!r} is new, so it counts as {shown(levels[0])}."
            )
            notes.repair(
                "unknown_category", message, data.rows[(column.codes == code).argmax()], name
            )
        for level in levels[1:]:
            dummies[f"{name}={level[:90]}"] = np.array([t == level for t in texts], float)[
                column.codes
            ]
    return numbers | dummies


def attributes_of(data: Table, layout: Layout) -> list[dict[str, str]]:
    """For each group, the last text that each attribute column gives it."""
    found: list[dict[str, str]] = [{} for _ in layout.keys]
    for column in data.find(layout.columns["attribute"]):
        cells = column.filled_down() if column.name in layout.filled_down else column
        last, rows = np.full(len(found), -1), np.flatnonzero(cells.filled)
        last[layout.groups[rows]] = rows
        groups, cells = np.flatnonzero(last >= 0), cells.take(last[last >= 0])
        for group, text in zip(groups, cells.distinct.take(cells.codes).to_pylist(), strict=True):
            found[group][column.name] = text
    return found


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
        cell = f"{shown(column.text(index))} in row {rows[index]}, column {name!r},"
        notes.repair(
            "unreadable_cell", f"{cell} is not a number, so it is a gap.", rows[index], name
        )
    if len(gaps := np.flatnonzero(np.isnan(values) & column.filled)):
        marks = ", ".join(map(shown, column.take(gaps).distinct[:5].to_pylist()))
        message = f"{marks} in column {name!r} marks a missing value, {len(gaps):,} in all."
        notes.repair("missing_mark", message, rows[gaps[0]], name)
    return values
