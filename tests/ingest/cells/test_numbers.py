import pytest

from tests.ingest.reading import read, refusal, summary


def table(cells, separator=";"):
    rows = [f'2020-01-{day:02}{separator}"{cell}"' for day, cell in enumerate(cells.split("|"), 1)]
    return "\n".join([f"date{separator}v", *rows])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,5|2|-0,25", [1.5, 2, -0.25]),
        ("1.234,5|1.000|12", [1234.5, 1000, 12]),
        ("1,234.5|1,000|12", [1234.5, 1000, 12]),
        ("1.234.567|1.000", [1234567, 1000]),
        ("1\xa0234,5|12\u202f000", [1234.5, 12000]),
        ("1'234.5|1’000", [1234.5, 1000]),
        ("1,23,456.5|12,34,567", [123456.5, 1234567]),
        ("$1,200.50|-$3.00|$-4.00|($5.00)|$ (6.00)", [1200.5, -3, -4, -5, -6]),
        ("12,50 €|EUR 3|12,-|R$ 4,5", [12.5, 3, 12, 4.5]),
        ("12.5%|-3 %", [12.5, -3]),
        ("(12)|13-|−14|+15", [-12, -13, -14, 15]),
        ("1.5e3|2E-2|-.5|3.", [1500, 0.02, -0.5, 3]),
        ("1,5E+03|2", [1500, 2]),
        ("１２３|4", [123, 4]),
        ("1.5 p|2.5 e|: c|3.5*", [1.5, 2.5, None, 3.5]),
        ("1|NA|n/a|null|.|..|-|#N/A|NaN||2", [1, *[None] * 9, 2]),
        ("12.5|-999|13", [12.5, None, 13]),
        ("-700|-999|1300", [-700, -999, 1300]),
        ("950|1.020|980", [950, 1020, 980]),
        ("0,125|1,250", [0.125, 1.25]),
        ("1,25B|740,00M|12K|950", [1.25e9, 7.4e8, 12e3, 950]),
        ("$1.1M|-$0.3bn|4.5#", [1.1e6, -3e8, 4.5]),
        ("000120|000095", [120, 95]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected):
    assert summary(table(cells))["v"][2] == expected


@pytest.mark.parametrize(
    "cell", ["?0.2", "about 3", "#DIV/0!", "inf", "1e999", "1.2X", "1,2,3", "(4"]
)
def test_an_unreadable_cell_is_a_gap_reported_with_its_place(cell):
    content = table(f"1.5|{cell}|2.5|3.5")
    assert summary(content, gaps="zero")["v"][2] == [1.5, None, 2.5, 3.5]
    (repair,) = read(content)[1].repairs
    assert (repair.code, repair.row, repair.column) == ("unreadable_cell", 3, "v")
    assert cell in repair.message


@pytest.mark.parametrize("cells", ["1.234|2.345", "1,234|2,345"])
def test_a_mark_that_nothing_settles_is_asked_for(cells):
    assert refusal(table(cells)).code == "ambiguous_number"
    assert summary(table(cells), decimal=cells[1])["v"][2] == [1.234, 2.345]
    assert summary(table(cells), decimal=",."[cells[1] == ","])["v"][2] == [1234, 2345]


def test_between_commas_the_decimal_mark_is_a_point():
    assert summary(table("1.234|2.345", ","))["v"][2] == [1.234, 2.345]
    assert summary(table("1,234|2,345", ","))["v"][2] == [1234, 2345]


def test_another_column_settles_the_mark():
    found = summary("date;a;b | 2020-01-01;1.234;0,5 | 2020-01-02;2.345;1")
    assert found["a"][2] == [1234, 2345]


def test_a_separator_within_a_number_is_refused():
    error = refusal("date,v | 2020-01-01,950 | 2020-01-02,1,020 | 2020-01-03,980")
    assert "Row 3" in error.message


def test_beyond_a_thousand_repairs_the_rest_are_counted():
    reading = read("v\n" + "1\n2\n3\nx1\n" * 1500 + "4")[1]
    assert (len(reading.repairs), reading.repair_count) == (1000, 1500)
