"""Where a dataset's data comes from, and the pulls that fetch it."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from app.forecasting.results import Notice
from app.schemas.common import Resource
from app.schemas.connections import ConnectionName
from app.schemas.reading import ReadingOptions

PullStatus = Literal["queued", "running", "succeeded", "failed"]
PullScope = Literal["recent", "all", "replace"]
SCOPE_DESCRIPTION = (
    "`recent` begins `lookback` before the dataset's end. `all` asks for everything, and adds it. "
    "`replace` asks for everything, and replaces the dataset's data with it."
)
DEFAULT_STEP, DEFAULT_HISTORY = "1h", "30d"

_UNIT_SECONDS = {"s": 1, "min": 60, "m": 60, "h": 3_600, "d": 86_400, "D": 86_400}
_UNIT_SECONDS |= {"w": 7 * 86_400, "y": 365 * 86_400}
_DURATION_PART = re.compile(rf"([0-9]+)({'|'.join(_UNIT_SECONDS)})")
_MAX_SECONDS = 100 * _UNIT_SECONDS["y"]


def seconds_of(duration: str) -> int:
    return sum(int(count) * _UNIT_SECONDS[unit] for count, unit in _DURATION_PART.findall(duration))


def _is_a_duration(text: str) -> str:
    if _DURATION_PART.sub("", text) or not 0 < seconds_of(text) <= _MAX_SECONDS:
        raise ValueError(f"expected a duration up to 100y, such as 30s, 5m, 1h or 7d, got {text!r}")
    return text


Duration = Annotated[str, Field(max_length=32), AfterValidator(_is_a_duration)]
Steps = Annotated[int, Field(ge=0, le=1_000_000)]
Seconds = Annotated[int, Field(ge=1, le=_MAX_SECONDS)]
_WITHOUT_NUL = r"^[^\x00]*$"


class SourceRequest(Resource):
    read_only = frozenset({"dataset", "latest_pull"})
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "connection": "shop",
                    "query": "SELECT day, sku, units FROM sales WHERE day >= :since",
                }
            ]
        }
    )

    connection: ConnectionName
    query: str | None = Field(
        default=None,
        min_length=1,
        max_length=100_000,
        pattern=_WITHOUT_NUL,
        description="One SQL `SELECT`, which may use `:since`, or a PromQL expression.",
    )
    path: str | None = Field(
        default=None,
        min_length=1,
        max_length=2_000,
        pattern=_WITHOUT_NUL,
        description="Of a file beneath the connection's base address.",
    )
    lookback: Steps | Duration = Field(
        default=3,
        description="How far before the dataset's end a pull begins, so that it sees late rows: "
        "a number of steps, or a duration such as `7d`.",
    )
    step: Seconds | Duration | None = Field(
        default=None,
        description=f"For Prometheus: the time between points, by default `{DEFAULT_STEP}`.",
    )
    history: Steps | Duration | None = Field(
        default=None,
        description="For Prometheus: how far back the first pull goes, as a number of steps or a "
        f"duration. By default `{DEFAULT_HISTORY}`.",
    )
    allow_gap: bool = Field(
        default=False, description="Accept points far outside the dataset, as observations can."
    )
    reading: ReadingOptions = Field(default_factory=ReadingOptions)

    def asks_the_same_as(self, other: "SourceRequest") -> bool:
        ignored = {"lookback", "allow_gap"}
        return self.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)

    @model_validator(mode="after")
    def _has_a_query_or_a_path(self) -> Self:
        if (self.query is None) == (self.path is None):
            raise ValueError("give either `query` or `path`")
        return self


class Pull(BaseModel):
    dataset: str
    number: int
    status: PullStatus
    scope: PullScope = Field(description=SCOPE_DESCRIPTION)
    model: str | None = Field(description="With `run`, the run that made this pull, if one did.")
    run: int | None
    error: Notice | None
    since: str | None = Field(description="Where it began, or null if it asked for everything.")
    rows: int = Field(description="The rows that were read as data.")
    series_added: int
    points_added: int
    points_corrected: int
    warnings: list[Notice] = Field(description="From the source, and from reading its data.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Source(SourceRequest):
    model_config = ConfigDict(json_schema_extra=None)

    dataset: str
    latest_pull: Pull | None
