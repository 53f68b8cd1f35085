"""Refreshing on a schedule."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.schemas.common import Resource
from app.schemas.runs import Mode, PullFirst


class ScheduleRequest(Resource):
    read_only = frozenset({"model", "next_run_at", "last_run_at"})
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"cron": "30 2 * * *", "timezone": "Europe/Berlin"}]}
    )

    cron: str = Field(
        max_length=500, description="Five fields: minute, hour, day of month, month, day of week."
    )
    timezone: str = Field(default="UTC", max_length=100, description="An IANA name.")
    mode: Mode = "auto"
    pull: PullFirst = None
    paused: bool = False


class Schedule(BaseModel):
    model: str
    cron: str
    timezone: str
    mode: Mode
    pull: PullFirst
    paused: bool
    next_run_at: datetime | None = Field(description="In UTC. Null while it is paused.")
    last_run_at: datetime | None = Field(description="When it last started a run.")
