"""Stored series."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from app.schemas.common import Body
from app.schemas.series import SeriesList


class DatasetRequest(Body):
    series: SeriesList


class Dataset(BaseModel):
    name: str
    series_count: int
    reading: dict[str, Any] | None = Field(description="How its first file was read, if any.")
    created_at: datetime
    updated_at: datetime
