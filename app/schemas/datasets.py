"""Stored series."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.schemas.common import Body
from app.schemas.examples import DEMO_SERIES
from app.schemas.reading import Reading
from app.schemas.series import SeriesList


class DatasetRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"series": [DEMO_SERIES]}]})

    series: SeriesList


class Dataset(BaseModel):
    name: str
    series_count: int
    reading: Reading | None = Field(description="How its first file was read, if any.")
    created_at: datetime
    updated_at: datetime
