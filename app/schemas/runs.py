"""The runs of a stored model."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.forecasting.results import Notice
from app.schemas.common import Body

RunKind = Literal["forecast", "backtest"]
RunStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Trigger = Literal["request", "schedule"]
Mode = Literal["auto", "advance", "refit", "reselect"]
StageName = Literal["pull", "learn", "forecast", "reconcile", "publish"]  # In their order.

UNFINISHED = ("queued", "running")


class RunRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"mode": "auto"}]})

    mode: Mode = "auto"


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
    progress: Progress
    counts: dict[str, int] = Field(description="Finished series, by the status of their result.")
    actions: dict[str, int] = Field(description="Finished series, by what was done with them.")
    error: Notice | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
