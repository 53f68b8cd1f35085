"""Time, against pandas' offsets."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInput
from app.forecasting.series.frequency import parse_frequency, period_labels
from app.forecasting.series.times import Times, parse_times, to_clock, to_utc
from app.schemas.series import SeriesInput, stored_series
from app.settings import Limits

LIMITS = Limits()
DATED = (
    "D 2D B W-MON W-THU 2W-SUN 4W-FRI SMS SME MS ME 2MS BMS BME "
    "QS QE QS-FEB QE-MAY BQE YS YE YS-JUL YE-JUN"
)
TIMED = "s 10s min 15min 30min h 2h 6h 12h 36h"
ZONES = [
    None,
    "UTC",
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "America/Santiago",
]
days = st.dates(pd.Timestamp("1950-01-01").date(), pd.Timestamp("2036-01-01").date())
near_changes = st.sampled_from(
    ["2024-03-09", "2024-03-30", "2024-04-06", "2024-10-26", "2024-11-02"]
)


def series(values=None, **fields):
    values = values or [1.0] * len(fields.get("timestamps", [0]))
    return SeriesInput(values=values, **fields).to_series(LIMITS)


def labels(index, alias):
    return [m.isoformat() if alias in TIMED.split() else str(m.date()) for m in index]


def following(timestamps, count=2, **fields):
    made = series(timestamps=timestamps.split(), **fields)
    return " ".join(made.timestamps(len(made.values), count))


@st.composite
def ranges(draw, length):
    alias = draw(st.sampled_from([*DATED.split(), *TIMED.split()]))
    if alias in DATED.split():
        return alias, None, pd.date_range(draw(days), periods=length, freq=alias)
    zone = draw(st.sampled_from(ZONES))
    start = f"{draw(near_changes)}T{draw(st.integers(4, 22)):02}:00"
    return alias, zone, pd.date_range(start, periods=length, freq=alias, tz=zone)


@settings(max_examples=300)
@given(ranges(40))
def test_start_and_frequency_give_pandas_range(case):
    alias, zone, index = case
    made = series(start=index[0].tz_localize(None).isoformat(), frequency=alias, timezone=zone)
    assert list(made.timestamps(0, 40)) == labels(index, alias)
    assert pd.date_range(index[0], periods=40, freq=made.timeline.frequency).equals(index)


@settings(max_examples=400)
@given(ranges(40), st.sets(st.integers(1, 28), max_size=4), st.randoms(use_true_random=False))
def test_shuffled_timestamps_with_gaps_go_on_as_pandas_would(case, absent, random):
    alias, zone, index = case
    kept = [n for n in range(30) if n not in absent]
    random.shuffle(kept)
    made = series(kept, timestamps=labels(index[kept], alias), timezone=zone)
    assert list(made.timestamps(0, 40)) == labels(index, alias)
    np.testing.assert_equal(made.values, [np.nan if n in absent else n for n in range(30)])
    again = SeriesInput(**stored_series(made) | {"values": [0] * 30}).to_series(LIMITS)
    assert again.timeline == made.timeline


ANCHORED = (
    "B 2B W-WED ME QE QE-MAY 2QE-JAN YE YE-JUN BME BMS BQE BQS-FEB QS-FEB YS-JUL SMS SME SMS-15 "
    "SME-15 SMS-20 HYE HYS-JUL BHYE-MAR"
)


@settings(max_examples=400)
@given(days, st.sampled_from(ANCHORED.split()))
def test_an_alias_that_names_a_day_moves_the_start_to_it(day, alias):
    made = series(start=str(day), frequency=alias)
    assert list(made.timestamps(0, 5)) == labels(pd.date_range(day, periods=5, freq=alias), alias)


@pytest.mark.parametrize(
    ("start", "alias", "expected"),
    [
        ("2024-01-31", "M", "2024-01-31 2024-02-29 2024-03-31"),
        ("2024-01-01", "M", "2024-01-01 2024-02-01 2024-03-01"),
        ("2023-01-30", "M", "2023-01-30 2023-02-28 2023-03-30"),
        ("2024-02", "Q", "2024-02-01 2024-05-01 2024-08-01"),
        ("2024-01-01", "QS-FEB", "2024-02-01 2024-05-01 2024-08-01"),
        ("1700", "Y", "1700-01-01 1701-01-01 1702-01-01"),
        ("2024-01-03", "W", "2024-01-03 2024-01-10 2024-01-17"),
    ],
)
def test_the_anchor_comes_from_the_start(start, alias, expected):
    assert " ".join(series(start=start, frequency=alias).timestamps(0, 3)) == expected


@pytest.mark.parametrize(
    ("timestamps", "expected"),
    [
        ("2023-02-01 2023-03-01", "2023-04-01 2023-05-01"),
        ("2023-01-31 2023-02-28", "2023-03-31 2023-04-30"),
        ("2023-01-09 2023-02-06 2023-03-06", "2023-04-03 2023-05-01"),
        ("2023-03-20 2023-04-19 2023-05-19 2023-06-18", "2023-07-18 2023-08-17"),
        ("2022-11-30 2022-12-30 2023-01-30", "2023-02-28 2023-03-30"),
        ("2023-01-02 2023-04-03 2023-07-03 2023-10-02 2024-01-01", "2024-04-01 2024-07-01"),
        ("2023-06-30 2023-09-29 2023-12-29 2024-03-29", "2024-06-28 2024-09-30"),
        ("2024-01-04 2024-01-05 2024-01-08", "2024-01-09 2024-01-10"),
        (
            "2024-01-01 2024-01-03 2024-01-06 2024-01-08 2024-01-11 2024-01-13",
            "2024-01-14 2024-01-15",
        ),
        ("2024-03-29T23:00Z 2024-03-30T23:00Z 2024-03-31T22:00Z", "2024-04-01 2024-04-02"),
    ],
)
def test_few_timestamps_are_enough(timestamps, expected):
    assert following(timestamps) == expected


@pytest.mark.parametrize("alias", ["1h30min", "1.5h", "15 min", "1D12h", "0.5D", "100000s"])
def test_any_duration_that_pandas_takes_is_a_frequency(alias):
    made, index = series(start="2024-01-01", frequency=alias), pd.date_range("2024", None, 3, alias)
    assert list(made.timestamps(0, 3)) == [moment.isoformat() for moment in index]
    assert series(start="2024-01-01", frequency=made.timeline.frequency).timeline == made.timeline


@pytest.mark.parametrize("alias", ["D", "3D", "7D", "W", "2W-WED", "B", "SMS", "MS", "QE", "6h"])
def test_times_fall_into_the_periods_that_pandas_resamples_to(alias):
    index = pd.date_range("2023-02-14 07:00", periods=900, freq="5h", unit="us")
    counts = pd.Series(1, index).resample(alias).sum()
    found = period_labels(Times(index.asi8), parse_frequency(alias)).clock.view("M8[us]")
    np.testing.assert_equal(found, counts.index.repeat(counts).to_numpy())


@pytest.mark.parametrize("alias", ["M", "Q", "Q-DEC", "Q-JAN", "Y", "Y-JUN"])
def test_times_fall_into_pandas_periods_which_are_named_by_their_start(alias):
    index = pd.date_range("2023-02-14", periods=90, freq="9D", unit="us")
    found = period_labels(Times(index.asi8), parse_frequency(alias)).clock.view("M8[us]")
    np.testing.assert_equal(found, index.to_period(alias).start_time.to_numpy())


def test_an_old_offset_keeps_its_seconds():
    index = pd.date_range("1960", periods=2, freq="h", tz="Africa/Monrovia")
    made = series(start="1960", frequency="h", timezone="Africa/Monrovia")
    assert list(made.timestamps(0, 2)) == labels(index, "h")
    assert following(" ".join(labels(index, "h")), 1) == "1960-01-01T02:00:00-00:44:30"


def test_readings_that_kept_to_the_clock_go_on_doing_so():
    found = following(
        "2024-03-30T18:00 2024-03-31T00:00 2024-03-31T06:00", timezone="Europe/Berlin"
    )
    assert found == "2024-03-31T12:00:00+02:00 2024-03-31T18:00:00+02:00"


@pytest.mark.parametrize(
    ("zone", "skipped", "expected"),
    [
        ("Europe/Berlin", "2024-03-31T02:30", "2024-03-31T03:30"),
        ("Australia/Lord_Howe", "2024-10-06T02:00", "2024-10-06T02:30"),
        ("Pacific/Chatham", "2024-09-29T02:45", "2024-09-29T03:45"),
        ("Antarctica/Troll", "2024-03-31T01:00", "2024-03-31T03:00"),
    ],
)
def test_a_skipped_time_moves_forward_as_far_as_the_clocks_did(zone, skipped, expected):
    utc = to_utc(parse_times([skipped]).clock, zone)
    assert Times(to_clock(utc, zone)).label(0) == expected


def test_one_stray_day_does_not_hide_the_ends_of_quarters():
    days = [*pd.date_range("2020", periods=11, freq="QE").strftime("%Y-%m-%d"), "2022-12-09"]
    assert following(" ".join(days)) == "2023-03-31 2023-06-30"


def test_a_repeated_hour_without_offsets_is_placed_by_its_order():
    hours = [f"2024-10-27T0{hour}:00" for hour in (3, 2, 2, 1)]
    assert series([4, 3, 2, 1], timestamps=hours, timezone="Europe/Berlin").values.tolist() == [
        1,
        2,
        3,
        4,
    ]


def test_a_local_date_keeps_its_day_when_the_offset_changes():
    timeline = series(timestamps=["2024-03-29T00:00+01:00", "2024-03-30T00:00+01:00"]).timeline
    assert timeline.positions(parse_times(["2024-04-01T00:00+02:00"])).tolist() == [3]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"timestamps": ["2024-01-01", "2024-01-02", "2024-01-02"]}, "duplicate_timestamp"),
        ({"timestamps": ["2024-01-01", "2024-01-08", "2024-01-17"]}, "irregular_timestamps"),
        ({"timestamps": ["2024-01-05", "2024-01-06"], "frequency": "B"}, "irregular_timestamps"),
        ({"timestamps": ["2024-01-01"]}, "unknown_frequency"),
        ({"timestamps": ["2024-02-30", "2024-03-01"]}, "invalid_timestamp"),
        ({"timestamps": ["2024-01-01T00:00Z", "2024-01-01T01:00"]}, "invalid_timestamp"),
        (
            {"start": "2024-03-31T02:30", "frequency": "h", "timezone": "Europe/Berlin"},
            "invalid_timestamp",
        ),
        ({"start": "2024-01-01", "frequency": "99999Y"}, "invalid_timestamp"),
        ({"start": "2024-01-01", "frequency": "monthly"}, "invalid_frequency"),
        ({"start": "2024-01-01", "frequency": "D", "timezone": "Europe"}, "invalid_timezone"),
        ({"start": "2024-01-01", "frequency": "D", "timezone": "localtime"}, "invalid_timezone"),
        ({"start": "2024-01-01", "frequency": "0h"}, "invalid_frequency"),
        ({"start": "2024-01-01", "frequency": "999999999999999h"}, "invalid_frequency"),
    ],
)
def test_bad_time_is_refused(fields, code):
    with pytest.raises(InvalidInput) as caught:
        series(**fields)
    assert caught.value.code == code


odd_times = st.one_of(
    st.datetimes().map(lambda moment: moment.isoformat()),
    st.from_regex(
        r"(0000|0001|1677|2024|9999)(-(01|12)(-(01|31)(T(00|23):30(Z|[+-]14:00)?)?)?)?",
        fullmatch=True,
    ),
    st.text("0123456789-T:.\n ", max_size=30),
)


@settings(max_examples=600)
@given(
    st.lists(odd_times, min_size=1, max_size=3),
    st.sampled_from([None, "us", "h", "6h", "D", "B", "SMS", "M", "BYE", "99999W"]),
    st.sampled_from(ZONES),
    st.booleans(),
)
def test_any_time_is_either_placed_or_refused(texts, alias, zone, as_start):
    fields = {"start": texts[0]} if as_start else {"timestamps": texts}
    try:
        made = series(frequency=alias, timezone=zone, **fields)
        found = made.timestamps(len(made.values) - 1, 3) if made.timeline else ()
    except InvalidInput:
        return
    assert len(set(found)) == len(found)


def test_the_hard_cases_of_time(outside_data):
    cases = json.loads((outside_data / "hard-series.json").read_text())
    for case in (case for case in cases if "timestamps" in case["series"]):
        if "refused" in case["expect"]:
            with pytest.raises(InvalidInput, match=case["expect"]["refused"] or "."):
                series(**case["series"])
        else:
            made = series(**case["series"])
            found = made.timestamps(len(made.values), case["horizon"])
            assert list(found) == case["expect"]["timestamps"]
