"""The runs of a stored model."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.forecasting.results import Notice
from app.schemas.common import Body
from app.schemas.connections import Publication

RunKind = Literal["forecast", "backtest"]
RunStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Trigger = Literal["request", "schedule"]
Mode = Literal["auto", "advance", "refit", "reselect"]
StageName = Literal["pull", "learn", "forecast", "reconcile", "publish", "alert"]  # In their order.

PullFirst = Annotated[
    bool | None,
    Field(description="Whether to pull first. By default, true if the dataset has a source."),
]

UNFINISHED = ("queued", "running")


class RunRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"mode": "auto"}]})

    mode: Mode = "auto"
    pull: PullFirst = None


class Progress(BaseModel):
    done: int
    total: int


class Run(BaseModel):
    model: str
    number: int
    status: RunStatus
    stage: StageName | None = Field(
        description="The stage that it is in, or in which it failed or was cancelled."
    )
    trigger: Trigger
    mode: Mode
    pull: bool = Field(description="Whether it begins by pulling from the dataset's source.")
    progress: Progress
    counts: dict[str, int] = Field(description="Finished series, by the status of their result.")
    actions: dict[str, int] = Field(description="Finished series, by what was done with them.")
    warnings: dict[str, int] = Field(description="Once it has ended: series, by warning code.")
    publication: Publication | None = Field(description="Null unless it went to a destination.")
    error: Notice | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
