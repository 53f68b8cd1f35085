from typing import get_args

import numpy as np
import orjson
import pytest
from statsmodels.tsa.statespace.sarimax import SARIMAX

from app.forecasting.budget import Budget
from app.forecasting.fitting import FittedModel, fit
from app.forecasting.frequency import timeline_from_start
from app.forecasting.models import ModelSpec
from app.forecasting.models.sarimax import SarimaxSpec
from app.forecasting.pipeline import Outlook, report
from app.forecasting.series import Series
from app.forecasting.tiers import Previous, drift, refresh
from app.schemas.encoding import to_json
from app.settings import Limits
from tests.api.stored import wave

LIMITS = Limits()
SPECS = [
    spec(type=name)
    for spec in get_args(get_args(ModelSpec)[0])
    for name in get_args(spec.model_fields["type"].annotation)
]
SERIES = Series("a", np.array(wave(66)), timeline_from_start("2015-01-01", "MS", None))
OUTLOOK = Outlook(4, (80.0,), ("fitted",))
each_family = pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.type)


def step(spec, fitted, known, series, mode):
    """A refresh of a model that has been through storage."""
    previous = Previous(FittedModel.from_record(fitted.to_record()), known, [])
    return refresh(spec, series, previous, mode, OUTLOOK, Budget(LIMITS))


@each_family
def test_advancing_equals_filtering_the_whole_series_with_the_estimates_fixed(spec):
    first = fitted = fit(spec, SERIES.head(60), Budget(LIMITS))[0]
    issued = [report(first, SERIES.head(60), OUTLOOK, Budget(LIMITS))]
    for known in range(60, 66):
        fitted, result = step(spec, fitted, known, SERIES.head(known + 1), "advance")
        assert result.pop("refresh")["action"] == "advance"
        issued.append(result)
    assert fitted.to_record() == first.to_record()
    whole = report(first, SERIES, OUTLOOK, Budget(LIMITS))
    assert orjson.loads(to_json(result["forecast"])) == orjson.loads(to_json(whole["forecast"]))
    # The new points change nothing before them, and each was predicted as it had been forecast.
    one_step = result["fitted"]["values"]
    np.testing.assert_allclose(one_step[:60], issued[0]["fitted"]["values"], rtol=1e-9)
    if spec.type != "intermittent":  # Its one-step values are means.
        forecasts = [each["forecast"]["point"][0] for each in issued[:-1]]
        np.testing.assert_allclose(one_step[60:], forecasts, rtol=1e-6)


@each_family
def test_every_family_refits_and_notices_a_spike(spec):
    fitted = fit(spec, SERIES.head(60), Budget(LIMITS))[0]
    spiked = Series("a", np.append(SERIES.values[:60], 5_000), SERIES.timeline)
    refitted, result = step(spec, fitted, 60, spiked, "auto")
    assert (result["status"], result["refresh"]["action"]) == ("ok", "refit")
    assert "new_spike" in [warning["code"] for warning in result["warnings"]]
    assert (refitted.selected_at, refitted.estimated_at) == (60, 61)


def test_an_advanced_arima_equals_statsmodels_filter_at_the_old_coefficients():
    spec = SarimaxSpec(type="sarimax", order=(1, 1, 1))
    fitted = fit(spec, SERIES.head(50), Budget(LIMITS))[0]
    forecast = step(spec, fitted, 50, SERIES, "advance").result["forecast"]
    parameters = [*fitted.model.coefficients, fitted.model.sigma**2]
    expected = SARIMAX(SERIES.values, order=(1, 1, 1)).filter(parameters).get_forecast(4)
    np.testing.assert_allclose(forecast["point"], expected.predicted_mean, rtol=1e-6)
    np.testing.assert_allclose(
        forecast["intervals"][0]["lower"], expected.conf_int(alpha=0.2)[:, 0], 1e-6
    )


@pytest.mark.parametrize(("value", "action"), [(0.1, "advance"), (0.2, "reselect")])
def test_an_exact_fit_holds_until_a_point_departs_from_it(value, action):
    spec, series = SarimaxSpec(type="sarimax", order=(0, 0, 0)), Series("a", np.full(31, 0.1))
    series.values[-1] = value
    fitted = fit(spec, series.head(30), Budget(LIMITS))[0]
    assert step(spec, fitted, 30, series, "auto").result["refresh"]["action"] == action


def test_drift_is_a_lasting_bias_or_spread_but_rarely_noise_and_never_one_spike():
    noise = np.random.default_rng(1).normal(size=(2_000, 12))

    def share(errors):
        return np.mean([drift(row) is not None for row in errors.tolist()])

    assert share(noise) < 0.01
    assert share(noise + 1.5) > 0.95
    assert share(noise * 3) > 0.9
    assert drift([0.5, -1, 100, 0.3]) is None
