import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest

from app.errors import InvalidInput
from app.ingest.reader import read_series
from app.schemas.reading import ReadingOptions
from tests.ingest.reading import LIMITS, plain, read, summary

DAYS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%Y%m%d",
    "%d %b %Y",
    "%B %d, %Y",
    "%m/%d/%y",
]
FORMATS = {
    "h": ["%Y-%m-%dT%H:%M:%S", "%d %b %Y %H:%M", "%b %d %Y %I:%M %p"],
    "D": DAYS,
    "B": DAYS,
    "W-TUE": DAYS,
    "ME": DAYS,
    "MS": [*DAYS, "%Y-%m", "%b %Y", "%Y年%m月", "%Y%m"],
    "QS": DAYS,
}
IDS = ["Köln", "00123", "a, b", 'the "best"', "NA", "x;y", "東京", "7"]


def written_at_random(random):
    """A file in some dialect, and the series that are in it."""

    def pick(options):
        return options[random.integers(len(options))]

    frequency, layout = pick(list(FORMATS)), pick(["columns", "long", "across"])
    start = pd.Timestamp("1995-01-01") + pd.Timedelta(days=int(random.integers(9000)))
    times = pd.date_range(start, periods=int(random.integers(32, 50)), freq=frequency)
    dates = list(times.strftime(pick(FORMATS[frequency])))
    ids = random.permutation(IDS)[: random.integers(2, 5)].tolist()
    values = random.normal(500, pick([5, 5_000, 500_000]), (len(ids), len(times))).round(2)
    values[:, 1:-1][random.random((len(ids), len(times) - 2)) < 0.05] = np.nan
    group, mark = pick([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", ".")])
    shape, gap = pick(["{}", "{}", "${}", "{} €"]), pick(["", "NA", "n/a", "-", ".."])
    negative = pick(["-{}", "({})", "−{}"])

    def cell(value):
        digits = f"{abs(value):,.2f}".translate({ord(","): group, ord("."): mark})
        return (
            gap
            if np.isnan(value)
            else (negative if value < 0 else "{}").format(shape.format(digits))
        )

    cells = [list(map(cell, row)) for row in values]
    if layout == "columns":
        header, rows = ["Date", *ids], list(zip(dates, *cells, strict=True))
    elif layout == "across":
        header, rows = ["name", *dates], [(i, *row) for i, row in zip(ids, cells, strict=True)]
    else:
        header = ["name", "Date", "amount"]
        rows = [
            (i, *p) for i, row in zip(ids, cells, strict=True) for p in zip(dates, row, strict=True)
        ]
    rows = [rows[index] for index in random.permutation(len(rows))]
    above = pick([[], [["Sales report"], []], [["# exported 2024-05-05"]], [["Source", "ERP"], []]])
    below = pick([[], [[], ["Figures are provisional"]], [[""] * len(header)]])
    text = io.StringIO()
    dialect = {"delimiter": pick(",;\t|"), "lineterminator": pick(["\n", "\r\n"])}
    writer = csv.writer(text, quoting=pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), **dialect)
    writer.writerows([*above, header, *rows, *below])
    data = text.getvalue().encode(pick(["utf-8", "utf-8-sig", "utf-16"]))
    first = times[0].isoformat() if frequency == "h" else str(times[0].date())
    expected = {i: (first, frequency, plain(row)) for i, row in zip(ids, values, strict=True)}
    return pick([bytes, gzip.compress])(data), expected


@pytest.mark.parametrize("seed", range(120))
def test_random_series_in_a_random_dialect_are_read_back(seed):
    data, expected = written_at_random(np.random.default_rng(seed))
    assert summary(data) == expected


def test_real_files_are_read_as_their_publishers_meant(outside_data):
    for case in json.loads((outside_data / "files" / "expected.json").read_text()):
        try:
            found, _ = read((outside_data / "files" / case["file"]).read_bytes())
        except InvalidInput:
            assert case["may_refuse_with_reason"], case["file"]
            continue
        (series,) = [item for item in found if case["series"] in (item.id, None)]
        times = series.timestamps(0, len(series.values))
        assert series.timeline.frequency == case["frequency"], case["file"]
        assert np.isfinite(series.values).sum() in np.atleast_1d(case["observations"])
        assert [times[0], series.values[0]] == case["first"], case["file"]
        assert [times[-1], series.values[-1]] == case["last"], case["file"]


def test_awkward_files_are_read_as_their_publishers_meant(outside_data):
    folder = outside_data / "awkward-files"
    for case in json.loads((folder / "expected.json").read_text()):
        found, _ = read((folder / case["file"]).read_bytes())
        by_id = {series.attributes.get("instance", series.id): series for series in found}
        assert by_id.keys() == case["series"].keys(), case["file"]
        for series_id, expected in case["series"].items():
            series = by_id[series_id]
            assert series.timeline.frequency == case["frequency"], case["file"]
            assert series.timestamp(0) == expected["first_timestamp"], case["file"]
            assert np.isfinite(series.values).sum() == expected["count"], case["file"]
            assert series.values[:3].tolist() == expected["first_values"], case["file"]


def test_a_file_that_replaces_another_with_its_columns_is_read_the_same_way():
    content = b"date,v,price\n2020-01-01,1,5\n2020-01-01,2,5\n2020-01-02,4,6"
    first = read(content, duplicates="sum", regressor_columns=["price"])[1]
    (series,), _ = read_series(io.BytesIO(content), ReadingOptions(), LIMITS, first)
    assert (plain(series.values), list(series.regressors)) == ([3, 4], ["price"])
    with pytest.raises(InvalidInput, match="different values"):
        read_series(io.BytesIO(content.replace(b"price", b"cost")), ReadingOptions(), LIMITS, first)
