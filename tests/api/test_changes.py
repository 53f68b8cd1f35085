import numpy as np
import pytest

from tests.api.stored import Stored, month, monthly, wave

PARTS = ("new_data", "regressors", "model")


def means(result, steps):
    return sum(result["forecast"]["mean"][steps])


def test_an_advance_is_all_new_data(client, name):
    stored = Stored(client, name, monthly([8, 12, 10]))
    stored.define()
    assert stored.results()[0]["refresh"]["change"] is None
    stored.write(3, [13])
    sizes = {
        "previous": 20,
        "absolute": 6,
        "relative": 0.3,
        "new_data": 6,
        "regressors": 0,
        "model": 0,
    }
    assert stored.refreshed("advance")["refresh"]["change"] == {"first_step": 1, "steps": 2} | sizes
    assert stored.refreshed("advance")["refresh"]["change"]["absolute"] == 0
    stored.write(4, [1, 2, 3])
    assert stored.refreshed()["refresh"]["change"] is None


def test_the_three_causes_match_a_regression_worked_out_apart(client, name):
    rng = np.random.default_rng(1)
    price = rng.uniform(1, 3, 44)
    sales = 50 - 4 * price + rng.normal(0, 1, 44)
    columns = {"regressors": {"price": list(price[:40])}, "future_regressors": {"price": [2] * 4}}
    stored = Stored(client, name, monthly(sales[:40], **columns))
    stored.define({"type": "sarimax", "order": [0, 0, 0], "trend": "c"}, horizon=4)
    stored.write(40, [60], regressors={"price": [2]}, future_regressors={"price": [3, 2, 2, 9]})
    change = stored.refreshed("refit")["refresh"]["change"]
    old = np.polyfit(price[:40], sales[:40], 1)
    new = np.polyfit([*price[:40], 2], [*sales[:40], 60], 1)
    expected = [0, old[0], np.polyval(new - old, [3, 2, 2]).sum()]
    assert [change[part] for part in PARTS] == pytest.approx(expected, abs=1e-3)
    assert change["absolute"] == pytest.approx(sum(expected), abs=1e-3)


def test_a_change_is_followed_through_another_spec_and_a_window_that_moves(client, name):
    stored = Stored(client, name, monthly([1, 2, 3, 4]))
    stored.define()
    stored.replace(monthly([2, 3, 4, 6]) | {"start": month(1)})
    change = stored.refreshed()["refresh"]["change"]
    assert [change[part] for part in PARTS] == [4, 0, 0]
    stored.define(ceiling := {"type": "naive", "ceiling": 1})
    result = stored.results()[0]
    change = result["refresh"]["change"]
    assert result["forecast"]["point"][0] == ceiling["ceiling"]
    assert [change[part] for part in PARTS] == pytest.approx([0, 0, means(result, slice(3)) - 18])


def test_with_groups_the_change_is_that_of_the_reconciled_forecasts(client, name):
    rising = [value + step**1.5 for step, value in enumerate(wave(37)[::-1])]
    stored = Stored(client, name, monthly(wave(37)[:36]), monthly(rising[:36], "b"))
    stored.define("ets", groups={"all": []})
    stored.write(36, [130])
    stored.write(36, [rising[36]], "b")
    stored.run("advance")
    for old, new in zip(stored.results(run=1), stored.results(), strict=True):
        change = new["refresh"]["change"]
        assert change["absolute"] == pytest.approx(means(new, slice(2)) - means(old, slice(1, 3)))
        assert change["model"] == pytest.approx(
            sum(new["adjustment"][:2]) - sum(old["adjustment"][1:])
        )
        assert change["model"] != 0
        assert sum(change[part] for part in PARTS) == pytest.approx(change["absolute"])
