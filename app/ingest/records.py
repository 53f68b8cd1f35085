"""What both layouts come down to, and the steps that they share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from app.forecasting.arrays import Flags, Floats, Integers
from app.ingest.axis import Axis
from app.ingest.date_texts import looks_like_date
from app.ingest.dates import Hints
from app.ingest.grid import Column, Grid, Journal, Table, as_flags, shown, unreadable
from app.ingest.ids import choose_ids, group_rows, is_written_once, tell_apart
from app.ingest.numbers import holds_number, is_numeric, read_numbers
from app.ingest.time_columns import TimeColumn
from app.ingest.words import TOTALS, calendar_part, names_code, names_time
from app.schemas.reading import Decimal, Layout, Reading, ReadingOptions

_MOST_NOTES = 12  # Rows with numbers but no date, above or below the data.


@dataclass
class Task:
    """One reading under way."""

    grid: Grid
    options: ReadingOptions
    first: Reading | None  # That of the dataset's first file, if this is a later one.
    journal: Journal = field(default_factory=Journal)

    @property
    def hints(self) -> Hints:
        usual = self.first.date_format if self.first else None
        return Hints(self.options.date_format, usual, self.options.frequency)

    def numbers(
        self, columns: Sequence[Column], rows: Integers
    ) -> tuple[list[Floats], Decimal | None]:
        return read_numbers(
            columns,
            rows,
            self.journal,
            given=self.options.decimal,
            usual=self.first.decimal if self.first else None,
            separator=self.grid.separator,
        )


@dataclass
class Records:
    """A record for each series key and moment, in the file's order."""

    layout: Layout
    rows: Integers
    axis: Axis
    groups: Integers
    keys: list[str]  # By group: its id columns' texts, joined.
    values: dict[str, Floats]
    time_columns: list[str]
    id_columns: list[str]
    date_format: str | None
    decimal: Decimal | None
    row_count: int
    period_columns: list[str] = field(default_factory=list)
    regressors: dict[str, Floats] = field(default_factory=dict)
    regressor_columns: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)


def has_numbers(columns: Sequence[Column], among: Flags) -> Flags:
    """Which of the rows marked hold a number in one of these columns."""
    found = np.zeros(len(among), bool)
    for column in columns:
        if len(rows := np.flatnonzero(among & ~found & column.filled)):
            found[rows] = holds_number(column.take(rows))
    return found


def is_summary(columns: Sequence[Column], among: Flags) -> Flags:
    """Which of the rows marked are labelled as a total, or are comments."""
    found, rows = np.zeros(len(among), bool), np.flatnonzero(among)
    for column in [*columns[:10], *columns[10:][-2:]] if len(rows) else []:
        pattern = TOTALS + ("|^# " if column is columns[0] else "")
        found[rows] |= as_flags(pc.match_substring_regex(column.cells.take(rows), pattern))
    return found


def dated_rows(table: Table, time: TimeColumn, journal: Journal) -> Flags:
    """Rows without a date are skipped, unless they seem to be data."""
    is_dated = time.is_dated
    if is_dated.all():
        return is_dated
    others = [c for c in table.columns if c.name not in time.names and is_numeric(c)]
    is_figures = has_numbers(others, ~is_dated)
    is_comment = as_flags(pc.starts_with(table.columns[0].cells, "#"))
    is_total = is_summary(table.columns, is_figures)
    is_total |= _longer_periods(time, is_figures & ~is_total)
    dated = np.flatnonzero(is_dated)
    doubtful = np.flatnonzero(is_figures & ~is_total & ~is_comment)
    for index in doubtful[: _MOST_NOTES + 1].tolist():
        text = time.column.text(index)
        is_margin = not dated[0] < index < dated[-1] and len(doubtful) <= _MOST_NOTES
        if not is_margin or looks_like_date(text) or re.match(r"\d.{4}", text):
            raise unreadable(
                f"Expected a date in the format {time.dates.format} in row {table.rows[index]}, "
                f"column {time.column.name!r}, but got {shown(text) if text else 'nothing'}. "
                "Correct or remove the row, or give `date_format`.",
                "date_format",
                "unreadable_date",
            )
    journal.skip(table, is_total, "It is a total.")
    journal.skip(table, ~is_dated & ~is_total, "It has no date.")
    return is_dated


def _longer_periods(time: TimeColumn, among: Flags) -> Flags:
    """Beside unbroken months or quarters, the rows that give the same years in longer periods."""
    if time.dates.order not in ("ym", "yq") or among.sum() < 2 or time.regularity < 1:
        return np.zeros(len(among), bool)
    # With several series, a year's row may be all that one of them has. A month 13 never is.
    is_one_series = time.count == np.count_nonzero(time.is_dated)
    # Accounts have thirteen periods, so it must be marked or named as a month.
    mark = "M?" if re.search("(?i)month|mm", time.column.name) else "M"
    pattern = rf"^\d{{4}}([ -]?{mark}13" + (r"|[ -]?Q[1-4]|)$" if is_one_series else ")$")
    found = among & as_flags(pc.match_substring_regex(time.column.cells, pattern))
    years = pc.utf8_slice_codeunits(time.column.cells, 0, 4)
    is_covered = pc.is_in(years.filter(found), years.filter(time.is_dated).unique())
    return found & bool(is_covered.true_count > is_covered.false_count)


def is_code(column: Column) -> bool:
    """Whether its digits name something rather than count it, as those of 00123 do."""
    return names_code(column.name) or any(re.fullmatch(r"0\d+", t) for t in column.sample(40))


def series_keys(
    task: Task, table: Table, free: Sequence[Column], numeric: Sequence[Column], moments: Integers
) -> tuple[list[str], Integers, list[str]]:
    """The id columns, each row's group and each group's key. Ids may be among the `free`."""
    options, first = task.options, task.first
    names = options.id_columns or (first.id_columns if first else [])
    is_numbers, is_named = set(numeric), bool(names or first)
    free = [c for c in free if not (calendar_part(c.name) or names_time(c.name))]
    texts = [column for column in free if column not in is_numbers and column.filled.any()][:30]
    codes = [column for column in free if column in is_numbers]
    # One numeric column must be left for the values, unless they are named.
    spare = len(codes) if options.value_columns else len(codes) - 1

    def chosen(labels: list[Column]) -> list[Column]:
        if is_named:
            return labels
        adds_up = options.duplicates in ("sum", "mean")
        order = {column.name: number for number, column in enumerate(table.columns)}
        found = choose_ids(labels, codes, spare, moments, adds_up=adds_up)
        return sorted(found, key=lambda column: order[column.name])

    labels = table.find(names, "id_columns") if is_named else texts
    columns = chosen(labels)
    sparse = {column.name for column in labels if is_written_once(column)}
    if sparse and not tell_apart(columns, moments):
        columns = chosen([c.filled_down() if c.name in sparse else c for c in labels])
        for name in (column.name for column in columns if column.name in sparse):
            message = f"Empty cells in column {name!r} were given the label above them."
            task.journal.repair("filled_down", message, column=name)
    return [column.name for column in columns], *group_rows(columns, table.rows)
