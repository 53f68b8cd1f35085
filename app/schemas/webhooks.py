"""Telling an application that a run has ended, or that an alert has changed."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, HttpUrl

from app.schemas.alerts import AlertChange
from app.schemas.common import Body
from app.schemas.runs import Run

EventType = Literal["run.succeeded", "run.failed", "run.cancelled", "alert.fired", "alert.resolved"]


class WebhookRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"url": "https://your-app.invalid/forecasts"}]}
    )

    url: HttpUrl
    rotate_secret: bool = Field(default=False, description="Make a new secret for the same URL.")


class Webhook(BaseModel):
    model: str
    url: str
    disabled: bool = Field(description="The receiver answered 410. Setting it again enables it.")


class WebhookWithSecret(Webhook):
    secret: str | None = Field(
        description="Shown only when it is made: for a new URL or on request."
    )


class Event(BaseModel):
    """What a receiver is sent."""

    type: EventType
    timestamp: datetime
    data: Run | AlertChange = Field(description="The run, or for an alert what changed.")


class Delivery(BaseModel):
    message_id: str = Field(description="The `webhook-id` header, the same in every attempt.")
    type: EventType
    run: int
    attempt: int
    attempted_at: datetime
    succeeded: bool
    status_code: int | None
    error: str | None
    next_attempt_at: datetime | None
