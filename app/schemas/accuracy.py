"""How issued forecasts compare with the actuals that came later."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from app.forecasting.evaluation.accuracy import Score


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
