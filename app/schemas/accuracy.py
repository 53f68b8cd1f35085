"""How issued forecasts compare with the actuals that came later."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from app.forecasting.arrays import Number


class Errors(TypedDict):
    mae: Number
    rmse: Number
    mase: Annotated[Number, Field(description="Leaves out series whose past has no scale.")]
    bias: Annotated[Number, Field(description="The mean of forecast less actual.")]


class Score(Errors):
    count: Annotated[int, Field(description="How many forecast points have an actual.")]
    coverage: Annotated[
        dict[str, Number],
        Field(description="By nominal level, the share of actuals that fell inside the interval."),
    ]
    seasonal_naive: Annotated[Errors, Field(description="Its errors on the same points.")]


class StepScore(Score):
    step: int


class SeriesScore(Score):
    id: str


class Accuracy(TypedDict):
    runs: Annotated[int, Field(description="How many runs were looked at.")]
    overall: Score
    by_step: list[StepScore]
    worst_series: Annotated[list[SeriesScore], Field(description="Paged, highest MASE first.")]
    next: str | None
