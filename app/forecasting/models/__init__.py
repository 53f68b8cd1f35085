"""The model families. A new one is a file here and a line in `ModelSpec`."""

from typing import Annotated, get_args

from pydantic import BeforeValidator, Field

from app.forecasting.models.arima.arima_ann import ArimaAnnSpec
from app.forecasting.models.arima.auto_arima import AutoArimaSpec
from app.forecasting.models.arima.sarimax import SarimaxSpec
from app.forecasting.models.arima.sarimax_grid import SarimaxGridSpec
from app.forecasting.models.auto.specs import AutoSpec, GlobalSpec, PretrainedSpec
from app.forecasting.models.autoreg import AutoregSpec
from app.forecasting.models.ets import EtsSpec
from app.forecasting.models.intermittent import IntermittentSpec
from app.forecasting.models.naive import DriftSpec, NaiveSpec, SeasonalNaiveSpec
from app.forecasting.models.spec import Spec
from app.forecasting.models.theta import ThetaSpec

DEFAULT_SPEC = AutoSpec(type="auto")


def _with_default_type(spec: object) -> object:
    return {"type": DEFAULT_SPEC.type} | spec if isinstance(spec, dict) else spec


ModelSpec = Annotated[
    AutoSpec
    | GlobalSpec
    | PretrainedSpec
    | AutoArimaSpec
    | SarimaxSpec
    | SarimaxGridSpec
    | AutoregSpec
    | EtsSpec
    | ThetaSpec
    | ArimaAnnSpec
    | IntermittentSpec
    | NaiveSpec
    | SeasonalNaiveSpec
    | DriftSpec,
    Field(discriminator="type"),
    BeforeValidator(_with_default_type),
]

FAMILIES: dict[str, type[Spec]] = {
    get_args(spec.model_fields["type"].annotation)[0]: spec
    for spec in get_args(get_args(ModelSpec)[0])
}
