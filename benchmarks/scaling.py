"""What ten times the input costs in CPU and in memory, for models, storage and files.

`feature_scaling` has the other features.
"""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks._tenfold import Growth, forecast, json, print_growths
from benchmarks.files import DAYS, FILES
from benchmarks.models import CASES, name_of, simulated
from benchmarks.storage import AIRLINE, LENGTH, monthly_values, series_from
from tests.databases import postgres_programs

HOURLY = {"start": "1990-01-01", "frequency": "h"}
PARTS = ("candidates", "fitted", "diagnostics", "anomalies", "components", "total")


def longer_series(length):
    for spec, variant in CASES:
        yield forecast(f"`{name_of(spec)}`, {variant}", [simulated(length, variant)], spec)
    series, hourly = [simulated(length)], simulated(length, season=24) | HOURLY
    arima = AIRLINE | {"season_length": 12}
    for part in PARTS:
        yield forecast(f"`include`: {part}", series, arima, include=[part])
    yield forecast("Box-Cox, with the season to be found", series, {"transform": "boxcox"})
    yield forecast("Hourly `auto`", [hourly], {})
    zoned = hourly | {"timezone": "Europe/Berlin"}
    yield forecast("The same with a zone and holidays", [zoned], {"holidays": "DE"})
    times = pd.date_range("1990", periods=length, freq="h").strftime("%Y-%m-%dT%H:%M").tolist()
    yield forecast("Timestamps", [series[0] | {"timestamps": times}], {"type": "naive"})
    yield "Diagnose", "POST", "/v1/diagnose", json({"series": [hourly]})
    backtest = {"series": series, "models": [arima], "horizon": 12, "windows": 5}
    yield "Backtest", "POST", "/v1/backtest", json(backtest)


def one_longer_stored_series(length):
    dataset, model = "/v1/datasets/long", "/v1/models/long"
    yield "Store", "PUT", dataset, json({"series": [simulated(length, season=24) | HOURLY]})
    yield "Read", "GET", f"{dataset}/series", {}
    definition = {"dataset": "long", "model": {"type": "theta"}, "horizon": 24}
    yield "Run", "PUT", f"{model}?wait=120", json(definition)
    yield "Stored backtest", "POST", f"{model}/backtests?wait=120", json({"windows": 5})
    for owner, plots in (
        (dataset, ("overview", "decomposition", "lag")),
        (model, ("forecast", "residuals", "backtest")),
    ):
        for plot in plots:
            yield f"Plot: {plot}", "GET", f"{owner}/plots/{plot}.png?id=0", {}
    correction = {"series": [{"id": "0", "values": [1000.0]} | HOURLY]}
    yield "Correct a point", "POST", f"{dataset}/observations", json(correction)
    yield "Refresh", "POST", f"{model}/runs?wait=120", json({})
    yield None, "DELETE", model, {}
    yield None, "DELETE", dataset, {}


def further_horizon(horizon):
    series = [simulated(120)]
    for spec in (spec for spec, variant in CASES if variant == "plain"):
        yield forecast(f"`{name_of(spec)}`", series, spec, horizon=horizon)
    yield forecast("`include`: total", series, AIRLINE, horizon=horizon, include=["total"])


def more_series(count):
    series = series_from(monthly_values(count), 0, LENGTH)["series"]
    for kind in ("auto", "auto_arima"):
        yield forecast(f"`{kind}`", series, {"type": kind})
    backtest = {"series": series, "models": [AIRLINE], "horizon": 6, "windows": 3}
    yield "Backtest", "POST", "/v1/backtest", json(backtest)
    yield "Diagnose", "POST", "/v1/diagnose", json({"series": series[: count // 2]})


def more_stored_series(count):
    values, dataset = monthly_values(count), "/v1/datasets/many"
    yield "Store", "PUT", dataset, json(series_from(values, 0, LENGTH))
    yield "Append", "POST", f"{dataset}/observations", json(series_from(values, LENGTH, LENGTH + 1))
    yield "Correct", "POST", f"{dataset}/observations", json(series_from(values + 1, 10, 11))
    yield None, "DELETE", dataset, {}


def more_modelled_series(count):
    values, dataset, model = monthly_values(count), "/v1/datasets/many", "/v1/models/many"
    yield None, "PUT", dataset, json(series_from(values, 0, LENGTH))
    definition = {"dataset": "many", "model": AIRLINE, "horizon": 12}
    yield "Run", "PUT", f"{model}?wait=120", json(definition)
    yield None, "POST", f"{dataset}/observations", json(series_from(values, LENGTH, LENGTH + 1))
    yield "Refresh", "POST", f"{model}/runs?wait=120", json({})
    yield "Accuracy", "GET", f"{model}/accuracy", {}
    yield None, "POST", f"{dataset}/observations", json(series_from(values + 1, 10, 11))
    yield "Stored backtest", "POST", f"{model}/backtests?wait=120", json({"windows": 2})
    for kind in ("csv", "parquet", "xlsx"):
        yield f"Export as {kind}", "GET", f"{model}/forecast?format={kind}", {}
    yield "Delete the model", "DELETE", model, {}
    yield "Delete the dataset", "DELETE", dataset, {}


def more_rows(kind, values):
    with tempfile.TemporaryDirectory() as folder:
        FILES[kind][0](path := Path(folder) / "file", values // DAYS)
        upload = {"files": {"file": path.read_bytes()}}
    yield "Store", "PUT", "/v1/datasets/file/file", upload
    yield "Append", "POST", "/v1/datasets/file/observations/file", upload
    yield None, "DELETE", "/v1/datasets/file", {}
    if values <= 5_000 * DAYS:
        fields = {"horizon": "7", "model": '{"type": "naive"}'}
        yield "Forecast", "POST", "/v1/forecast/file", upload | {"data": fields}


# The usual size for CPU, and for memory, where it is as large as the limits allow.
SCENARIOS = [
    ("Points", longer_series, 30_000, 90_000, "SQLite"),
    ("Points, stored", one_longer_stored_series, 50_000, 100_000, "SQLite"),
    ("Horizon", further_horizon, 1_000, 1_000, "SQLite"),
    ("Series", more_series, 200, 500, "SQLite"),
    ("Series on SQLite", more_stored_series, 2_000, 20_000, "SQLite"),
    ("Series on PostgreSQL", more_stored_series, 2_000, 20_000, "PostgreSQL"),
    ("Series with a model on SQLite", more_modelled_series, 2_000, 8_000, "SQLite"),
    ("Series with a model on PostgreSQL", more_modelled_series, 2_000, 8_000, "PostgreSQL"),
    ("Values in a long CSV", partial(more_rows, "long CSV"), 400_000, 500_000, "SQLite"),
    ("Values in a wide CSV", partial(more_rows, "wide CSV"), 50_000, 400_000, "SQLite"),
    ("Values in Parquet", partial(more_rows, "Parquet"), 400_000, 2_000_000, "SQLite"),
    ("Values in xlsx", partial(more_rows, "xlsx"), 20_000, 20_000, "SQLite"),
]


def main():
    for *growth, backend in SCENARIOS:
        if backend == "SQLite" or postgres_programs():
            print_growths([Growth(*growth)], backend)
