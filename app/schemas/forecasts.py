"""Forecasts in one call, and those of stored models."""

from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from app.forecasting.models import DEFAULT_SPEC, ModelSpec
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.report import ForecastOptions, Part
from app.forecasting.results import Result
from app.schemas.common import DEFAULT_LEVELS, Body, Horizon, Label, Levels
from app.schemas.examples import DEMO_SERIES
from app.schemas.reading import Reading
from app.schemas.series import Regressors, SeriesList
from app.schemas.validation import invalid_input

TableFormat = Literal["csv", "xlsx", "parquet"]


def on_commas(entries: object) -> object:
    """In a query or a form, a list may be repeated or comma-separated."""
    if not isinstance(entries, list):
        return entries
    parts = (part for text in entries for part in str(text).split(","))
    return [part.strip() for part in parts if part.strip()]


_SPEC: TypeAdapter[Spec] = TypeAdapter(ModelSpec)


def parse_spec(text: str | None) -> Spec:
    """A spec from a form or the command line: JSON, or just the type."""
    if not text:
        return DEFAULT_SPEC
    try:
        if text.isidentifier():
            return _SPEC.validate_python({"type": text})
        return _SPEC.validate_json(text)
    except ValidationError as error:
        raise invalid_input(error.errors(), within="model") from error


class ForecastRequest(Body):
    series: SeriesList
    model: ModelSpec = DEFAULT_SPEC
    horizon: Horizon
    levels: Levels = DEFAULT_LEVELS
    include: list[Part] = Field(default=[], description="Further parts of each result.")

    @property
    def forecast_options(self) -> ForecastOptions:
        return ForecastOptions(self.horizon, tuple(self.levels), frozenset(self.include))


class ForecastReply(BaseModel):
    results: list[Result]


class FileForecastReply(ForecastReply):
    reading: Reading


class StoredForecastOptions(Body):
    """Whatever is omitted is as the run issued it."""

    run: int | None = Field(default=None, ge=1, lt=2**31, description="By default, the latest.")
    horizon: Horizon | None = None
    levels: Levels | None = None
    include: list[Part] = []

    @property
    def is_as_issued(self) -> bool:
        return self.horizon is None and self.levels is None and not self.include


class WhatIfRequest(StoredForecastOptions):
    future_regressors: dict[Label, Regressors] = Field(
        default={},
        description="By series id. These series come first; `?id=` leaves out the others.",
    )


class ForecastPage(BaseModel):
    run: int
    results: list[Result]
    next: str | None


def _example(summary: str, series: dict[str, Any] = DEMO_SERIES, **fields: object) -> Any:
    return {"summary": summary, "value": {"series": [series], "horizon": 6, **fields}}


_PROMOTIONS = [int(month % 5 == 2) for month in range(42)]
_PROMOTED = DEMO_SERIES | {
    "values": [
        value + 25 * on for value, on in zip(DEMO_SERIES["values"], _PROMOTIONS, strict=False)
    ],
    "regressors": {"promotion": _PROMOTIONS[:36]},
    "future_regressors": {"promotion": _PROMOTIONS[36:]},
}
FORECAST_EXAMPLES = {
    "default": _example("No spec: the default model"),
    "auto_arima": _example(
        "Auto-ARIMA, with the models it tried", model={"type": "auto_arima"}, include=["candidates"]
    ),
    "sarimax": _example(
        "SARIMAX with a regressor",
        _PROMOTED,
        model={"type": "sarimax", "order": [0, 1, 1], "seasonal_order": [0, 1, 0, 12]},
    ),
    "holt_winters": _example(
        "Holt-Winters",
        model={"type": "ets", "error": "mul", "trend": "add", "seasonal": "mul", "damped": False},
    ),
}
WHAT_IF_EXAMPLES: dict[str, Any] = {
    "horizon": {
        "summary": "Another horizon",
        "description": 'For a model with regressors, add `"future_regressors": {"sku-1": '
        '{"price": [9.9, 8.9, 8.9]}}`.',
        "value": {"horizon": 3},
    }
}
