"""Deciding a table's layout."""

from dataclasses import replace

import numpy as np

from app.forecasting.series.axis import with_clock_changes
from app.forecasting.series.coverage import partial_periods
from app.ingest.cells.numbers import has_numbers
from app.ingest.cells.table import Column, Table
from app.ingest.layout import labels
from app.ingest.layout.decimals import find_decimals
from app.ingest.layout.layout import Context, Layout
from app.ingest.layout.long import detect_long
from app.ingest.layout.wide import detect_wide, find_periods
from app.schemas.reading import Notes, Reading, ReadingOptions


def detect(table: Table, options: ReadingOptions, previous: Reading | None) -> Layout:
    """`previous` is the reading of a dataset's first file. It holds where `options` are silent."""
    settled = options.with_defaults(previous.as_options() if previous else {})
    context = Context(settled.with_defaults(table.implied_options), previous, Notes())
    periods = find_periods(table, context)
    layout, data = detect_wide(table, periods, context) if periods else detect_long(table, context)
    values, regressors = data.find(layout.columns["value"]), data.find(layout.columns["regressor"])
    categories = labels.find_categories(regressors, previous)
    numbers = values + [column for column in regressors if column.name not in categories]
    decimal, own_decimals = find_decimals(data, numbers, context)
    layout = replace(
        layout,
        columns={**layout.columns, "attribute": labels.find_attributes(data, layout, context)},
        has_suffix=len(previous.value_columns if previous else values) > 1 and not periods,
        decimal=decimal,
        own_decimals=own_decimals,
        categories=categories,
        subjects={c.name: labels.subject_of(c) for c in data.without(layout.used_names)},
    )
    if not settled.combines_rows:
        return replace(layout, axis=with_clock_changes(layout.axis, layout.record_groups))
    return _with_partial_periods(layout, values, previous, is_confirmed=bool(options.duplicates))


def _with_partial_periods(
    layout: Layout, values: list[Column], previous: Reading | None, *, is_confirmed: bool
) -> Layout:
    axis, options, before = layout.axis, layout.options, previous.coverage if previous else None
    is_summed = options.duplicates == "sum" and (axis.ungrouped or before)
    if not (is_summed and options.frequency) or options.partial_periods == "keep":
        return layout
    by_record = [[column] for column in values] if layout.is_wide else [values]
    every = np.ones(len(layout.groups.of_row), bool)
    has_value = np.column_stack([has_numbers(columns, every) for columns in by_record]).ravel()
    partial, coverage = partial_periods(axis, has_value, options.frequency, before, is_confirmed)
    for period in partial:
        message = f"The file has only a part of the period {axis.label(period)}, which is left out."
        layout.notes.repair("partial_period", f"{message} To use it, give `partial_periods=keep`.")
    is_partial = has_value & np.isin(axis.index, partial) if partial else None
    return replace(layout, coverage=coverage, is_partial=is_partial)
