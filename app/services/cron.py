"""When a five-field cron expression next fires in a time zone."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterBadDateError, CroniterError, croniter

from app.errors import InvalidInput

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
_FORM = "five fields (minute, hour, day of month, month, day of week), such as '30 2 * * *'"
# croniter also has fields that are drawn at random, on which replicas would disagree.
_FIELD = re.compile(r"(?![rh])[a-z0-9*/#-]+(,(?![rh])[a-z0-9*/#-]+)*", re.IGNORECASE | re.ASCII)
_RANGE = re.compile(r"\b(\w+)-(\w+)(?:/0*[1-9][0-9]*)?\b")
_SUNDAY_TO_SUNDAY = re.compile(r"\b0*7-(0+|sun)(/0*[1-9][0-9]*)?\b", re.IGNORECASE)
_NUMBERS = {
    name: str(number).lstrip("0") for names in croniter.ALPHACONV for name, number in names.items()
}


@cache
def _zone_names() -> set[str]:
    return available_timezones() - {"localtime"}


def check(cron: str, timezone: str) -> None:
    if timezone not in _zone_names():
        message = f"Expected an IANA time zone such as 'Europe/Berlin', got {timezone!r}."
        raise InvalidInput(message, location="timezone")
    fields = cron.split()
    if len(fields) != 5 or not cron.isprintable() or not all(map(_FIELD.fullmatch, fields)):
        raise InvalidInput(f"Expected {_FORM}, got {cron!r}.", location="cron")
    try:
        next_tick(cron, timezone, datetime.now(UTC))
    except CroniterBadDateError as error:
        message = f"{cron!r} names no date that exists. Check its day and month."
        raise InvalidInput(message, location="cron") from error
    except (CroniterError, ValueError) as error:
        raise InvalidInput(f"Expected {_FORM}, got {cron!r}: {error}", location="cron") from error


def next_tick(cron: str, timezone: str, after: datetime) -> datetime:
    """The first tick later than `after`, in UTC.

    At clock changes this does as Vixie cron does. A schedule for every hour follows real time.
    One for certain hours fires only the first time round in a repeated hour, and as the clocks
    jump if its time is skipped.
    """
    zone, cron = ZoneInfo(timezone), _without_equal_ranges(cron)
    hours = croniter(cron).expanded[1]
    is_hourly = hours == ["*"] or len(hours) == 24
    # Around a change, wall times are not in the order of real time. So begin at the earliest
    # that could lie ahead, and go on until none can come sooner than the best so far.
    offsets = [(after + shift).astimezone(zone).utcoffset() or timedelta() for shift in (-DAY, DAY)]
    start = after.astimezone(UTC).replace(tzinfo=None) + min(offsets)
    walls, best = croniter(cron, start), None
    while True:
        ticks = _moments(walls.get_next(datetime), zone, is_hourly)
        ahead = [tick for tick in ticks if tick > after]
        best = min([*ahead, best] if best else ahead, default=None)
        if best and ticks and ticks[0] >= best:
            return best


def _without_equal_ranges(cron: str) -> str:
    """In cron, `5-5` is just 5. croniter would read it as every value of its field."""

    def shortened(match: re.Match[str]) -> str:
        first, last = (_NUMBERS.get(end.lower(), end.lstrip("0")) for end in match.groups())
        return match[1] if first == last else match[0]

    *others, weekdays = (_RANGE.sub(shortened, field) for field in cron.split())
    return " ".join([*others, _SUNDAY_TO_SUNDAY.sub("0", weekdays)])


def _moments(wall: datetime, zone: ZoneInfo, is_hourly: bool) -> list[datetime]:
    """The moments, in order, at which a tick for this wall time fires."""
    while True:
        first, second = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        if first <= second:
            return [first, second] if is_hourly else [first]
        if is_hourly:  # The clocks skip this time.
            return []
        wall += MINUTE
