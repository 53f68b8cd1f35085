"""The model families. A new one is a file here and a line in `ModelSpec`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from app.forecasting.models.auto_arima import AutoArimaSpec
from app.forecasting.models.naive import DriftSpec, NaiveSpec, SeasonalNaiveSpec
from app.forecasting.models.sarimax import SarimaxSpec

DEFAULT_SPEC = AutoArimaSpec(type="auto_arima")


def _with_default_type(spec: object) -> object:
    return {"type": DEFAULT_SPEC.type} | spec if isinstance(spec, dict) else spec


ModelSpec = Annotated[
    AutoArimaSpec | SarimaxSpec | NaiveSpec | SeasonalNaiveSpec | DriftSpec,
    Field(discriminator="type"),
    BeforeValidator(_with_default_type),
]
