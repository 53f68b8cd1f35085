import numpy as np
import pytest

from app.forecasting.preprocessing.seasons import detect_seasons, season_lengths
from tests.forecasts import series_of


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [
        ("YS", ()),
        ("QS", (4,)),
        ("MS", (12,)),
        ("W", (52.18,)),
        ("D", (7, 365.25)),
        ("B", (5, 260.89)),
        ("h", (24, 168, 8766)),
        ("min", (1440, 10080, 525960)),
        ("10s", (6, 360, 8640)),
    ],
)
def test_seasons_come_from_the_frequency(frequency, expected):
    assert season_lengths(series_of([1], start="2024-01-01", frequency=frequency)) == expected


@pytest.mark.parametrize("season", [4, 7, 12, 24, 52])
def test_a_season_is_found_in_the_data(season):
    rng, steps = np.random.default_rng(season), np.arange(8 * season + 20)
    values = 0.1 * steps + rng.normal(0, 3, season)[steps % season] + rng.normal(size=len(steps))
    assert detect_seasons(values) == (season,)


def test_noise_and_random_walks_seldom_have_a_season():
    draws = np.random.default_rng(0).normal(size=(100, 60))
    assert sum(bool(detect_seasons(row)) for row in (*draws, *draws.cumsum(axis=1))) <= 4
