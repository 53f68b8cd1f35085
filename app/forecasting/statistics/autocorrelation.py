"""Autocorrelations of values with gaps, and the test of whether they are white noise."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import chdtrc
from typing_extensions import TypedDict

from app.forecasting.arrays import Flags, Floats, Number
from app.forecasting.statistics.significance import (
    BAND_SCORE,
    FEWEST_VALUES,
    HypothesisTest,
    conclude,
)

MOST_TESTED_LAGS = 2_000


class Correlogram(TypedDict):
    values: Annotated[Floats, Field(description="By lag, from lag 0.")]
    band: Annotated[Number, Field(description="95% of white noise's values lie within ±band.")]
    significant_lags: Annotated[list[int], Field(description="Those outside the band.")]


class LjungBox(HypothesisTest):
    lags: int
    degrees_of_freedom: int


class Sample(NamedTuple):
    """Values made ready for testing."""

    scaled: Floats  # Those that are known, with the largest at 1 so that powers cannot overflow.
    centred: Floats  # From the first known one to the last, with zeros at the gaps.
    is_known: Flags  # For each of `centred`.
    squares: float  # Of `centred`. Zero if there is nothing to test.


def sample_of(values: Floats) -> Sample:
    is_known = np.isfinite(values)
    scaled = values[is_known]
    if len(scaled) < FEWEST_VALUES or not (size := np.abs(scaled).max()):
        return Sample(scaled, scaled, is_known[is_known], 0.0)
    scaled /= size
    centred = scaled - scaled.sum() / len(scaled)
    squares = float(centred @ centred)
    is_known = is_known[is_known.argmax() : len(values) - is_known[::-1].argmax()]
    if len(is_known) > len(scaled):
        known, centred = centred, np.zeros(len(is_known))
        centred[is_known] = known
    # Less than this is what rounding leaves of a constant.
    return Sample(scaled, centred, is_known, squares if squares > 1e-28 * len(scaled) else 0.0)


def _lagged_products(values: Floats, lags: int) -> Floats:
    """The sum of xₜ·xₜ₊ₖ for each k from 0 to `lags`."""
    if lags <= 500:
        return np.correlate(np.concatenate([values, np.zeros(lags)]), values)
    size = 1 << (len(values) + lags).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2)[: lags + 1]


def autocorrelations(sample: Sample, lags: int) -> Floats:
    """From lag 0, as far as the data reaches. A pair with a gap adds nothing (Parzen 1963)."""
    if not sample.squares:
        return np.empty(0)
    products = _lagged_products(sample.centred, min(lags, len(sample.centred) - 1))
    return np.asarray(products / products[0])


def partial_autocorrelations(acf: Floats) -> Floats:
    """By the Durbin-Levinson recursion. statsmodels' takes a Python step for each pair of lags."""
    partials, weights, variance = acf.copy(), np.zeros(len(acf)), 1.0
    for lag in range(1, len(acf)):
        earlier = weights[1:lag]
        partials[lag] = weights[lag] = (acf[lag] - earlier @ acf[lag - 1 : 0 : -1]) / variance
        earlier -= partials[lag] * earlier[::-1]
        variance *= 1 - partials[lag] ** 2
    return partials


def correlogram(values: Floats, count: int) -> Correlogram:
    band = BAND_SCORE / math.sqrt(count) if len(values) else math.nan
    outside = np.flatnonzero(np.abs(values[1:]) > band) + 1
    return {"values": values, "band": band, "significant_lags": outside.tolist()}


def portmanteau_lags(count: int, season: int, parameters: int = 0) -> int:
    """Hyndman and Athanasopoulos's rule, with at least three degrees of freedom left over."""
    usual = min(max(2 * season, 10), count // 5, MOST_TESTED_LAGS)
    return max(usual, parameters + 3)


def ljung_box(sample: Sample, acf: Floats, subject: str, parameters: int = 0) -> LjungBox:
    """Ljung and Box's (1978) test over all of `acf`. `subject` is a plural, as "The residuals"."""
    count, lags = len(sample.scaled), max(len(acf) - 1, 0)
    # An autocorrelation's variance goes with the number of pairs behind it.
    pairs = count - np.arange(1.0, lags + 1)
    if count < len(sample.centred) and lags:
        pairs = _lagged_products(sample.is_known.astype(float), lags)[1:]
    terms = acf[1:][pairs > 0.5] ** 2 / pairs[pairs > 0.5]
    freedom = max(len(terms) - parameters, 0)
    statistic = count * (count + 2) * float(terms.sum()) if freedom else math.nan
    p_value = float(chdtrc(freedom, statistic))
    return {
        "statistic": statistic,
        "p_value": p_value,
        "lags": lags,
        "degrees_of_freedom": freedom,
        "conclusion": conclude(
            p_value,
            rejected=f"{subject} are autocorrelated, so they are not white noise",
            accepted=f"{subject} look like white noise",
        ),
    }
