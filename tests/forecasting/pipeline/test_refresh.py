from dataclasses import replace

import numpy as np
import orjson
import pytest
from statsmodels.tsa.statespace.sarimax import SARIMAX

from app.forecasting.budget import Budget
from app.forecasting.models import FAMILIES
from app.forecasting.models.arima.sarimax import SarimaxSpec
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.refresh import Previous, drift, refresh, rewritten_share
from app.forecasting.pipeline.report import ForecastOptions, report
from app.forecasting.series.frequency import timeline_from_start
from app.forecasting.series.series import Series
from app.schemas.encoding import to_json
from app.settings import Limits
from tests.api.stored import wave
from tests.forecasts import (
    MONTHLY,
    coefficients,
    seasonal_series,
    series_of,
    spec_of,
    warning_codes,
)

LIMITS = Limits()
SPECS = [
    family(type=name) for name, family in FAMILIES.items() if name not in ("global", "pretrained")
]
SERIES = Series("a", np.array(wave(66)), timeline_from_start("2015-01-01", "MS", None))
OUTLOOK = ForecastOptions(4, (80.0,), ("fitted",))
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


def live(values, first, **fields):
    """The result of each refresh of `auto`, one point at a time."""
    spec, series, results = spec_of({}), series_of(values, **fields), []
    fitted = fit(spec, series.head(first), Budget(LIMITS))[0]
    for known in range(first, len(values)):
        fitted, result = step(spec, fitted, known, series.head(known + 1), "auto")
        results.append(result)
    return results


def test_a_spike_that_was_last_at_the_estimate_is_repaired_once_more_points_come():
    values = seasonal_series(68)
    values[60] += 18
    results, clean = live(values, 60, **MONTHLY), live(seasonal_series(68), 60, **MONTHLY)
    assert [result["refresh"]["action"] for result in results[:2]] == ["refit", "refit"]
    ours, theirs = (each[-1]["forecast"]["intervals"][0]["upper"] for each in (results, clean))
    assert ours == pytest.approx(theirs, abs=1)


def test_a_season_is_taken_up_as_soon_as_it_can_be():
    *_, last = live(seasonal_series(23, noise=6), 21, **MONTHLY)
    assert last["refresh"]["reason"] == "The series has become long enough for a season."


def test_a_launch_and_an_end_lead_to_a_new_search():
    sales = np.random.default_rng(0).normal(100, 5, 40)
    results = live(np.r_[np.zeros(200), sales, np.zeros(75)], 200)
    assert results[12]["forecast"]["point"] == pytest.approx([100] * 4, abs=6)
    unsure = results[45]["forecast"]["intervals"][0]
    assert (unsure["lower"][0], unsure["upper"][0]) == (0, pytest.approx(105, abs=8))
    assert not results[-1]["forecast"]["intervals"][0]["upper"].any()


def test_a_past_that_was_largely_rewritten_is_searched_again():
    spec, whole = spec_of({}), series_of(seasonal_series(60), **MONTHLY)
    late = series_of(np.r_[np.full(48, np.nan), whole.values[48:]], **MONTHLY)
    share, fitted = rewritten_share(late, whole, 60), fit(spec, late, Budget(LIMITS))[0]
    previous = Previous(fitted, 60, [], is_corrected=True, rewritten=share)
    _, result = refresh(spec, whole, previous, "auto", OUTLOOK, Budget(LIMITS))
    assert (share, result["refresh"]["action"]) == (0.8, "reselect")


@each_family
def test_a_refit_follows_a_change_of_units(spec):
    fitted, dozens = (
        fit(spec, SERIES, Budget(LIMITS))[0],
        replace(SERIES, values=12 * SERIES.values),
    )
    expected = 12 * report(fitted, SERIES, OUTLOOK, Budget(LIMITS))["forecast"]["point"]
    result = step(spec, fitted, 66, dozens, "refit").result
    assert result["forecast"]["point"] == pytest.approx(expected, rel=0.01)


def test_a_regressor_that_starts_to_vary_loses_its_warning():
    spec, flags = spec_of({}), 1.0 * np.isin(np.arange(76), [62, 65, 70])
    given = {"regressors": {"flag": flags[:72].tolist()}, "future_regressors": {"flag": [0] * 4}}
    series = series_of(seasonal_series() + 40 * flags[:72], **given, **MONTHLY)
    fitted = fit(spec, series.head(60), Budget(LIMITS))[0]
    result = step(spec, fitted, 60, series, "refit").result
    assert [warning["code"] for warning in fitted.warnings] == ["regressor_dropped"]
    assert coefficients(result)["flag"] == pytest.approx(40, abs=4)
    assert "regressor_dropped" not in warning_codes(result)
