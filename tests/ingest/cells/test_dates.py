import pandas as pd
import pytest

from tests.ingest.reading import read, refusal, summary


def table(dates, name="date"):
    return f"{name};v\n" + "".join(f"{text};{n}\n" for n, text in enumerate(dates.split("|"), 1))


@pytest.mark.parametrize(
    ("dates", "first", "frequency"),
    [
        ("2020-01-30|2020-01-31|2020-02-01", "2020-01-30", "D"),
        ("30/01/2020|31/01/2020|01/02/2020", "2020-01-30", "D"),
        ("1/30/20|1/31/20|2/1/20", "2020-01-30", "D"),
        ("01/11/2019|01/12/2019|01/01/2020", "2019-11-01", "MS"),
        ("11/1/99|12/1/99|1/1/00", "1999-11-01", "MS"),
        ("01.01.2020|01.02.2020|01.03.2020", "2020-01-01", "MS"),
        ("2020/1/31|2020/2/29|2020/3/31", "2020-01-31", "ME"),
        ("20200131|20200229|20200331", "2020-01-31", "ME"),
        ("202011|202012|202101", "2020-11-01", "MS"),
        ("2020.09|2020.10|2020.11", "2020-09-01", "MS"),
        ("2020M11|2020M12|2021M01", "2020-11-01", "MS"),
        ("2020MM11|2020MM12|2021MM01", "2020-11-01", "MS"),
        ("2020KW01|2020KW02|2020KW03|2020KW04|2021KW01", "2020-01-01", "QS"),
        ("2020KW01|2020KW02|2020KW03|2020KW04", "2019-12-30", "W-MON"),
        ("11/2020|12/2020|01/2021", "2020-11-01", "MS"),
        ("Nov-49|Dec-49|Jan-50", "1949-11-01", "MS"),
        ("Nov-19|Dec-19|Jan-20", "2019-11-01", "MS"),
        ("Jan-24|Feb-24|Mar-24", "2024-01-01", "MS"),
        ("2020 JAN|2020 FEB|2020 MAR", "2020-01-01", "MS"),
        ("Februar 2020|März 2020|April 2020", "2020-02-01", "MS"),
        ("juil. 2020|août 2020|sept. 2020", "2020-07-01", "MS"),
        ("1 de enero de 2020|2 de enero de 2020|3 de enero de 2020", "2020-01-01", "D"),
        ("Jan 1, 2020|Jan 2, 2020|Jan 3, 2020", "2020-01-01", "D"),
        (
            "Monday, 6th January 2020|Monday, 13th January 2020|20 January 2020",
            "2020-01-06",
            "W-MON",
        ),
        ("01-Jan-20|02-Jan-20|03-Jan-20", "2020-01-01", "D"),
        ("01JAN2020|01FEB2020|01MAR2020", "2020-01-01", "MS"),
        ("2020Q3|2020Q4|2021Q1", "2020-07-01", "QS"),
        ("Q3_86|Q4_86|Q1_87", "1986-07-01", "QS"),
        ("3Q20|4Q20|1Q21", "2020-07-01", "QS"),
        ("3. Quartal 2020|4. Quartal 2020|1. Quartal 2021", "2020-07-01", "QS"),
        ("2020.1|2020.2|2020.3|2020.4|2021.1|2021.2", "2020-01-01", "QS"),
        ("2020H1|2020H2|2021H1", "2020-01-01", "2QS"),
        ("2020-W52|2020-W53|2021-W01", "2020-12-21", "W-MON"),
        ("KW 04 2020|KW 05 2020|KW 06 2020", "2020-01-20", "W-MON"),
        ("2020年11月|2020年12月|2021年1月", "2020-11-01", "MS"),
        ("2020년 11월|2020년 12월|2021년 1월", "2020-11-01", "MS"),
        ("2020年1月30日|2020年1月31日|2020年2月1日", "2020-01-30", "D"),
        ("2020. 1. 30.|2020. 1. 31.|2020. 2. 1.", "2020-01-30", "D"),
        ("H31.4.29|H31.4.30|R1.5.1", "2019-04-29", "D"),
        ("平成31年4月|令和元年5月|令和元年6月", "2019-04-01", "MS"),
        ("H1.2020|H2.2020|H1.2021", "2020-01-01", "2QS"),
        ("2014-W52|2014-W53|2015-W01", "2014-12-21", "W-SUN"),
        ("2018|2019|2020", "2018-01-01", "YS"),
        ("2018.0|2019.0|2020.0", "2018-01-01", "YS"),
        ("FY2018|FY2019|FY2020 (p)", "2018-01-01", "YS"),
        ("2008-09|2009-10|2010-11", "2008-01-01", "YS"),
        ("1949|1949.083|1949.167", "1949-01-01", "MS"),
        ("1960|1960.25|1960.5", "1960-01-01", "QS"),
        ("43831|43832|43833", "2020-01-01", "D"),
        ("43831|43831.041667|43831.083333", "2020-01-01T00:00:00", "h"),
        ("1577836800|1577840400|1577844000", "2020-01-01T00:00:00+00:00", "h"),
        ("1577836800000|1577923200000|1578009600000", "2020-01-01", "D"),
        ("2020010122|2020010123|2020010200", "2020-01-01T22:00:00", "h"),
        ("1/13/2020 11:00 AM|1/13/2020 12:00 PM|1/13/2020 1:00 PM", "2020-01-13T11:00:00", "h"),
        ("13.01.2020 23:00|13.01.2020 24:00|14.01.2020 01:00", "2020-01-13T23:00:00", "h"),
        ("2020-01-01|2020-01-01 00:15|2020-01-01 00:30", "2020-01-01T00:00:00", "15min"),
        ("2020-01-01T05:00Z|2020-01-01T06:00Z|2020-01-01T07:00Z", "2020-01-01T05:00:00+00:00", "h"),
        ("2020-03-29T01:00+01:00|2020-03-29T03:00+02:00", "2020-03-29T01:00:00+01:00", "h"),
        ("2020-03-29 00:00:00+01:00|2020-03-30 00:00:00+02:00", "2020-03-29", "D"),
        ("2020-01-05 - 2020-01-11|2020-01-12 - 2020-01-18", "2020-01-05", "W-SUN"),
    ],
)
def test_dates_are_read_and_their_reported_format_reads_them_again(dates, first, frequency):
    expected = {"v": (first, frequency, list(range(1, dates.count("|") + 2)))}
    assert summary(table(dates)) == expected
    assert summary(table(dates), date_format=read(table(dates))[1].date_format) == expected


@pytest.mark.parametrize("dates", ["Jan 2020|Feb 2020|Mar 2020", "202001|202002|202003"])
def test_the_column_needs_no_known_name(dates):
    assert summary(table(dates, "aika")) == {"v": ("2020-01-01", "MS", [1, 2, 3])}


def test_an_order_that_the_spacing_does_not_settle_is_asked_for():
    content = table("01/01/2020|01/02/2020|01/03/2020")
    error = refusal(content)
    assert error.code == "ambiguous_date"
    assert all(part in error.message for part in ("'01/02/2020'", "%d/%m/%Y", "%m/%d/%Y"))
    assert summary(content, date_format="%d/%m/%Y")["v"][1] == "MS"
    assert summary(content, date_format="%m/%d/%Y")["v"][1] == "D"
    assert summary(content, frequency="MS")["v"] == ("2020-01-01", "MS", [1, 2, 3])


def test_two_digits_that_rise_after_december_are_years():
    months = pd.date_range("2004-01-01", periods=216, freq="MS").strftime("%b-%y")
    assert summary(table("|".join(months)))["v"][:2] == ("2004-01-01", "MS")


def test_weeks_from_sunday_can_be_asked_for():
    assert summary(table("2020-W05|2020-W06"), date_format="%Y-W%U")["v"][0] == "2020-01-26"


def test_any_strptime_pattern_can_be_given():
    assert summary(table("2020/031|2020/032"), date_format="%Y/%j")["v"][0] == "2020-01-31"
    assert summary(table("31012020|01022020"), date_format="%d%m%Y")["v"][0] == "2020-01-31"


@pytest.mark.parametrize(
    "dates",
    [
        "01-Jan|02-Jan|03-Jan|04-Jan",
        "Jan 1|Jan 2|Jan 3",
        "1-01|1-02|1-03|2-01",
        "Monday|Tuesday|Wednesday",
        "31132020|32132020|35132020",
    ],
)
def test_times_that_cannot_be_read_are_never_passed_over(dates):
    assert "time_column=none" in refusal(table(dates)).message
    assert summary(table(dates), time_column="none", value_columns=["v"])["v"][:2] == [1, 2]


@pytest.mark.parametrize("name", ["date", "period", "aika"])
def test_a_year_and_three_digits_may_be_days_or_months_so_the_format_is_asked_for(name):
    content = table("2020001|2020002|2020003", name)
    assert "%Y%j for days of the year, %Y0%m for months" in refusal(content).message
    assert refusal(content, time_column=name).code == "unreadable_date"
    assert refusal(content, date_format="%d/%m/%Y").code == "unreadable_date"
    assert summary(content, date_format="%Y%j") == {"v": ("2020-01-01", "D", [1, 2, 3])}
    assert summary(content, date_format="%Y0%m") == {"v": ("2020-01-01", "MS", [1, 2, 3])}


@pytest.mark.parametrize("dates", ["2020XX03|2020XX02|2020XX01", "2020366|2021001|2021002|2021003"])
def test_unread_dates_are_not_passed_over_for_a_row_number(dates):
    lines = [f"{n};{text};{n}.5" for n, text in enumerate(dates.split("|"))]
    assert "column 'aika'" in refusal("\n".join(["index;aika;v", *lines])).message


def test_large_numbers_are_not_suspected_of_being_dates():
    assert summary("a,b | 2010345,1 | 2020111,2 | 2030007,5")["a"] == [2010345, 2020111, 2030007]


def test_the_format_that_is_suggested_for_years_of_one_digit_reads_them():
    content = table("|".join(f"{n // 12 + 1}-{n % 12 + 1:02}" for n in range(36)))
    assert "`date_format`: %y-%m" in refusal(content).message
    assert summary(content, date_format="%y-%m")["v"] == ("2001-01-01", "MS", list(range(1, 37)))


@pytest.mark.parametrize("odd", ["2020-02-30", "03/01/2020", "soon", ""])
def test_a_row_with_a_value_and_a_bad_date_is_refused_by_its_number(odd):
    error = refusal(table(f"2020-01-01|2020-01-02|{odd}|2020-01-04|2020-01-05"))
    assert (error.code, "row 4" in error.message) == ("unreadable_date", True)


def test_a_mistyped_year_is_refused():
    error = refusal(table("2020-01-01|2020-01-02|2020-01-03|2002-01-04"))
    assert "2002-01-04" in error.message


NIGHT = "2020-10-25 01:00|2020-10-25 02:00|2020-10-25 02:00|2020-10-25 03:00"


def test_a_doubled_hour_at_night_is_averaged_and_reported():
    assert summary(table(NIGHT))["v"][2] == [1, 2.5, 4]
    (repair,) = read(table(NIGHT))[1].repairs
    assert (repair.code, repair.row) == ("clock_change", 4)


@pytest.mark.parametrize("step", [1, -1])
def test_with_a_zone_the_doubled_hour_is_two_hours(step):
    header, *rows = table(NIGHT).splitlines()
    found = summary("\n".join([header, *rows[::step]]), timezone="Europe/Berlin")
    assert found["v"] == ("2020-10-25T01:00:00+02:00", "h", [1, 2, 3, 4])


@pytest.mark.parametrize(
    "dates",
    [
        "2020-10-25 13:00|2020-10-25 14:00|2020-10-25 14:00",
        f"{NIGHT}|2020-10-26 02:00|2020-10-26 02:00",
        "2020-10-25|2020-10-25|2020-10-26",
    ],
)
def test_other_conflicting_duplicates_are_refused_by_name(dates):
    error = refusal(table(dates))
    assert (error.code, "2020-10-25" in error.message) == ("duplicate_timestamp", True)
