import io

import pytest

from app.ingest.assembly.points import points_of
from app.ingest.assembly.series import series_of
from app.ingest.formats.files import read_table
from app.ingest.layout.detect import detect
from app.schemas.reading import Notes, ReadingOptions
from tests.ingest.reading import BODY, JAN, LIMITS, TWO, plain, refusal, rows, summary


@pytest.mark.parametrize(
    "content",
    [
        "month,a,b | 2020-01,1,3 | 2020-02,2,4",
        "month,shop,v | 2020-01,a,1 | 2020-01,b,3 | 2020-02,a,2 | 2020-02,b,4",
        "unique_id,ds,y | a,2020-01-01,1 | a,2020-02-01,2 | b,2020-01-01,3 | b,2020-02-01,4",
        "unit,who,code,month,v | kg,a,A,2020-01,1 | kg,a,A,2020-02,2 | kg,b,B,2020-01,3 | "
        "kg,b,B,2020-02,4",
        "who,month,v | a,2020-01,1 | ,2020-02,2 | b,2020-01,3 | ,2020-02,4",
        "month,who,v | 2020-01,a,1 | ,b,3 | 2020-02,a,2 | ,b,4",
        "who,2020.01,2020.02 | a,1,2 | b,3,4",
        "# notes | # year month a b |   2020  1  1  3 |   2020  2  2  4",
        "year,month,a,b | 2020,1,1,3 | 2020,2,2,4",
        "Jahr;Monat;a;b | 2020;Januar;1;3 | ;Februar;2;4",
        "month,year,who,v | Jan,2020,a,1 | Feb,2020,a,2 | Jan,2020,b,3 | Feb,2020,b,4",
        "sku,2020-01,2020-02 | a,1,2 | b,3,4",
        "sku,202001,202002 | a,1,2 | b,3,4",
        "sku,Feb 2020,Jan 2020,Total | a,2,1,3 | b,4,3,7 | Total,6,4,10",
        ",2020-01-01,2020-02-01 | a,1,2 | b,3,4",
        "sku,launched,2020-01,2020-02 | a,2019-05-05,1,2 | b,2019-06-06,3,4",
        ",2020, | sku,Jan,Feb | a,1,2 | b,3,4",
        "sku,year,Jan,Feb,Mar | a,2020,1,2, | b,2020,3,4,",
    ],
)
def test_each_layout_gives_the_same_series(content):
    assert summary(content) == TWO


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1 | 2.5 | 3", {"value": [1, 2.5, 3]}),
        ("2019 | 2020 | 2021", {"value": [2019, 2020, 2021]}),
        ("sales | 1 |  | 3 | 4 |  | ", {"sales": [1, None, 3, 4]}),
        ("sales | 1,5 | 2,25 | 3,0", {"sales": [1.5, 2.25, 3]}),
        ("Net sales | 1 200 | 1 300", {"Net sales": [1200, 1300]}),
        ("1,5 | 2 | 3,5", {"value": [1.5, 2, 3.5]}),
        ("a,b | 1,5 | 2,6 | 4,1", {"a": [1, 2, 4], "b": [5, 6, 1]}),
        ("t,v | 3,30 | 1,10 | 2,20", {"v": [10, 20, 30]}),
        ("month,v | Nov,1 | Dec,2 | Jan,3 | Total,6", {"v": [1, 2, 3]}),
        ("unique_id,ds,y | a,1,5 | a,2,6 | b,2,8 | b,1,7", {"a": [5, 6], "b": [7, 8]}),
        ("sku,v | a,1 | a,2 | b,3 | b,4", {"a": [1, 2], "b": [3, 4]}),
        ("sku,Jan,Feb,Mar | a,1,2,3 | b,4,5,6", {"a": [1, 2, 3], "b": [4, 5, 6]}),
        ("id," + ",".join(f"d_{n}" for n in range(1, 9)) + " | a" + ",1" * 8, {"a": [1] * 8}),
        (BODY, {"column 2": (JAN, "D", [1, 2, 3])}),
        ("2020,5 | 2021,7 | 2022,6", {"column 2": (JAN, "YS", [5, 7, 6])}),
        ("year,v | 2020,2021 | 2021,2022", {"v": (JAN, "YS", [2021, 2022])}),
        ("month,2001,2002 | 2020-01,1,3 | 2020-02,2,4", {"2001": TWO["a"], "2002": TWO["b"]}),
        (
            "year,101,102 | 2020,1,3 | 2021,2,4",
            {"101": (JAN, "YS", [1, 2]), "102": (JAN, "YS", [3, 4])},
        ),
        (
            "year,M1,M2 | 2020,1,3 | 2021,2,4",
            {"M1": (JAN, "YS", [1, 2]), "M2": (JAN, "YS", [3, 4])},
        ),
        ("a,v | 2020,1 | 2025,5 | 2030,2", {"v": (JAN, "5YS", [1, 5, 2])}),
        (",0 | 2020,5 | 2021,7 | 2022,6", {"column 2": (JAN, "YS", [5, 7, 6])}),
        ("0,1,2 | 1.5,2,3 | 4.5,5,6", {"0": [1.5, 4.5], "1": [2, 5], "2": [3, 6]}),
        ("data,t1 | 4.5,7 | 1.25,3", {"data": [4.5, 1.25], "t1": [7, 3]}),
        ("sku,2020-01,2020-02,2020-03,2020-04 | a,1,2,3,4", {"a": (JAN, "MS", [1, 2, 3, 4])}),
        ('year,  who,  v | 2020,  "a, b",  1 | 2021,  "a, b",  2', {"v": (JAN, "YS", [1, 2])}),
        ("Nth day,v | 0000,1 | 0001,2 | 0002,3", {"v": [1, 2, 3]}),
        (
            rows(14, lambda n: f"{2020 + n // 12};{n % 12 + 1};7"),
            {"column 3": (JAN, "MS", [7] * 14)},
        ),
        ("who,20200101,20200401 | a,1,2", {"a": (JAN, "QS", [1, 2])}),
        (
            "Date;Time;v | 13/01/2020;18.00.00;1 | 13/01/2020;19.00.00;2",
            {"v": ("2020-01-13T18:00:00", "h", [1, 2])},
        ),
        ("land,2020,2021 | Peru,1,2", {"Peru": (JAN, "YS", [1, 2])}),
        ("sku,2020,2021 | 17,1,2 | 18,3,4", {"17": (JAN, "YS", [1, 2]), "18": (JAN, "YS", [3, 4])}),
        ("year,quarter,v | 2020,4,1 | 2021,1,2", {"v": ("2020-10-01", "QS", [1, 2])}),
        ("year,week,v | 2020,2,1 | 2020,3,2", {"v": ("2020-01-06", "W-MON", [1, 2])}),
        ("year,Q1,Q2,Q3,Q4 | 2020,1,2,3,4 | 2021,5,,,", {"value": (JAN, "QS", [1, 2, 3, 4, 5])}),
        (",2020,2021 | Q1,1,5 | Q2,2, | Q3,3, | Q4,4,", {"value": (JAN, "QS", [1, 2, 3, 4, 5])}),
        (
            "date;time;v | 13.01.2020;23:00;1 | 14.01.2020;00:00;2 | 14.01.2020;01:00;3 | ;;6",
            {"v": ("2020-01-13T23:00:00", "h", [1, 2, 3])},
        ),
        (
            "date,hour,v | 2020-01-01,23,1 | 2020-01-01,24,2 | 2020-01-02,1,3",
            {"v": ("2020-01-01T23:00:00", "h", [1, 2, 3])},
        ),
        (
            "date," + ",".join(f"{h}:00" for h in range(24)) + " | 2020-01-01" + ",1" * 24,
            {"value": ("2020-01-01T00:00:00", "h", [1] * 24)},
        ),
        (
            ",North,,South, | month,sales,units,sales,units | 2020-01,1,3,1,3 | 2020-02,2,4,2,4",
            {
                f"{side} {name}": TWO[key]
                for side in ("North", "South")
                for name, key in (("sales", "a"), ("units", "b"))
            },
        ),
        (
            "Price,Close,High | Ticker,X,X | Date,, | 2020-01-01,1,3 | 2020-02-01,2,4",
            {"Close": TWO["a"], "High": TWO["b"]},
        ),
    ],
)
def test_other_layouts(content, expected):
    assert summary(content) == expected


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ("", {}, "empty"),
        ("date,v", {}, "no row of data"),
        ("date,v | 2020-01-01,a | 2020-01-02,b", {}, "column of numbers"),
        ("v,month,day | 4,5,30 | 2,5,31 | 7,6,1 | 3,6,2 | 5,7,1", {}, "dates with a year"),
        ("sample,v | 580329,1.5 | 580405,2.5 | 580412,2 | 580426,3", {}, "`date_format`"),
        ("time,v | 9.63,1 | 9.69,2 | 9.75,1 | 9.71,5 | 10.80,3", {}, "time_column=none"),
        (rows(12, lambda n: f"2020-{n + 1:02}-01,1") + " | 2020-12-28,1", {}, "2020-12-28"),
        ("12,5 | 17,3 | 11,9", {}, "decimal"),
        ('date,v | 2020-01-01,1 | 2020-01-02,"2 | 2020-01-03,3', {}, "Row 3 opens a quote"),
        (f"date,v | {BODY}", {"value_columns": ["w"]}, "'date', 'v'"),
        (f"date,v | {BODY}", {"value_columns": ["v"], "id_columns": ["v"]}, "two roles"),
        (f"date,v | {BODY}", {"frequency": "often"}, "'often'"),
        (f"date,v | {BODY}", {"timezone": "Mars"}, "'Mars'"),
        (f"date,v | {BODY}", {"encoding": "rot13"}, "'rot13'"),
        (f"date,v | {BODY}", {"date_format": "%d/%m/%Y"}, "%d/%m/%Y"),
        (
            "month,who,v | 2020-01,a,1 | 2020-01,b,3 | 2020-02,a,2 | 2020-02,,4 | 2020-02,b,4",
            {},
            "Row 5",
        ),
    ],
)
def test_a_refusal_says_what_to_change(content, options, said):
    assert said in refusal(content, **options).message


@pytest.mark.parametrize("stem", ["t", "m", "Week ", "day_"])
def test_numbered_steps_across_are_all_read_although_they_are_named_for_time(stem):
    header = ",".join(f"{stem}{n}" for n in range(1, 21))
    assert summary(f"id,{header} | a,{','.join(map(str, range(20)))}") == {"a": list(range(20))}


def test_detection_changes_nothing_and_its_layout_can_be_applied_again():
    options = ReadingOptions(gaps="zero")
    table, _ = read_table(
        io.BytesIO(b"day,v\n2020-01-01,1\n2020-01-02,oops\n2020-01-04,3"), options, None, LIMITS
    )
    layout = detect(table, options, None)
    assert (options, layout.columns["value"]) == (ReadingOptions(gaps="zero"), ["v"])
    for _ in range(2):
        points = points_of(table, layout, LIMITS, notes := Notes())
        (series,) = series_of(points, layout, LIMITS, notes)
        assert (plain(series.values), notes.repair_count) == ([1, None, 0, 3], 1)
