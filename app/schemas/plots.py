"""The query of each picture."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from app.forecasting.exploration.transformed_series import MOST_LAGS
from app.forecasting.models.spec import SeasonLength
from app.forecasting.statistics.decomposition import Method
from app.schemas.backtests import Count
from app.schemas.common import GroupChoice, Label
from app.schemas.diagnoses import ViewOptions
from app.schemas.forecasts import on_commas

Lag = Annotated[int, Field(ge=1, le=1_000_000)]


class Plot(BaseModel):
    id: Label | None = Field(default=None, description="The series. By default, the first.")


class SeriesPlot(ViewOptions, Plot):
    season_length: Annotated[list[SeasonLength] | None, BeforeValidator(on_commas)] = Field(
        default=None, max_length=4, description="By default from the frequency, else from the data."
    )


class OverviewPlot(SeriesPlot):
    lags: int | None = Field(default=None, ge=1, le=MOST_LAGS, description="Of the ACF and PACF.")


class DecompositionPlot(SeriesPlot):
    decomposition: Method = "stl"


class LagPlot(SeriesPlot):
    lag: Annotated[list[Lag] | None, BeforeValidator(on_commas)] = Field(
        default=None, max_length=12, description="By default, the first lags and the seasons."
    )


class RunPlot(Plot):
    group: GroupChoice = None
    run: Count | None = Field(default=None, description="By default, the latest.")


class ForecastPlot(RunPlot):
    history: Count | None = Field(default=None, description="How many of the last points to show.")


class BacktestPlot(Plot):
    group: GroupChoice = None
    backtest: Count | None = Field(default=None, description="By default, the latest.")
