"""A request past each default limit, with the words that its refusal must hold."""

import gzip
import io
import json
import zipfile

import xlsxwriter

MEMORY_CAP = 1_500_000_000
SERIES = {"values": [float(i % 7) for i in range(40)]}


def send(client, request):
    return client.request(**{"method": "POST", "url": "/v1/forecast"} | request)


def raw(content, **request):
    return {"content": content, "headers": {"Content-Type": "application/json"}, **request}


def forecast(**changes):
    return raw(json.dumps({"series": [SERIES], "horizon": 1} | changes))


def spaces(declared):
    request = raw(b" " * 1_000_000 for _ in range(201))
    request["headers"] |= {"Content-Length": "201000000"} if declared else {}
    return request


def swollen_workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["sales", 1, 2, 3])
    with (
        zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as sheet,
    ):
        for _ in range(1_001):
            sheet.write(b" " * 1_000_000)
    return upload(content.getvalue())


def many_series(count, **request):
    return raw('{"series":[' + ",".join(['{"values":[1]}'] * count) + "]}", **request)


def long_series(count, value="1"):
    return raw('{"horizon":1,"series":[{"values":[' + f"{value}," * (count - 1) + "1]}]}")


FAR_APART = ["1900-01-01T00:00:00", "1900-01-01T00:00:01", "2100-01-01T00:00:00"]
SPARSE = {
    "values": [1, 2, 3],
    "timestamps": ["2024-01-01T00:00:00", "2024-01-01T00:00:01", "2024-01-12T00:00:00"],
    "frequency": "s",
}
REGRESSORS = {"regressors": {f"r{number}": [1, 2, 3] for number in range(500)}}


def sparse(count, url, method="POST", **fields):
    return raw(json.dumps({"series": [SPARSE] * count} | fields), url=url, method=method)


def upload(content, **fields):
    return {
        "url": "/v1/forecast/file",
        "files": {"file": ("any", content)},
        "data": {"horizon": "1"} | fields,
    }


def sparse_file():
    lines = [f"s{number},{time},1" for number in range(20) for time in SPARSE["timestamps"]]
    return upload("\n".join(["id,time,v", *lines]), frequency="s")


TEN = list(range(10))

OVERSIZED = {
    "body": ("FORECASTD_MAX_BODY_BYTES", lambda: spaces(declared=True)),
    "body of undeclared length": ("FORECASTD_MAX_BODY_BYTES", lambda: spaces(declared=False)),
    "unpacked workbook": ("FORECASTD_MAX_UNPACKED_BYTES", swollen_workbook),
    "series in a call": ("FORECASTD_MAX_SERIES_PER_CALL", lambda: many_series(5_001)),
    "series in a dataset": (
        "FORECASTD_MAX_SERIES_PER_DATASET",
        lambda: many_series(1_000_001, method="PUT", url="/v1/datasets/oversized"),
    ),
    "points": ("FORECASTD_MAX_POINTS", lambda: long_series(1_000_001)),
    "50 times the points": ("FORECASTD_MAX_POINTS", lambda: long_series(50_000_000)),
    "points between timestamps": (
        "FORECASTD_MAX_POINTS",
        lambda: forecast(series=[{"values": [1, 2, 3], "timestamps": FAR_APART, "frequency": "s"}]),
    ),
    "gaps in a forecast": ("FORECASTD_MAX_GAPS", lambda: sparse(20, "/v1/forecast", horizon=1)),
    "gaps in a backtest": ("FORECASTD_MAX_GAPS", lambda: sparse(20, "/v1/backtest", horizon=1)),
    "gaps in a diagnosis": ("FORECASTD_MAX_GAPS", lambda: sparse(20, "/v1/diagnose")),
    "gaps in a dataset": ("FORECASTD_MAX_GAPS", lambda: sparse(20, "/v1/datasets/gaps", "PUT")),
    "gaps in a file": ("FORECASTD_MAX_GAPS", sparse_file),
    "gaps in regressors": (
        "FORECASTD_MAX_UNPACKED_BYTES",
        lambda: forecast(series=[SPARSE | REGRESSORS]),
    ),
    "records in an archive": (
        "FORECASTD_MAX_UNPACKED_BYTES",
        lambda: upload(gzip.compress(b'{"v":1}\n' * 1_000_000, 1) * 30),
    ),
    "cells in an archive": (
        "FORECASTD_MAX_UNPACKED_BYTES",
        lambda: upload(gzip.compress((b"1," * 9_999 + b"1\n") * 100, 1) * 60),
    ),
    "empty lists": ("FORECASTD_MAX_UNPACKED_BYTES", lambda: raw("[" + "[]," * 10_000_000 + "[]]")),
    "horizon": ("FORECASTD_MAX_HORIZON", lambda: forecast(horizon=10_001)),
    "numbers in the reply": (
        "FORECASTD_MAX_REPLY_NUMBERS",
        lambda: forecast(series=[SERIES] * 400, horizon=10_000),
    ),
    "ARMA lag": (
        "FORECASTD_MAX_ARMA_LAG",
        lambda: forecast(model={"type": "sarimax", "seasonal_order": [3, 0, 0, 365]}),
    ),
    "grid candidates": (
        "FORECASTD_MAX_GRID_CANDIDATES",
        lambda: forecast(
            model={"type": "sarimax_grid", "season_length": 4, "d": [0, 1, 2], "D": [0, 1]}
            | {"p": TEN, "q": TEN, "P": [0, 1, 2], "Q": [0, 1, 2]}
        ),
    ),
    "nesting": ("nested too deeply", lambda: raw("[" * 5_000_000)),
    "unknown fields": (
        "too many to list",
        lambda: forecast(**{f"f{i}": 0 for i in range(300_000)}),
    ),
    "a million bad values": ("series.0.values.0", lambda: long_series(1_000_000, '"x"')),
}
