"""Stored series."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, NotRequired

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from app.forecasting.series.attributes import MAX_ATTRIBUTES
from app.forecasting.series.series import Series
from app.schemas.common import Body, Label
from app.schemas.examples import DEMO_SERIES
from app.schemas.reading import Reading
from app.schemas.series import SeriesInput, with_unique_ids
from app.settings import Limits

_ENDED = "An ended series keeps its history, and gets no more forecasts."


class DatasetSeries(SeriesInput):
    """Only `values` is required. Time is `start` with `frequency`, or `timestamps`, or absent."""

    ended: bool = Field(default=False, description=_ENDED)

    def to_series(self, limits: Limits) -> Series:
        series = super().to_series(limits)
        return replace(series, ended=True) if self.ended else series


class DatasetRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"series": [DEMO_SERIES]}]})

    series: Annotated[
        list[DatasetSeries], Field(min_length=1, fail_fast=True), AfterValidator(with_unique_ids)
    ]


class Dataset(BaseModel):
    name: str
    series_count: int
    reading: Reading | None = Field(description="How its first file was read, if any.")
    created_at: datetime
    updated_at: datetime


class RemovalReply(Dataset):
    """The dataset as it is now, and what was removed."""

    series_removed: int
    points_removed: int = Field(description="Values. Gaps are not counted.")


class SeriesChange(Body):
    """What is omitted stays as it is."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True,
        json_schema_extra={"examples": [{"attributes": {"category": "tea"}, "ended": False}]},
    )

    id: Label | None = Field(default=None, description="A new id, which no other series has.")
    attributes: dict[Label, Label | None] | None = Field(
        default=None,
        max_length=2 * MAX_ATTRIBUTES,
        description="Those to set. null or empty text removes one.",
    )
    ended: bool | None = Field(default=None, description=_ENDED)


class SeriesEntry(TypedDict):
    """A series without its values."""

    id: str
    length: int
    ended: NotRequired[bool]


class ChangedSeries(TypedDict):
    id: str
    length: int
    attributes: dict[str, str]
    ended: bool


class ChangeReply(TypedDict):
    items: list[ChangedSeries]


def changed_series(series: Series) -> ChangedSeries:
    length, attributes = len(series.values), dict(series.attributes)
    return {"id": series.id, "length": length, "attributes": attributes, "ended": series.ended}
