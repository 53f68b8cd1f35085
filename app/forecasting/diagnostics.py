"""Checks of a fitted model: its residuals should be white noise, and its roots well behaved."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import chdtrc, fdtr, fdtrc, ndtri
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number

SIGNIFICANCE = 0.05
BAND_SCORE = float(ndtri(1 - SIGNIFICANCE / 2))
FEWEST_VALUES = 8  # With fewer, no test here could tell anything.
MOST_LAGS = 2_000


class HypothesisTest(TypedDict):
    """The numbers are null where the data cannot support the test."""

    statistic: Number
    p_value: Number
    conclusion: str


class LjungBox(HypothesisTest):
    lags: int
    degrees_of_freedom: int


class JarqueBera(HypothesisTest):
    skewness: Number
    kurtosis: Number


class Correlogram(TypedDict):
    values: Annotated[Floats, Field(description="By lag, from lag 0.")]
    band: Annotated[Number, Field(description="95% of white noise's values lie within ±band.")]
    significant_lags: Annotated[list[int], Field(description="Those outside the band.")]


class Root(TypedDict):
    real: float
    imaginary: float
    modulus: float


class Diagnostics(TypedDict):
    """Tests of the one-step residuals, each divided by its standard deviation."""

    observations: int
    ljung_box: LjungBox
    jarque_bera: JarqueBera
    heteroskedasticity: Annotated[
        HypothesisTest, Field(description="The last third's variance over the first third's.")
    ]
    durbin_watson: Number
    acf: Correlogram
    ar_roots: list[Root]
    ma_roots: list[Root]
    stationary: bool
    invertible: bool
    adequate: Annotated[
        bool | None,
        Field(description="White residuals and sound roots. Null if it could not be tested."),
    ]
    verdict: str


class Sample(NamedTuple):
    """Values made ready for testing."""

    scaled: Floats  # Those that are known, with the largest at 1 so that powers cannot overflow.
    centred: Floats  # From the first known one to the last, with zeros at the gaps.
    is_known: NDArray[np.bool_]  # For each of `centred`.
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


def correlogram(values: Floats, count: int) -> Correlogram:
    band = BAND_SCORE / math.sqrt(count) if len(values) else math.nan
    outside = np.flatnonzero(np.abs(values[1:]) > band) + 1
    return {"values": values, "band": band, "significant_lags": outside.tolist()}


def portmanteau_lags(count: int, season: int, parameters: int = 0) -> int:
    """Hyndman and Athanasopoulos's rule, with at least three degrees of freedom left over."""
    usual = min(max(2 * season, 10), count // 5, MOST_LAGS)
    return max(usual, parameters + 3)


def _ljung_box(sample: Sample, acf: Floats, parameters: int) -> tuple[float, float, int]:
    """The statistic, p-value and degrees of freedom (Ljung and Box 1978)."""
    count, lags = len(sample.scaled), len(acf) - 1
    if lags <= parameters:
        return math.nan, math.nan, 0
    if count == len(sample.centred):
        terms = acf[1:] ** 2 / np.arange(count - 1.0, count - 1 - lags, -1)
    else:
        # An autocorrelation's variance goes with the number of pairs behind it.
        pairs = _lagged_products(sample.is_known.astype(float), lags)[1:]
        terms = acf[1:][pairs > 0.5] ** 2 / pairs[pairs > 0.5]
    if (freedom := len(terms) - parameters) < 1:
        return math.nan, math.nan, 0
    statistic = count * (count + 2) * float(terms.sum())
    return statistic, float(chdtrc(freedom, statistic)), freedom


def _jarque_bera(sample: Sample) -> tuple[float, float, float, float]:
    """The statistic, p-value, skewness and kurtosis (Jarque and Bera 1980)."""
    if not sample.squares:
        return math.nan, math.nan, math.nan, math.nan
    count, squared = len(sample.scaled), sample.centred * sample.centred
    variance = sample.squares / count
    skewness = float(squared @ sample.centred) / count / variance**1.5
    kurtosis = float(squared @ squared) / count / variance**2
    statistic = count / 6 * (skewness**2 + (kurtosis - 3) ** 2 / 4)
    return statistic, math.exp(-statistic / 2), skewness, kurtosis


def _variance_break(sample: Sample) -> tuple[float, float]:
    """The statistic and two-sided p-value of Harvey's (1989) test of the outer thirds."""
    if not sample.squares:
        return math.nan, math.nan
    third = round(len(sample.scaled) / 3)
    first, last = sample.scaled[:third], sample.scaled[-third:]
    early, late = float(first @ first), float(last @ last)
    if not early:
        return (math.inf, 0.0) if late else (math.nan, math.nan)
    ratio = late / early
    return ratio, 2 * float(min(fdtr(third, third, ratio), fdtrc(third, third, ratio)))


def residual_p_values(
    residuals: Floats, *, season: int, arma_parameters: int
) -> tuple[float, float, float]:
    """Those of Ljung-Box, Jarque-Bera and heteroskedasticity, cheaply. NaN where untestable."""
    sample = sample_of(residuals)
    acf = autocorrelations(sample, portmanteau_lags(len(sample.scaled), season, arma_parameters))
    white = _ljung_box(sample, acf, arma_parameters)[1]
    return white, _jarque_bera(sample)[1], _variance_break(sample)[1]


def p_value_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def conclude(p_value: float, *, rejected: str, accepted: str) -> str:
    if math.isnan(p_value):
        return "There are too few values, or they vary too little, for this test."
    return f"{rejected if p_value < SIGNIFICANCE else accepted} ({p_value_text(p_value)})."


def ljung_box(sample: Sample, acf: Floats, subject: str, parameters: int = 0) -> LjungBox:
    """The test over all the lags in `acf`. `subject` is a plural, such as "The residuals"."""
    statistic, p_value, freedom = _ljung_box(sample, acf, parameters)
    return {
        "statistic": statistic,
        "p_value": p_value,
        "lags": max(len(acf) - 1, 0),
        "degrees_of_freedom": freedom,
        "conclusion": conclude(
            p_value,
            rejected=f"{subject} are autocorrelated, so they are not white noise",
            accepted=f"{subject} look like white noise",
        ),
    }


def _inverse_roots(polynomial: Floats) -> NDArray[np.complex128]:
    """A product a(B)·b(Bˢ) is solved factor by factor: the general way costs the degree cubed."""
    lags = np.flatnonzero(polynomial)
    polynomial = polynomial[: lags[-1] + 1]
    for season in lags[1:][np.diff(lags) > 1].tolist():
        rows = np.append(polynomial, np.zeros(-len(polynomial) % season)).reshape(-1, season)
        if np.allclose(rows, np.outer(rows[:, 0], rows[0]), rtol=1e-12, atol=0):
            turns = np.exp(2j * np.pi * np.arange(season) / season)
            seasonal = np.outer(_inverse_roots(rows[:, 0]) ** (1 / season), turns)
            return np.concatenate([_inverse_roots(rows[0]), seasonal.ravel()])
    return np.roots(polynomial).astype(np.complex128)


def roots_of(polynomial: Floats) -> list[Root]:
    """The roots of 1 + c₁B + c₂B² + …, smallest first."""
    inverses = _inverse_roots(polynomial)
    roots = sorted((1 / inverses[np.abs(inverses) > 1e-300]).tolist(), key=abs)
    return [{"real": root.real, "imaginary": root.imag, "modulus": abs(root)} for root in roots]


def _lie_outside(roots: list[Root]) -> bool:
    return not roots or roots[0]["modulus"] > 1 + 1e-10


def _touch_the_circle(roots: list[Root]) -> bool:
    """The roots of a long polynomial crowd the unit circle anyway, so the margin shrinks."""
    return bool(roots) and roots[0]["modulus"] < 1.01 ** (1 / len(roots))


def diagnose_residuals(
    residuals: Floats, *, season: int, arma_parameters: int, ar: Floats, ma: Floats
) -> Diagnostics:
    """`residuals` are standardised, with NaN at gaps. `ar` and `ma` are lag polynomials from 1."""
    sample = sample_of(residuals)
    count, ar_roots, ma_roots = len(sample.scaled), roots_of(ar), roots_of(ma)
    acf = autocorrelations(sample, portmanteau_lags(count, season, arma_parameters))
    white = ljung_box(sample, acf, "The residuals", arma_parameters)
    statistic, normal_p_value, skewness, kurtosis = _jarque_bera(sample)
    ratio, steady_p_value = _variance_break(sample)
    is_sound = _lie_outside(ar_roots) and _lie_outside(ma_roots)
    is_white = None if math.isnan(white["p_value"]) else white["p_value"] >= SIGNIFICANCE
    diagnostics: Diagnostics = {
        "observations": count,
        "ljung_box": white,
        "jarque_bera": {
            "statistic": statistic,
            "p_value": normal_p_value,
            "skewness": skewness,
            "kurtosis": kurtosis,
            "conclusion": conclude(
                normal_p_value,
                rejected="The residuals are not normal",
                accepted="The residuals look normal",
            ),
        },
        "heteroskedasticity": {
            "statistic": ratio,
            "p_value": steady_p_value,
            "conclusion": conclude(
                steady_p_value,
                rejected=f"The residuals' variance {'grows' if ratio > 1 else 'shrinks'} over time",
                accepted="The residuals' variance looks steady",
            ),
        },
        "durbin_watson": _durbin_watson(sample),
        "acf": correlogram(acf, count),
        "ar_roots": ar_roots,
        "ma_roots": ma_roots,
        "stationary": _lie_outside(ar_roots),
        "invertible": _lie_outside(ma_roots),
        "adequate": is_sound and is_white,
        "verdict": "",
    }
    diagnostics["verdict"] = _verdict(diagnostics)
    return diagnostics


def _durbin_watson(sample: Sample) -> float:
    if not sample.squares:
        return math.nan
    changes = np.diff(sample.scaled)
    return float(changes @ changes / (sample.scaled @ sample.scaled))


def _verdict(found: Diagnostics) -> str:
    if math.isnan(p_value := found["ljung_box"]["p_value"]):
        sentences = ["The residuals cannot be tested: they are too few, or the fit is exact."]
    elif p_value < SIGNIFICANCE:
        sentences = [
            "The residuals are autocorrelated, so the model misses some structure: try other "
            "orders, a season or regressors."
        ]
    else:
        sentences = ["The residuals look like white noise: no autocorrelation is left to model."]
    if not found["stationary"]:
        sentences.append("The AR part is not stationary: difference the series.")
    elif _touch_the_circle(found["ar_roots"]):
        sentences.append("An AR root is almost on the unit circle: try one more difference.")
    if not found["invertible"]:
        sentences.append("The MA part is not invertible: try one difference fewer.")
    elif _touch_the_circle(found["ma_roots"]):
        sentences.append("An MA root is almost on the unit circle: try one difference fewer.")
    if found["jarque_bera"]["p_value"] < SIGNIFICANCE:
        sentences.append("The errors are not normal, so the intervals are only approximate.")
    if found["heteroskedasticity"]["p_value"] < SIGNIFICANCE:
        sentences.append(
            "The errors grow over time, so the intervals may be too narrow: try a transform."
            if found["heteroskedasticity"]["statistic"] > 1
            else "The errors shrink over time, so the intervals may be too wide."
        )
    return " ".join(sentences)
