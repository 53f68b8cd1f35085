"""The clients of the mixed load. Those that write keep their own record of what was accepted."""

import json
import random
import time
from collections import Counter
from functools import cache
from itertools import count

import numpy as np

from benchmarks import _shop as shop
from benchmarks._caller import Caller
from tests.databases import run_sql
from tests.fleets import every_item

STORED_SERIES = 1_000
SHOP_SERIES, SHOP_DAYS, SHOP_HORIZON = 40, 150, 14
SHOP_MODEL = {"type": "auto"} | shop.calendar(SHOP_DAYS)
DECISIONS = [
    {"paths": 50},
    {"cumulative": True, "quantiles": [0.95]},
    {"aggregate": "MS"},
    {"above": 80},
]


def monthly(seed, length=96):
    noise = np.random.default_rng(seed).normal(size=length)
    values = 100 + noise.cumsum() + 10 * np.sin(np.arange(length) * np.pi / 6)
    return {
        "id": f"s{seed}",
        "values": values.round(2).tolist(),
        "start": "2015-01-01",
        "frequency": "MS",
    }


@cache
def forecast_body(count):
    series = [monthly(seed) for seed in range(count)]
    return json.dumps({"series": series, "horizon": 12, "model": {"type": "auto_arima"}})


def put_all(client, resources):
    for path, body in resources.items():
        client.put(f"/v1/{path}", json=body).raise_for_status()


def prepare_shared(client):
    """What several clients use."""
    model = {"dataset": "load", "model": {"type": "auto_arima"}, "horizon": 12, "keep_runs": 3}
    default = {"dataset": "shop", "model": SHOP_MODEL, "horizon": SHOP_HORIZON, "keep_runs": 3}
    resources = {
        "datasets/load": {"series": [monthly(seed) for seed in range(STORED_SERIES)]},
        "models/load?wait=120": model,
        "datasets/ledger": {"series": [{"values": [0]}]},
        "datasets/shop": {"series": shop.sales(SHOP_SERIES, SHOP_DAYS, 2 * SHOP_HORIZON)},
        "models/shop?wait=120": default | {"groups": shop.GROUPS},
        "models/shop/alerts/odd": {"anomaly": 99},
        "models/shop/alerts/busy": {"above": 700, "group": "store"},
    }
    put_all(client, resources)


class Role(Caller):
    """`prepare` and `audit` run before and after the load, and `act` again and again during it."""

    mean_pause = 0.0
    expected = (200, 201, 202, 204)

    def __init__(self, port, number):
        super().__init__(port)
        self.number, self.random = number, random.Random(number)
        self.faults, self.acknowledged, self.lost = [], Counter(), Counter()

    def prepare(self, client, receiver):
        pass

    def audit(self, client, receiver):
        pass

    def repeat_until(self, end):
        self.pause(0.5)
        while time.monotonic() < end:
            self.act()
            self.pause(self.mean_pause)
        self.connection.close()

    def pause(self, mean):
        time.sleep(self.random.uniform(0, 2 * mean))

    def send(self, kind, method, path, body=None):
        """Whether it was accepted. Any other answer is a fault, unless it asks us to wait."""
        status = self.call(kind, method, f"/v1/{path}", body)
        if status not in (*self.expected, 429, 503):
            self.faults.append(f"{method} {path}: {status} {self.reply[:300].decode()}")
        return status in self.expected

    def run(self, kind, model, mode):
        """The run's number, if it succeeded."""
        if not self.send(kind, "POST", f"models/{model}/runs?wait=120", {"mode": mode}):
            return None
        run = json.loads(self.reply)
        while not run["finished_at"]:
            time.sleep(1)
            if self.send("look at a late run", "GET", f"models/{model}/runs/{run['number']}"):
                run = json.loads(self.reply)
            elif self.faults:
                return None
        if run["status"] != "succeeded" or (run["publication"] or {}).get("error"):
            self.faults.append(f"A run went wrong: {run}")
            return None
        return run["number"]

    def compare(self, kind, acknowledged, found):
        self.acknowledged[kind] += len(acknowledged := set(acknowledged))
        self.lost[kind] += len(acknowledged - set(found))


class Batch(Role):
    mean_pause = 1

    def act(self):
        self.send("300 series in one call", "POST", "forecast", forecast_body(300))


class Single(Role):
    mean_pause = 0.5

    def act(self):
        self.send("one series in one call", "POST", "forecast", forecast_body(1))


class Learner(Role):
    mean_pause = 2

    def act(self):
        series = shop.sales(self.random.randrange(10, 30), SHOP_DAYS, SHOP_HORIZON)
        body = {"series": series, "model": SHOP_MODEL, "horizon": SHOP_HORIZON}
        body |= {"groups": shop.GROUPS} | self.random.choice(DECISIONS)
        self.send("default model with groups, in one call", "POST", "forecast", body)


class Refresher(Role):
    def act(self):
        self.run("stored run", "load", "reselect")


class ShopRefresher(Role):
    mean_pause = 1

    def act(self):
        mode = self.random.choice(["auto", "advance", "refit", "reselect"])
        self.run("run of the default model with groups", "shop", mode)


class Reader(Role):
    mean_pause = 0.4

    def act(self):
        series_id = f"s{self.random.randrange(STORED_SERIES)}"
        self.send("stored forecast", "GET", f"models/load/forecast?id={series_id}")
        self.pause(self.mean_pause)
        if (status := self.call("/healthz", "GET", "/healthz")) != 200:
            self.faults.append(f"GET /healthz: {status}")


class Planner(Role):
    mean_pause = 2
    QUERIES = {
        "paths, sums and crossings": [
            "paths=50&where=store=store-1",
            "cumulative=true&quantiles=0.95&where=store=store-2",
            "aggregate=MS&group=store",
            "above=80&where=item=item-3",
            f"horizon={SHOP_HORIZON + 7}&group=company",
        ],
        "forecast table": ["format=csv", "format=xlsx", "format=parquet", "format=csv&group=item"],
        "filter": ["status=failed", "warning=stale", "sort=change&limit=5", "where=item=item-1"],
        "what-if": ["where=store=store-0", "group=store&format=csv"],
    }

    def act(self):
        kind = self.random.choice(list(self.QUERIES))
        method, body = ("POST", shop.CHEAPER) if kind == "what-if" else ("GET", None)
        query = self.random.choice(self.QUERIES[kind])
        self.send(kind, method, f"models/shop/forecast?{query}", body)


class Refused(Role):
    mean_pause = 0.5
    expected = (422,)

    def act(self):
        self.send("bad input", "POST", "forecast", '{"series": [{"values": ["x"]}]}')


class Churner(Role):
    mean_pause = 1

    def act(self):
        kind, name = "create and delete", f"churn-{self.number}"
        series = [monthly(self.random.randrange(10**6) * 10 + i) for i in range(10)]
        if self.send(kind, "PUT", f"datasets/{name}?replace=true", {"series": series}):
            model = {"dataset": name, "model": shop.LOCAL, "horizon": 6}
            is_made = self.send(kind, "PUT", f"models/{name}?wait=120", model)
            if is_made and self.send(kind, "DELETE", f"models/{name}"):
                self.send(kind, "DELETE", f"datasets/{name}")


class Appender(Role):
    mean_pause = 0.5
    length = 0

    def act(self):
        point = {"id": f"w{self.number}", "values": [self.length], "offset": self.length}
        path = "datasets/ledger/observations"
        self.length += self.send("observation", "POST", path, {"series": [point]})

    def audit(self, client, receiver):
        reply = client.get(f"/v1/datasets/ledger/series?id=w{self.number}").json()
        stored = [value for item in reply.get("items", []) for value in item["values"]]
        self.compare("observations", enumerate(range(self.length)), enumerate(stored))


class Editor(Role):
    """Adds a series to the dataset that is being forecast, mends it, and deletes it again."""

    mean_pause = 1
    turn = 0

    def act(self):
        self.turn += 1
        first_id, later_id = (f"edited-{self.number}-{self.turn}-{end}" for end in "ab")
        series = shop.sales(1, SHOP_DAYS)[0] | {"id": first_id}
        own, renamed = (f"series?id={series_id}" for series_id in (first_id, later_id))
        added = {key: series[key] for key in ("id", "values", "attributes")}
        moved = {"id": later_id, "attributes": series["attributes"] | {"store": "store-1"}}
        with_gap = {"values": [series["values"][0], None, *series["values"][2:]]}
        steps = [
            ("POST", "observations", {"series": [series]}, added),
            ("DELETE", f"{own}&from={shop.date(1)}&to={shop.date(1)}", None, with_gap),
            ("PATCH", own, moved, moved),
            ("PATCH", renamed, {"ended": True}, {"ended": True}),
        ]
        wanted = {}
        for method, path, body, outcome in steps:
            if not self.send("series edit", method, f"datasets/shop/{path}", body):
                return
            wanted |= outcome
            self.pause(self.mean_pause)
            if self.send("read a series", "GET", f"datasets/shop/series?id={wanted['id']}"):
                stored = json.loads(self.reply)["items"][0]
                self.acknowledged["series edits"] += 1
                self.lost["series edits"] += wanted != {key: stored.get(key) for key in wanted}
        self.send("series edit", "DELETE", f"datasets/shop/{renamed}")


class Nightly(Role):
    """Adds a day to a database, and starts a run that pulls it, publishes there, and alerts.

    Sales are high on every other day, so each run makes the alert fire or resolve.
    """

    mean_pause = 1
    ITEMS, FIRST_DAYS, HORIZON = 50, 20, 7

    def __init__(self, port, number, name, url):
        super().__init__(port, number)
        self.name, self.url = name, url
        self.days = self.pulled_days = self.FIRST_DAYS
        self.is_firing, self.messages = False, []

    def sales(self, days):
        return [
            (shop.date(day), f"sku-{item}", 1000 * (day % 2) + item)
            for day in days
            for item in range(self.ITEMS)
        ]

    def sell(self, days):
        run_sql(self.url, f"INSERT INTO sales VALUES {', '.join(map(str, self.sales(days)))}")

    def prepare(self, client, receiver):
        run_sql(self.url, "CREATE TABLE sales (day date, sku text, units int)")
        self.sell(range(self.days))
        query, model = "SELECT * FROM sales WHERE day >= :since", f"models/{self.name}"
        naive = {"model": {"type": "naive"}, "horizon": self.HORIZON, "keep_runs": 3}
        resources = {
            f"datasets/{self.name}/source": {"connection": self.name, "query": query},
            model: naive | {"dataset": self.name},
            f"{model}/destination": {"connection": self.name, "table": "out", "keep": "latest"},
            f"{model}/webhook": {"url": receiver.url},
            f"{model}/alerts/busy": {"above": 500, "within": 1},
        }
        put_all(client, resources)

    def act(self):
        self.sell([day := self.days])
        self.days += 1
        if not (number := self.run("run that pulls, publishes and alerts", self.name, "auto")):
            return
        self.pulled_days = self.days
        self.messages.append((number, "run.succeeded"))
        if self.is_firing != bool(day % 2):
            self.is_firing = not self.is_firing
            self.messages.append((number, "alert.fired" if self.is_firing else "alert.resolved"))
        steps = range(1, self.HORIZON + 1)
        issued = [
            (number, sku, step, units) for _, sku, units in self.sales([day]) for step in steps
        ]
        published = run_sql(self.url, "SELECT run, id, step, point FROM out")
        self.compare("published rows", issued, published)
        if len(published) != len(issued):
            self.faults.append(f"Run {number} of {self.name} left {len(published)} rows.")

    def audit(self, client, receiver):
        stored = [
            (shop.date(day), item["id"], units)
            for item in every_item(client, f"/v1/datasets/{self.name}/series")
            for day, units in enumerate(item["values"])
        ]
        self.compare("pulled rows", self.sales(range(self.pulled_days)), stored)
        for seconds in count():  # The last messages may still be on their way.
            if set(self.messages) <= (received := self.received(receiver)) or seconds == 30:
                break
            time.sleep(1)
        self.compare("webhook messages", self.messages, received)

    def received(self, receiver):
        events = (json.loads(request.body) for request in receiver.requests)
        own = (event for event in events if event["data"]["model"] == self.name)
        return {(e["data"].get("run") or e["data"]["number"], e["type"]) for e in own}
