from datetime import date, timedelta

import pytest

from tests.ingest.reading import JAN, read, refusal, rows, summary


def test_years_that_do_not_start_in_january_are_not_taken_for_calendar_years():
    error = refusal("year,Oct,Nov,Dec,Jan | 2020,1,2,3,4")
    assert "2020-01 follows 2020-12" in error.message
    assert refusal("year,month,v | 2020,11,1 | 2020,12,2 | 2020,1,3 | 2020,2,4").code == error.code


def test_months_followed_by_years_are_not_taken_for_steps():
    months = rows(12, lambda n: f"2019{n + 1:02},1.5")
    assert refusal(f",v | {months} |  | ,v | 2018,1.5 | 2019,2.5").code == "unreadable_date"


def test_measures_whose_names_resemble_parts_of_a_date_are_series():
    content = "date,T,min,mm,hr,data | 2020-01-01,1,2,3,64,5 | 2020-01-02,6,7,8,69,0"
    assert list(summary(content)) == ["T", "min", "mm", "hr", "data"]


def test_unnamed_years_and_months_may_be_centuries_old():
    content = rows(24, lambda n: f"{1749 + n // 12};{n % 12 + 1:02};{n}.5")
    assert summary(content) == {"column 3": ("1749-01-01", "MS", [n + 0.5 for n in range(24)])}


def test_running_numbers_are_not_taken_for_serial_dates():
    assert summary("batch,v | 11101,1.5 | 11102,2.5 | 11103,4")["v"] == [1.5, 2.5, 4]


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


@pytest.mark.parametrize("name", ["DOY", "yday", "day_of_year"])
def test_a_year_and_a_day_of_the_year_make_a_date(name):
    content = f"year,{name},v | 2020,365,1 | 2020,366,2 | 2021,1,3"
    expected = {"v": ("2020-12-30", "D", [1, 2, 3])}
    reading = read(content)[1]
    again = {"time_column": reading.time_column, "date_format": reading.date_format}
    assert summary(content) == summary(content, **again) == expected
