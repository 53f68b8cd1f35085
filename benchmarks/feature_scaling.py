"""What ten times the series, points or groups costs, for learning, planning and looking after data.

PARTS names the parts to run, as in PARTS="groups tables". By default all run.
"""

import os
import tempfile
from functools import partial
from importlib.util import find_spec

import numpy as np
from sqlalchemy import NullPool, create_engine

from benchmarks import _shop as shop
from benchmarks._tenfold import Growth, forecast, json, print_growths
from benchmarks.connections import sales_table

DAYS, HORIZON = 100, 12
DATASET, MODEL = "/v1/datasets/d", "/v1/models/m"
NAIVE = {"type": "naive"}
REGRESSION = {"type": "sarimax", "order": [1, 0, 0], "season_length": 1}  # Cheap, and takes prices.
DECISIONS = {
    "`paths`": {"paths": 100},
    "`cumulative`": {"cumulative": True, "quantiles": [0.95]},
    "`aggregate`": {"aggregate": "MS"},
    "`above`": {"above": 80},
}
TABLE_FORMATS = ("csv", "parquet", "xlsx")


def store(series):
    return None, "PUT", DATASET, json({"series": series})


def first_run(name, spec, **fields):
    definition = {"dataset": "d", "model": spec, "horizon": HORIZON} | fields
    return name, "PUT", f"{MODEL}?wait=120", json(definition)


def refresh(name):
    return name, "POST", f"{MODEL}/runs?wait=120", json({})


def next_day(series):
    day = shop.date(len(series[0]["values"]))
    points = [{"id": item["id"], "start": day, "values": item["values"][:1]} for item in series]
    return None, "POST", f"{DATASET}/observations", json({"series": points})


def read(name, query):
    return name, "GET", f"{MODEL}/forecast?{query}", {}


def clean_up():
    yield None, "DELETE", MODEL, {}
    yield None, "DELETE", DATASET, {}


def learning(spec, count, days):
    series = shop.sales(count, days)
    yield forecast("Call", series, spec)
    yield store(series)
    yield first_run("Run", spec)
    yield next_day(series)
    yield refresh("Refresh")
    yield from clean_up()


def pretrained(count, days):
    yield forecast("Call", shop.sales(count, days), {"type": "pretrained"})


def calendar(count, days):
    series = shop.sales(count, days)
    yield forecast("`auto`'s local member", series, shop.LOCAL | shop.calendar(days))
    yield forecast("`sarimax`", series, REGRESSION | shop.calendar(days))


def more_events(count):
    """Each is for one store."""
    dates = [shop.date(day) for day in range(5, DAYS + HORIZON, 20)]
    events = [
        {"name": f"Fair {n}", "dates": dates, "where": {"store": f"store-{n}"}}
        for n in range(count)
    ]
    series = shop.sales(count * shop.ITEMS_IN_STORE, DAYS)
    yield forecast("`sarimax`", series, REGRESSION | {"events": events})


def groups(count, days):
    series = shop.sales(count, days, 2 * HORIZON)
    yield forecast("Call", series, REGRESSION, groups=shop.GROUPS)
    yield store(series)
    yield first_run("Run", REGRESSION, groups=shop.GROUPS)
    yield read("A longer horizon", f"group=company&horizon={HORIZON + 1}")
    yield "What-if", "POST", f"{MODEL}/forecast?group=company", json(shop.CHEAPER)
    yield next_day(series)
    yield "Accuracy", "GET", f"{MODEL}/accuracy?group=store", {}
    yield from clean_up()


def more_groups(count):
    """The series are cut in ten ways, which give so many groups in all."""
    series, names = shop.sales(300, DAYS), [f"level-{level}" for level in range(10)]
    for level, name in enumerate(names):
        for number, at in enumerate(np.random.default_rng(level).permutation(len(series))):
            series[at]["attributes"][name] = str(number % (count // len(names)))
    levels = {name: [name] for name in names}
    yield forecast("Call", series, NAIVE, groups=levels)
    yield store(series)
    yield first_run("Run", NAIVE, groups=levels)
    yield from clean_up()


def decisions(count, days, horizon=2 * HORIZON):
    series = shop.sales(count, days)
    for name, options in DECISIONS.items():
        yield forecast(name, series, REGRESSION, horizon=horizon, **options)


def more_paths(count):
    yield forecast("`paths`", shop.sales(5, DAYS), REGRESSION, horizon=60, paths=count)


def tables(count, horizon):
    yield store(shop.sales(count, horizon))
    yield first_run(None, NAIVE, horizon=horizon)
    for kind in TABLE_FORMATS:
        yield read(f"Forecasts as {kind}", f"format={kind}")
    yield read("With the history, as csv", f"format=csv&history={horizon}")
    for kind in TABLE_FORMATS:
        yield f"The dataset as {kind}", "GET", f"{DATASET}/series?format={kind}", {}
    yield from clean_up()


def transfers(url, count, days):
    """Each size has its own tables in the database at `url`."""
    table, engine = f"sales_{count}_{days}", create_engine(url, poolclass=NullPool)
    sales_table(count, days).to_sql(table, engine, index=False, if_exists="replace")
    source = {"connection": "db", "query": f"SELECT * FROM {table}"}
    first_days = source | {"query": f"{source['query']} LIMIT {3 * count}"}
    yield "Pull a new dataset", "PUT", f"{DATASET}/source?wait=120", json(source)
    yield None, "PUT", f"{DATASET}/source?wait=120&replace=true", json(first_days)
    yield "Pull into a dataset", "PUT", f"{DATASET}/source?wait=120", json(source)
    yield first_run(None, NAIVE, horizon=days)
    yield None, "PUT", f"{MODEL}/destination", json({"connection": "db", "table": f"{table}_out"})
    yield "Run that publishes", "POST", f"{MODEL}/runs?wait=120&pull=false", json({})
    yield from clean_up()


def alerts(count, days):
    yield store(series := shop.sales(count, days))
    yield first_run(None, NAIVE, groups={"store": ["store"]})
    for name, rule in {
        "a threshold": {"above": 30},
        "a threshold for groups": {"above": 300, "group": "store"},
        "anomalies": {"anomaly": 50},
    }.items():
        yield None, "PUT", f"{MODEL}/alerts/a", json(rule)
        yield next_day(series)
        for item in series:
            item["values"].append(0)
        yield refresh(f"Run with {name}")
    yield "Read those that fire", "GET", f"{MODEL}/alerts/a", {}
    yield from clean_up()


def filters(count):
    yield store(series := shop.sales(count, 10))
    yield first_run(None, NAIVE)
    yield next_day(series[::2])
    yield refresh(None)
    for query in (
        "status=fallback",
        "warning=stale",
        "where=store=store-0",
        "sort=change",
        "sort=relative_change&where=item=item-0&warning=stale",
        "where=item=item-0&format=csv",
    ):
        yield read(f"`{query}`", query)
    yield from clean_up()


def edits(count, days):
    """Of a tenth of the series, while a run holds on to them as they were."""
    yield store(series := shop.sales(count, days))
    yield first_run(None, NAIVE)
    path, edited = f"{DATASET}/series?", series[1::10]
    chosen = path + "&".join(f"id={item['id']}" for item in edited)
    yield "Rename one", "PATCH", f"{path}id=s0", json({"id": "renamed"})
    yield "Label and end", "PATCH", chosen, json({"attributes": {"item": "old"}, "ended": True})
    yield "Remove points", "DELETE", f"{chosen}&from={shop.date(2)}&to={shop.date(days // 2)}", {}
    yield "Remove series", "DELETE", chosen, {}
    yield from clean_up()


def series_and_points(name, scenario, series, points):
    """`series` is how many there are at first, and their length. `points` is the reverse."""
    (count, days), (length, few) = series, points
    return [
        Growth(f"{name}: series of {days} points", lambda n: scenario(n, days), count, count),
        Growth(f"{name}: points in each of {few}", partial(scenario, few), length, length),
    ]


def parts(url):
    learn = partial(learning, {"type": "global"})
    further = partial(decisions, 2, DAYS)
    return {
        "global": series_and_points("`global`", learn, (20, DAYS), (1_000, 2)),
        "pretrained": series_and_points("`pretrained`", pretrained, (3, DAYS), (200, 2)),
        "events": [
            *series_and_points("Events and holidays", calendar, (20, 400), (2_500, 2)),
            Growth("Events, each with ten series", more_events, 10, 10),
        ],
        "groups": [
            *series_and_points("Groups", groups, (200, DAYS), (15_000, 10)),
            Growth("Groups among 300 series", more_groups, 300, 300),
        ],
        "paths": [
            *series_and_points("Paths and sums", decisions, (40, DAYS), (90_000, 1)),
            Growth("Paths and sums: steps", further, 200, 200),
            Growth("Paths of a series", more_paths, 1_000, 1_000),
        ],
        "tables": series_and_points("Tables", tables, (200, HORIZON), (300, 10)),
        "transfers": series_and_points(
            "Transfers", partial(transfers, url), (500, 20), (1_000, 20)
        ),
        "alerts": series_and_points("Alerts", alerts, (100, DAYS), (50_000, 2)),
        "filters": [Growth("Filters: series", filters, 700, 700)],
        "edits": series_and_points("Edits", edits, (500, 20), (100_000, 2)),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        every = parts(url := f"sqlite:///{folder}/shop.db")
        names = os.environ.get("PARTS", "").split() or list(every)
        if unknown := set(names) - set(every):
            raise SystemExit(f"PARTS has {', '.join(unknown)}, but takes {', '.join(every)}.")
        if "pretrained" in names and not find_spec("chronos"):
            names.remove("pretrained")
            print("`pretrained` is skipped, since its extra is not installed.\n")
        growths = [growth for name in names for growth in every[name]]
        print_growths(growths, rounds=2, sources__db=url, destinations__db=url)
