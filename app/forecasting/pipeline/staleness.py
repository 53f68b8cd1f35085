"""Warnings for series whose data stops short of the others'."""

from app.forecasting.results import Notice, notice
from app.forecasting.series.ends import DataEnds
from app.forecasting.series.timeline import Timeline


def lag_warnings(ends: DataEnds, timeline: Timeline | None, length: int) -> list[Notice]:
    """For a series that has `length` stored points."""
    if timeline is None or not (lag := ends.lag(timeline, length)):
        return []
    last, latest = timeline.label(length - 1), timeline.label(length + lag - 1)
    if not ends.zeros(timeline, length):
        message = (
            f"The series stops at {last}, but others reach {latest}. Send its newer points, or "
            "mark it `ended`."
        )
        return [notice("stale", message)]
    if ends.share_behind <= 0.5:
        return []
    message = (
        f"{ends.share_behind:.0%} of the series have no value for the latest period, so a file "
        f"may be missing. This one counts as zero after {last}, up to {latest}."
    )
    return [notice("mostly_absent", message)]
