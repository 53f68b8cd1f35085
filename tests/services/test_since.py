import pytest

from app.forecasting.series.frequency import timeline_from_start
from app.services.since import pull_start


def start(first, frequency, lookback=3, zone=None, is_grouped=False):
    """For a series of ten points, beside one that ended earlier."""
    timeline = timeline_from_start(first, frequency, zone)
    since = pull_start([(timeline, 2), (timeline, 10)], lookback, is_grouped=is_grouped)
    return since and since.isoformat()


@pytest.mark.parametrize(
    ("first", "frequency", "expected"),
    [
        ("2024-01-01T00:00", "h", "2024-01-01T06:00:00"),
        ("2024-01-01", "D", "2024-01-07T00:00:00"),
        ("2024-01-01", "B", "2024-01-09T00:00:00"),
        ("2024-01-01", "W-MON", "2024-02-12T00:00:00"),
        ("2024-01-15", "SME", "2024-04-01T00:00:00"),
        ("2024-01-01", "MS", "2024-07-01T00:00:00"),
        ("2024-01-31", "ME", "2024-07-01T00:00:00"),
        ("2024-01-31", "BME", "2024-07-01T00:00:00"),  # June's last business day is the 28th.
        ("2024-03-31", "QE", "2025-07-01T00:00:00"),
        ("2000-12-31", "YE", "2006-01-01T00:00:00"),
    ],
)
def test_it_is_the_start_of_the_period_three_steps_before_the_end(first, frequency, expected):
    assert start(first, frequency) == expected


def test_weeks_that_the_reader_summed_are_named_by_their_last_day():
    assert start("2024-01-07", "W-SUN", is_grouped=True) == "2024-02-12T00:00:00"


def test_days_begin_at_midnight_in_the_datasets_zone():
    assert start("2024-03-27", "D", zone="Europe/Berlin") == "2024-04-02T00:00:00+02:00"


def test_a_duration_is_rounded_up_to_whole_steps():
    assert start("2024-01-01", "D", "36h") == "2024-01-08T00:00:00"
    assert start("2024-01-01T00:00", "5min", "15m") == "2024-01-01T00:30:00"


def test_a_lookback_beyond_the_calendar_asks_for_everything():
    assert start("2024-01-01", "YS", 1_000_000) is None
