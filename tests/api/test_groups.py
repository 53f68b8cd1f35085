import numpy as np
import pytest

from tests.api.stored import Stored, month, monthly, pages
from tests.api.test_decisions import REGRESSION, priced
from tests.forecasting.groups.test_call import GROUPS, assert_adds_up
from tests.forecasts import seasonal_series

VALUES = np.array([seasonal_series(54, seed=seed, noise=4) for seed in range(6)])
ATTRIBUTES = [{"store": store, "item": item} for store in "12" for item in "abc"]


def shop(lengths=(48,) * 6):
    rows = enumerate(zip(VALUES, lengths, ATTRIBUTES, strict=True))
    return [monthly(row[:n].tolist(), f"s{i}", attributes=named) for i, (row, n, named) in rows]


def read(stored, **query):
    return stored.results(**query), {name: stored.results(group=name, **query) for name in GROUPS}


def numbers(results):
    parts = (result["forecast"] for result in results)
    return np.array([[p["mean"], p["point"], p["intervals"][0]["upper"]] for p in parts])


@pytest.fixture(scope="module")
def stored(client):
    """One series is two months late."""
    stored = Stored(client, "groups", *shop((46, 48, 48, 48, 48, 48)))
    assert stored.define("ets", groups=GROUPS).json()["latest_run"]["status"] == "succeeded"
    return stored


@pytest.mark.parametrize("query", [{}, {"levels": [50]}, {"horizon": 2}, {"horizon": 7}])
def test_a_stored_run_adds_up_and_equals_a_call(client, stored, query):
    results, groups = read(stored, **query)
    assert_adds_up(results, groups)
    body = {"series": shop((46, 48, 48, 48, 48, 48)), "model": {"type": "ets"}, "horizon": 3}
    called = client.post("/v1/forecast", json=body | {"groups": GROUPS} | query).json()
    assert numbers(results) == pytest.approx(numbers(called["results"]))
    assert numbers(groups["item"]) == pytest.approx(numbers(called["groups"]["item"]))
    assert {result["forecast"]["timestamps"][0] for result in results} == {month(48)}


def test_the_sums_of_a_stored_run_add_up_too(stored):
    results, groups = read(stored, aggregate="YS-JUL", cumulative=True, quantiles=0.9)
    assert_adds_up(results, groups, "aggregate")
    assert_adds_up(results, groups, "cumulative")


def test_groups_have_pages_tables_and_plots(client, stored):
    path = f"{stored.model}/forecast"
    paged = pages(client, path, "results", group="item", limit=2)
    assert [[group["id"] for group in page] for page in paged] == [["a", "b"], ["c"]]
    rows = client.get(f"{path}?group=store&id=2&format=records&history=1").json()
    assert (rows[0]["actual"], rows[0]["store"]) == (pytest.approx(VALUES[3:, 47].sum()), "2")
    assert [row["mean"] for row in rows[1:]] == stored.results(group="store")[1]["forecast"]["mean"]
    for plot in ("forecast", "residuals"):
        assert client.get(f"{stored.model}/plots/{plot}.svg?group=item&id=c").status_code == 200
    for query in ("group=region", "group=store&id=3"):
        assert client.get(f"{path}?{query}").status_code == 404


def test_a_refresh_adds_up_and_groups_are_scored(each_client, name):
    stored = Stored(each_client, name, *shop(), monthly([None], "bad", attributes=ATTRIBUTES[0]))
    stored.define("ets", groups=GROUPS, keep_runs=2)
    (company,) = stored.results(group="company")
    assert "'bad'" in company["warnings"][0]["message"]
    stored.write(48, [VALUES[0, 48]], "s0")
    assert stored.accuracy(group="company")["overall"]["count"] == 0
    for i in range(6):
        stored.write(48, VALUES[i, 48:50].tolist(), f"s{i}")
    assert stored.run("advance")["actions"]["advance"] == 6
    assert_adds_up(*read(stored))
    errors = company["forecast"]["point"][:2] - VALUES[:, 48:50].sum(axis=0)
    assert stored.accuracy(group="company")["overall"]["bias"] == pytest.approx(errors.mean())
    assert len(stored.accuracy(group="item")["worst_series"]) == 3
    stored.run()
    assert stored.run_numbers() == [3, 2]


@pytest.mark.parametrize("horizon", [2, 3])
def test_a_what_if_reaches_the_groups_in_full(client, name, horizon):
    stored = Stored(client, name, priced("a", "jam"), priced("b", "tea"), priced("c", "tea"))
    stored.define(REGRESSION, horizon=2, groups={"category": ["category"]})
    body = {"changes": [{"regressor": "price", "relative": -0.1, "ids": ["b"]}], "horizon": horizon}
    results, groups = (
        client.post(f"{stored.model}/forecast", params=query, json=body).json()["results"]
        for query in ({}, {"group": "category"})
    )
    assert_adds_up(results, {"category": groups})
    moved = numbers(groups) - numbers(stored.results(group="category", horizon=horizon))
    assert moved[0] == pytest.approx(0)
    assert moved[1] == pytest.approx(np.tile([5, 5, 10][:horizon], (3, 1)), abs=0.05)


def test_a_backtest_scores_each_groups_sum(client, stored):
    options = {"horizon": 2, "windows": 1}
    client.post(f"{stored.model}/backtests?wait=120", json=options).raise_for_status()
    reply = client.get(f"{stored.model}/backtests/1?group=store").json()
    assert reply["overall"][0]["scored"] == 2
    fold = reply["results"][1]["models"][0]["folds"][0]
    assert fold["actual"] == pytest.approx(VALUES[3:, 46:48].sum(axis=0))
    body = {"series": shop(), "models": [{"type": "ets"}], "groups": GROUPS} | options
    assert (
        client.post("/v1/backtest", json=body).json()["groups"]["store"][1] == reply["results"][1]
    )
    assert client.get(f"{stored.model}/plots/backtest.svg?group=company").status_code == 200


def test_series_that_cannot_be_summed_are_refused_or_fail_the_run(client, name):
    stored = Stored(client, name, *shop())
    assert stored.define(groups={"region": ["region"]}).json()["code"] == "unknown_attribute"
    stored.define(groups=GROUPS)
    stored.replace(*shop(), monthly([1, 2], "daily", frequency="D"))
    assert stored.run()["error"]["code"] == "mixed_frequencies"
    assert len(stored.results(group="store")) == 2


def test_an_unreadable_series_is_named_and_a_table_takes_a_group(client):
    series = [*shop(), monthly([1], "bad", frequency="never", attributes=ATTRIBUTES[5])]
    body = {"series": series, "model": {"type": "naive"}, "horizon": 1, "groups": GROUPS}
    north, south = client.post("/v1/forecast", json=body).json()["groups"]["store"]
    assert (north["warnings"], south["warnings"][0]["code"]) == ([], "failed_series")
    rows = client.post("/v1/forecast?format=records&group=store", json=body).json()
    assert [row["mean"] for row in rows] == pytest.approx(VALUES[:, 47].reshape(2, 3).sum(axis=1))


def test_a_group_is_scored_against_the_zeros_that_a_sales_file_implies(client, name):
    def sales(days, items):
        rows = "".join(f"2024-01-{day:02},{item},10\n" for day in days for item in items)
        return {"file": f"date,item,units\n{rows}".encode()}

    dataset, model = f"/v1/datasets/{name}", f"/v1/models/{name}"
    client.put(f"{dataset}/file", files=sales(range(1, 9), "abc"), data={"gaps": "zero"})
    body = {"dataset": name, "model": {"type": "naive"}, "horizon": 1, "groups": {"all": []}}
    client.put(model, json=body).raise_for_status()
    client.post(f"{dataset}/observations/file", files=sales([9], "a")).raise_for_status()
    assert client.get(f"{model}/accuracy?group=all").json()["overall"]["bias"] == 20
