"""Choosing and estimating with pmdarima and statsmodels. These functions run in a side process."""

from typing import Any, NamedTuple

import numpy as np

from app.forecasting.arrays import Floats


class LibraryFit(NamedTuple):
    order: tuple[int, int, int, int, int, int, int]
    has_constant: bool
    coefficients: Floats  # ARMA, trend terms, regressors.
    std_errors: Floats
    sigma: float
    log_likelihood: float
    observations: int


def _converted(results: Any, order: Any) -> LibraryFit:
    """statsmodels lists the intercept, the regressors, the ARMA coefficients and the variance."""
    p, _, q, P, D, _, season = order
    values, errors = np.array(results.params), np.array(results.bse)
    constant, first_arma = results.model.k_trend, results.model.k_trend + results.model.k_exog
    arma = values[first_arma:-1]
    # The intercept is inside the AR equation, and our term is the mean or the drift for one step.
    damping = (1 - arma[:p].sum()) * (1 - arma[p + q : p + q + P].sum())
    for numbers in (values, errors):
        numbers[:constant] /= damping * (season if D == 1 and not order[1] else 1)
    ours = np.r_[first_arma : len(values) - 1, :first_arma]
    count = int(results.nobs_effective)
    sigma = float(np.sqrt(values[-1]))
    return LibraryFit(order, bool(constant), values[ours], errors[ours], sigma, results.llf, count)


def fit_with_statsmodels(values: Floats, columns: Floats, order: Any) -> LibraryFit:
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    model = SARIMAX(
        values,
        columns.T if len(columns) else None,
        order=order[:3],
        seasonal_order=order[3:] if any(order[3:6]) else (0, 0, 0, 0),
    )
    return _converted(model.fit(disp=False), order)


def search_with_pmdarima(
    values: Floats, columns: Floats, options: dict[str, Any]
) -> list[LibraryFit]:
    """The sound fits, best first."""
    from pmdarima import auto_arima

    starts = {"start_p": 2, "start_q": 2, "start_P": 1, "start_Q": 1}
    starts = {name: min(usual, options[f"max_{name[-1]}"]) for name, usual in starts.items()}
    found = auto_arima(
        values,
        columns.T if len(columns) else None,
        error_action="ignore",
        return_valid_fits=True,
        **starts,
        **options,
    )
    fits = found if isinstance(found, list | tuple) else [found]
    return [_converted(fit.arima_res_, (*fit.order, *fit.seasonal_order)) for fit in fits]


def count_differences(values: Floats, test: str, season: int, most: int) -> int:
    """pmdarima's count by a unit-root test (adf, pp) or a seasonal one (ocsb, ch)."""
    from pmdarima.arima import ndiffs, nsdiffs

    if test in ("ocsb", "ch"):
        return int(nsdiffs(values, season, max_D=most, test=test))
    return int(ndiffs(values, test=test, max_d=most))
