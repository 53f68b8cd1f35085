from datetime import date, timedelta

import pytest

from tests.ingest.reading import plain, read, refusal, summary

JAN = "2020-01-01"
BODY = "2020-01-01,1 | 2020-01-02,2 | 2020-01-03,3"
TWO = {"a": (JAN, "MS", [1, 2]), "b": (JAN, "MS", [3, 4])}


@pytest.mark.parametrize(
    "content",
    [
        f"Sales report |  | date,v | {BODY}",
        f"Sales report, | Exported by,Admin | Rows,3 | date,v | {BODY}",
        f"Exported:,2020-05-05 | From:,ERP | date,v | {BODY}",
        f"lat,lon,height | 52.5,13.4,38 |  | date,v | {BODY}",
        f"# A comment, with a comma | # and 2 more | date,v | {BODY}",
        f'# A comment,"with a quote | date,v | {BODY}',
        f"# date,v | {BODY}",
        f"Title,v | Release date,17-01-2024 | Dataset,MM23 | {BODY}",
        f"sep=, | date,v | {BODY}",
        f"```csv | date,v | {BODY} | ```",
        f"date,v | ,EUR | {BODY}",
        f"date,v | YYYY-MM-DD,(units) | {BODY}",
        f"Period,Figures | date,v | {BODY}",
        f"date,v | {BODY} | Total,6",
        f"date,v | {BODY} | ,6",
        f"date,v | {BODY} |  | Source: the shop, 2020, page 3 | Printed 2020-05-05",
        f"date,v | {BODY} | , | ,",
        "date,v | 2020-01-01,1 |  | # A note | 2020-01-02,2 | Subtotal,3 | date,v | 2020-01-03,3",
        "date,v | 2020-01-03,3 | 2020-01-01,1 | 2020-01-02,2",
        "date,v | 2020-01-01,1 | 2020-01-02,2 | 2020-01-02,2 | 2020-01-03,3",
        "date,v | 2019-12-31, | 2020-01-01,1 | 2020-01-02,2 | 2020-01-03,3 | 2020-01-04,",
        ",,, | ,date,,v, | ,2020-01-01,,1, | ,2020-01-02,,2, | ,2020-01-03,,3,",
        "v,date | 1,2020-01-01 | 2,2020-01-02 | 3,2020-01-03",
        ",date,v | 0,2020-01-01,1 | 1,2020-01-02,2 | 2,2020-01-03,3",
        ",v | 2020-01-01,1 | 2020-01-02,2 | 2020-01-03,3",
        "date,year,store,v | 2020-01-01,2020,7,1 | 2020-01-02,2020,7,2 | 2020-01-03,2020,7,3",
        "load_date,date,v | 2021-01-01,2020-01-01,1 | 2021-01-01,2020-01-02,2 | "
        "2021-01-01,2020-01-03,3",
        "month,date,v | 2020-01,2020-01-01,1 | 2020-01,2020-01-02,2 | 2020-01,2020-01-03,3",
        "year,month,day,v | 2020,1,1,1 | 2020,1,2,2 | 2020,1,3,3",
        '"date", "v" | "2020-01-01", "1" | "2020-01-02", "2" | "2020-01-03", "3"',
        "date\tv | 2020-01-01\t1 | 2020-01-02\t2 | 2020-01-03\t3",
        "date|v | 2020-01-01|1 | 2020-01-02|2 | 2020-01-03|3",
        "date          v | 2020-01-01    1 | 2020-01-02    2 | 2020-01-03    3",
        "date,v\r2020-01-01,1\r2020-01-02,2\r\n2020-01-03,3\r\n",
    ],
)
def test_the_table_is_found_among_what_surrounds_it(content):
    assert summary(content) == {"v": (JAN, "D", [1, 2, 3])}


def test_every_skipped_row_is_listed():
    reading = read(f"Sales |  | date,v | {BODY} | Total,6 | By the shop")[1]
    assert (reading.header_row, reading.row_count) == (3, 3)
    assert [(row.row, row.text) for row in reading.skipped_rows] == [
        (1, "Sales"),
        (2, ""),
        (7, "Total | 6"),
        (8, "By the shop"),
    ]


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


def rows(count, line):
    return " | ".join(line(n) for n in range(count))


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


@pytest.mark.parametrize("ids", [("00123", "123"), ("7", "8"), ("NA", "null"), ("#1", "=2")])
def test_ids_stay_as_they_were_written(ids):
    content = "who,month,v | {0},2020-01,1 | {0},2020-02,2 | {1},2020-01,3 | {1},2020-02,4"
    assert summary(content.format(*ids)) == dict(zip(ids, TWO.values(), strict=True))


def test_several_id_and_value_columns_are_joined():
    content = "month,store,item,sold,price | " + rows(
        8, lambda n: f"2020-0{n // 4 + 1},{n % 2 + 1},{n // 2 % 2 + 1},{10 + n},{n}.5"
    )
    found = summary(content)
    assert list(found)[:3] == ["1/1/sold", "1/1/price", "2/1/sold"]
    assert found["2/2/sold"] == (JAN, "MS", [13, 17])
    assert list(summary(content, value_columns=["SOLD"])) == ["1/1", "2/1", "1/2", "2/2"]


def test_unique_id_is_an_id_even_alone():
    assert list(summary("unique_id,ds,y | 7,2020-01-01,1 | 7,2020-01-02,2")) == ["7"]


def test_neither_a_quantity_nor_a_comment_explains_a_repeated_date():
    days = rows(20, lambda n: f"2020-01-{n + 1:02},{n % 3},{n}.5,ok")
    error = refusal(f"date,units,price,note | {days} | 2020-01-01,1,9.5,late")
    assert (error.code, "Rows 2 and 22" in error.message) == ("duplicate_timestamp", True)


def test_a_repeat_within_a_long_file_names_its_series():
    days = rows(6, lambda n: f"2020-01-0{n // 2 + 1},{'ab'[n % 2]},{n}")
    assert "2020-01-03 of 'b'" in refusal(f"date,who,v | {days} | 2020-01-03,b,9").message


def test_series_in_one_file_keep_their_own_frequencies():
    monthly = rows(12, lambda n: f"2020-{n + 1:02}-01,{n},{'' if n % 3 else n}")
    assert summary(f"date,m,q | {monthly}")["q"] == (JAN, "QS", [0, 3, 6, 9])
    weekly = rows(8, lambda n: f"2020-01-{6 + n // 2 * 7 + n % 2 * 2:02},{'ab'[n % 2]},1")
    found = summary(f"date,who,v | {weekly}", id_columns=["who"])
    assert [frequency for _, frequency, _ in found.values()] == ["W-MON", "W-WED"]


def test_stores_that_follow_each_other_are_not_joined_unasked():
    content = "date,store,v | " + rows(8, lambda n: f"2020-01-0{n + 1},{'ab'[n // 4]},{n}")
    assert refusal(content).code == "ambiguous_ids"
    assert list(summary(content, id_columns=["none"])) == ["v"]


SALES = (
    "time,order_id,shop,amount | 2020-01-01 09:13,1,a,5 | 2020-01-01 17:40,2,a,7 | "
    "2020-01-02 08:01,3,b,1 | 2020-01-04 12:00,4,a,2 | 2020-02-05 12:30,5,b,3"
)


def test_transactions_are_added_up_by_period():
    options = {"duplicates": "sum", "gaps": "zero"}
    daily = summary(SALES, frequency="D", **options)
    assert daily == {
        "a": (JAN, "D", [12, 0, 0, 2, *[0] * 32]),
        "b": ("2020-01-02", "D", [1, *[0] * 33, 3]),
    }
    options["id_columns"] = ["none"]
    assert summary(SALES, frequency="M", **options) == {"amount": (JAN, "MS", [15, 3])}
    assert summary(SALES, frequency="QE", **options) == {"amount": ("2020-03-31", "QE", [18])}
    weekly = summary(SALES, frequency="W", **options)["amount"]
    assert weekly == ("2020-01-05", "W-SUN", [15, 0, 0, 0, 0, 3])


def test_transactions_without_options_are_refused_with_the_options_to_give():
    assert "duplicates=sum" in refusal(SALES).message


@pytest.mark.parametrize(("rule", "first"), [("sum", 4), ("mean", 2), ("last", 3)])
def test_duplicates_are_combined_as_asked(rule, first):
    content = "date,v | 2020-01-01,1 | 2020-01-02,5 | 2020-01-01,3 | 2020-01-01,"
    assert summary(content, duplicates=rule)["v"][2] == [first, 5]


def test_rows_after_the_last_value_give_the_regressors_future():
    content = (
        "date,v,price,event | 2020-01-01,1,9.5,na | 2020-01-02,2,9,fair | 2020-01-03,3,8, | "
        "2020-01-04,,7,match | 2020-01-05,,6,fair"
    )
    (series,), reading = read(content, regressor_columns=["price,event"])
    assert plain(series.values) == [1, 2, 3]
    assert {name: plain(column) for name, column in series.regressors.items()} == {
        "price": [9.5, 9, 8, 7, 6],
        "event=fair": [0, 1, 0, 0, 1],
        "event=match": [0, 0, 0, 1, 0],
    }
    assert [column.role for column in reading.columns] == ["time", "value", *["regressor"] * 2]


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


def test_years_that_do_not_start_in_january_are_not_taken_for_calendar_years():
    error = refusal("year,Oct,Nov,Dec,Jan | 2020,1,2,3,4")
    assert "2020-01 follows 2020-12" in error.message
    assert refusal("year,month,v | 2020,11,1 | 2020,12,2 | 2020,1,3 | 2020,2,4").code == error.code


def test_rows_without_a_value_need_not_keep_to_the_spacing():
    content = "date,v | 2020-01-01,1 | 2020-02-01,2 | 2020-02-06, | 2020-03-01,3"
    assert summary(content) == {"v": (JAN, "MS", [1, 2, 3])}


def test_an_empty_label_is_filled_in_only_where_the_rows_need_it():
    content = "state,land,2020,2021 | Bavaria,DE,1,2 | ,FR,1,2 | ,IT,1,2 | Saxony,DE,1,2 | ,ES,1,2"
    assert list(summary(content))[:2] == ["Bavaria/DE", "/FR"]
    pivot = "land,fruit,2020,2021 | DE,fig,1,2 | ,pear,1,2 | FR,fig,1,2 | ,pear,1,2"
    assert list(summary(pivot)) == ["DE/fig", "DE/pear", "FR/fig", "FR/pear"]


def test_months_followed_by_years_are_not_taken_for_steps():
    months = rows(12, lambda n: f"2019{n + 1:02},1.5")
    assert refusal(f",v | {months} |  | ,v | 2018,1.5 | 2019,2.5").code == "unreadable_date"


def test_measures_whose_names_resemble_parts_of_a_date_are_series():
    content = "date,T,min,mm,hr,data | 2020-01-01,1,2,3,64,5 | 2020-01-02,6,7,8,69,0"
    assert list(summary(content)) == ["T", "min", "mm", "hr", "data"]


def test_years_across_are_a_header_although_one_has_no_figures():
    assert summary("land,2020,2021,2022,2023 | a,1,2,,4 | b,5,6,,8")["b"] == (
        JAN,
        "YS",
        [5, 6, None, 8],
    )


@pytest.mark.parametrize(
    ("header", "line"), [("yyyymm,v", "{}{:02},{}"), ("year,period,v", "{},M{:02},{}")]
)
def test_a_thirteenth_month_is_the_total_of_its_year(header, line):
    months = rows(26, lambda n: line.format(2020 + n // 13, n % 13 + 1, n))
    assert summary(f"{header} | {months}") == {"v": (JAN, "MS", [*range(12), *range(13, 25)])}


def test_years_and_quarters_beside_their_own_months_are_totals():
    months = rows(12, lambda n: f"2020-{n + 1:02},{n}")
    content = f"period,v | 2020,66 | 2020 Q1,3 | 2020 Q2,12 | {months}"
    assert summary(content) == {"v": (JAN, "MS", list(range(12)))}
    assert [row.row for row in read(content)[1].skipped_rows] == [2, 3, 4]
    assert refusal(content.replace("2020 Q", "2019 Q")).code == "unreadable_date"
    assert refusal(content.replace("2020-05", "2020")).code == "unreadable_date"


def test_unnamed_years_and_months_may_be_centuries_old():
    content = rows(24, lambda n: f"{1749 + n // 12};{n % 12 + 1:02};{n}.5")
    assert summary(content) == {"column 3": ("1749-01-01", "MS", [n + 0.5 for n in range(24)])}


def test_running_numbers_are_not_taken_for_serial_dates():
    assert summary("batch,v | 11101,1.5 | 11102,2.5 | 11103,4")["v"] == [1.5, 2.5, 4]


def test_the_ids_leave_no_row_without_a_name():
    content = "province,land,2020,2021 | ,Peru,1,2 | Anhui,China,3,4 | Hubei,China,5,6"
    assert list(summary(content)) == ["/Peru", "Anhui/China", "Hubei/China"]


def test_other_forms_of_the_date_are_no_series():
    content = "unix,date,DayOfWeek,v | 1577836800,2020-01-01,3,1 | 1577923200,2020-01-02,4,2"
    assert summary(content) == {"v": (JAN, "D", [1, 2])}


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("date,v", "0{day}/01/2020 {hour}:00"),
        ("date,time,v", "2020010{day},{hour:02}0000"),
        ("date,time,v", "2020010{day},{hour:02}00"),
        ("date,v", "0{day}JAN2020:{hour:02}:00:00"),
    ],
)
def test_a_few_days_of_hours_are_read_however_they_are_written(header, line):
    hours = rows(50, lambda n: line.format(day=n // 24 + 1, hour=n % 24) + f",{n}")
    assert summary(f"{header} | {hours}") == {"v": (f"{JAN}T00:00:00", "h", list(range(50)))}


def test_the_name_of_an_offset_is_passed_over():
    hours = rows(3, lambda n: f"Wed Jan 01 2020 0{n}:00:00 GMT+0100 (CET),{n}(P)")
    assert summary(f"date,v | {hours}") == {"v": (f"{JAN}T00:00:00+01:00", "h", [0, 1, 2])}


def test_a_thirteenth_period_of_accounts_is_neither_a_total_nor_a_week():
    periods = rows(26, lambda n: f"{2020 + n // 13},{n % 13 + 1},{n}")
    assert "'2020-13'" in refusal(f"year,period,v | {periods}").message


@pytest.mark.parametrize("pattern", ["%y%m%d", "%d%m%Y", "%m%d%Y"])
def test_days_may_be_written_without_separators(pattern):
    days = rows(70, lambda n: f"{date(2024, 1, 1) + timedelta(n):{pattern}},{n}")
    assert summary(f"date,v | {days}") == {"v": ("2024-01-01", "D", list(range(70)))}
    assert read(f"date,v | {days}")[1].date_format == pattern


@pytest.mark.parametrize(("header", "line"), [("quarter", "{}{}"), ("year,period", "{},Q0{}")])
def test_quarters_may_be_run_together_or_padded(header, line):
    content = f"{header},v | " + rows(8, lambda n: line.format(2020 + n // 4, n % 4 + 1) + f",{n}")
    assert summary(content) == {"v": (JAN, "QS", list(range(8)))}
    assert summary(content, date_format=read(content)[1].date_format) == summary(content)


@pytest.mark.parametrize(("header", "line"), [("series,time_idx", "{},{}"), ("store", "{}")])
def test_numbered_series_without_dates_are_not_joined_end_to_end(header, line):
    body = rows(8, lambda n: line.format(n // 4, n % 4) + f",{n}.5")
    assert summary(f"{header},v | {body}") == {"0": [0.5, 1.5, 2.5, 3.5], "1": [4.5, 5.5, 6.5, 7.5]}


@pytest.mark.parametrize("name", ["sku-{}", "Store {}", "ID_{}", "{} item"])
def test_columns_named_after_numbered_things_are_series(name):
    one, two = name.format(1), name.format(2)
    content = f"date,{one},{two} | 2020-01-01,0,3 | 2020-01-02,0,4"
    assert summary(content) == {one: (JAN, "D", [0, 0]), two: (JAN, "D", [3, 4])}


def panel(header, lengths, line="{unit},{cycle},{unit}{cycle}.5"):
    steps = [(unit, n + 1) for unit, length in enumerate(lengths, 1) for n in range(length)]
    return " | ".join([*header, *(line.format(unit=unit, cycle=n) for unit, n in steps)])


UNITS = {"1": [11.5, 12.5, 13.5], "2": [21.5, 22.5, 23.5, 24.5, 25.5]}


@pytest.mark.parametrize("counter", ["cycle", "time_in_cycles", "t"])
def test_a_named_counter_that_restarts_gives_a_series_for_each_unit(counter):
    assert summary(panel([f"unit,{counter},sensor"], [3, 5])) == UNITS
    uneven = summary(panel([f"unit,{counter},sensor"], [3, 3, 3, 12]))
    assert [len(values) for values in uneven.values()] == [3, 3, 3, 12]


@pytest.mark.parametrize(
    ("header", "names"), [(["motor,lap,heat"], ("motor", "lap")), ([], ("column 1", "column 2"))]
)
def test_any_other_counter_that_restarts_is_asked_about(header, names):
    content = panel(header, [3, 5])
    assert f"{names[1]!r} counts up and starts again" in refusal(content).message
    assert summary(content, id_columns=names[:1], time_column=names[1]) == UNITS
    assert len(summary(content, time_column="none", id_columns=["none"])) == 3


@pytest.mark.parametrize("line", ["{unit},{cycle}.5", "m{unit},{cycle}.5"])
def test_blocks_of_rows_without_a_counter_are_not_joined_unasked(line):
    content = panel(["motor,heat"], [4, 5], line)
    assert "column 'motor' changes" in refusal(content).message
    assert [len(v) for v in summary(content, id_columns=["motor"]).values()] == [4, 5]


def periods(name, counts, label="{}", first="2020-03-28", start=1):
    days = [date.fromisoformat(first) + timedelta(n) for n in range(len(counts))]
    places = [(day, n) for day, count in zip(days, counts, strict=True) for n in range(count)]
    lines = [f"{day},{label.format(n + start)},{v}" for v, (day, n) in enumerate(places)]
    return " | ".join([f"date,{name},v", *lines])


@pytest.mark.parametrize(
    ("name", "count", "form", "first", "frequency"),
    [
        ("settlement_period", 48, {}, "00:00", "30min"),
        ("HH", 48, {}, "00:00", "30min"),
        ("Period", 48, {}, "00:00", "30min"),
        ("SP", 48, {"label": "SP{:02}"}, "00:00", "30min"),
        ("half_hour", 48, {"start": 0}, "00:00", "30min"),
        ("interval", 96, {}, "00:00", "15min"),
        ("HE", 24, {}, "01:00", "h"),
        ("HE", 24, {"label": "HE{:02}"}, "01:00", "h"),
        ("Hour Ending", 24, {}, "01:00", "h"),
    ],
)
def test_numbered_periods_of_a_day_are_its_time(name, count, form, first, frequency):
    expected = (f"2020-03-28T{first}:00", frequency, list(range(2 * count)))
    assert summary(periods(name, [count] * 2, **form)) == {"v": expected}


def test_periods_under_an_unknown_name_are_asked_about():
    content = periods("jakso", [48] * 3)
    assert "`time_column`: date,jakso" in refusal(content).message
    assert summary(content, time_column="date,jakso")["v"][1:] == ("30min", list(range(144)))
    assert len(summary(content, id_columns=["jakso"])) == len(summary(periods("shop", [48] * 3)))


@pytest.mark.parametrize(("count", "label"), [(25, "{}"), (50, "{}"), (100, "{}"), (48, "s{}")])
def test_numbered_ids_are_not_suspected_of_being_periods(count, label):
    assert len(summary(periods("who", [count] * 3, label))) == count


def test_row_numbers_do_not_hold_blocks_of_rows_together():
    content = ",motor,heat | " + rows(8, lambda n: f"{n},{n // 4},{n}.5")
    assert "column 'motor' changes" in refusal(content).message


def test_periods_that_cover_a_part_of_each_day_are_not_taken_for_ids():
    assert "periods of each day" in refusal(periods("slot", [20] * 3, start=17)).message


@pytest.mark.parametrize(
    ("first", "count", "offset"), [("2020-03-28", 46, "+00:00"), ("2020-10-24", 50, "+01:00")]
)
def test_a_day_of_more_or_fewer_periods_needs_its_zone(first, count, offset):
    content = periods("period", [48, count, 48], first=first)
    assert "`timezone`" in refusal(content).message
    expected = (f"{first}T00:00:00{offset}", "30min", list(range(96 + count)))
    assert summary(content, timezone="Europe/London") == {"v": expected}


@pytest.mark.parametrize("stem", ["t", "m", "Week ", "day_"])
def test_numbered_steps_across_are_all_read_although_they_are_named_for_time(stem):
    header = ",".join(f"{stem}{n}" for n in range(1, 21))
    assert summary(f"id,{header} | a,{','.join(map(str, range(20)))}") == {"a": list(range(20))}


@pytest.mark.parametrize("name", ["DOY", "yday", "day_of_year"])
def test_a_year_and_a_day_of_the_year_make_a_date(name):
    content = f"year,{name},v | 2020,365,1 | 2020,366,2 | 2021,1,3"
    expected = {"v": ("2020-12-30", "D", [1, 2, 3])}
    reading = read(content)[1]
    again = {"time_column": reading.time_column, "date_format": reading.date_format}
    assert summary(content) == summary(content, **again) == expected


def test_a_no_break_space_in_an_id_does_not_part_its_series():
    content = "month,who,v | 2020-01,a\xa0b,1 | 2020-01,c,3 | 2020-02,a b,2 | 2020-02,c,4"
    assert summary(content) == {"a b": TWO["a"], "c": TWO["b"]}
