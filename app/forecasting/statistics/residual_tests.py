"""Checks of a fitted model: its residuals should be white noise, and its roots well behaved."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import fdtr, fdtrc
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number
from app.forecasting.statistics.autocorrelation import (
    Correlogram,
    LjungBox,
    Sample,
    autocorrelations,
    correlogram,
    ljung_box,
    portmanteau_lags,
    sample_of,
)
from app.forecasting.statistics.significance import SIGNIFICANCE, HypothesisTest, conclude


class JarqueBera(HypothesisTest):
    skewness: Number
    kurtosis: Number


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


def whiteness(sample: Sample, season: int, arma_parameters: int) -> tuple[Floats, LjungBox]:
    """The residuals' autocorrelations, and the test of them."""
    acf = autocorrelations(sample, portmanteau_lags(len(sample.scaled), season, arma_parameters))
    return acf, ljung_box(sample, acf, "The residuals", arma_parameters)


def _jarque_bera(sample: Sample) -> JarqueBera:
    """Jarque and Bera's (1980) test of normality."""
    count, skewness, kurtosis = len(sample.scaled), math.nan, math.nan
    if sample.squares:
        squared, variance = sample.centred * sample.centred, sample.squares / count
        skewness = float(squared @ sample.centred) / count / variance**1.5
        kurtosis = float(squared @ squared) / count / variance**2
    statistic = count / 6 * (skewness**2 + (kurtosis - 3) ** 2 / 4)
    p_value = math.exp(-statistic / 2)
    return {
        "statistic": statistic,
        "p_value": p_value,
        "skewness": skewness,
        "kurtosis": kurtosis,
        "conclusion": conclude(
            p_value, rejected="The residuals are not normal", accepted="The residuals look normal"
        ),
    }


def _heteroskedasticity(sample: Sample) -> HypothesisTest:
    """Harvey's (1989) test of the outer thirds' variances, two-sided."""
    third, ratio = round(len(sample.scaled) / 3), math.nan
    if sample.squares:
        first, last = sample.scaled[:third], sample.scaled[-third:]
        with np.errstate(all="ignore"):
            ratio = float((last @ last) / (first @ first))
    p_value = 2 * float(min(fdtr(third, third, ratio), fdtrc(third, third, ratio)))
    return {
        "statistic": ratio,
        "p_value": p_value,
        "conclusion": conclude(
            p_value,
            rejected=f"The residuals' variance {'grows' if ratio > 1 else 'shrinks'} over time",
            accepted="The residuals' variance looks steady",
        ),
    }


def residual_p_values(
    residuals: Floats, *, season: int, arma_parameters: int
) -> tuple[float, float, float]:
    """Those of Ljung-Box, Jarque-Bera and heteroskedasticity. NaN where untestable."""
    sample = sample_of(residuals)
    _, white = whiteness(sample, season, arma_parameters)
    return white["p_value"], _jarque_bera(sample)["p_value"], _heteroskedasticity(sample)["p_value"]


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
    acf, white = whiteness(sample, season, arma_parameters)
    is_sound = _lie_outside(ar_roots) and _lie_outside(ma_roots)
    is_white = None if math.isnan(white["p_value"]) else white["p_value"] >= SIGNIFICANCE
    diagnostics: Diagnostics = {
        "observations": count,
        "ljung_box": white,
        "jarque_bera": _jarque_bera(sample),
        "heteroskedasticity": _heteroskedasticity(sample),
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
