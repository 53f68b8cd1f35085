import numpy as np
import pandas as pd

from tests.api.stored import Stored, monthly

DAYS = pd.date_range("2024-01-01", periods=44).strftime("%Y-%m-%d")


def sales(seed=0):
    """Twelve items, which have no row on a day without a sale."""
    counts = np.random.default_rng(seed).poisson(0.6, (len(DAYS), 12))
    counts[:, 0] += 1
    counts[:40, 11] = 0  # A new item.
    table = pd.DataFrame(counts, pd.Index(DAYS, name="date"), [f"item-{i}" for i in range(12)])
    rows = table.rename_axis(columns="item").stack().rename("sold").reset_index()
    return rows[rows.sold > 0]


class Shop(Stored):
    def __init__(self, client, name, rows):
        self.client, self.name = client, name
        self.dataset, self.model = f"/v1/datasets/{name}", f"/v1/models/{name}"
        options = {"frequency": "D", "gaps": "zero"}
        reply = client.put(f"{self.dataset}/file", files=_file(rows), data=options)
        assert reply.status_code == 201, reply.text

    def send(self, rows, **query):
        return self.client.post(
            f"{self.dataset}/observations/file", files=_file(rows), params=query
        )

    def forecasts(self, **query):
        return {result["id"]: result["forecast"] for result in self.results(**query)}


def _file(rows):
    return {"file": ("sales.csv", rows.to_csv(index=False).encode())}


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def test_files_stored_one_at_a_time_give_the_forecasts_of_the_joined_file(each_client, name):
    rows = sales()
    joined = Shop(each_client, f"{name}-joined", rows)
    nightly = Shop(each_client, name, rows[rows.date < DAYS[40]])
    for day in (DAYS[40], DAYS[42], DAYS[41], DAYS[43]):
        assert nightly.send(rows[rows.date == day]).status_code == 200
    for shop in (joined, nightly):
        shop.define({"type": "intermittent"})
    assert nightly.forecasts() == joined.forecasts()
    assert nightly.forecasts(horizon=5) == joined.forecasts(horizon=5)
    absent = set(rows.item) - set(rows.item[rows.date == DAYS[43]])
    assert absent
    assert all(nightly.read(item)["timestamps"][-1] < DAYS[43] for item in absent)


def test_a_file_that_comes_late_replaces_implied_zeros_but_not_in_a_kept_run(client, name):
    rows = pd.DataFrame(
        [(day, item, 5) for day in DAYS[:11] for item in "abc"], columns=["date", "item", "sold"]
    )
    shop, last = Shop(client, name, rows[rows.date < DAYS[10]]), rows[rows.date == DAYS[10]]
    shop.send(last[last.item == "a"])
    shop.define()
    assert [codes(result) for result in shop.results()] == [
        [],
        ["mostly_absent"],
        ["mostly_absent"],
    ]
    assert shop.send(last[last.item != "a"]).json()["points_corrected"] == 0
    shop.run()
    assert shop.forecasts()["b"]["point"] == [5, 5, 5]
    assert shop.forecasts(run=1, horizon=1)["b"]["point"] == [0]
    assert "mostly_absent" not in codes(shop.results(id="b")[0])


def test_forecasts_are_scored_against_implied_zeros(client, name):
    rows = pd.DataFrame(
        [(day, item, 5) for day in DAYS[:11] for item in "ab"], columns=["date", "item", "sold"]
    )
    shop = Shop(client, name, rows[:-2])
    shop.define()
    shop.send(rows[-1:])
    overall = shop.accuracy()["overall"]
    assert (overall["count"], overall["mae"]) == (2, 2.5)


def test_zeros_do_not_hide_a_mistyped_year(client, name):
    shop = Shop(client, name, sales())
    typo = pd.DataFrame({"date": ["2042-02-14"], "item": "item-0", "sold": 1})
    assert shop.send(typo).json()["code"] == "distant_point"
    assert shop.send(typo, allow_gap=True, dry_run=True).json()["points_added"] > 6_000
    assert len(shop.read("item-0")["values"]) == len(DAYS)


def test_a_dataset_that_is_replaced_keeps_its_reading(client, name):
    shop = Shop(client, name, sales())
    reading = client.get(shop.dataset).json()["reading"]
    shop.replace(shop.read("item-0"))
    assert client.get(shop.dataset).json()["reading"] == reading
    path, other = f"{shop.dataset}/file?replace=true", sales(seed=1)
    assert client.put(path, files=_file(other)).json()["reading"]["gaps"] == "zero"
    renamed = other.rename(columns={"sold": "units"})
    assert client.put(path, files=_file(renamed)).json()["reading"]["gaps"] == "unknown"


def test_a_regressor_that_a_later_file_adds_is_read_from_the_files_after_it(client, name):
    rows = sales().query("item == 'item-0'").assign(price=np.arange(44) % 3)
    shop = Shop(client, name, rows[:40].drop(columns="price"))
    path = f"{shop.dataset}/observations/file"
    assert client.post(path, files=_file(rows[:42]), data={"regressor_columns": "price"}).is_success
    assert shop.send(rows[42:]).json()["series_added"] == 0
    (series,) = client.get(f"{shop.dataset}/series").json()["items"]
    assert series["regressors"] == {"price": rows.price.tolist()}


def test_a_series_behind_the_others_of_its_frequency_is_stale(client, name):
    daily = {"id": "daily", "start": "2030-01-01", "frequency": "D", "values": [1, 2, 4]}
    stored = Stored(client, name, monthly([1, 2, 4, 3]), monthly([1, 2, 4], "late"), daily)
    stored.define()
    for query in ({}, {"horizon": 1}):
        assert [codes(result) for result in stored.results(**query)] == [[], ["stale"], []]
    assert (
        "stops at 2015-03-01, but others reach 2015-04-01"
        in stored.results()[1]["warnings"][0]["message"]
    )
