from datetime import date

import pytest

from tests.ingest.reading import BODY, JAN, read, rows, summary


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


def test_years_across_are_a_header_although_one_has_no_figures():
    assert summary("land,2020,2021,2022,2023 | a,1,2,,4 | b,5,6,,8")["b"] == (
        JAN,
        "YS",
        [5, 6, None, 8],
    )


@pytest.mark.parametrize(
    "notes",
    [
        "A month without any rain is dry.",
        "Some of the values come from another gauge nearby",
        "Little Station | Figures are checked monthly.",
    ],
)
def test_a_sentence_above_a_table_with_spaces_is_no_header(notes):
    body = rows(4, lambda n: f"  2020  {n + 1}  {n}.5  {n + 7}#" + "  Provisional" * (n == 3))
    assert summary(f"{notes} |   yyyy  mm  rain  sun |   mm  hours | {body}") == {
        "rain": (JAN, "MS", [0.5, 1.5, 2.5, 3.5]),
        "sun": (JAN, "MS", [7, 8, 9, 10]),
    }


def test_years_above_their_months_are_data_and_no_header():
    months = rows(24, lambda n: f"{date(2020 + n // 12, n % 12 + 1, 1):%Y %b},{n}")
    content = f"Title,Prices | Code,D7BT | Released,14-10-2023 | 2020,5.5 | 2021,17.5 | {months}"
    assert summary(content) == {"Prices": (JAN, "MS", list(range(24)))}
