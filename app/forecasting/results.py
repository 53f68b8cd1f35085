"""The shape of a result. Plain dictionaries, since building one must cost microseconds."""

from collections.abc import Sequence
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.errors import ForecastdError
from app.forecasting.arrays import Floats, Number
from app.forecasting.statistics.residual_tests import Diagnostics, Root

Status = Literal["ok", "fallback", "failed"]
MemberName = Literal["local", "global", "pretrained"]
Action = Literal["select", "advance", "refit", "reselect"]


class Notice(TypedDict):
    """A warning or an error about one series."""

    code: str
    message: str


class Coefficient(TypedDict):
    name: str
    value: Number
    std_error: Number
    p_value: Number
    relative: NotRequired[
        Annotated[float, Field(description="Of an effect that multiplies: 0.2 is a fifth more.")]
    ]


class Member(TypedDict):
    """One model in a combination."""

    type: str
    name: str
    weight: Annotated[float, Field(description="At the first step.")]
    member: NotRequired[MemberName]


class ModelSummary(TypedDict):
    """The model that was fitted."""

    type: str
    name: str
    coefficients: list[Coefficient]
    order: NotRequired[Sequence[int]]
    seasonal_order: NotRequired[Sequence[int]]
    trend: NotRequired[str]
    lags: NotRequired[Sequence[int]]
    roots: NotRequired[list[Root]]
    members: NotRequired[list[Member]]
    closed: NotRequired[Annotated[list[str], Field(description="When it is forecast as shut.")]]
    set_aside: NotRequired[
        Annotated[list["Anomaly"], Field(description="The outages that the model ignores.")]
    ]
    season_length: NotRequired[Sequence[float]]
    transform: NotRequired[str]
    boxcox_lambda: NotRequired[float]


class Metrics(TypedDict):
    """How well the model fits the history. Errors are one step ahead, in the series' units."""

    log_likelihood: Number
    aic: Number
    aicc: Number
    bic: Number
    hqic: Number
    sigma2: Number
    mae: Number
    mse: Number
    rmse: Number
    mape: Number
    smape: Number
    mase: Number
    mase_lag: NotRequired[Annotated[int, Field(description="The season of MASE's naive forecast.")]]
    bias: Number


class Interval(TypedDict):
    level: float
    lower: Floats
    upper: Floats


class Quantile(TypedDict):
    quantile: float
    values: Floats


class Forecast(TypedDict):
    timestamps: Sequence[str] | None
    point: Annotated[Floats, Field(description="The median, which minimises absolute error.")]
    mean: Annotated[Floats, Field(description="The expected value: the one to add up.")]
    intervals: list[Interval]
    quantiles: NotRequired[list[Quantile]]


class Aggregate(Forecast):
    """The sum over each calendar period, with what the period under way holds already."""

    actual: Annotated[Floats, Field(description="The part of each sum that has been observed.")]
    complete: Annotated[list[bool], Field(description="False if the horizon cuts it short.")]


class Crossing(TypedDict):
    """When the series passes a threshold. Without timestamps, the times are step numbers."""

    threshold: float
    direction: Literal["above", "below"]
    probability: Annotated[Floats, Field(description="That it has passed by each step.")]
    earliest: Annotated[str | int | None, Field(description="When that reaches 5%.")]
    likely: Annotated[str | int | None, Field(description="When that reaches 50%.")]
    latest: Annotated[str | int | None, Field(description="When that reaches 95%.")]


class LatestValues(TypedDict):
    """The end of the history."""

    timestamps: Sequence[str] | None
    values: Floats


class Candidate(TypedDict):
    """A model that a search tried."""

    name: str
    order: NotRequired[Sequence[int]]
    seasonal_order: NotRequired[Sequence[int]]
    trend: NotRequired[str]
    log_likelihood: Number
    aic: Number
    aicc: Number
    bic: Number
    hqic: Number
    rejected: Annotated[str | None, Field(description="Why it could not be chosen.")]
    ljung_box_p_value: NotRequired[Number]
    jarque_bera_p_value: NotRequired[Number]
    heteroskedasticity_p_value: NotRequired[Number]
    stationary: NotRequired[bool]
    invertible: NotRequired[bool]


class FittedValues(TypedDict):
    """One-step predictions of the history."""

    timestamps: Sequence[str] | None
    values: Floats
    residuals: Floats


class Anomaly(TypedDict):
    kind: Literal["spike", "level_shift", "outage"]
    position: int
    timestamp: str | None
    value: Number
    size: Annotated[Number, Field(description="How far it lies from what was expected.")]
    length: Annotated[int, Field(description="The steps that an outage lasted.")]


class Components(TypedDict):
    """Parts that add up to the point forecast."""

    trend: Floats
    seasons: Annotated[dict[str, Floats], Field(description="By season length.")]
    holidays: dict[str, Floats]
    regressors: dict[str, Floats]
    adjustment: Annotated[Floats, Field(description="What transforms and bounds add.")]


class TotalInterval(TypedDict):
    level: float
    lower: Number
    upper: Number


class TotalQuantile(TypedDict):
    quantile: float
    value: Number


class Total(TypedDict):
    """The sum over the horizon."""

    point: Number
    mean: Number
    intervals: list[TotalInterval]
    quantiles: NotRequired[list[TotalQuantile]]


class Surprise(TypedDict):
    """A new point that fell outside the widest interval issued for it."""

    position: int
    timestamp: str | None
    value: Number
    level: float
    lower: Number
    upper: Number


class ForecastChange(TypedDict):
    """How the sum of the means moved since the run before, over the steps that both cover."""

    first_step: int
    steps: int
    previous: Annotated[Number, Field(description="The sum in the run before.")]
    absolute: Annotated[Number, Field(description="In the series' units. Negative is down.")]
    relative: Annotated[Number, Field(description="A fraction of `previous`, unless that is 0.")]
    new_data: Annotated[Number, Field(description="The part due to new and corrected points.")]
    regressors: Annotated[Number, Field(description="The part due to other future regressors.")]
    model: Annotated[Number, Field(description="The part due to a refit, a search or groups.")]


class Refresh(TypedDict):
    """What a run did with a series, and why."""

    action: Action
    reason: str
    new_points: int
    outside_interval: list[Surprise]
    change: NotRequired[ForecastChange | None]


class Result(TypedDict):
    """The outcome for one series."""

    id: str
    status: Status
    warnings: list[Notice]
    attributes: NotRequired[dict[str, str]]
    error: NotRequired[Notice]
    model: NotRequired[ModelSummary]
    metrics: NotRequired[Metrics]
    origin: NotRequired[Annotated[str | None, Field(description="The time of the last point.")]]
    history: NotRequired[LatestValues]
    forecast: NotRequired[Forecast]
    cumulative: NotRequired[Annotated[Forecast, Field(description="The sum through each step.")]]
    aggregate: NotRequired[Aggregate]
    crossing: NotRequired[Crossing]
    paths: NotRequired[Annotated[list[Floats], Field(description="Sample futures.")]]
    adjustment: NotRequired[
        Annotated[Floats, Field(description="What reconciling with the groups added to `mean`.")]
    ]
    series_count: NotRequired[Annotated[int, Field(description="How many series a group sums.")]]
    refresh: NotRequired[Refresh]
    future_regressors: NotRequired[dict[str, Floats]]
    candidates: NotRequired[list[Candidate]]
    fitted: NotRequired[FittedValues]
    diagnostics: NotRequired[Diagnostics]
    anomalies: NotRequired[list[Anomaly]]
    components: NotRequired[Components]
    total: NotRequired[Total]


def notice(code: str, message: str) -> Notice:
    return {"code": code, "message": message}


def failed(series_id: str, error: ForecastdError) -> Result:
    cause = notice(error.code, error.message)
    return {"id": series_id, "status": "failed", "warnings": [], "error": cause}
