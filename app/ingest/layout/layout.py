"""Everything that is decided about a table before its series are made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from app.forecasting.arrays import Flags, Integers
from app.ingest.cells.table import Column, Table
from app.ingest.layout.axis import Axis
from app.ingest.notes import Notes
from app.schemas.reading import (
    ColumnRole,
    Coverage,
    DayPeriods,
    Decimal,
    LayoutKind,
    Reading,
    ReadingOptions,
    Role,
)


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


@dataclass(frozen=True)
class Layout:
    """A record is a row of data or, where the periods run across, one cell of such a row."""

    kind: LayoutKind
    options: ReadingOptions
    notes: Notes
    is_data: Flags  # For each row of the table.
    axis: Axis  # Each record's moment.
    groups: Integers  # For each row of data. A group has a series for each value column.
    keys: list[str]  # For each group, the texts of its id columns, joined.
    columns: Mapping[Role, list[str]]
    filled_down: frozenset[str] = frozenset()  # Id columns whose labels hold for the rows below.
    day_periods: DayPeriods | None = None
    has_suffix: bool = False  # Whether ids end in the name of their value column.
    decimal: Decimal | None = None
    own_decimals: Mapping[str, Decimal] = field(default_factory=dict)  # Where a column shows one.
    categories: Mapping[str, list[str]] = field(default_factory=dict)  # Of the text regressors.
    subjects: Mapping[str, str] = field(default_factory=dict)  # See `ColumnRole.only_text`.
    coverage: Coverage | None = None
    is_partial: Flags | None = None  # The records of periods that the file covers only in part.

    @property
    def record_groups(self) -> Integers:
        return (
            np.repeat(self.groups, len(self.columns["value"]))
            if self.kind == "across"
            else self.groups
        )

    def described(self, table: Table) -> dict[str, Any]:
        """The fields of a `Reading` that the layout settles."""
        axis, columns = self.axis, self.columns
        roles = {name: role for role in reversed(list(columns)) for name in columns[role]}
        rules = {"duplicates", "gaps", "bad_dates", "partial_periods"}
        return self.options.model_dump(include=rules, exclude_none=True) | {
            "layout": self.kind,
            "row_count": len(self.groups),
            "columns": [
                ColumnRole(
                    name=c.name,
                    role=roles.get(c.name, "ignored"),
                    only_text=self.subjects.get(c.name),
                )
                for c in table.columns
            ],
            "time_column": ",".join(columns["time"]) or None,
            "value_columns": [] if self.kind == "across" else columns["value"],
            **{f"{role}_columns": columns[role] for role in ("id", "regressor", "attribute")},
            "is_grouped": axis.ungrouped is not None,
            "timezone": axis.moments.zone,
            "first_timestamp": axis.label(0) if axis.has_time else None,
            "last_timestamp": axis.label(-1) if axis.has_time else None,
            "date_format": axis.date_format,
            **{k: getattr(self, k) for k in ("categories", "day_periods", "decimal", "coverage")},
        }
