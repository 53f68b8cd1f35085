"""Which rows hold data, and which are totals, comments and footers."""

import re

import numpy as np
import pyarrow.compute as pc

from app.forecasting.arrays import Flags
from app.forecasting.series.frequency import regularity
from app.ingest.cells.date_texts import looks_like_date
from app.ingest.cells.numbers import has_numbers, is_numeric, read_numbers, shown_mark
from app.ingest.cells.table import Column, Table
from app.ingest.cells.words import TOTALS
from app.ingest.layout.layout import Context
from app.ingest.layout.time_columns import TimeColumn, misdated

_MOST_NOTES = 12  # Rows with numbers but no date, above or below the data.


def is_summary(columns: list[Column], among: Flags) -> Flags:
    """Which of the rows marked are labelled as a total, or are comments."""
    found = np.zeros(len(among), bool)
    for column in [*columns[:10], *columns[10:][-2:]]:
        found |= column.matches(TOTALS + ("|^# " if column is columns[0] else ""), among)
    return found


def dated_rows(table: Table, time: TimeColumn, context: Context) -> Flags:
    """Rows without a date are skipped, unless they seem to be data."""
    if (is_dated := time.is_dated).all():
        return is_dated
    numeric = list(filter(is_numeric, table.without(time.column.names)))
    is_figures = has_numbers(numeric, ~is_dated)
    is_total = is_summary(table.columns, is_figures)
    is_total |= _longer_periods(time, is_figures & ~is_total)
    is_doubtful = is_figures & ~is_total & ~table.columns[0].matches("^#", is_figures)
    is_total |= _sums_of_blocks(numeric[:10], is_dated, time.column.matches(r"^\D*$", is_doubtful))
    dated, doubtful = np.flatnonzero(is_dated), np.flatnonzero(is_doubtful & ~is_total)
    for index in doubtful[: _MOST_NOTES + 1] if context.options.bad_dates != "skip" else []:
        text = time.column.text(index)
        is_margin = not dated[0] < index < dated[-1] and len(doubtful) <= _MOST_NOTES
        if not is_margin or looks_like_date(text) or re.match(r"\d.{4}", text):
            place = f"row {table.rows[index]}, column {time.column.name!r}"
            raise misdated(place, text, time, "`date_format` or `bad_dates=skip`")
    table.note_skipped(is_total, "It is a total.", context.notes)
    table.note_skipped(~is_dated & ~is_total, "It has no readable date.", context.notes)
    return is_dated


def _sums_of_blocks(columns: list[Column], is_dated: Flags, among: Flags) -> Flags:
    """Which of the rows marked hold the sum of the dated rows just above or below."""
    found, blocks = np.zeros(len(among), bool), np.cumsum(~is_dated)
    for column in columns if among.any() else []:
        numbers = np.nan_to_num(read_numbers(column, shown_mark(column) or "."), posinf=0, neginf=0)
        sums = np.bincount(blocks, numbers * is_dated)
        sums[np.bincount(blocks, is_dated & (numbers != 0)) < 3] = np.nan  # Too easy by chance.
        for total in (sums[blocks - 1], sums[blocks]):
            found |= among & (numbers != 0) & np.isclose(numbers, total, rtol=1e-4)
    return found


def _longer_periods(time: TimeColumn, among: Flags) -> Flags:
    """Beside unbroken months or quarters, the rows that give the same years in longer periods."""
    if time.dates.order not in ("ym", "yq") or among.sum() < 2 or regularity(time.moments) < 1:
        return np.zeros(len(among), bool)
    # With several series, a year's row may be all that one of them has. A month 13 never is.
    is_one_series = len(time.moments) == np.count_nonzero(time.is_dated)
    # Accounts have thirteen periods, so it must be marked or named as a month.
    mark = "M?" if re.search("(?i)month|mm", time.column.name) else "M"
    pattern = rf"^\d{{4}}([ -]?{mark}13" + (r"|[ -]?Q[1-4]|)$" if is_one_series else ")$")
    found = time.column.matches(pattern, among)
    years = pc.utf8_slice_codeunits(time.column.cells, 0, 4)
    is_covered = pc.is_in(years.filter(found), years.filter(time.is_dated).unique())
    return found & bool(is_covered.true_count > is_covered.false_count)


def undated_rows(table: Table, context: Context) -> Flags:
    """Without time a row's place matters, so one without a number amid the others is a gap."""
    is_total = is_summary(table.columns, np.ones(len(table.rows), bool))
    figures = np.flatnonzero(has_numbers(list(filter(is_numeric, table.columns)), ~is_total))
    if not len(figures):
        return np.ones(len(table.rows), bool)
    is_empty = ~np.any([column.filled for column in table.columns], axis=0)
    is_kept = ~is_total
    is_kept[: figures[0]] = is_kept[figures[-1] + 1 :] = False
    # Only a single column writes its gaps as empty rows, and not in every other row.
    if len(table.columns) > 1 or (is_empty & is_kept).sum() >= len(figures) - 1:
        is_kept &= ~is_empty
    for row in table.rows[context.notes.to_list(is_kept & is_empty)]:
        context.notes.repair("empty_row", f"Row {row} is empty, so it is a gap.", row)
    table.note_skipped(is_total, "It is a total or a comment.", context.notes)
    table.note_skipped(~is_kept & ~is_total, "It has no number.", context.notes)
    return is_kept
