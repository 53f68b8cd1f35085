import numpy as np
import pytest

from app.errors import InvalidInput
from app.forecasting.series.merging import merge
from app.schemas.observations import ObservationsInput
from app.schemas.series import SeriesInput
from app.settings import Limits

LIMITS, START = Limits(), 1_700_002_800  # 2023-11-14T23:00:00Z


def series(times, **fields):
    values = list(range(len(times)))
    return SeriesInput(values=values, timestamps=list(times), **fields).to_series(LIMITS)


@pytest.mark.parametrize("seed", range(20))
def test_jittered_samples_in_any_order_land_on_their_own_steps(seed):
    random = np.random.default_rng(seed)
    step, alias = [(1, "s"), (15, "15s"), (60, "min"), (300, "5min"), (3600, "h")][seed % 5]
    steps = random.permutation(np.flatnonzero((random.random(200) < 0.95) | (np.arange(200) == 0)))
    times = START + steps * step + random.uniform(-1, 1, len(steps)) * min(step / 10, 30)
    found = series(times.round(3).tolist(), frequency=alias if seed % 2 else None)
    assert (found.timeline.frequency, found.timestamp(0)) == (alias, "2023-11-14T23:00:00+00:00")
    assert found.values[steps].tolist() == list(range(len(steps)))


def test_a_slow_clock_leaves_gaps_and_loses_no_sample_or_time():
    times = START + np.floor(np.arange(1000) * 15.15).astype(int)
    found = series(times.tolist())
    assert found.values[np.isfinite(found.values)].tolist() == list(range(1000))
    assert abs(START + 15 * (len(found.values) - 1) - times[-1]) <= 15


@pytest.mark.parametrize("minutes", [10, 30])
def test_a_time_that_is_far_off_the_hour_is_still_refused(minutes):
    with pytest.raises(InvalidInput, match="lies between"):
        series([START + 3600 * n + 60 * minutes * (n == 9) for n in range(20)])


@pytest.mark.parametrize("unit", [1, 1000, 10**6, 10**9])
def test_epoch_times_are_utc_in_any_unit(unit):
    found = series([(START + 3600 * n) * unit for n in range(3)], timezone="Europe/Berlin")
    assert found.timestamp(2) == "2023-11-15T02:00:00+01:00"


def test_a_date_and_an_hour_run_together_are_no_epoch_time():
    with pytest.raises(InvalidInput, match="ISO 8601"):
        series(["2020010122", "2020010123", "2020010200"])


def test_later_samples_may_be_a_little_early_or_late():
    stored = series([START, START + 60, START + 120])

    def added(*seconds):
        new = ObservationsInput(values=[7] * len(seconds), timestamps=[START + s for s in seconds])
        return merge(stored, new.to_observations(LIMITS), LIMITS).series.values.tolist()

    assert added(182, 239) == [0, 1, 2, 7, 7]
    assert added(178) == [0, 1, 2, 7]
    with pytest.raises(InvalidInput, match="lies between"):
        added(210)
