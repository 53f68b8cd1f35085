from itertools import product

import numpy as np
import pytest

from tests.forecasts import MONTHLY, run

DAILY = {"start": "2022-01-03", "frequency": "D"}
HOURLY = {"start": "2022-01-03T00:00:00", "frequency": "h"}
STEADY = {
    "poisson": lambda rng, n: rng.poisson(1, n),
    "negative binomial": lambda rng, n: rng.negative_binomial(1, 0.2, n),
    "gamma": lambda rng, n: rng.gamma(2, 5, n),
    "lognormal": lambda rng, n: rng.lognormal(2, 1, n),
    "bulk orders": lambda rng, n: (
        np.where(rng.random(n) < 0.05, 200, 10) * rng.gamma(40, 1 / 40, n)
    ),
}


@pytest.mark.parametrize("fields", [DAILY, HOURLY], ids=["daily", "hourly"])
@pytest.mark.parametrize("kind", STEADY)
def test_the_mean_of_skewed_data_is_unbiased_and_its_total_covers(kind, fields):
    rng, ratios, held = np.random.default_rng(0), [], []
    for _ in range(25):
        values, totals = (
            STEADY[kind](rng, 336),
            STEADY[kind](rng, 3_000).reshape(-1, 30).sum(axis=1),
        )
        total = run({}, values, 30, ["total"], **fields)["total"]
        wide = total["intervals"][1]
        ratios.append(total["mean"] / 30 / values.mean())
        held.append((wide["lower"] <= totals) & (totals <= wide["upper"]))
    assert np.mean(ratios) == pytest.approx(1, abs=0.06)
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("kind", ["auto", "ets"])
def test_a_steady_series_gets_no_absurd_mean_or_bound(kind):
    """About one draw in 300 looks like a trend or a season by chance, and is continued as one.

    So the draws are fixed. Those of Hypothesis would change with the constants in the source.
    """
    rng = np.random.default_rng(0)
    for process, length, fields, spikes in product(
        STEADY, [12, 20, 36, 60, 150], [DAILY, MONTHLY], [0, 1, 5]
    ):
        values = STEADY[process](rng, length).astype(float)
        values[rng.choice(length, min(spikes, length // 10))] = 20 * values.mean()
        ahead = run({"type": kind}, values, 30 if fields is DAILY else 12, **fields)["forecast"]
        assert ahead["mean"].max() <= values.max(), values
        assert ahead["intervals"][1]["upper"].max() <= 5 * values.max(), values


def test_a_mistyped_last_value_hardly_moves_the_total():
    values = np.append(np.random.default_rng(0).normal(100, 5, 400), 10_000)
    total = run({}, values, 30, ["total"], **DAILY)["total"]
    assert 2_900 < total["point"] <= total["mean"] < 3_400


@pytest.mark.parametrize(("days", "point"), [(1, 100), (5, 100), (30, 0)])
def test_after_days_of_nothing_the_interval_spans_the_old_level_and_zero(days, point):
    values = np.append(np.random.default_rng(0).normal(100, 5, 400), np.zeros(days))
    result = run({}, values, 30, ["total"], **DAILY)
    wide, total = result["forecast"]["intervals"][1], result["total"]["intervals"][1]
    assert result["forecast"]["point"] == pytest.approx([point] * 30, abs=6)
    assert (wide["lower"].max(), wide["upper"].min() > 100) == (0, True)
    assert total["lower"] < 1_000 < 2_900 < total["upper"]


@pytest.mark.parametrize("kind", ["auto", "auto_arima", "ets", "theta", "drift"])
@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5], [5, 5], [7] * 6])
def test_a_few_points_that_fit_exactly_leave_room_for_doubt(kind, values):
    wide = run({"type": kind}, values, 3)["forecast"]["intervals"][1]
    assert not (wide["upper"] - wide["lower"] < 0.5).any()
