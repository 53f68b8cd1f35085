"""Kernels that stand in for a NumPy call give what that call gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from app.forecasting.kernels import known
from app.forecasting.kernels.profiles import add_profile, shrink, shrunk_by_sums
from app.forecasting.kernels.ridge import PRIOR_DEVIATION, ridge_on_lags
from app.forecasting.kernels.robust import median

with_gaps = st.lists(st.integers(-9, 9) | st.just(np.nan), min_size=1, max_size=60).map(
    lambda numbers: np.array(numbers, float)
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, for nothing but gaps.
@given(with_gaps)
def test_the_summaries_skip_the_gaps(values):
    ours = [median(values), known.known_mean(values), *known.extremes(values)]
    assert_allclose(ours, [f(values) for f in (np.nanmedian, np.nanmean, np.nanmin, np.nanmax)])
    assert known.count_known(values) == np.isfinite(values).sum()


@given(with_gaps.filter(lambda values: np.isfinite(values).any()), st.integers(1, 70))
def test_the_latest_values_are_counted_without_the_gaps(values, count):
    positions = np.flatnonzero(np.isfinite(values))
    assert known.start_of_latest(values, count, len(values)) == positions[-count:][0]


@pytest.mark.parametrize("size", [2, 3, 7, 12, 52])
def test_the_transform_by_sums_is_the_fast_one(size):
    rows = np.random.default_rng(size).normal(size=(5, size))
    rows[0] *= 10
    assert_allclose(shrunk_by_sums(rows), np.fft.irfft(shrink(np.fft.rfft(rows)), size), atol=1e-12)


@pytest.mark.parametrize(("size", "period"), [(7, 7.0), (52, 52.18), (365, 8_766.0)])
def test_a_profile_repeats_along_straight_lines(size, period):
    shape, total = np.random.default_rng(0).normal(size=size), np.zeros(20_000)
    add_profile(total, shape, period)
    expected = np.interp(np.arange(20_000), np.arange(size) * period / size, shape, period=period)
    assert_allclose(total, expected, atol=1e-9)


def test_the_ridge_regression_is_least_squares_with_a_prior():
    rng, lags = np.random.default_rng(0), np.array([1, 2, 7])
    values, weights = rng.normal(size=107), rng.random(100)
    rows = values[np.arange(7, 107)[:, np.newaxis] - lags] * weights[:, np.newaxis]
    targets, ours = values[7:] * weights, ridge_on_lags(values, lags, weights)
    noise = np.sqrt(np.sum((targets - rows @ ours) ** 2) / (weights @ weights))
    augmented = np.vstack([rows, noise / PRIOR_DEVIATION * np.eye(3)])
    assert_allclose(ours, np.linalg.lstsq(augmented, np.r_[targets, 0, 0, 0])[0], rtol=1e-3)
    assert_array_equal(ridge_on_lags(0 * values, lags, weights), np.zeros(3))
