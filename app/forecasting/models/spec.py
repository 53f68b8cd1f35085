"""The options that callers give for a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from app.forecasting.models.history import History
from app.forecasting.models.model import Fit
from app.forecasting.preprocessing.events import (
    MOST_DATES,
    MOST_EVENT_COLUMNS,
    MOST_EVENTS,
    Event,
    Exclusion,
)
from app.forecasting.preprocessing.holidays import check_place
from app.forecasting.preprocessing.transforms import TransformName
from app.settings import Limits

Fill = Literal["none", "last", "zero", "forecast"]
SeasonLength = Annotated[float, Field(ge=1, le=1_000_000)]
Bound = Annotated[float, Field(ge=-1e100, le=1e100)]


class Spec(BaseModel, ABC):
    """The options that every type of model takes."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: ClassVar[str]  # The type, as the console offers it.
    # Shorter series spend most of their time in Python, where threads only slow each other.
    threaded_from: ClassVar[int] = 1_000
    type: Any
    season_length: SeasonLength | Annotated[list[SeasonLength], Field(max_length=4)] | None = Field(
        default=None,
        description="Steps in a season, or in each of several; 1 for none. If omitted, it comes "
        "from the frequency, else from the data.",
    )
    transform: TransformName = "none"
    floor: Bound | None = Field(default=None, description="No forecast or bound is lower.")
    ceiling: Bound | None = Field(default=None, description="No forecast or bound is higher.")
    exclude: list[Exclusion] = Field(
        default=[], max_length=MOST_DATES, description="Times to treat as gaps."
    )

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.floor is not None and self.ceiling is not None and self.floor > self.ceiling:
            raise ValueError(f"floor ({self.floor:g}) is above ceiling ({self.ceiling:g})")
        return self

    def useful_threads(self, lengths: Sequence[int], available: int) -> int:
        return available if sum(lengths) >= self.threaded_from * len(lengths) else 1

    def check_size(self, limits: Limits) -> None:
        """Refuse a spec that is over a limit whatever the series."""

    @abstractmethod
    def fit(self, history: History) -> Fit: ...


class RegressionSpec(Spec):
    """The options of the types that take regressors."""

    holidays: str | None = Field(
        default=None,
        max_length=40,
        description="A country or region whose public holidays become regressors: US, DE-BY.",
    )
    events: list[Event] = Field(
        default=[], max_length=MOST_EVENTS, description="Your own recurring days, past and future."
    )
    fill_future_regressors: Fill = Field(
        default="none",
        description="Where future values are missing: refuse, repeat the last, take zero, or "
        "forecast them.",
    )

    @field_validator("events")
    @classmethod
    def _events_are_few_enough(cls, events: list[Event]) -> list[Event]:
        if (count := sum(1 + event.before + event.after for event in events)) > MOST_EVENT_COLUMNS:
            raise ValueError(
                f"the events and the steps around them are {count} effects, over the limit of "
                f"{MOST_EVENT_COLUMNS}"
            )
        return events

    @field_validator("holidays")
    @classmethod
    def _place_is_known(cls, place: str | None) -> str | None:
        if place is not None:
            check_place(place)
        return place
