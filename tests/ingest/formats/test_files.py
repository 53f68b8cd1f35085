import gzip
import io
import json
import tracemalloc
import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from app.errors import InvalidInput
from app.ingest.reader import read_observations, read_series
from app.schemas.reading import ReadingOptions
from app.settings import Limits
from tests.ingest.reading import plain, read, refusal, summary

FRAME = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=3), "v": [1.234, 2.345, 3.456]})
CSV = FRAME.to_csv(index=False).encode()
EXPECTED = {"v": ("2020-01-01", "D", [1.234, 2.345, 3.456])}
SMALL = Limits(max_unpacked_bytes=5_000_000)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(*(place if isinstance(place, tuple) else (place, 0)), row)
    return buffer.getvalue()


def ods():
    def row(*cells):
        texts = (f"<table:table-cell office:value-type={cell}</table:table-cell>" for cell in cells)
        return f"<table:table-row>{''.join(texts)}</table:table-row>"

    rows = row('"string"><text:p>date</text:p>', '"string"><text:p>v</text:p>') + "".join(
        row(f'"date" office:date-value="{day.date()}">', f'"float" office:value="{value}">')
        for day, value in FRAME.to_numpy()
    )
    content = (
        "<office:document-content><office:body><office:spreadsheet>"
        f'<table:table table:name="a">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


ROWS = [["date", "v"], *([date(2020, 1, day), v] for day, v in enumerate(FRAME.v, 1))]
TEXTS = FRAME.astype({"date": str})
FILES = {
    "csv": CSV,
    "gzip": gzip.compress(CSV),
    "zip": zipped({"a.csv": CSV}),
    "xlsx": workbook(notes=[["Made in 2020"]], data=ROWS),
    "xls": Path(__file__).with_name("three-days.xls").read_bytes(),  # ROWS, written by xlwt.
    "ods": ods(),
    "parquet": FRAME.to_parquet(),
    "parquet with short floats": FRAME.astype({"v": "float32"}).to_parquet(),
    "parquet with periods": FRAME.set_index("date").to_period().to_parquet(),
    "parquet with an index": FRAME.set_axis([5, 3, 9]).to_parquet(),
    "json": TEXTS.to_json(orient="records").encode(),
    "json lines": TEXTS.to_json(orient="records", lines=True).encode(),
    "json wrapped": json.dumps({"n": 3, "result": {"rows": TEXTS.to_dict("records")}}).encode(),
    "json lists": json.dumps(TEXTS.to_dict("list")).encode(),
    "json fenced": f"```json\n{TEXTS.to_json(orient='records')}\n```".encode(),
    **{
        f"json by {orient}": TEXTS.set_index("date").to_json(orient=orient).encode()
        for orient in ("columns", "index", "split")
    },
    "json after a description": json.dumps([{"page": 1}, TEXTS.to_dict("records")]).encode(),
    "json beside its units": json.dumps(
        {"units": {"date": "iso8601", "v": "kg"}, "daily": TEXTS.to_dict("list")}
    ).encode(),
    "json by row number": TEXTS.to_json().encode(),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_series(kind):
    assert summary(FILES[kind]) == EXPECTED


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Größe in €", "utf-8"),
        ("Größe in €", "utf-8-sig"),
        ("Größe in €", "utf-16"),
        ("Température moyenne", "cp1252"),
        ("Продажи за месяц", "cp1251"),
        ("每日销售数量", "gbk"),
        ("毎日の売上高", "cp932"),
        ("일별 매출액", "cp949"),
    ],
)
def test_the_encoding_is_found(name, encoding):
    assert list(summary(CSV.decode().replace("v", name).encode(encoding))) == [name]


def test_an_encoding_that_had_to_be_guessed_is_reported_and_can_be_given():
    data = CSV.replace(b"v", "Größe".encode("cp1252"))
    assert read(data)[1].repairs[0].code == "encoding_assumed"
    assert list(summary(data, encoding="cp1252")) == ["Größe"]


@pytest.mark.parametrize("name", ["Genève", "Tromsø", "España", "Crème", "São Paulo", "Forlì"])
def test_one_accented_letter_is_taken_for_western_european(name):
    assert list(summary(CSV.replace(b"v", name.encode("cp1252")))) == [name]


@pytest.mark.parametrize(
    ("name", "encoding"), [("Łódź", "windows-1250"), ("北京", "gbk"), ("서울", "euc-kr")]
)
def test_a_later_file_of_one_store_keeps_the_first_encoding(name, encoding):
    def sales(stores):
        lines = [f"2020-01-{day},{store},1\n" for day in range(10, 30) for store in stores]
        return "".join(["date,store,v\n", *lines]).encode(encoding)

    first = read(sales([name, "x"]), encoding=encoding)[1]
    later, _ = read_observations(io.BytesIO(sales([name])), ReadingOptions(), first, None, Limits())
    assert [new.id for new in later] == [name]


def test_a_sheet_can_be_chosen_and_the_others_are_reported():
    book = workbook(a=ROWS, b=[["w"], [7], [8]])
    assert [repair.code for repair in read(book)[1].repairs] == ["other_sheets"]
    assert summary(book, sheet="B") == summary(book, sheet="2") == {"w": [7, 8]}
    assert "'a', 'b'" in refusal(book, sheet="c").message


def test_a_number_that_a_sheet_holds_as_one_needs_no_decimal_mark():
    assert summary(workbook(a=[["v"], [1.234], ["2,5"], [3]])) == {"v": [1.234, 2.5, 3]}


def test_a_sheets_hours_and_row_numbers_are_exact():
    hours = {(n + 4, 2): [datetime(2020, 1, 1, n), "x" if n == 5 else n] for n in range(24)}
    (series,), reading = read(workbook(a={(3, 2): ["time", "v"]} | hours))
    assert (series.timeline.frequency, len(series.values)) == ("h", 24)
    assert (reading.header_row, reading.repairs[0].row) == (4, 10)


def test_parquet_keeps_its_zone():
    times = pd.date_range("2024-10-27", periods=5, freq="h", tz="Europe/Berlin", unit="ns")
    (series,), _ = read(pd.DataFrame({"t": times, "v": range(5)}).to_parquet())
    assert series.timestamps(0, 5) == tuple(time.isoformat() for time in times)
    assert series.timeline.zone == "Europe/Berlin"


@pytest.mark.parametrize("first", [0, None])
def test_parquet_with_an_unknown_zone_is_refused(first):
    buffer, times = io.BytesIO(), pa.array([first, 1], pa.timestamp("ms", "Mars/Base"))
    pq.write_table(pa.table({"date": times, "v": [1, 2]}), buffer)
    assert "Mars/Base" in refusal(buffer.getvalue()).message


def test_parquet_with_empty_cells_is_read_as_its_csv_is():
    frame = pd.DataFrame(
        {
            "date": [*pd.date_range("2020-01-01", periods=3).repeat(2), None],
            "store": pd.array([7, 2**60 + 1] * 3 + [None], "Int64"),
            "v": [1.234, 2, None, 4, 5, 6, None],
        }
    )
    expected = {
        "7": ("2020-01-01", "D", [1.234, None, 5]),
        str(2**60 + 1): ("2020-01-01", "D", [2, 4, 6]),
    }
    assert summary(frame.to_parquet()) == summary(frame.to_csv(index=False)) == expected


@pytest.mark.parametrize("row", [list, lambda cells: dict(zip("tv", cells, strict=True))])
def test_json_with_a_table_for_each_series_loses_none(row):
    tables = {"a": [("2020-01", 1), ("2020-02", 2)], "b": [("2020-01", 3), ("2020-02", 4)]}
    content = json.dumps({name: list(map(row, rows)) for name, rows in tables.items()})
    assert summary(content) == {
        "a": ("2020-01-01", "MS", [1, 2]),
        "b": ("2020-01-01", "MS", [3, 4]),
    }


def prometheus(*results):
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": results}})


def test_a_prometheus_reply_has_a_series_for_each_set_of_labels():
    def result(code, *values):
        samples = [[1_700_000_400 + 300 * n, value] for n, value in enumerate(values)]
        return {"metric": {"code": code, "__name__": "hits", "date": "2020"}, "values": samples}

    found, _ = read(prometheus(result("200", "1.234", "NaN", "3"), result("500", "4", "+Inf", "6")))
    assert [(s.id, s.timeline.frequency, plain(s.values)) for s in found] == [
        ('hits{code="200",date="2020"}', "5min", [1.234, None, 3]),
        ('hits{code="500",date="2020"}', "5min", [4, None, 6]),
    ]
    assert found[1].attributes == {"__name__": "hits", "code": "500", "date": "2020"}
    assert list(summary(prometheus(result("500", "4", "5")))) == [found[1].id]
    assert refusal(prometheus()).code == "no_rows"


@pytest.mark.parametrize("result", [7, {"metric": []}, {"values": [[1]]}, {"values": 3}])
def test_a_broken_prometheus_reply_is_refused(result):
    assert refusal(prometheus(result)).code == "unreadable_file"


def test_an_arrow_table_is_read_as_its_file_would_be():
    table = pa.Table.from_pandas(FRAME.assign(tags=[["a"]] * 3))
    (series,), reading = read_series(table, ReadingOptions(), Limits())
    assert (series.timestamp(0), plain(series.values)) == ("2020-01-01", [1.234, 2.345, 3.456])
    assert reading.format == "table"


def repeated_text():
    buffer, indices = io.BytesIO(), np.zeros(100_000, np.int32)
    column = pa.DictionaryArray.from_arrays(indices, ["x" * 50_000])
    pq.write_table(pa.table({"a": column}), buffer, store_schema=False)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"1\n" * 500_000) * 2_000,
        lambda: zipped({"[Content_Types].xml": b" " * 6_000_000}),
        lambda: workbook(a={0: [1], (1_000_000, 16_000): [2]}),
        lambda: pd.DataFrame({"a": np.zeros(1_000_000)}).to_parquet(),
        repeated_text,
        lambda: b"1," * 5_000 + b"\n1,2" * 5_000,
        lambda: gzip.compress(b"[" + b'{"v":1},' * 150_000 + b"{}]"),
        lambda: b"[" + b"[]," * 500_000 + b"[]]",
    ],
    ids=[
        "gzip",
        "workbook",
        "far cells",
        "parquet rows",
        "parquet texts",
        "padded rows",
        "records",
        "lists",
    ],
)
def test_a_file_that_unpacks_past_the_limit_is_refused_in_little_memory(make):
    data = make()
    tracemalloc.start()
    try:
        error, peak = refusal(data, limits=SMALL), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert error.code == "limit_exceeded"
    assert peak < 20_000_000


def mutated(data, random):
    data, place = bytearray(data), int(random.integers(len(data)))
    match random.integers(4):
        case 0:
            del data[place:]
        case 1:
            data[place] = random.integers(256)
        case 2:
            del data[place : place + random.integers(1, 20)]
        case 3:
            data[place:place] = random.choice([*'",;\n\t-.:/ 9eQ{[', "\n\n", "99999999"]).encode()
    return bytes(data)


TABLES = [
    "Title\n\nJahr;Monat;a;b\n2020;Januar;1,5;3\n;Februar;2;(4)\n;März;1.000,5;-\nSumme;;4;5\n",
    "sku,2019,2020,2021\na,1,2,3\nb,4,,6\n",
    "year,Q1,Q2,Q3,Q4\n2020,1,2,3,4\n2021,5,6,7,8\n",
    "id,date,time,v\n" + "".join(f"0{n % 2},1/13/20,{n // 2}:00,{n}\n" for n in range(8)),
    "t,v\n2020-10-25T02:00+02:00,1\n2020-10-25T02:00+01:00,2\n2020-10-25T03:00+01:00,3\n",
    "t,v\n1,5\n2,6\n3,7\n",
]
OPTIONS = [
    {},
    {},
    {"frequency": "W", "duplicates": "sum", "gaps": "zero"},
    {"timezone": "Europe/Berlin", "decimal": ","},
    {"regressor_columns": ["v"], "duplicates": "last"},
    {"time_column": "none"},
    {"date_format": "%Y%j"},
]


@pytest.mark.parametrize(
    "original", [*FILES.values(), *map(str.encode, TABLES)], ids=[*FILES, *"abcdef"]
)
def test_a_damaged_file_is_read_or_refused(original):
    random, refused = np.random.default_rng(5), 0
    for number in range(6 if original.startswith((b"PK", b"\xd0")) else 60):
        data = mutated(original, random)
        data = mutated(data, random) if data and number % 3 == 0 else data
        try:
            read(data, **OPTIONS[number % len(OPTIONS)])[1].model_dump_json()
        except InvalidInput as error:
            refused += bool(error.message.encode())
    assert refused


def test_a_file_of_several_blocks_is_read_whole_although_a_late_row_is_wider():
    note = '"' + "a\n" * 100 + '"'
    lines = [f"{n % 3}x;{n // 3};{n}.5;{note};\n" for n in range(30_000)]
    content = "".join(["id;t;v;note;\n", *lines, "End;;;;;;;\n"]).encode()
    assert summary(content) == {f"{k}x": [n + 0.5 for n in range(k, 30_000, 3)] for k in range(3)}
