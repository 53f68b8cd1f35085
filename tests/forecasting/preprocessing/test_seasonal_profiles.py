import numpy as np
import pytest

from app.forecasting.preprocessing.seasonal_profiles import estimate_profile


def wave(length, period):
    angles = 2 * np.pi * np.arange(length) / period
    return 10 * np.sin(angles) + 4 * np.cos(2 * angles)


@pytest.mark.parametrize("period", [7.0, 12.0, 52.18, 365.25])
@pytest.mark.parametrize("memory", [3.0, np.inf])
def test_a_season_on_a_line_is_recovered_and_continued(period, memory):
    n = int(4.3 * period)
    profile = estimate_profile(100 + 0.1 * np.arange(n) + wave(n, period), period, memory)
    assert profile.over(2 * n) == pytest.approx(wave(2 * n, period), abs=0.15)


def test_a_season_that_is_not_whole_is_found_in_every_other_point():
    values = wave(400, 52.18)
    values[1::2] = np.nan
    assert estimate_profile(values, 52.18, np.inf).over(400) == pytest.approx(
        wave(400, 52.18), abs=0.6
    )


def test_little_of_noise_is_taken_for_a_season():
    noise = np.random.default_rng(0).normal(size=(50, 72))
    kept = np.mean([estimate_profile(row, 24.0, np.inf).shape ** 2 for row in noise])
    assert kept < np.mean(noise.reshape(50, 3, 24).mean(axis=1) ** 2) / 5
