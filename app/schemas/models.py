"""Stored models."""

from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field

from app.forecasting.models import DEFAULT_SPEC, ModelSpec
from app.forecasting.pipeline.report import ForecastOptions
from app.schemas.common import DEFAULT_LEVELS, NAME_PATTERN, Groups, Horizon, Levels, Resource
from app.schemas.runs import Run


class ModelRequest(Resource):
    read_only = frozenset({"name", "latest_run", "created_at", "updated_at"})
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "demo", "horizon": 6}]})

    dataset: Annotated[str, Field(pattern=NAME_PATTERN)]
    model: ModelSpec = DEFAULT_SPEC
    horizon: Horizon
    levels: Levels = DEFAULT_LEVELS
    groups: Groups = {}
    keep_runs: int | None = Field(
        default=None,
        ge=1,
        lt=2**31,
        description="How many runs to keep. By default, all. The one in service always stays.",
    )

    @property
    def forecast_options(self) -> ForecastOptions:
        return ForecastOptions(self.horizon, tuple(self.levels), frozenset())


class StoredModel(ModelRequest):
    model_config = ConfigDict(json_schema_extra=None)

    name: str
    latest_run: Run | None
    created_at: datetime
    updated_at: datetime
