"""Finding the time zone of timestamps whose UTC offset changes."""

from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from app.forecasting.series.timeline import Timeline
from app.forecasting.series.times import SECOND, Times, to_clock

# Many zones change their clocks together, so these well-known ones stand for the rest.
_PREFERRED = (
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland"),
)
_MOST_CHANGES = 8  # That are looked at before a zone is checked against every timestamp.
_YEAR_1900, _YEAR_2200 = -2_208_988_800, 7_258_118_400


def local_zone(times: Times) -> str | None:
    """The times' zone or, if they only have offsets and those change, a zone that gives them all.

    With one fixed offset, a daily pattern would seem to move by an hour at each change.
    """
    if times.utc is None or not _is_an_offset(times.zone):
        return times.zone
    if not np.ptp(offsets := times.clock - times.utc):
        return times.zone
    order = times.utc.argsort()
    changes = np.flatnonzero(np.diff(offsets[order]))[-_MOST_CHANGES:]
    around = order[np.concatenate([changes, changes + 1])]
    seconds = (times.utc[around] // SECOND).clip(_YEAR_1900, _YEAR_2200)
    for zone in _zones_with(tuple(zip(seconds.tolist(), offsets[around].tolist(), strict=True))):
        if (to_clock(times.utc, zone) == times.clock).all():
            return zone
    return times.zone


def zone_after(timeline: Timeline, last: int, later: Times) -> str | None:
    """The zone of a series with a fixed offset, if `later` times show that its clocks changed."""
    is_fixed = timeline.unit == "elapsed" and _is_an_offset(timeline.zone)
    if not is_fixed or later.utc is None or later.zone == timeline.zone:
        return None
    clock = np.append(timeline.clock(last, 1), later.clock)
    utc = np.append(timeline.shifted(last).origin, later.utc)
    zone = local_zone(Times(clock, utc, timeline.zone))
    return None if _is_an_offset(zone) else zone


def _is_an_offset(zone: str | None) -> bool:
    return zone is not None and zone.startswith(("+", "-"))


@cache
def _all_zones() -> list[ZoneInfo]:
    names = sorted(name for name in available_timezones() if "/" in name)
    return [ZoneInfo(name) for name in dict.fromkeys([*_PREFERRED, *names])]


@lru_cache(maxsize=256)
def _zones_with(offsets: tuple[tuple[int, int], ...]) -> list[str]:
    """The zones that have these offsets, in microseconds, at these seconds since 1970."""
    wanted = [(datetime.fromtimestamp(at, UTC), timedelta(microseconds=by)) for at, by in offsets]
    return [
        zone.key
        for zone in _all_zones()
        if all(moment.astimezone(zone).utcoffset() == offset for moment, offset in wanted)
    ]
