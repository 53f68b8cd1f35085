from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

from app.forecasting.preprocessing.holidays import DAY_OFF, Holidays, holidays_seen
from app.forecasting.series.frequency import timeline_from_start
from tests.forecasts import coefficients, run, warning_codes


def day(text):
    return int(np.datetime64(text).astype(int))


def days_of(place, year):
    return Holidays(place=place).days(day(f"{year}-01-01"), day(f"{year}-12-31"))


def test_a_name_carries_neither_a_date_nor_a_doubt():
    assert "Eid al-Fitr" in days_of("AE", 2035)
    assert day("2016-02-11") in days_of("CN", 2016)[DAY_OFF]
    names = [*days_of("AE", 2035), *days_of("CN", 2016)]
    assert not [name for name in names if "estimated" in name or "/" in name]


def test_britain_has_easter_monday():
    assert days_of("GB", 2024)["Easter Monday"].tolist() == [day("2024-04-01")]


def test_a_holiday_is_found_again_under_a_new_name():
    timeline = timeline_from_start("2023-01-01", "D", None)
    seen = holidays_seen("NZ", timeline, np.ones(365), taken=())
    stored = replace(seen, names=tuple(f"Once called {i}" for i in range(len(seen.names))))
    proper = [i for i, name in enumerate(seen.names) if name != DAY_OFF]
    assert np.array_equal(stored.rows(timeline, 900)[proper], seen.rows(timeline, 900)[proper])


@pytest.mark.parametrize("kind", ["auto", "auto_arima"])
def test_christmas_seen_once_on_a_sunday_is_not_diluted_by_its_day_off(kind):
    days = pd.date_range("2022-03-01", "2023-12-27")
    truth = 100 - 70.0 * (days.strftime("%m-%d") == "12-25")
    values = np.random.default_rng(0).normal(truth, 2)[:-5]
    result = run({"type": kind, "holidays": "US"}, values, 5, start="2022-03-01", frequency="D")
    assert result["forecast"]["point"] == pytest.approx(truth[-5:], abs=6)


@pytest.mark.parametrize(("place", "is_due"), [("LK", True), ("UA", True), ("DE", False)])
def test_a_calendar_that_ends_before_the_horizon_is_pointed_out(place, is_due):
    result = run({"holidays": place}, np.arange(20) % 3, 30, start="2049-12-01", frequency="D")
    assert ("holidays_unknown" in warning_codes(result)) == is_due


@pytest.mark.parametrize("kind", ["auto", "auto_arima"])
@pytest.mark.parametrize(("frequency", "step"), [("MS", 1), ("QE", 3)])
def test_in_slow_data_only_the_holidays_that_move_count(kind, frequency, step):
    months = pd.date_range("1995-01-01", "2023-12-01", freq="MS")
    has_easter = [easter(month.year).month == month.month for month in months]
    values = np.random.default_rng(0).normal(100 + 30 * np.array(has_easter), 1).reshape(-1, step)
    result = run(
        {"type": kind, "holidays": "DE"},
        values.sum(axis=1),
        start="1995-01-01",
        frequency=frequency,
    )
    assert coefficients(result)["Easter Sunday"] == pytest.approx(30, abs=3)
    assert "Christmas Day" not in coefficients(result)
