"""Forecasts in one call, and those of stored models."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
)
from typing_extensions import TypedDict

from app.errors import InvalidInput
from app.forecasting.models import DEFAULT_SPEC, ModelSpec
from app.forecasting.models.spec import Spec
from app.forecasting.pipeline.report import ForecastOptions, Part
from app.forecasting.results import Result
from app.forecasting.series.frequency import parse_frequency
from app.schemas.common import DEFAULT_LEVELS, Body, Groups, Horizon, Levels
from app.schemas.examples import DEMO_SERIES
from app.schemas.reading import Reading
from app.schemas.series import SeriesList
from app.schemas.validation import invalid_input

FileFormat = Literal["csv", "xlsx", "parquet"]
TableFormat = Literal[FileFormat, "records"]
MAX_PATHS = 10_000


def on_commas(entries: object) -> object:
    """In a query or a form, a list may be repeated or comma-separated."""
    if not isinstance(entries, list):
        return entries
    parts = (part for text in entries for part in str(text).split(","))
    return [part.strip() for part in parts if part.strip()]


_SPEC: TypeAdapter[Spec] = TypeAdapter(ModelSpec)
_GROUPS: TypeAdapter[dict[str, list[str]]] = TypeAdapter(Groups)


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


def parse_groups(text: str | None) -> dict[str, list[str]]:
    """Groups from a form or the command line, as JSON."""
    try:
        return _GROUPS.validate_json(text or "{}")
    except ValidationError as error:
        raise invalid_input(error.errors(), within="groups") from error


def _is_a_fraction(quantile: float) -> float:
    if 1 < quantile < 100:
        raise ValueError(f"quantiles are fractions, so write {quantile / 100:g} for {quantile:g}")
    if not 0 < quantile < 1:
        raise ValueError(f"expected a fraction between 0 and 1, got {quantile:g}")
    return quantile


def _is_a_frequency(alias: str) -> str:
    try:
        parse_frequency(alias)
    except InvalidInput as error:
        raise ValueError(error.message) from error
    return alias


Quantiles = Annotated[
    list[
        Annotated[
            float,
            AfterValidator(_is_a_fraction),
            Field(json_schema_extra={"exclusiveMinimum": 0, "exclusiveMaximum": 1}),
        ]
    ],
    Field(max_length=100, description="Quantiles to add, as fractions such as 0.95."),
    AfterValidator(lambda quantiles: list(dict.fromkeys(quantiles))),
]
Alias = Annotated[str, Field(max_length=16), AfterValidator(_is_a_frequency)]


class ReportOptions(Body):
    """What to report of each series, beyond its forecast and intervals."""

    include: list[Part] = Field(default=[], description="Further parts of each result.")
    quantiles: Quantiles = []
    cumulative: bool = Field(default=False, description="Add the sum through each step.")
    aggregate: Alias | None = Field(
        default=None, description="Add the sum over each period of a slower frequency, such as MS."
    )
    above: FiniteFloat | None = Field(
        default=None, description="Add the chance, and the time, of rising above this number."
    )
    below: FiniteFloat | None = Field(default=None, description="The same, of falling below it.")
    paths: int = Field(default=0, ge=0, le=MAX_PATHS, description="Add so many sample futures.")
    history: int = Field(default=0, ge=0, lt=2**31, description="Add so many of the latest values.")

    def to_options(self, horizon: int, levels: Sequence[float]) -> ForecastOptions:
        if self.above is not None and self.below is not None:
            raise InvalidInput("Give either `above` or `below`, not both.", location="below")
        return ForecastOptions(
            horizon,
            tuple(levels),
            frozenset(self.include),
            tuple(self.quantiles),
            self.cumulative,
            self.aggregate,
            self.above,
            self.below,
            self.paths,
            self.history,
        )


class TextReportOptions(ReportOptions):
    """The same in a query, a form or a command."""

    include: Annotated[list[Part], BeforeValidator(on_commas)] = []
    quantiles: Annotated[Quantiles, BeforeValidator(on_commas)] = []


class _TextCall(Body):
    horizon: Horizon = Field(examples=[12])
    model: str | None = Field(
        default=None, description="A model spec as JSON, or just its type.", examples=[""]
    )
    levels: Annotated[Levels, BeforeValidator(on_commas)] = DEFAULT_LEVELS
    groups: str | None = Field(
        default=None, description="The groups to sum the series into, as JSON.", examples=[""]
    )


class ForecastForm(TextReportOptions, _TextCall):
    """What to forecast of a file's series, as a form or a command gives it."""

    def parse(self) -> tuple[Spec, dict[str, list[str]], ForecastOptions]:
        options = self.to_options(self.horizon, self.levels)
        return parse_spec(self.model), parse_groups(self.groups), options


class _Call(Body):
    series: SeriesList
    model: ModelSpec = DEFAULT_SPEC
    horizon: Horizon
    levels: Levels = DEFAULT_LEVELS
    groups: Groups = {}


class ForecastRequest(ReportOptions, _Call):
    """Series, the model to fit to each, and what to report."""

    @property
    def forecast_options(self) -> ForecastOptions:
        return self.to_options(self.horizon, self.levels)


class ForecastReply(TypedDict):
    results: list[Result]
    groups: NotRequired[Annotated[dict[str, list[Result]], Field(description="By their name.")]]


class FileForecastReply(ForecastReply):
    reading: Reading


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
    "order_quantity": _example(
        "The stock that covers demand through each step, 9 times in 10",
        cumulative=True,
        quantiles=[0.9],
    ),
    "quarters": _example("Sums by quarter", aggregate="QS"),
    "threshold": _example(
        "When the series will pass a number, with sample paths", above=150, paths=3
    ),
    "groups": {
        "summary": "Two stores and their company, with forecasts that add up",
        "value": {
            "series": [
                DEMO_SERIES | {"attributes": {"store": "north"}},
                _PROMOTED | {"id": "sku-2", "attributes": {"store": "south"}},
            ],
            "horizon": 6,
            "groups": {"company": [], "store": ["store"]},
        },
    },
    "holt_winters": _example(
        "Holt-Winters",
        model={"type": "ets", "error": "mul", "trend": "add", "seasonal": "mul", "damped": False},
    ),
}
