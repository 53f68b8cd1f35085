import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInput
from app.forecasting.series.frequency import timeline_from_start
from app.forecasting.series.removal import without_points
from app.forecasting.series.series import Series

BOUNDS = st.sampled_from(
    [None, "2023", "2024-01", "2024-01-30", "2024-02", "2024-02-01", "2024-02-01T06:00:00"]
)


@given(start=BOUNDS, end=BOUNDS)
def test_bounds_choose_what_a_pandas_slice_does(start, end):
    index = pd.date_range("2024-01-29", periods=20, freq="6h")
    reference = pd.Series(np.arange(20.0), index)
    series = Series("a", reference.to_numpy().copy(), timeline_from_start("2024-01-29", "6h", None))
    reference.loc[start:end] = np.nan
    if reference.isna().all():
        with pytest.raises(InvalidInput, match="no value"):
            without_points(series, start, end)
        return
    reference = reference.loc[reference.first_valid_index() : reference.last_valid_index()]
    left = without_points(series, start, end)
    np.testing.assert_equal(left.values, reference.to_numpy())
    assert left.timestamp(0) == reference.index[0].isoformat()


def test_an_offset_tells_the_two_occurrences_of_a_repeated_hour_apart():
    series = Series(
        "a", np.arange(5.0), timeline_from_start("2024-10-27T00:00", "h", "Europe/Berlin")
    )
    second = "2024-10-27T02:00:00+01:00"
    np.testing.assert_equal(without_points(series, second, second).values, [0, 1, 2, np.nan, 4])


def test_the_regressors_of_a_removed_end_become_the_future_up_to_their_first_gap():
    price = np.array([1, 2, 3, np.nan, 5])
    series = Series("a", np.array([1, 2, 3, np.nan, 5]), None, {"price": price})
    left = without_points(series, "2", None)
    assert (left.values.tolist(), left.regressors["price"].tolist()) == ([1, 2], [1, 2, 3])
    with pytest.raises(InvalidInput, match="expected a position"):
        without_points(series, "2024-01-01", None)
