"""Which sums to leave out, because the file holds only a part of their period."""

from dataclasses import replace

import numpy as np

from app.forecasting.series.coverage import ends_early, spacing_of, starts_late
from app.forecasting.series.times import distinct
from app.ingest.cells.numbers import has_numbers
from app.ingest.cells.table import Column, unreadable
from app.ingest.layout.layout import Context, Layout
from app.schemas.reading import Coverage


def with_partial_periods(
    layout: Layout, values: list[Column], context: Context, *, is_confirmed: bool
) -> Layout:
    """`is_confirmed` if the caller gave `duplicates` for this very file."""
    axis, options, before = (
        layout.axis,
        context.options,
        context.previous and context.previous.coverage,
    )
    alias, rows = options.frequency, axis.ungrouped or axis
    if (
        options.duplicates != "sum"
        or options.partial_periods == "keep"
        or not alias
        or not (axis.ungrouped or before)
    ):
        return layout
    every = np.ones(len(layout.groups), bool)
    by_record = [[column] for column in values] if layout.kind == "across" else [values]
    has_value = np.column_stack([has_numbers(columns, every) for columns in by_record]).ravel()
    times = rows.moments.take(distinct(rows.index[has_value]))
    if not has_value.any() or not (spacing := before.spacing if before else spacing_of(times)):
        return layout
    first, last = axis.index[has_value].min(), axis.index[has_value].max()
    if before and before.is_continued_by(axis.label(first), times.label(0)) and not is_confirmed:
        raise unreadable(
            f"The period {axis.label(first)} began with rows of {before.unfinished_since}, which "
            f"were left out while it was unfinished, but this file starts at {times.label(0)}. "
            "Send all of the period's rows, or give `duplicates` to confirm that these are all.",
            "duplicates",
            "partial_period",
        )
    # A part of a period that is stored already is a correction, which the dataset judges.
    is_unfinished = not (before and before.holds(axis.label(last))) and ends_early(
        times, spacing, alias
    )
    is_history = not context.previous or axis.label(first) < (
        context.previous.first_timestamp or ""
    )
    partial = [first] * (is_history and starts_late(times, spacing, alias)) + [last] * is_unfinished
    for period in dict.fromkeys(partial):
        message = f"The file has only a part of the period {axis.label(period)}, which is left out."
        context.notes.repair("partial_period", f"{message} To use it, give `partial_periods=keep`.")
    since = (
        rows.label(rows.index[has_value & (axis.index == last)].min()) if is_unfinished else None
    )
    coverage = Coverage(spacing=spacing, last_period=axis.label(last), unfinished_since=since)
    is_partial = has_value & np.isin(axis.index, partial) if partial else None
    return replace(layout, coverage=coverage, is_partial=is_partial)
