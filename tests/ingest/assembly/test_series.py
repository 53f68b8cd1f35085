import numpy as np
import pandas as pd
import pytest

from tests.ingest.reading import JAN, plain, read, refusal, rows, summary


def test_a_repeat_within_a_long_file_names_its_series():
    days = rows(6, lambda n: f"2020-01-0{n // 2 + 1},{'ab'[n % 2]},{n}")
    assert "2020-01-03 of 'b'" in refusal(f"date,who,v | {days} | 2020-01-03,b,9").message


def test_series_in_one_file_keep_their_own_frequencies():
    monthly = rows(12, lambda n: f"2020-{n + 1:02}-01,{n},{'' if n % 3 else n}")
    assert summary(f"date,m,q | {monthly}")["q"] == (JAN, "QS", [0, 3, 6, 9])
    weekly = rows(8, lambda n: f"2020-01-{6 + n // 2 * 7 + n % 2 * 2:02},{'ab'[n % 2]},1")
    found = summary(f"date,who,v | {weekly}", id_columns=["who"])
    assert [frequency for _, frequency, _ in found.values()] == ["W-MON", "W-WED"]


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


def test_rows_without_a_value_need_not_keep_to_the_spacing():
    content = "date,v | 2020-01-01,1 | 2020-02-01,2 | 2020-02-06, | 2020-03-01,3"
    assert summary(content) == {"v": (JAN, "MS", [1, 2, 3])}


def summed(times, frequency, **options):
    content = "date,v | " + " | ".join(f"{time},1" for time in times)
    return summary(content, frequency=frequency, duplicates="sum", **options)["v"]


@pytest.mark.parametrize("seed", range(30))
def test_only_whole_periods_are_summed(seed):
    random = np.random.default_rng(seed)
    step, frequency, count = [
        ("D", "MS", 400), ("B", "ME", 300), ("D", "W", 60), ("h", "D", 200), ("ME", "QS", 20),
        ("15min", "h", 50), ("W-TUE", "MS", 40), ("C", "W", 60), ("C", "MS", 200), ("MS", "YS", 60),
    ][seed % 10]  # fmt: skip
    step = pd.offsets.CDay(weekmask="1111110") if step == "C" else step
    every = pd.Series(1, pd.date_range("2020-01-01", periods=2 * count, freq=step))
    start = int(random.integers(count // 4, count // 2))
    part = every.iloc[start : start + count + int(random.integers(9))]
    sums, whole = part.resample(frequency).sum(), every.resample(frequency).sum()
    shares = sums / whole[sums.index]
    # A start that is a day late in a month passes, as after a holiday.
    expected = sums[(shares == 1) | ((shares > 0.95) & (shares.index == shares.index[0]))]
    first, _, values = summed(part.index, frequency)
    assert (pd.Timestamp(first), values) == (expected.index[0], expected.tolist())
    assert summed(part.index, frequency, partial_periods="keep")[2] == sums.tolist()


def test_irregular_transactions_leave_out_a_month_that_has_only_begun():
    hours = np.random.default_rng(1).choice(96 * 24, 70, replace=False)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.sort(hours), "h")
    expected = pd.Series(1, times).resample("MS").sum()
    assert len(expected) == 4
    assert summed(times, "MS") == (JAN, "MS", expected.tolist()[:3])


def test_rows_for_the_regressors_future_do_not_finish_a_month():
    days = pd.date_range("2020-01-01", "2020-03-31")
    content = "date,v,p | " + rows(91, lambda n: f"{days[n]:%F},{1 if n < 40 else 'NA'},2")
    (series,), reading = read(content, frequency="MS", duplicates="sum", regressor_columns=["p"])
    assert (plain(series.values), plain(series.regressors["p"])) == ([31], [2, 2, 2])
    assert reading.coverage.unfinished_since == "2020-02-01"


@pytest.mark.parametrize("options", [{}, {"frequency": "15s"}])
def test_samples_that_slip_by_a_second_keep_their_step(options):
    content = "time,v | " + rows(30, lambda n: f"{1_700_000_010 + 15 * n - (n % 4 == 1)},{n}")
    expected = ("2023-11-14T22:13:30+00:00", "15s", list(range(30)))
    assert summary(content, **options) == {"v": expected}


def test_hosts_that_are_sampled_at_different_seconds_each_keep_their_step():
    def line(n):
        return f"{1_700_000_010 + 15 * (n // 2) + n % 2 * 7 + (n % 7 == 5)},{'ab'[n % 2]},1"

    found = summary("time,host,v | " + rows(80, line), id_columns=["host"])
    assert [series[1:] for series in found.values()] == [("15s", [1] * 40)] * 2
