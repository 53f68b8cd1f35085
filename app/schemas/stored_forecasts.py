"""Reading a stored model's forecasts, and asking what if."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat

from app.forecasting.results import Result
from app.forecasting.series.attributes import Attributes, is_chosen
from app.schemas.common import Body, GroupChoice, Horizon, Label, Levels
from app.schemas.forecasts import ReportOptions
from app.schemas.series import Regressors


class StoredForecastOptions(ReportOptions):
    """Whatever is omitted is as the run issued it."""

    run: int | None = Field(default=None, ge=1, lt=2**31, description="By default, the latest.")
    group: GroupChoice = None
    horizon: Horizon | None = None
    levels: Levels | None = None

    @property
    def is_as_issued(self) -> bool:
        return self.horizon is None and self.levels is None and self.to_options(1, ()).is_plain


def _is_a_change(relative: float) -> float:
    if relative < -1:
        raise ValueError(f"a change is a fraction, so write {relative / 100:g} for {relative:g}%")
    return relative


class Change(Body):
    """A relative change to a regressor's whole future, in every series that it is for."""

    regressor: Label = Field(description="A series without it is left as it is.")
    relative: Annotated[FiniteFloat, AfterValidator(_is_a_change)] = Field(
        le=1e6, description="A fraction: -0.1 is 10% lower.", json_schema_extra={"minimum": -1}
    )
    where: dict[Label, Label | list[Label]] = Field(
        default={}, max_length=50, description="Only the series with these attributes."
    )
    ids: set[Label] | None = Field(default=None, description="Only these series.")

    def is_for(self, series_id: str, attributes: Attributes) -> bool:
        return is_chosen(series_id, attributes, self.ids, self.where)


class Scenario(Body):
    """Other future regressors to assume. The series that they are for come first in the reply."""

    future_regressors: dict[Label, Regressors] = Field(default={}, description="By series id.")
    changes: list[Change] = Field(
        default=[], max_length=100, description="Applied in turn, after `future_regressors`."
    )


NO_SCENARIO = Scenario()


class WhatIfRequest(Scenario, StoredForecastOptions):
    """The series that it changes come first in the reply. `?id=` leaves out the others."""


class ForecastPage(BaseModel):
    run: int
    results: list[Result]
    next: str | None


WHAT_IF_EXAMPLES: dict[str, Any] = {
    "horizon": {
        "summary": "Another horizon",
        "description": 'For a model with regressors, add `"future_regressors": {"sku-1": '
        '{"price": [9.9, 8.9, 8.9]}}`, or for many series `"changes": [{"regressor": "price", '
        '"relative": -0.1, "where": {"category": "tea"}}]`.',
        "value": {"horizon": 3},
    },
    "order_quantity": {
        "summary": "The stock that covers three steps, 9 times in 10",
        "value": {"horizon": 3, "cumulative": True, "quantiles": [0.9]},
    },
}
