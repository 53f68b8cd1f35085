"""Everything that is decided about a table before its series are made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.axis import Axis
from app.forecasting.series.coverage import Coverage
from app.ingest.cells.table import Column, Table
from app.schemas.reading import DayPeriods, Decimal, Notes, Reading, ReadingOptions, Role


class Context(NamedTuple):
    """What detection goes by, apart from the table."""

    options: ReadingOptions
    previous: Reading | None  # The reading of the dataset's first file, if this is a later one.
    notes: Notes

    def named(self, table: Table, option: str) -> list[Column]:
        """The columns that the option names, or else those that it named in the first file."""
        if names := getattr(self.options, option):
            return table.find(names, option)
        return table.find(getattr(self.previous, option, []))


class Groups(NamedTuple):
    """The rows that share their ids. A group has a series for each value column."""

    of_row: Integers
    keys: list[str]  # For each group, its `texts` joined.
    texts: Mapping[str, list[str]]  # By id column and group.


@dataclass(frozen=True)
class Layout:
    """A record is a row of data or, where the periods run across, one cell of such a row."""

    options: ReadingOptions
    notes: Notes
    is_data: Flags  # For each row of the table.
    axis: Axis  # Each record's moment.
    groups: Groups
    columns: Mapping[Role, list[str]]
    date_format: str | None
    day_periods: DayPeriods | None = None
    is_wide: bool = False  # Whether the periods run across the header.
    has_suffix: bool = False  # Whether ids end in the name of their value column.
    decimal: Decimal | None = None
    own_decimals: Mapping[str, Decimal] = field(default_factory=dict)  # Where a column shows one.
    categories: Mapping[str, list[str]] = field(default_factory=dict)  # Of the text regressors.
    subjects: Mapping[str, str | None] = field(default_factory=dict)  # See `ColumnRole.only_text`.
    coverage: Coverage | None = None
    is_partial: Flags | None = None  # The records of periods that the file covers only in part.

    @property
    def used_names(self) -> list[str]:
        return [name for names in self.columns.values() for name in names]

    @property
    def record_groups(self) -> Integers:
        return np.repeat(self.groups.of_row, len(self.axis.index) // len(self.groups.of_row))
