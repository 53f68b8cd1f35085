"""Points to add to a dataset."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field

from app.errors import InvalidInput
from app.forecasting.results import Notice
from app.forecasting.series.frequency import timeline_from_start
from app.forecasting.series.merging import Observations
from app.forecasting.series.series import padded
from app.forecasting.series.times import Times, parse_times
from app.forecasting.series.typo_guard import FAR_SHARE, FAR_STEPS
from app.schemas.common import Body
from app.schemas.datasets import Dataset
from app.schemas.series import Numbers, SeriesInput, with_unique_ids
from app.settings import Limits


class ObservationsInput(SeriesInput):
    """Points of one series, placed by `timestamps`, `start` or `offset`."""

    values: Numbers = Field(
        default_factory=lambda: np.empty(0),
        description="null makes the point a gap. Omit them to send regressors alone.",
    )
    offset: int | None = Field(
        default=None,
        ge=0,
        lt=2**31,
        description="For a series without time: the position of the first value, from 0.",
    )

    @property
    def point_count(self) -> int:
        return len(self.values) or max(map(len, (self.regressors or {}).values()), default=0)

    def to_observations(self, limits: Limits) -> Observations:
        self.check(limits)
        times, regressors = self._times(), dict(self.regressors or {})
        if times is not None and self.offset is not None:
            raise InvalidInput("Give either times or an offset, not both.")
        if regressors and not len(self.values) and times is None and self.offset is None:
            raise InvalidInput("Regressors without values need `start`, `timestamps` or `offset`.")
        for name, future in (self.future_regressors or {}).items():
            past = padded(regressors.get(name, future[:0]), self.point_count)
            regressors[name] = np.concatenate([past, future])
        return Observations(
            self.id or "",
            times,
            self.offset,
            self.values,
            regressors,
            self.frequency,
            self.attributes,
        )

    def _times(self) -> Times | None:
        if self.timestamps:
            return parse_times(self.timestamps, self.timezone)
        if self.start is None:
            return None
        if self.frequency is None:
            return parse_times([self.start], self.timezone)
        # A frequency can move the start, as it does in an upload.
        timeline = timeline_from_start(self.start, self.frequency, self.timezone)
        return parse_times(timeline.labels(0, 1), timeline.zone)


class ObservationsRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"series": [{"id": "sku-1", "start": "2024-01-01", "values": [148, 151, 170]}]}
            ]
        }
    )

    series: Annotated[
        list[ObservationsInput],
        Field(min_length=1, fail_fast=True),
        AfterValidator(with_unique_ids),
    ]


class AppendOptions(Body):
    model_config = ConfigDict(frozen=True)

    dry_run: bool = Field(default=False, description="Say what would change, and store nothing.")
    allow_gap: bool = Field(
        default=False,
        description=f"Accept points that lie beyond the dataset's span by over {FAR_STEPS} steps "
        f"and by over {FAR_SHARE:.0%} of that span. Otherwise they are refused as likely typos.",
    )


DEFAULT_APPEND = AppendOptions()


class ObservationsReply(Dataset):
    """The dataset with the observations in it, and what they changed."""

    series_added: int
    points_added: int
    points_corrected: int
    warnings: list[Notice]
    dry_run: bool = Field(description="If so, nothing was stored.")
