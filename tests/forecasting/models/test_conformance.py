"""The promises that every model family keeps. A new family joins by being in `ModelSpec`."""

from typing import get_args

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.forecasting.models import FAMILIES
from app.forecasting.models.spec import RegressionSpec
from app.forecasting.pipeline.fitting import FittedModel, fit
from app.forecasting.pipeline.report import ForecastOptions, Part, report
from app.schemas.encoding import to_json
from tests.forecasts import MONTHLY, budget, run, seasonal_series, series_of, spec_of

OPTIONS = {
    "sarimax": {"order": [1, 1, 1], "seasonal_order": [0, 1, 1, 12]},
    "sarimax_grid": {"p": [0, 1], "q": [0], "P": [0]},
}
# The types that do not fit each series alone keep their promises in `pooled/`.
NAMES = [name for name in FAMILIES if name not in ("global", "pretrained")]
every_family = pytest.mark.parametrize(
    "spec", [{"type": name} | OPTIONS.get(name, {}) for name in NAMES], ids=NAMES
)


def numbers(result):
    ahead = result["forecast"]
    bounds = [interval[side] for interval in ahead["intervals"] for side in ("lower", "upper")]
    return np.array([ahead["point"], ahead["mean"], *bounds])


def with_gaps(values):
    values = values.copy()
    values[[0, 17, 40, 41, len(values) - 1]] = np.nan
    return values


@every_family
@pytest.mark.parametrize("transform", ["none", "log", "sqrt", "boxcox"])
@pytest.mark.parametrize("factor", [1e-9, 3e11])
def test_a_change_of_units_scales_the_forecast(spec, transform, factor):
    if spec["type"] == "intermittent" and transform != "none":
        return
    spec, values = spec | {"transform": transform}, seasonal_series()
    plain, scaled = (numbers(run(spec, unit * values, **MONTHLY)) for unit in (1, factor))
    assert scaled / factor == pytest.approx(plain, rel=1e-4)


@every_family
@pytest.mark.parametrize("values", [seasonal_series(), with_gaps(seasonal_series())])
def test_a_step_does_not_depend_on_the_horizon_or_the_attempt(spec, values):
    short, again, long = (numbers(run(spec, values, steps, **MONTHLY)) for steps in (3, 3, 30))
    assert np.array_equal(short, again)
    assert long[:, :3] == pytest.approx(short, rel=1e-12)


@every_family
@pytest.mark.parametrize("values", [seasonal_series(), with_gaps(seasonal_series())])
def test_a_stored_model_advances_by_filtering_with_its_estimates_fixed(spec, values):
    series, options = series_of(values, **MONTHLY), ForecastOptions(4, include=["fitted"])
    fitted, _ = fit(spec_of(spec), series.head(60), budget())
    stored = FittedModel.from_record(fitted.to_record())
    advanced = report(stored, series, options, budget())
    assert to_json(advanced) == to_json(report(fitted, series, options, budget()))
    for length in (60, 66):
        issued = report(stored, series.head(length), options, budget())["forecast"]
        expected = issued["mean" if spec["type"] == "intermittent" else "point"][0]
        assert advanced["fitted"]["values"][length] == pytest.approx(expected, rel=1e-6)


@every_family
def test_gaps_before_the_first_value_change_nothing(spec):
    values, parts = seasonal_series(), ["fitted", "anomalies"]
    values[30] += 50
    plain, late = (
        run(spec, np.r_[np.full(gaps, np.nan), values], 6, parts, **MONTHLY) for gaps in (0, 101)
    )
    assert np.array_equal(numbers(late), numbers(plain))
    assert np.array_equal(late["fitted"]["values"][101:], plain["fitted"]["values"], equal_nan=True)
    assert [found["position"] for found in late["anomalies"]] == [131]


@every_family
def test_a_regressor_that_only_marks_gaps_is_left_out(spec):
    if not issubclass(FAMILIES[spec["type"]], RegressionSpec):
        return
    values, is_closed = seasonal_series(), np.isin(np.arange(72), [40, 41])
    values[is_closed] = np.nan
    given = {"regressors": {"closed": is_closed.tolist()}, "future_regressors": {"closed": [1]}}
    result = run(spec, values, 1, ["components"], **given, **MONTHLY)
    assert result["components"]["regressors"]["closed"].tolist() == [0]
    assert "'closed' is constant wherever" in result["warnings"][0]["message"]


@every_family
def test_a_refit_on_the_same_data_changes_little(spec):
    series = series_of(seasonal_series(), **MONTHLY)
    fitted, _ = fit(spec_of(spec), series, budget())
    before, after = (
        numbers(report(model, series, ForecastOptions(6), budget()))
        for model in (fitted, fitted.refit(series, budget()))
    )
    # A combination's members stop short of their peaks, and a refit climbs the rest.
    assert after == pytest.approx(before, rel=5e-3 if spec["type"] == "auto" else 2e-3)


@every_family
def test_bounds_hold_and_components_add_up(spec):
    spec = spec | {"floor": 112, "ceiling": 128}
    result = run(spec, seasonal_series(), 12, ["components", "total"], **MONTHLY)
    assert 112 <= numbers(result).min() <= numbers(result).max() <= 128
    parts = result["components"]
    added = parts["trend"] + parts["adjustment"] + sum(parts["seasons"].values())
    assert added == pytest.approx(result["forecast"]["point"])
    assert result["total"]["mean"] == pytest.approx(result["forecast"]["mean"].sum())


@every_family
def test_regressors_are_used_or_refused(spec):
    promotion = (np.random.default_rng(1).random(74) < 0.3) * 1.0
    promotion[-2:] = 1, 0
    result = run(
        spec,
        seasonal_series() + 40 * promotion[:72],
        2,
        ["components"],
        regressors={"promotion": promotion[:72].tolist()},
        future_regressors={"promotion": promotion[72:].tolist()},
        **MONTHLY,
    )
    if issubclass(FAMILIES[spec["type"]], RegressionSpec):
        assert result["components"]["regressors"]["promotion"] == pytest.approx([40, 0], abs=4)
    else:
        assert result["error"]["code"] == "regressors_not_supported"


awkward_values = st.lists(
    st.one_of(st.none(), st.just(0), st.integers(0, 5), st.floats(-1e3, 2.0**40, width=32)),
    max_size=60,
)


@every_family
@settings(max_examples=40)
@given(
    values=awkward_values, repeats=st.integers(1, 4), season=st.sampled_from([1, 4, 30.5, [3, 9]])
)
def test_any_series_gives_ordered_numbers_or_a_clear_refusal(spec, values, repeats, season):
    result = run(spec | {"season_length": season}, values * repeats, 5, get_args(Part))
    orjson.loads(to_json(result))
    if result["status"] == "failed":
        is_automatic = spec["type"] in ("auto", "auto_arima")
        assert result["error"]["code"] == "no_values" or not is_automatic
        return
    point, mean, low80, high80, low95, high95 = numbers(result)
    assert np.isfinite([point, mean]).all()
    assert not (np.diff([low95, low80, point, high80, high95], axis=0) < 0).any()
    if spec["type"] == "auto" and min(value or 0 for value in values) >= 0:
        assert not (numbers(result) < 0).any()
