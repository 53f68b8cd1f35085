"""Backtests, in one call and stored."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.forecasting.evaluation.backtest import SeriesBacktest
from app.forecasting.evaluation.folds import BacktestPlan
from app.forecasting.evaluation.leaderboard import Standing
from app.forecasting.models import DEFAULT_SPEC, ModelSpec
from app.forecasting.models.spec import SeasonLength, Spec
from app.schemas.common import DEFAULT_LEVELS, Body, Groups, Horizon, Levels
from app.schemas.examples import DEMO_SERIES
from app.schemas.runs import Run
from app.schemas.series import SeriesList

MOST_MODELS = 20
Count = Annotated[int, Field(ge=1, lt=2**31)]
SeasonLengths = SeasonLength | Annotated[list[SeasonLength], Field(max_length=4)] | None


class FoldOptions(Body):
    windows: Annotated[int, Field(ge=1, le=10_000)] | None = Field(
        default=None,
        description="How many folds; 1 is a plain hold-out. By default up to 5, as far as they "
        "leave half of the series and two seasons to train on.",
    )
    step: Count | None = Field(
        default=None, description="Points from one cutoff to the next. By default, the horizon."
    )
    window: Literal["expanding", "sliding"] = "expanding"
    window_length: Count | None = Field(
        default=None,
        description="Points in a sliding window. By default, all that the first fold can have.",
    )
    refit: bool = Field(
        default=True, description="False fits in the first fold only, and then advances."
    )
    season_length: SeasonLengths = Field(
        default=None,
        description="Of the seasonal naive and of MASE. By default that of the first model that "
        "states one, else from the frequency, else from the data.",
    )

    @model_validator(mode="after")
    def _only_sliding_windows_have_a_length(self) -> Self:
        if self.window_length and self.window != "sliding":
            raise ValueError("window_length applies to sliding windows, so set window to sliding")
        return self

    def to_plan(self, specs: Sequence[Spec], horizon: int, levels: Sequence[float]) -> BacktestPlan:
        stated = filter(None, [self.season_length, *map(_stated_season, specs)])
        return BacktestPlan(
            horizon,
            tuple(levels),
            self.step or horizon,
            self.windows,
            self.window == "sliding",
            self.window_length,
            self.refit,
            next(stated, None),
        )


def _stated_season(spec: Spec) -> float | list[float] | None:
    """A model without seasons states none, so that it is still held to the seasonal benchmark."""
    season = spec.season_length or getattr(spec, "seasonal_order", (0,))[-1]
    return None if season in (1, [1]) else season


class BacktestRequest(FoldOptions):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "series": [DEMO_SERIES],
                    "models": [{"type": "auto_arima"}, {"type": "drift"}],
                    "horizon": 3,
                    "windows": 4,
                }
            ]
        }
    )

    series: SeriesList
    models: list[ModelSpec] = Field(default=[DEFAULT_SPEC], min_length=1, max_length=MOST_MODELS)
    horizon: Horizon
    levels: Levels = DEFAULT_LEVELS
    groups: Groups = {}


class BacktestReply(BaseModel):
    results: list[SeriesBacktest]
    overall: list[Standing]
    groups: dict[str, list[SeriesBacktest]] | None = Field(
        default=None, description="By their name."
    )


class StoredBacktestRequest(FoldOptions):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"horizon": 3, "windows": 4, "models": [{"type": "drift"}]}]
        }
    )

    models: list[ModelSpec] = Field(
        default=[], max_length=MOST_MODELS, description="Rivals, which follow the stored model."
    )
    horizon: Horizon | None = Field(default=None, description="By default, the model's.")
    levels: Levels | None = Field(default=None, description="By default, the model's.")


class StoredBacktest(Run):
    """A run, and once it has done every series, a page of their results."""

    options: StoredBacktestRequest
    overall: list[Standing] | None = Field(
        description="Over all series. Only on the first page, and not when ids are asked for."
    )
    results: list[SeriesBacktest]
    next: str | None
