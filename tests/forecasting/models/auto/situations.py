"""Everyday business situations, made up afresh for each seed: other dates, levels and noise."""

from typing import NamedTuple

import holidays
import numpy as np
import pandas as pd
from dateutil.easter import easter

from tests.forecasts import run

WEEK = np.array([1.05, 1.0, 1.0, 1.05, 1.2, 0.95, 0.7])
SITUATIONS = {}


class Case(NamedTuple):
    times: pd.DatetimeIndex
    truth: np.ndarray  # Without noise, through the horizon.
    horizon: int
    tolerance: float  # Of the mean absolute error over the mean of the truth.
    judged: np.ndarray | None = None  # The steps that count, if not all.
    noise: float = 0.05
    values: np.ndarray | None = None  # If they are not the truth with that noise.
    model: dict = {}
    regressors: dict = {}
    field: str = "point"


def situation(make):
    SITUATIONS[make.__name__] = make
    return make


def relative_error(name, seed, **options):
    """The error of `auto` in a situation, and the most that it may be."""
    rng = np.random.default_rng(seed)
    case, level = SITUATIONS[name](rng), 10 ** rng.uniform(1.5, 4)
    n, truth = len(case.times) - case.horizon, level * case.truth
    noisy = case.truth * (1 + case.noise * rng.normal(size=len(truth)))
    result = run(
        case.model | options,
        level * (noisy if case.values is None else case.values)[:n],
        case.horizon,
        start=case.times[0].isoformat(),
        frequency=case.times.freqstr,
        regressors={key: x[:n].tolist() for key, x in case.regressors.items()},
        future_regressors={key: x[n:].tolist() for key, x in case.regressors.items()},
    )
    judged = slice(None) if case.judged is None else np.asarray(case.judged)[n:]
    errors = np.abs(result["forecast"][case.field] - truth[n:])[judged]
    return errors.mean() / truth[n:][judged].mean(), case.tolerance


def _until(rng, day, periods, frequency="D"):
    """Times that end about `day` of some year, or on any day."""
    end = pd.Timestamp(f"{rng.integers(2017, 2026)}-{day or '01-01'}")
    end += pd.Timedelta(days=int(rng.integers(5 if day else 365)))
    return pd.date_range(end=end, periods=periods, freq=frequency)


def _weekly(days):
    return WEEK[days.day_of_week]


def _yearly(months, size=0.2):
    return 1 + size * np.sin(2 * np.pi * (months.month.to_numpy() - 3) / 12)


@situation
def peak_on_the_first(rng):
    days = _until(rng, None, 900)
    return Case(days, _weekly(days) * (1 + (days.day == 1)), 45, 0.12, days.day == 1)


@situation
def peak_on_the_last_working_day(rng):
    days = _until(rng, None, 700, "B")
    return Case(days, _weekly(days) * (1 + 1.5 * days.is_month_end), 45, 0.12, days.is_month_end)


@situation
def rise_through_the_month(rng):
    days = _until(rng, None, 580)
    sundays = np.where(days.day_of_week == 6, 0.03, 1)
    return Case(days, (0.7 + 0.6 * days.day / days.days_in_month).to_numpy() * sundays, 31, 0.08)


@situation
def black_friday(rng):
    days = _until(rng, "12-05", 1450)
    is_on = (days.month == 11) & (days.day_of_week == 4) & (days.day >= 23) & (days.day <= 29)
    return Case(days, _weekly(days) * (1 + 2 * is_on), 28, 0.15, is_on, model={"holidays": "US"})


@situation
def yearly_sale(rng):
    month = int(rng.integers(1, 13))
    days = _until(rng, f"{month:02}-22", 1150)
    is_on = (days.month == month) & (days.day >= 10) & (days.day <= 12)
    return Case(days, _weekly(days) * (1 + 3 * is_on), 28, 0.15, is_on)


def _holiday_case(rng, place, word, offsets, length):
    year = int(rng.integers(2024, 2029) if place == "AE" else rng.integers(2015, 2020))
    calendar = holidays.country_holidays(place, years=range(2008, year + 1), language="en_US")
    named = pd.DatetimeIndex(sorted(day for day, name in calendar.items() if name.startswith(word)))
    firsts = named[np.diff(named.to_julian_date(), prepend=0) > 20]
    days = pd.date_range(end=firsts[-1] + pd.Timedelta(days=12), periods=length)
    is_on = np.any(
        [days.isin(firsts + pd.Timedelta(days=offset)) for offset in offsets], axis=0
    ) | days.isin(named)
    return Case(days, _weekly(days) * (1 - 0.65 * is_on), 28, 0.2, is_on, model={"holidays": place})


@situation
def spring_festival(rng):
    return _holiday_case(rng, "CN", "Chinese New Year (", range(-1, 6), 1150)


@situation
def holiday_with_an_estimated_date(rng):
    return _holiday_case(rng, "AE", "Eid al-Fitr", [0], 1480)


@situation
def easter_in_monthly_data(rng):
    months = pd.date_range(end=f"{rng.choice([2016, 2019, 2022, 2024])}-06", periods=174, freq="MS")
    is_on = np.array([easter(month.year).month == month.month for month in months])
    truth = _yearly(months) * (1 + 0.35 * is_on) * np.linspace(1, 1.4, 174)
    return Case(months, truth, 6, 0.07, months.month.isin([3, 4]), 0.03, model={"holidays": "DE"})


@situation
def lockdown(rng):
    months = _until(rng, None, 84, "MS")
    dip, first = np.ones(84), int(rng.integers(46, 54))
    dip[first : first + 6] = 0.5, 0.12, 0.2, 0.45, 0.7, 0.87
    return Case(months, _yearly(months) * dip, 12, 0.06, noise=0.03)


@situation
def shut_when_a_flag_says_so(rng):
    days, is_open = _until(rng, None, 628), 1.0 * (rng.random(628) > 0.12)
    truth = _weekly(days) * np.linspace(1, 2, 628) * is_open
    return Case(days, truth, 28, 0.06, regressors={"open": is_open})


@situation
def christmas_across_a_year_of_53_weeks(rng):
    weeks = pd.date_range(end=f"{rng.integers(2018, 2027)}-02-05", periods=266, freq="W-MON")
    days = pd.date_range(weeks[0], periods=7 * 266)
    december = (days.month == 12) * days.day.to_numpy()
    daily = 1 + 0.4 * (december >= 11) + 1.1 * (december >= 18) - 2.0 * (december >= 25)
    return Case(weeks, daily.reshape(-1, 7).mean(axis=1), 13, 0.15, weeks.month == 12, 0.04)


@situation
def recent_step_in_monthly_data(rng):
    months = _until(rng, None, 60, "MS")
    step = 1 + 0.5 * (np.arange(60) >= rng.integers(44, 46))
    return Case(months, _yearly(months, 0.15) * step, 12, 0.07, noise=0.03)


@situation
def recent_step_in_daily_data(rng):
    days = _until(rng, None, 1142)
    return Case(days, _weekly(days) * (1 + 0.5 * (np.arange(1142) >= 1090)), 42, 0.07)


@situation
def growth_that_levels_off(rng):
    curve = 1 / (1 + np.exp(-(np.arange(72) - rng.uniform(26, 30)) / 5))
    return Case(_until(rng, None, 72, "MS"), curve, 24, 0.07, noise=0.01)


@situation
def promotion_that_multiplies(rng):
    is_on = 1.0 * (rng.random(168) < 0.15)
    is_on[-3] = 1
    truth = np.linspace(1, 4, 168) * (1 + 0.6 * is_on)
    weeks = _until(rng, None, 168, "W-MON")
    return Case(weeks, truth, 12, 0.07, is_on > 0, 0.04, regressors={"promotion": is_on})


@situation
def back_in_stock(rng):
    days, steps = _until(rng, None, 228), np.arange(228)
    return Case(days, _weekly(days) * ((steps < 141) | (steps >= 190)), 28, 0.1, noise=0.08)


@situation
def newly_shut_on_sundays(rng):
    days = _until(rng, None, 828)
    is_shut = (days.day_of_week == 6) & (np.arange(828) >= 740)
    return Case(days, _weekly(days) * ~is_shut, 28, 0.06)


def _disk(rng, used, horizon, tolerance, noise):
    hours = _until(rng, None, len(used), "h")
    values = used + noise * rng.normal(size=len(used))
    return Case(hours, used, horizon, tolerance, np.arange(len(used)) > len(used) - 100, 0, values)


@situation
def disk_that_fills_in_a_line(rng):
    return _disk(rng, rng.uniform(25, 40) + 0.028 * np.arange(1440), 720, 0.02, 0.1)


@situation
def disk_with_a_nightly_clean_up(rng):
    hours = np.arange(1392)
    return _disk(rng, 40 + 0.033 * hours + 0.16 * (hours % 24), 720, 0.02, 0.1)


@situation
def disk_that_fills_faster_now(rng):
    hours = np.arange(1056)
    used = 50 + 0.005 * hours + 0.055 * np.maximum(hours - rng.integers(600, 640), 0)
    return _disk(rng, used, 336, 0.04, 0.03)


@situation
def christmas_seen_once(rng):
    weeks = _until(rng, "01-26", 104, "W-FRI")
    to_go = (pd.to_datetime({"year": weeks.year, "month": 12, "day": 28}) - weeks).dt.days
    truth = 1 + 3.2 * np.maximum(1 - to_go.to_numpy() // 7 / 5, 0) ** 2 * (to_go.to_numpy() >= 0)
    return Case(weeks, truth, 13, 0.25)


@situation
def lumpy_and_shut_on_saturdays(rng):
    days = _until(rng, None, 393)
    is_open = 1.0 * (days.day_of_week != 5)
    values = is_open * (rng.random(393) < 0.6) * rng.exponential(1 / 0.6, 393)
    return Case(days, is_open, 28, 0.17, values=values, field="mean")


@situation
def price_elasticity(rng):
    price = rng.choice([1.0, 0.95, 0.8, 0.65, 0.55], 118, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    display = 1.0 * (rng.random(118) < 0.2)
    weeks, regressors = _until(rng, None, 118, "W-THU"), {"price": price, "display": display}
    return Case(weeks, price**-3 * (1 + 0.6 * display), 8, 0.15, noise=0.15, regressors=regressors)


@situation
def typing_error_in_the_last_value(rng):
    values = 1 + 0.05 * rng.normal(size=430)
    values[399] *= 100
    return Case(_until(rng, None, 430), np.ones(430), 30, 0.15, values=values, field="mean")


@situation
def bulk_orders(rng):
    values = 1 + 0.2 * rng.normal(size=90)
    values[rng.choice(58, 5, replace=False)] += rng.normal(19, 2, 5)
    truth = np.full(90, 1 + 19 / 12)
    return Case(_until(rng, None, 90), truth, 30, 0.3, values=values, field="mean")
