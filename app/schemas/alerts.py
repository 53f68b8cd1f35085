"""Alerts: rules that are judged after each run, and the series that they fire for."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from app.forecasting.models.spec import Bound
from app.forecasting.results import Notice
from app.forecasting.series.attributes import MAX_ATTRIBUTES, Attributes, is_chosen
from app.schemas.common import GroupName, Horizon, Label, Level, Resource

MAX_ALERTS = 100  # For one model.
MAX_LISTED = 1_000  # The series in one message.
DEFAULT_PROBABILITY = 0.5

ALERT_EXAMPLES: dict[str, Any] = {
    "A threshold": {"value": {"above": 200, "within": 3, "probability": 0.5}},
    "Surprising new points": {"value": {"anomaly": 99}},
}


def _is_a_fraction(probability: float) -> float:
    if 1 < probability <= 100:
        raise ValueError(f"it is a fraction, so write {probability / 100:g} for {probability:g}%")
    if not 0 < probability <= 1:
        raise ValueError(f"expected a fraction above 0 and up to 1, got {probability:g}")
    return probability


class AlertRule(Resource):
    """Give one of `above`, `below` and `anomaly`."""

    read_only = frozenset(
        {"model", "name", "run", "skipped", "error", "firing_count", "firing", "next"}
    )

    above: Bound | None = Field(default=None, description="Fire if a series may pass this.")
    below: Bound | None = Field(default=None, description="Fire if a series may fall below this.")
    within: Horizon | None = Field(
        default=None, description="In so many steps. By default, the model's horizon."
    )
    probability: Annotated[float, AfterValidator(_is_a_fraction)] | None = Field(
        default=None, description=f"With at least this chance. By default, {DEFAULT_PROBABILITY}."
    )
    anomaly: Level | None = Field(
        default=None,
        description="Fire on surprising new points. This is the percent chance that a quiet series "
        "does not fire in one run.",
    )
    ids: list[Label] | None = Field(default=None, max_length=10_000, description="Only these.")
    where: dict[Label, Label | list[Label]] | None = Field(
        default=None, max_length=MAX_ATTRIBUTES, description="Only those with these attributes."
    )
    group: GroupName | None = Field(
        default=None, description="For a threshold: watch the model's groups of this name."
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if [self.above, self.below, self.anomaly].count(None) != 2:
            raise ValueError("give exactly one of above, below and anomaly")
        if self.anomaly and (self.within or self.probability or self.group):
            raise ValueError("within, probability and group go with above or below, not anomaly")
        return self

    def watched(self, candidates: Iterable[tuple[int, str, Attributes]]) -> dict[int, str]:
        """From positions, ids and attributes, the ids that the rule is for, by position."""
        ids = None if self.ids is None else set(self.ids)
        return {
            position: series_id
            for position, series_id, attributes in candidates
            if is_chosen(series_id, attributes, ids, self.where)
        }


class Evidence(BaseModel):
    """Why a series fires, as of the last run that could judge it."""

    reason: str
    timestamp: str | None = Field(
        description="Of the surprising point, or by when the threshold is passed with the rule's "
        "probability."
    )
    probability: float | None = Field(default=None, description="Of passing the threshold.")
    position: int | None = Field(default=None, description="Of the surprising point, from 0.")
    value: float | None = None
    lower: float | None = Field(default=None, description="The least value that was no surprise.")
    upper: float | None = None


class Firing(Evidence):
    id: str
    since: datetime
    since_run: int


class Alert(AlertRule):
    """A rule, and the series that it fires for, the newest first."""

    model: str
    name: str
    run: int | None = Field(description="The last run that it was judged on.")
    skipped: int = Field(description="The series that could not be judged then, as failed ones.")
    error: Notice | None = Field(description="Why a later run could not be judged.")
    firing_count: int
    firing: list[Firing]
    next: str | None = Field(description="The `cursor` of the next page of `firing`.")


class AlertChange(BaseModel):
    """The series that began, or ceased, to fire in one run."""

    model: str
    alert: str
    run: int
    rule: AlertRule
    count: int
    series: list[Firing] = Field(description=f"The first {MAX_LISTED:,}.")
