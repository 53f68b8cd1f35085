"""Looking at series before choosing a model."""

from pydantic import BaseModel, ConfigDict, Field

from app.forecasting.exploration.identification import Diagnosis
from app.forecasting.exploration.transformed_series import MOST_LAGS, View, view_of
from app.forecasting.preprocessing.transforms import TransformName
from app.forecasting.series.series import Series
from app.forecasting.statistics.decomposition import Method
from app.forecasting.statistics.stationarity import Regression
from app.schemas.backtests import SeasonLengths
from app.schemas.common import Body
from app.schemas.examples import DEMO_SERIES
from app.schemas.series import SeriesList


class ViewOptions(Body):
    season_length: SeasonLengths = Field(
        default=None,
        description="Steps in a season, or in each of several; 1 for none. If omitted, it comes "
        "from the frequency, else from the data.",
    )
    transform: TransformName = "none"
    d: int = Field(default=0, ge=0, le=4, description="Differences to take first.")
    D: int = Field(default=0, ge=0, le=4, description="Seasonal differences to take first.")

    def view(self, series: Series) -> View:
        return view_of(series, self.season_length, self.transform, self.d, self.D)


class DiagnoseRequest(ViewOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"series": [DEMO_SERIES]}]})

    series: SeriesList
    lags: int | None = Field(
        default=None, ge=1, le=MOST_LAGS, description="Of the ACF, the PACF and Ljung-Box."
    )
    regression: Regression = Field(
        default="c", description="ADF's terms: none, a constant, a linear or a quadratic trend."
    )
    decomposition: Method = Field(
        default="stl", description="`multiplicative` is the classical method with factors."
    )
    rolling_window: int | None = Field(
        default=None, ge=2, le=1_000_000, description="By default a season, or else 12."
    )


class DiagnoseReply(BaseModel):
    results: list[Diagnosis]
