import numpy as np
import pytest

from tests.api.stored import Stored, monthly, wave
from tests.forecasts import warning_codes
from tests.servers import ROOT

OPTIONS = {"quantiles": [0.5, 0.9], "cumulative": True, "aggregate": "QS", "above": 108, "paths": 2}
PARTS = ("forecast", "cumulative", "aggregate", "crossing", "paths", "origin")
REGRESSION = {"type": "sarimax", "order": [0, 0, 0], "trend": "c"}


def priced(series_id, category, future=(10, 10, 20)):
    """Sells 200 less 5 for each unit of price."""
    price = 10 + np.arange(24) % 4
    values = 200 - 5 * price + np.resize([0.01, -0.01, 0], 24)
    regressors = {"regressors": {"price": price.tolist()}, "future_regressors": {"price": future}}
    return monthly(values.tolist(), series_id, attributes={"category": category}, **regressors)


def test_a_stored_model_reports_what_a_call_does(client, name):
    stored = Stored(client, name, series := monthly(wave(40)))
    stored.define("ets")
    body = {"series": [series], "model": {"type": "ets"}, "horizon": 3} | OPTIONS
    (expected,) = client.post("/v1/forecast", json=body).json()["results"]
    (posted,) = client.post(f"{stored.model}/forecast", json=OPTIONS).json()["results"]
    for result in (posted, stored.results(**OPTIONS | {"quantiles": "0.5,0.9"})[0]):
        assert [result[part] for part in PARTS] == [expected[part] for part in PARTS]
        assert result["refresh"]["action"] == "select"


def test_a_file_takes_the_same_options(client):
    form = OPTIONS | {"horizon": 3, "model": "naive", "groups": '{"all": []}'}
    files = {"file": (ROOT / "examples" / "store-sales.csv").read_bytes()}
    reply = client.post("/v1/forecast/file", data=form, files=files).json()
    for result in (reply["results"][0], reply["groups"]["all"][0]):
        assert set(PARTS) <= result.keys()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantiles": [95]}, "write 0.95 for 95"),
        ({"quantiles": [1]}, "between 0 and 1"),
        ({"aggregate": "monthly"}, "frequency alias"),
        ({"aggregate": "D"}, "faster than D"),
        ({"above": 1, "below": 0}, "not both"),
        ({"paths": 10_000, "horizon": 10_000}, "FORECASTD_MAX_REPLY_NUMBERS"),
    ],
)
def test_a_bad_option_is_refused(client, options, message):
    body = {"series": [monthly(wave(12))], "model": {"type": "naive"}, "horizon": 3} | options
    reply = client.post("/v1/forecast", json=body)
    assert reply.status_code == 422
    assert message in reply.json()["detail"]


def test_a_relative_change_reaches_the_series_that_match(each_client, name):
    unpriced = monthly(wave(24), "d", attributes={"category": "tea"})
    stored = Stored(each_client, name, priced("a", "jam"), priced("b", "tea"), unpriced)
    stored.define(REGRESSION)
    issued = stored.results()

    def what_if(*changes, **fields):
        return each_client.post(
            f"{stored.model}/forecast", json={"changes": changes} | fields
        ).json()

    cheaper = {"regressor": "price", "relative": -0.1, "where": {"category": "tea"}}
    changed, same, other = what_if(cheaper)["results"]
    assert changed["future_regressors"]["price"] == [9, 9, 18]
    assert changed["forecast"]["mean"] == pytest.approx([155, 155, 110], abs=0.1)
    assert (same, other) == (issued[2], issued[0])
    doubled = {"regressor": "price", "relative": 1, "ids": ["b"]}
    both = what_if(cheaper, doubled, future_regressors={"b": {"price": [5, 5, 5]}})
    assert both["results"][0]["future_regressors"]["price"] == [9, 9, 9]
    assert what_if(cheaper | {"regressor": "cost"})["code"] == "unknown_regressors"
    assert what_if(cheaper | {"where": {"category": "tee"}})["code"] == "no_matching_series"
    assert "write -0.1 for -10%" in what_if(cheaper | {"relative": -10})["detail"]


def test_a_what_if_starts_from_the_regressors_that_the_run_filled_in(client, name):
    stored = Stored(client, name, priced("a", "tea", future=[20]))
    stored.define(REGRESSION | {"fill_future_regressors": "last"})
    assert "regressors_filled" in warning_codes(stored.results()[0])
    assert "regressors_filled" not in warning_codes(stored.results(horizon=1)[0])
    body = {"changes": [{"regressor": "price", "relative": -0.5}]}
    (result,) = client.post(f"{stored.model}/forecast", json=body).json()["results"]
    assert result["future_regressors"]["price"] == [10, 10, 10]
