import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.forecasting.series.frequency import timeline_from_start
from app.forecasting.series.merging import Observations, merge
from app.forecasting.series.series import Series
from app.forecasting.series.times import parse_times
from app.settings import Limits

LIMITS = Limits()
POINTS = st.dictionaries(st.integers(0, 30), st.sampled_from([None, 1.0, 2.0, 3.0]), min_size=1)


@given(st.sampled_from(["h", "D", "B", "W", "SMS", "MS", "ME", "QE"]), st.lists(POINTS, max_size=4))
def test_merging_is_updating_a_dictionary_of_points(frequency, batches):
    grid = timeline_from_start("2024-01-01", frequency, None)
    labels, expected = grid.labels(0, 31), {10: 1.0, 11: 2.0}
    series = Series("a", np.array([1.0, 2.0]), grid.shifted(10))
    for points in batches:
        times, values = (
            parse_times([labels[i] for i in points]),
            np.array([*points.values()], float),
        )
        first, last = min(expected), max(expected)
        is_past_changed = any(
            i < first or (i <= last and expected.get(i) != value) for i, value in points.items()
        )
        merged = merge(series, Observations("a", times, None, values, {}), LIMITS)
        series, expected = merged.series, expected | points
        span = range(min(expected), max(expected) + 1)
        assert merged.changes_past == is_past_changed
        assert series.timestamps(0, len(series.values)) == tuple(labels[i] for i in span)
        np.testing.assert_equal(series.values, np.array([expected.get(i) for i in span], float))


def test_series_that_get_the_same_times_are_each_merged_by_their_own_start_and_length():
    grid = timeline_from_start("2024-01-01", "D", None)
    new = Observations("a", parse_times(["2024-01-03"]), None, np.array([9.0]), {})
    for start, length, expected in [(0, 2, [1, 1, 9]), (0, 4, [1, 1, 9, 1]), (3, 2, [9, 1, 1])] * 2:
        merged = merge(Series("a", np.ones(length), grid.shifted(start)), new, LIMITS)
        assert merged.series.values.tolist() == expected


def test_the_same_clock_time_at_another_offset_is_another_point():
    series = Series("a", np.ones(3), timeline_from_start("2024-01-01T00:00", "h", "UTC"))
    for offset, expected in [("+00:00", [1, 1, 9]), ("+01:00", [1, 9, 1])]:
        times = parse_times([f"2024-01-01T02:00{offset}"])
        merged = merge(series, Observations("a", times, None, np.array([9.0]), {}), LIMITS)
        assert merged.series.values.tolist() == expected
