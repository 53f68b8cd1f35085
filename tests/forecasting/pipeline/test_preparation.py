import numpy as np
import pandas as pd
import pytest

from tests.forecasts import MONTHLY, coefficients, run, spec_of, warning_codes

DAILY = {"start": "2023-01-01", "frequency": "D"}
DAYS = pd.date_range("2023-01-01", periods=410)
FAIRS = ["2023-02-10", "2023-06-20", "2023-10-03", "2024-02-08"]


@pytest.mark.parametrize("kind", ["auto", "auto_arima"])
def test_an_event_and_the_steps_around_it_each_get_an_effect(kind):
    is_fair = DAYS.isin(pd.to_datetime(FAIRS))
    truth = 100 + 80 * is_fair - 30 * np.roll(is_fair, -1) + 20 * np.roll(is_fair, 1)
    values = np.random.default_rng(0).normal(truth, 1)[:400]
    spec = {"type": kind, "events": [{"name": "fair", "dates": FAIRS, "before": 1, "after": 1}]}
    for horizon in (3, 10):  # The first ends on the day before the fair.
        result = run(spec, values, horizon, ["components"], **DAILY)
        assert result["forecast"]["point"] == pytest.approx(truth[400:][:horizon], abs=3)
    assert coefficients(result)["fair -1"] == pytest.approx(-30, abs=2)
    assert result["components"]["holidays"]["fair"][3] == pytest.approx(80, abs=3)


@pytest.mark.parametrize(
    ("chosen", "applies"),
    [
        ({"where": {"store": ["7", 8]}}, True),
        ({"where": {"store": "9"}}, False),
        ({"ids": ["b"]}, False),
    ],
)
def test_an_event_can_be_limited_to_some_series(chosen, applies):
    periods = [{"from": f"2023-{month:02}-10", "to": f"2023-{month:02}-14"} for month in (2, 6, 11)]
    is_on = DAYS.month.isin([2, 6, 11]) & (DAYS.day >= 10) & (DAYS.day <= 14)
    values = np.random.default_rng(0).normal(100 + 50 * is_on, 1)[:365]
    spec = {"events": [{"name": "sale", "periods": periods, **chosen}]}
    result = run(spec, values, id="a", attributes={"store": "7"}, **DAILY)
    assert ("sale" in coefficients(result)) == applies


@pytest.mark.parametrize(
    ("fields", "period", "gaps"),
    [
        (DAILY, ("2023-01-28", "2023-02-05"), range(27, 30)),
        (MONTHLY, ("2015-03-31", "2015-05-01"), range(2, 5)),
        ({"start": "2023-01-01T12:00", "frequency": "h"}, ("2023-01-01", "2023-01-01"), range(12)),
        (
            {"start": "2023-01-01T00:00", "frequency": "h", "timezone": "Europe/Berlin"},
            ("2023-01-01T02:00Z", "2023-01-01T05:00"),
            range(3, 6),
        ),
    ],
)
def test_excluded_times_are_gaps(fields, period, gaps):
    values = np.random.default_rng(0).normal(100, 5, 30)
    spec = {"type": "ets", "exclude": [{"from": period[0], "to": period[1]}]}
    gapped = np.where(np.isin(np.arange(30), gaps), np.nan, values)
    excluded, expected = run(spec, values, **fields), run({"type": "ets"}, gapped, **fields)
    assert np.array_equal(excluded["forecast"]["point"], expected["forecast"]["point"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"events": [{"name": "a"}]}, "needs dates or periods"),
        ({"events": [{"name": "a", "dates": ["31/01/2024"]}]}, "ISO 8601"),
        ({"exclude": [{"from": "2024-02-01", "to": "2024-01-31"}]}, "is after"),
        ({"events": [{"name": "a", "dates": FAIRS, "after": 60}] * 9}, "over the limit"),
    ],
)
def test_a_bad_event_or_exclusion_is_refused_with_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        spec_of(options)


def test_events_need_a_series_with_time():
    result = run({"events": [{"name": "a", "dates": FAIRS}]}, np.arange(20))
    assert result["error"]["code"] == "events_need_dates"


@pytest.mark.parametrize(
    ("fill", "expected"), [("last", [40, 40, 40]), ("zero", [40, 0, 0]), ("forecast", [40, 41, 42])]
)
def test_missing_future_regressors_are_filled_as_asked_and_named(fill, expected):
    given = {"regressors": {"x": list(range(40))}, "future_regressors": {"x": [40]}}
    values = np.random.default_rng(0).normal(100, 5, 40)
    result = run({"fill_future_regressors": fill}, values, 3, ["components"], **given)
    assert result["future_regressors"]["x"] == pytest.approx(expected, abs=0.6)
    assert warning_codes(result)[-1] == "regressors_filled"
    assert "'x'" in result["warnings"][-1]["message"]
    assert run({}, values, 3, **given)["error"]["code"] == "missing_future_regressors"
