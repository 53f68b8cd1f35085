"""The unit-root and stationarity tests, and what they say together.

Gaps are closed up rather than filled, which keeps the tests' distributions (Ryan and Giles 1998).
"""

import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number
from app.forecasting.budget import Budget
from app.forecasting.statistics.least_squares import triangulate
from app.forecasting.statistics.significance import (
    FEWEST_VALUES,
    SIGNIFICANCE,
    HypothesisTest,
    conclude,
)

Regression = Literal["n", "c", "ct", "ctt"]

MOST_ADF_LAGS = 48  # Schwert's rule gets here at 25,600 points. The cost is its square.
LONGEST_FOR_HOBIJN = 20_000  # That bandwidth can be nearly the length, and the cost its square.
_ROUNDING = 1e-11

_AROUND = {"n": "zero", "c": "a constant", "ct": "a linear trend", "ctt": "a quadratic trend"}


class UnitRootTest(HypothesisTest):
    regression: Regression
    lags: int
    observations: int
    critical_values: Annotated[dict[str, Number], Field(description="By significance, as 5%.")]


class Stationarity(TypedDict):
    """ADF and KPSS, read together."""

    verdict: Literal["stationary", "trend_stationary", "not_stationary", "inconclusive"]
    conclusion: str


def _prepared(values: Floats, regression: Regression) -> Floats | None:
    """The known values less their trend, at unit size. None if nothing but rounding is left."""
    times = np.flatnonzero(~np.isnan(values))
    if len(times) < FEWEST_VALUES or not (size := np.abs(values[times]).max()):
        return None
    rest = values[times] / size
    if regression != "n":
        # Taken out while the times are true: closing a gap would put a step into a trend.
        terms = np.vander(2 * (times - times[0]) / np.ptp(times) - 1, len(regression))
        rest -= rest.mean()
        rest -= terms @ np.linalg.solve(terms.T @ terms, terms.T @ rest)
    return rest / np.abs(rest).max() if np.ptp(rest) > 1e-14 else None


def _untested(regression: Regression) -> UnitRootTest:
    return {
        "statistic": math.nan,
        "p_value": math.nan,
        "regression": regression,
        "lags": 0,
        "observations": 0,
        "critical_values": {},
        "conclusion": conclude(math.nan, rejected="", accepted=""),
    }


def _dickey_fuller(levels: Floats, terms: int, budget: Budget) -> tuple[float, int]:
    """The t statistic, and the number of lags that AIC chose for it.

    statsmodels' adfuller gives the same by fitting every candidate to the whole series. Here one
    QR decomposition, built block by block, holds all the nested fits in constant memory.
    """
    n, changes = len(levels), np.diff(levels)
    most = min(math.ceil(12 * (n / 100) ** 0.25), n // 2 - terms - 1, (n - 3) // 2, MOST_ADF_LAGS)

    def rows(first: int, end: int, lags: int = most) -> Floats:
        """Trend terms, the level, lagged changes, and last the change that they explain."""
        trend = np.vander(np.arange(first, end) * (2 / n) - 1, terms, increasing=True)
        lagged = [changes[first - lag : end - lag] for lag in (*range(1, lags + 1), 0)]
        return np.array([*trend.T, levels[first:end], *lagged]).T

    triangle, _ = triangulate(rows, most, n - 1, terms + most + 2, budget)
    unexplained = np.cumsum(triangle[::-1, -1] ** 2)[::-1][terms + 1 :]
    if unexplained[-1] <= _ROUNDING**2 * n:
        return math.nan, 0
    lags = int(np.argmin((n - 1 - most) * np.log(unexplained) + 2 * np.arange(most + 1)))
    # The chosen fit can also use the first rows, which longer lags could not.
    chosen = np.vstack([triangle[:, [*range(terms + 1 + lags), -1]], rows(lags, most, lags)])
    level_last = [*range(terms), *range(terms + 1, terms + 1 + lags), terms, -1]
    (pivot, effect), (_, residual) = np.asarray(np.linalg.qr(chosen[:, level_last], "r"))[-2:, -2:]
    if abs(pivot) <= _ROUNDING:
        return math.nan, 0
    freedom = n - 1 - lags - (terms + 1 + lags)
    return float(np.sign(pivot) * effect / abs(residual) * math.sqrt(freedom)), lags


def adf(values: Floats, regression: Regression, budget: Budget) -> UnitRootTest:
    """The augmented Dickey-Fuller test, whose null is a unit root."""
    from statsmodels.tsa.adfvalues import mackinnoncrit, mackinnonp

    if (levels := _prepared(values, regression)) is None:
        return _untested(regression)
    statistic, lags = _dickey_fuller(levels, len(regression.strip("n")), budget)
    if math.isnan(statistic):
        exact = "The values follow a rule exactly, which leaves this test no noise to work with."
        return {**_untested(regression), "conclusion": exact}
    count, p_value = len(levels) - 1 - lags, float(mackinnonp(statistic, regression))
    critical = mackinnoncrit(1, regression, count).tolist()
    return {
        "statistic": statistic,
        "p_value": p_value,
        "regression": regression,
        "lags": lags,
        "observations": count,
        "critical_values": dict(zip(("1%", "5%", "10%"), critical, strict=True)),
        "conclusion": conclude(
            p_value,
            rejected=f"ADF rejects a unit root in favour of returning to {_AROUND[regression]}",
            accepted="ADF cannot reject a unit root",
        ),
    }


@cache
def _library_kpss() -> Callable[..., Any]:
    from statsmodels.tsa.stattools import kpss

    # The conclusion says so instead. This must follow the import, which sets its own filters.
    warnings.filterwarnings("ignore", "The test statistic is outside of the range of p-values")
    return kpss  # type: ignore[no-any-return]


def kpss(values: Floats, regression: Regression) -> UnitRootTest:
    """The KPSS test, whose null is stationarity. Its table has p-values from 0.01 to 0.1 only."""
    regression = "ct" if "t" in regression else "c"
    if (levels := _prepared(values, regression)) is None:
        return _untested(regression)
    rule = "auto" if len(levels) <= LONGEST_FOR_HOBIJN else "legacy"
    with np.errstate(all="ignore"):
        try:
            found = _library_kpss()(levels, regression, rule, result_object=True)
        except (OverflowError, ValueError):  # The bandwidth divides by a variance that can be 0.
            found = _library_kpss()(levels, regression, "legacy", result_object=True)
    statistic, p_value = float(found.statistic), float(found.pvalue)
    evidence = {0.01: "p ≤ 0.01", 0.1: "p ≥ 0.1"}.get(p_value, f"p = {p_value:.3f}")
    verb = "rejects" if p_value < SIGNIFICANCE else "cannot reject"
    return {
        "statistic": statistic,
        "p_value": p_value,
        "regression": regression,
        "lags": int(found.lags),
        "observations": len(levels),
        "critical_values": found.critical_values,
        "conclusion": f"KPSS {verb} stationarity around {_AROUND[regression]} ({evidence}).",
    }


def read_together(unit_root: UnitRootTest, steady: UnitRootTest) -> Stationarity:
    if math.isnan(unit_root["p_value"] + steady["p_value"]):
        reason = "Stationarity cannot be tested: the values are too few, or hold no noise."
        return {"verdict": "inconclusive", "conclusion": reason}
    has_root, is_steady = (test["p_value"] >= SIGNIFICANCE for test in (unit_root, steady))
    agreed = "ADF and KPSS agree that the series is"
    if is_steady and not has_root:
        if steady["regression"] == "c":
            return {"verdict": "stationary", "conclusion": f"{agreed} stationary."}
        return {"verdict": "trend_stationary", "conclusion": f"{agreed} stationary around a trend."}
    if has_root and not is_steady:
        return {"verdict": "not_stationary", "conclusion": f"{agreed} not stationary."}
    doubt = (
        "Neither ADF nor KPSS rejects its hypothesis, so the data cannot settle stationarity."
        if has_root
        else "ADF finds no unit root but KPSS rejects stationarity, which points to a trend, a "
        "shift in level or long memory."
    )
    return {"verdict": "inconclusive", "conclusion": doubt}
