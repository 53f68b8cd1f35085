"""How a file is to be read, and how it was."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.coverage import Coverage
from app.schemas.common import Body
from app.schemas.series import StoredSeries

MAX_LISTED = 1_000  # Repairs, and skipped rows.
HELPING_OPTIONS = {  # By the code of a refusal: its `location`.
    "ambiguous_date": "date_format",
    "unreadable_date": "date_format",
    "ambiguous_number": "decimal",
    "ambiguous_ids": "id_columns",
    "missing_id": "id_columns",
    "duplicate_timestamp": "duplicates",
    "no_values": "value_columns",
}
_RULES = {"duplicates", "gaps", "bad_dates", "partial_periods"}  # Options that are never detected.

Role = Literal["time", "id", "value", "regressor", "attribute", "ignored"]
LayoutKind = Literal["columns", "long", "across"]
Decimal = Literal[".", ","]
Duplicates = Literal["error", "sum", "mean", "last"]
BadDates = Literal["error", "skip"]
PartialPeriods = Literal["drop", "keep"]
Gaps = Literal["unknown", "zero"]
Format = Literal["csv", "xlsx", "xls", "ods", "parquet", "json", "jsonl", "table"]

Names = Annotated[list[str], AfterValidator(lambda names: [name for name in names if name.strip()])]


def _text(description: str, max_length: int = 500) -> Any:
    # Without an example, Swagger UI fills the field with the word "string".
    return Field(default=None, max_length=max_length, description=description, examples=[""])


class ReadingOptions(Body):
    """Whatever is omitted is worked out from the file. Lists are comma-separated or repeated."""

    time_column: str | None = _text(
        description="Its name, several names such as `year,month`, or `none`."
    )
    value_columns: Names = Field(default=[], description="By default, every numeric column.")
    id_columns: Names = Field(default=[], description="What tells the series apart, or `none`.")
    regressor_columns: Names = Field(default=[], description="Text columns become dummies.")
    attribute_columns: Names = Field(
        default=[],
        description="What describes each series, or `none`. By default, the id columns and any "
        "other text column that is constant within each series.",
    )
    frequency: str | None = _text(max_length=16, description="A pandas alias.")
    timezone: str | None = _text(max_length=64, description="An IANA name.")
    date_format: str | None = _text(
        max_length=100,
        description="A pattern such as `%d/%m/%Y`, or `serial`, `epoch_s`, `epoch_ms`, "
        "`decimal_year` or `position`.",
    )
    decimal: Decimal | None = Field(default=None, description="The decimal mark.")
    encoding: str | None = _text(max_length=32, description="Such as `cp1252`.")
    sheet: str | None = _text(description="A name, or a number counted from 1.")
    duplicates: Duplicates | None = Field(
        default=None, description="What to do with values for the same period; by default `error`."
    )
    gaps: Gaps | None = Field(
        default=None, description="What a period without a value is; by default `unknown`."
    )
    bad_dates: BadDates | None = Field(
        default=None,
        description="What to do with a row whose date cannot be read; by default `error`.",
    )
    partial_periods: PartialPeriods | None = Field(
        default=None,
        description="What to do with the sum of a first or last period that the file covers only "
        "in part; by default `drop`.",
    )

    @property
    def combines_rows(self) -> bool:
        return self.duplicates not in (None, "error")

    def rules(self) -> dict[str, Any]:
        return self.model_dump(include=_RULES, exclude_none=True)

    def with_defaults(self, defaults: Mapping[str, object]) -> Self:
        return self.model_copy(update={k: v for k, v in defaults.items() if not getattr(self, k)})


class ColumnRole(BaseModel):
    name: str
    role: Role
    only_text: str | None = Field(
        default=None, description="Of a column in no id: the one store or product that it names."
    )


class DayPeriods(BaseModel):
    """Of a time column that numbers the periods of each day."""

    minutes: int
    first: int = Field(description="The number of the one that starts at midnight.")


class Repair(BaseModel):
    """Something that was changed or assumed."""

    code: str
    message: str
    row: int | None = Field(default=None, description="The first row concerned, counted from 1.")
    column: str | None = None


class SkippedRow(BaseModel):
    row: int
    reason: str
    text: str


class Notes(BaseModel):
    """What was repaired or skipped. No decision of the reader depends on it."""

    repairs: list[Repair] = Field(default=[], description="The first 1,000.")
    repair_count: int = 0
    skipped_rows: list[SkippedRow] = Field(default=[], description="The first 1,000.")
    skipped_row_count: int = 0

    def repair(
        self, code: str, message: str, row: int | None = None, column: str | None = None
    ) -> None:
        self.repair_count += 1
        if len(self.repairs) < MAX_LISTED:
            self.repairs.append(Repair(code=code, message=message, row=row, column=column))

    def to_list(self, needs_repair: Flags) -> Integers:
        """The indices of as many repairs as there is room for. The rest are counted here."""
        indices, room = np.flatnonzero(needs_repair), MAX_LISTED - len(self.repairs)
        self.repair_count += max(len(indices) - room, 0)
        return indices[:room]

    def extend(self, other: "Notes") -> None:
        self.repairs = (self.repairs + other.repairs)[:MAX_LISTED]
        self.repair_count += other.repair_count
        skipped = sorted(self.skipped_rows + other.skipped_rows, key=lambda entry: entry.row)
        self.skipped_rows = skipped[:MAX_LISTED]
        self.skipped_row_count += other.skipped_row_count


class Origin(BaseModel):
    """Where in what kind of file a table was found."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    format: Format = "csv"
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    sheets: list[str] = []
    header_row: int | None = None


class Reading(Notes, Origin):
    """What was decided. The fields that are also reading options can be sent back as they are."""

    row_count: int = Field(default=0, description="The rows that were read as data.")
    layout: LayoutKind = Field(
        default="columns",
        description="`columns`: a series in each column. `long`: id columns tell the series apart. "
        "`across`: periods run across the header.",
    )
    columns: list[ColumnRole] = []
    time_column: str | None = None
    value_columns: list[str] = []
    id_columns: list[str] = []
    regressor_columns: list[str] = []
    attribute_columns: list[str] = []
    categories: dict[str, list[str]] = Field(
        default={}, description="The texts of each text regressor. All but the first get a dummy."
    )
    frequency: str | None = Field(
        default=None, description="Null without time, or if the series differ in it."
    )
    is_grouped: bool = Field(
        default=False, description="Whether times were moved to their period's timestamp."
    )
    timezone: str | None = None
    first_timestamp: str | None = None
    last_timestamp: str | None = None
    date_format: str | None = None
    day_periods: DayPeriods | None = None
    decimal: Decimal | None = Field(default=None, description="Null if no number shows it.")
    duplicates: Duplicates = "error"
    gaps: Gaps = "unknown"
    bad_dates: BadDates = "error"
    partial_periods: PartialPeriods = "drop"
    coverage: Coverage | None = None

    def as_options(self) -> dict[str, object]:
        """For later files, which may differ in their formats and their value columns."""
        return self.model_dump(include=_RULES) | {
            "time_column": self.time_column or "none",
            "id_columns": self.id_columns or ["none"],
            "frequency": self.frequency if self.is_grouped else None,
            # A fixed offset was only the latest timestamp's, and changes with the seasons.
            "timezone": None if (self.timezone or "+")[0] in "+-" else self.timezone,
        }

    def replacement_options(self, names: list[str]) -> dict[str, object]:
        """For a file that replaces this one's dataset, if its columns have the same names."""
        if names != [column.name for column in self.columns]:
            return {}
        roles = {"id_columns", "value_columns", "regressor_columns", "attribute_columns"}
        return self.as_options() | self.model_dump(include=roles)


class PreviewRow(BaseModel):
    row: int
    cells: list[str]


class Preview(Origin):
    """The first 20 rows and 200 columns below a file's header, as text."""

    columns: list[str]
    rows: list[PreviewRow]
    row_count: int


class SeriesLength(BaseModel):
    id: str
    length: int


class ReadReply(BaseModel):
    reading: Reading
    series_count: int
    ids: list[SeriesLength] = Field(description="Every series of the file, whatever the `limit`.")
    series: list[StoredSeries]
