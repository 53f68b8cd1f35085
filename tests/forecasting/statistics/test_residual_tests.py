import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.stats.stattools import durbin_watson, jarque_bera
from statsmodels.tsa.stattools import acf, breakvar_heteroskedasticity_test

from app.forecasting.statistics.residual_tests import (
    diagnose_residuals,
    residual_p_values,
    roots_of,
)

ONE = np.ones(1)


def diagnose(residuals, season=1, parameters=0, ar=ONE, ma=ONE):
    residuals = np.asarray(residuals, dtype=float)
    return diagnose_residuals(residuals, season=season, arma_parameters=parameters, ar=ar, ma=ma)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


@pytest.mark.parametrize(
    ("n", "season", "parameters", "lags"),
    [(200, 1, 2, 10), (131, 12, 2, 24), (40, 12, 7, 10), (4000, 365, 0, 730)],
)
def test_the_residual_tests_match_statsmodels(n, season, parameters, lags):
    residuals = noise(n) + 0.1
    padded = np.concatenate([np.full(13, np.nan), residuals])
    found = diagnose(padded, season, parameters)

    white = acorr_ljungbox(residuals, lags=[lags], model_df=parameters).iloc[0]
    assert found["ljung_box"]["degrees_of_freedom"] == lags - parameters
    assert found["ljung_box"]["statistic"] == pytest.approx(white["lb_stat"])
    normal, spread = jarque_bera(residuals), breakvar_heteroskedasticity_test(residuals)
    keys = ("statistic", "p_value", "skewness", "kurtosis")
    assert [found["jarque_bera"][key] for key in keys] == pytest.approx(list(normal))
    assert found["heteroskedasticity"]["statistic"] == pytest.approx(spread[0])
    assert found["durbin_watson"] == pytest.approx(durbin_watson(residuals))
    assert found["acf"]["values"] == pytest.approx(acf(residuals, nlags=lags))
    p_values = [found[key]["p_value"] for key in ("ljung_box", "jarque_bera", "heteroskedasticity")]
    assert p_values == pytest.approx([white["lb_pvalue"], normal[1], spread[1]])
    assert list(residual_p_values(padded, season=season, arma_parameters=parameters)) == p_values


def test_gaps_keep_each_residual_at_its_own_lag():
    residuals = np.tile([3.0, 0, 0, 0], 50) + noise(200)
    residuals[5::7] = np.nan
    expected = acf(residuals, nlags=10, missing="conservative")
    assert diagnose(residuals, season=4)["acf"]["values"] == pytest.approx(expected)


def test_white_noise_with_many_gaps_is_rejected_one_time_in_twenty():
    rng = np.random.default_rng(1)
    draws = np.where(rng.random((1000, 200)) < 0.4, np.nan, rng.normal(size=(1000, 200)))
    p_values = np.array([residual_p_values(row, season=1, arma_parameters=0)[0] for row in draws])
    assert 0.03 < (p_values < 0.05).mean() < 0.075


@pytest.mark.parametrize("residuals", [[], [1], [1, -1, 2], [np.nan] * 30, [0] * 30, [0.1] * 30])
def test_tiny_series_and_exact_fits_get_no_verdict(residuals):
    found = diagnose(residuals)
    assert found["adequate"] is None
    assert "cannot be tested" in found["verdict"]


def test_the_verdict_names_each_fault():
    assert diagnose(noise(300))["adequate"] is True
    found = diagnose(noise(300).cumsum())
    assert (found["adequate"], "autocorrelated" in found["verdict"]) == (False, True)
    assert "grow over time" in diagnose(noise(300) * np.linspace(1, 5, 300))["verdict"]
    assert "not normal" in diagnose(noise(300) ** 3)["verdict"]
    assert "one difference fewer" in diagnose(noise(300), ma=np.array([1, -0.999]))["verdict"]
    found = diagnose(noise(300), ar=np.array([1, -1.02]))
    assert (found["stationary"], found["invertible"], found["adequate"]) == (False, True, False)


@pytest.mark.parametrize("season", [2, 4, 12, 499])
@pytest.mark.parametrize("regular", [[1.0], [1, -0.5, 0.3], [1, 0, 0.4]])
def test_the_roots_of_a_seasonal_polynomial_are_all_found(regular, season):
    seasonal = np.zeros(2 * season + 1)
    seasonal[::season] = [1, 0.6, -0.2]
    roots = roots_of(np.convolve(regular, seasonal))
    points = np.array([complex(root["real"], root["imaginary"]) for root in roots])
    assert len(set(points.round(6))) == len(regular) - 1 + 2 * season
    inverses = 1 / points
    assert np.abs(np.polyval(regular, inverses) * np.polyval(seasonal, inverses)).max() < 1e-9


@given(st.lists(st.floats(-1e100, 1e100) | st.just(np.nan), max_size=40), st.integers(0, 45))
def test_any_residuals_give_probabilities_or_nothing(residuals, parameters):
    found = diagnose(residuals, 4, parameters)
    for test in ("ljung_box", "jarque_bera", "heteroskedasticity"):
        assert np.isnan(p_value := found[test]["p_value"]) or 0 <= p_value <= 1 + 1e-12
