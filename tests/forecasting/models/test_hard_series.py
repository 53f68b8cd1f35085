import json

import numpy as np
import pytest

from tests.forecasts import run, seasonal_series, warning_codes

automatic = pytest.mark.parametrize("kind", ["auto", "auto_arima"])
SEASON = [3, 8, 1, 6, 9, 2, 7]


@automatic
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([2.5] * 9, [2.5] * 3),
        ([0] * 20, [0] * 3),
        ([17], [17] * 3),
        ([1, 3, 5], [7, 9, 11]),
        ([1e9 + 0.5 * t for t in range(30)], [1e9 + 15, 1e9 + 15.5, 1e9 + 16]),
        (SEASON * 4, SEASON[:3]),
    ],
)
def test_an_exact_pattern_is_continued(kind, values, expected):
    assert run({"type": kind}, values, 3)["forecast"]["point"] == pytest.approx(expected, abs=1e-4)


@automatic
def test_one_point_has_no_bounds_and_says_so(kind):
    result = run({"type": kind}, [17])
    assert np.isnan(result["forecast"]["intervals"][0]["lower"]).all()
    assert (result["status"], "no_intervals" in warning_codes(result)) == ("fallback", True)


@automatic
def test_a_constant_and_a_repeated_regressor_are_dropped_by_name(kind):
    promotion = (np.random.default_rng(2).random(73) < 0.4).astype(float).tolist()
    columns = {"promotion": promotion, "again": promotion, "open": [1.0] * 73}
    result = run(
        {"type": kind},
        seasonal_series() + 30 * np.array(promotion[:72]),
        1,
        regressors={name: column[:72] for name, column in columns.items()},
        future_regressors={name: column[72:] for name, column in columns.items()},
    )
    assert [warning["message"].split()[0] for warning in result["warnings"]] == [
        "'again'",
        "'open'",
    ]


@automatic
def test_the_outside_cases_get_their_expected_outcome(kind, client, outside_data):
    for case in json.loads((outside_data / "hard-series.json").read_text()):
        model, expect, name = {"type": kind} | case["model"], case["expect"], case["name"]
        body = {"series": [case["series"]], "model": model, "horizon": case["horizon"]}
        reply = client.post("/v1/forecast", json=body)
        if "refused" in expect:
            assert reply.status_code == 422, name
            assert expect["refused"] in reply.json()["detail"], name
            continue
        assert reply.status_code == 200, name
        (result,) = reply.json()["results"]
        point, timestamps = result["forecast"]["point"], result["forecast"]["timestamps"]
        low, high = expect.get("between", (-np.inf, np.inf))
        assert low <= min(point) <= max(point) <= high, name
        close = pytest.approx(
            expect.get("point", point), rel=1e-3, abs=expect.get("tolerance", 1e-9)
        )
        assert point == close, name
        assert timestamps == expect.get("timestamps", timestamps), name
        assert "first_timestamp" not in expect or timestamps[0] == expect["first_timestamp"], name
        assert result["warnings"] or not expect.get("warning"), name


def test_pmdarima_is_not_asked_to_forecast_a_constant():
    result = run({"type": "auto_arima", "estimator": "pmdarima"}, [7] * 30)
    assert result["forecast"]["point"] == pytest.approx([7] * 6)


@pytest.mark.parametrize("order", [[2, 2, 2], [3, 1, 3], [4, 0, 1], [2, 0, 2]])
def test_sarimax_on_an_exact_line_has_bounds_at_every_step(order):
    ahead = run({"type": "sarimax", "order": order}, 3.0 + 2 * np.arange(60), 400)["forecast"]
    assert (ahead["intervals"][1]["upper"] >= ahead["point"]).all()
