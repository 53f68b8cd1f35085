import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInput
from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline
from app.forecasting.series.typo_guard import Stretch, TypoGuard

DAILY = Timeline("day", 1, 19_000)


def is_refused(stored, *arrivals):
    """`arrivals` are pairs of a series and the positions of its new points."""
    guard = TypoGuard(stored[0], lambda: map(Stretch.of, stored))
    for index, (series, positions) in enumerate(arrivals):
        guard.see(series, np.array(positions), index)
    try:
        guard.check()
    except InvalidInput as error:
        return error.code == "distant_point"
    return False


@pytest.mark.parametrize("timeline", [DAILY, Timeline("month", 3, 600, 1), None])
@given(length=st.integers(1, 300), distance=st.integers(1, 100), is_later=st.booleans())
def test_a_point_is_refused_beyond_thirty_steps_and_a_quarter_of_the_span(
    timeline, length, distance, is_later
):
    series = Series("a", np.ones(length), timeline)
    position = length - 1 + distance if is_later else -distance
    expected = distance > 30 and 4 * distance > length - 1
    assert is_refused([series], (series, [position])) == expected


def test_the_span_is_that_of_all_series_and_of_the_other_new_points():
    short, long = Series("a", np.ones(10), DAILY), Series("b", np.ones(100), DAILY)
    assert not is_refused([short, long], (short, [120]))
    assert not is_refused([short, long], (short, [499]), (long, range(100, 500)))
    assert is_refused([short, long], (long, [*range(100, 500), 600]))
    new = Series("c", np.empty(0), DAILY.shifted(-400))
    assert not is_refused([short, long], (new, range(400)))
    assert is_refused([short, long], (new, range(300)))


def test_a_monthly_point_is_measured_against_daily_series_in_its_own_steps():
    daily, monthly = (
        Series("a", np.ones(100), DAILY),
        Series("b", np.ones(1), Timeline("month", 1, 624, 1)),
    )
    assert not is_refused([daily, monthly], (monthly, [24]))
    assert is_refused([daily, monthly], (monthly, [48]))


def test_points_near_their_own_series_need_no_pass_over_the_dataset():
    series = Series("a", np.ones(10), DAILY)
    guard = TypoGuard(series, pytest.fail)
    guard.see(series, np.array([10, 39]), 0)
    guard.see(Series("new", np.empty(0), DAILY.shifted(10)), np.array([0]), 1)
    assert guard.check() is None
