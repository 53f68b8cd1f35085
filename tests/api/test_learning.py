"""Stored models whose series learn from each other."""

import numpy as np

from tests.api.stored import Stored, month, monthly

LENGTH, COUNT = 72, 10
_random, _steps = np.random.default_rng(3), np.arange(LENGTH + 12)
VALUES = _random.uniform(50, 200, (COUNT, 1)) * (1 + 0.2 * np.sin(_steps * np.pi / 6))
VALUES = (VALUES * _random.lognormal(0, 0.05, VALUES.shape)).round(1)
SERIES = [monthly(row[:LENGTH], f"s{i}") for i, row in enumerate(VALUES.tolist())]
GLOBAL = {"type": "global"}


def append(stored, first, end):
    rows = enumerate(VALUES[:, first:end].tolist())
    stored.add(*({"id": f"s{i}", "start": month(first), "values": row} for i, row in rows))


def means(results, steps=3):
    return [result["forecast"]["mean"][:steps] for result in results]


def test_a_run_and_its_reads_give_the_forecasts_of_a_call(each_client, name):
    stored = Stored(each_client, name, *SERIES)
    assert stored.define("auto").json()["latest_run"]["counts"]["ok"] == COUNT
    body = {"series": SERIES, "horizon": 3}
    called = each_client.post("/v1/forecast", json=body).json()["results"]
    assert "global" in {member["member"] for member in called[0]["model"]["members"]}
    assert [result["forecast"] for result in stored.results()] == [r["forecast"] for r in called]
    np.testing.assert_allclose(means(stored.results(horizon=5, levels=50)), means(called))


def test_a_refresh_learns_again_only_once_the_data_has_grown(client, name):
    """The part of a change that is due to the model shows whether it is another."""

    def changes_by_model(mode):
        results = stored.results(run=stored.run(mode)["number"])
        advanced = [r["refresh"] for r in results if r["refresh"]["action"] == "advance"]
        assert advanced
        return [refresh["change"]["model"] for refresh in advanced]

    stored = Stored(client, name, *SERIES)
    stored.define(GLOBAL, horizon=12)
    first = stored.results(run=1, levels=50)
    append(stored, LENGTH, LENGTH + 1)
    assert not any(changes_by_model("auto"))
    append(stored, LENGTH + 1, LENGTH + 9)
    assert not any(changes_by_model("advance"))
    assert all(changes_by_model("auto"))
    assert stored.results(run=1, levels=50) == first

    latest = stored.results(levels=50)
    stored.run()
    stored.define(GLOBAL, horizon=12, keep_runs=1)  # The run that learned it is deleted.
    assert means(stored.results(levels=50)) == means(latest)


def test_a_stored_backtest_learns_as_one_in_a_call_does(client, name):
    stored, options = Stored(client, name, *SERIES), {"windows": 2, "horizon": 3}
    stored.define("naive")
    body = {"series": SERIES, "models": [{"type": "naive"}, GLOBAL], **options}
    called = client.post("/v1/backtest", json=body).json()
    path = f"{stored.model}/backtests?wait=120"
    kept = client.post(path, json={"models": [GLOBAL], **options}).json()
    assert "error" not in kept["results"][0]["models"][1]
    assert (kept["results"], kept["overall"]) == (called["results"], called["overall"])


def test_groups_of_learned_forecasts_add_up_beyond_the_horizon(client, name):
    stored = Stored(client, name, *SERIES)
    stored.define(GLOBAL, groups={"all": []})
    (total,) = means(stored.results(group="all", horizon=5), 5)
    parts = means(stored.results(horizon=5, levels=50), 5)
    np.testing.assert_allclose(np.sum(parts, axis=0), total)
