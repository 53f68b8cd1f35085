"""Forecasts in one call, and those of stored models."""

from pydantic import BaseModel, Field

from app.forecasting.models import DEFAULT_SPEC, ModelSpec
from app.forecasting.pipeline import Outlook, Part
from app.forecasting.results import Result
from app.schemas.common import DEFAULT_LEVELS, Body, Horizon, Label, Levels
from app.schemas.series import Regressors, SeriesList


class ForecastRequest(Body):
    series: SeriesList
    model: ModelSpec = DEFAULT_SPEC
    horizon: Horizon
    levels: Levels = DEFAULT_LEVELS
    include: list[Part] = Field(default=[], description="Further parts of each result.")

    @property
    def outlook(self) -> Outlook:
        return Outlook(self.horizon, tuple(self.levels), frozenset(self.include))


class ForecastReply(BaseModel):
    results: list[Result]


class StoredForecastOptions(Body):
    """Whatever is omitted is as the run issued it."""

    run: int | None = Field(default=None, ge=1, lt=2**31, description="By default, the latest.")
    horizon: Horizon | None = None
    levels: Levels | None = None
    include: list[Part] = []


class WhatIfRequest(StoredForecastOptions):
    future_regressors: dict[Label, Regressors] = Field(
        default={}, description="By series id. Only these series are forecast; all if it is empty."
    )


class ForecastPage(BaseModel):
    run: int
    results: list[Result]
    next: str | None
