from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInput
from app.services.cron import check, next_tick

MINUTE = timedelta(minutes=1)
CHANGES = [
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("America/Santiago", "2023-09-03T04:00Z"),  # At midnight.
    ("America/Santiago", "2023-04-02T03:00Z"),
    ("Australia/Lord_Howe", "2023-09-30T15:30Z"),  # By half an hour.
    ("Australia/Lord_Howe", "2023-04-01T15:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),  # By a whole day.
]


def watch_the_clock(minutes, hours, zone, after):
    """The next tick, found as a cron daemon would: by looking at the wall once a minute."""
    moment, latest = after.replace(second=0) - timedelta(hours=3), None
    while True:
        wall = moment.astimezone(zone).replace(tzinfo=None)
        latest = latest or wall
        newly_passed = [latest + MINUTE * i for i in range(1, (wall - latest) // MINUTE + 1)]
        walls = [wall] if len(hours) == 24 else newly_passed
        if moment > after and any(w.minute in minutes and w.hour in hours for w in walls):
            return moment
        moment, latest = moment + MINUTE, max(latest, wall)


@settings(max_examples=300)
@given(
    change=st.sampled_from(CHANGES),
    seconds=st.integers(-7_200, 7_200),
    minutes=st.sets(st.sampled_from([0, 1, 15, 30, 59]), min_size=1),
    hours=st.just(range(24)) | st.sets(st.sampled_from([0, 1, 2, 3, 23]), min_size=1),
)
def test_ticks_around_clock_changes_are_those_of_a_watched_clock(change, seconds, minutes, hours):
    zone, after = change[0], datetime.fromisoformat(change[1]) + timedelta(seconds=seconds)
    cron = f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *"
    assert next_tick(cron, zone, after) == watch_the_clock(minutes, hours, ZoneInfo(zone), after)


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("0 6 * * mon-fri", "2027-01-04T06:00Z"),
        ("0 6 * * THU", "2027-01-07T06:00Z"),
        ("0 0 * * 7", "2027-01-03T00:00Z"),
        ("0 0 L * *", "2027-01-31T00:00Z"),
        ("0 0 29 2 *", "2028-02-29T00:00Z"),
        ("0 0 13 * fri", "2027-01-08T00:00Z"),
        ("0 5-5 * * *", "2027-01-03T05:00Z"),
        ("30-30/5 05-5,4 * * *", "2027-01-03T04:30Z"),
        ("0 0 9-9 MAR-3 *", "2027-03-09T00:00Z"),
        ("0 13 * * wed-wed", "2027-01-06T13:00Z"),
        ("0 13 * * 7-sun", "2027-01-03T13:00Z"),
        ("0 13 * * 0-7", "2027-01-02T13:00Z"),
        ("*/20 * * * *", "2027-01-02T12:20Z"),
    ],
)
def test_the_usual_forms_are_read(cron, expected):
    check(cron, "UTC")
    after = datetime(2027, 1, 2, 12, tzinfo=UTC)
    assert next_tick(cron, "UTC", after) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    "cron",
    [
        "",
        "@daily",
        "* * * *",
        "* * * * * *",
        "60 * * * *",
        "R * * * *",
        "*/0 * * * *",
        "0 0 30 2 *",
    ],
)
def test_what_is_not_a_five_field_schedule_is_refused(cron):
    with pytest.raises(InvalidInput) as refusal:
        check(cron, "UTC")
    assert refusal.value.causes[0][0] == "cron"


@settings(max_examples=300)
@given(
    st.lists(
        st.just("*") | st.text("0123459*/,-#lwL", min_size=1, max_size=4), min_size=5, max_size=5
    )
)
def test_any_expression_is_refused_or_has_a_next_tick(fields):
    cron, moment = " ".join(fields), datetime(2027, 1, 2, tzinfo=UTC)
    try:
        check(cron, "Europe/Berlin")
    except InvalidInput:
        return
    assert next_tick(cron, "Europe/Berlin", moment) > moment
