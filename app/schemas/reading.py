"""How a file is to be read, and how it was."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.schemas.common import Body
from app.schemas.series import StoredSeries

Role = Literal["time", "id", "value", "regressor", "attribute", "ignored"]
Layout = Literal["columns", "long", "across"]
Decimal = Literal[".", ","]
Duplicates = Literal["error", "sum", "mean", "last"]
BadDates = Literal["error", "skip"]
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


class Reading(BaseModel):
    """What was decided. The fields that are also reading options can be sent back as they are."""

    # The reader fills it in step by step, but a reply has every field.
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    format: Format = "csv"
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    sheets: list[str] = []
    header_row: int | None = None
    row_count: int = Field(default=0, description="The rows that were read as data.")
    layout: Layout = Field(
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
    repairs: list[Repair] = Field(default=[], description="The first 1,000.")
    repair_count: int = 0
    skipped_rows: list[SkippedRow] = Field(default=[], description="The first 1,000.")
    skipped_row_count: int = 0


class ReadReply(BaseModel):
    reading: Reading
    series_count: int
    series: list[StoredSeries]
