"""Looking at a series before choosing a model: the first step of Box and Jenkins."""

import math
from collections.abc import Sequence
from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number
from app.forecasting.budget import Budget
from app.forecasting.exploration.transformed_series import (
    Autocorrelations,
    Rolling,
    View,
    correlograms,
    rolling,
)
from app.forecasting.kernels.differencing import seasonal_strength
from app.forecasting.models.arima.auto_arima import AutoArimaSpec
from app.forecasting.pipeline.fitting import fit
from app.forecasting.preprocessing.seasons import MIN_STRENGTH, detect_seasons
from app.forecasting.preprocessing.transforms import TransformName, boxcox_power
from app.forecasting.results import Notice, Status, notice
from app.forecasting.statistics.autocorrelation import (
    Correlogram,
    LjungBox,
    autocorrelations,
    ljung_box,
    portmanteau_lags,
    sample_of,
)
from app.forecasting.statistics.decomposition import Decomposition, Method, decompose
from app.forecasting.statistics.significance import BAND_SCORE, SIGNIFICANCE
from app.forecasting.statistics.stationarity import (
    Regression,
    Stationarity,
    UnitRootTest,
    adf,
    kpss,
    read_together,
)

_DIFFERENCING_ONLY = AutoArimaSpec(type="auto_arima", max_p=0, max_q=0, max_P=0, max_Q=0)


class Suggestion(TypedDict):
    """What `auto_arima` and `boxcox` would choose. d and D count from no differencing at all."""

    d: int
    D: int
    season_length: Sequence[float]
    boxcox_lambda: Annotated[Number, Field(description="null if a value is negative.")]
    transform: Annotated[
        TransformName, Field(description="none, unless the spread clearly grows with the level.")
    ]


class Diagnosis(TypedDict):
    """All but `suggested` describe `values`: the series after the transform and differencing."""

    id: str
    status: Status
    warnings: list[Notice]
    error: NotRequired[Notice]
    summary: NotRequired[str]
    suggested: NotRequired[Suggestion]
    observations: NotRequired[int]
    gaps: NotRequired[int]
    detected_seasons: NotRequired[
        Annotated[Sequence[float], Field(description="From the values alone.")]
    ]
    adf: NotRequired[UnitRootTest]
    kpss: NotRequired[UnitRootTest]
    stationarity: NotRequired[Stationarity]
    ljung_box: NotRequired[LjungBox]
    acf: NotRequired[Autocorrelations]
    pacf: NotRequired[Correlogram]
    decomposition: NotRequired[Decomposition]
    rolling: NotRequired[Rolling]
    timestamps: NotRequired[Sequence[str] | None]
    values: NotRequired[Floats]


def _suggest(view: View, budget: Budget) -> Suggestion:
    series, season = view.series, view.season
    options = {"season_length": list(view.seasons), "transform": view.transform.name}
    chosen = fit(_DIFFERENCING_ONLY.model_copy(update=options), series, budget)[0].model.describe()
    d, D = chosen.get("order", (0, 0))[1], chosen.get("seasonal_order", (0, 0))[1]
    lowest = np.nanmin(series.values)
    power = boxcox_power(series.values, season) if lowest >= 0 else math.nan
    transform: TransformName = "none"
    if power < 0.75 and _spread_follows_level(series.values, max(season, 4)):
        transform = "log" if power < 0.25 and lowest > 0 else "sqrt"
    return {
        "d": d,
        "D": D,
        "season_length": view.seasons,
        "boxcox_lambda": power,
        "transform": transform,
    }


def _spread_follows_level(values: Floats, width: int) -> bool:
    """Where the level hardly moves, any lambda fits as well as another, and means nothing."""
    known = values[~np.isnan(values)]
    if len(known) < 4 * width:
        return False
    groups = known[len(known) % width :].reshape(-1, width) / known.max()
    levels, spreads = groups.mean(axis=1), groups.std(axis=1)
    if levels.max() < 1.3 * levels.min() or spreads.std() < 1e-12:
        return False
    # By ranks, since one spike raises its group's level and spread alike. Skewed noise does so in
    # every group, so the level must also last from one group to the next.
    levels, spreads = (np.sort(x).searchsorted(x) for x in (levels, spreads))
    with np.errstate(all="ignore"):
        follows, lasts = np.corrcoef(levels, spreads), np.corrcoef(levels[:-1], levels[1:])
    least = max(math.tanh(BAND_SCORE / math.sqrt(len(groups) - 3)), 0.3)
    return bool(follows[0, 1] > least and lasts[0, 1] > least)


def diagnose(
    view: View,
    budget: Budget,
    *,
    lags: int | None,
    regression: Regression,
    method: Method,
    window: int | None,
) -> Diagnosis:
    series, values, sample = view.series, view.values, sample_of(view.values)
    count = len(sample.scaled)
    unit_root, steady = adf(values, regression, budget), kpss(values, regression)
    budget.check()
    acf, pacf = correlograms(view, lags)
    tested = (
        acf["values"] if lags else autocorrelations(sample, portmanteau_lags(count, view.season))
    )
    diagnosis: Diagnosis = {
        "id": series.id,
        "status": "ok",
        "warnings": [],
        "summary": "",
        "suggested": _suggest(view, budget),
        "observations": count,
        "gaps": int(np.isnan(series.values).sum()),
        "detected_seasons": detect_seasons(values),
        "adf": unit_root,
        "kpss": steady,
        "stationarity": read_together(unit_root, steady),
        "ljung_box": ljung_box(sample, tested, "The values"),
        "acf": acf,
        "pacf": pacf,
        "decomposition": decompose(values, view.seasons, method, budget),
        "rolling": rolling(view, window),
        "timestamps": series.timestamps(0, len(values)),
        "values": values,
    }
    diagnosis["summary"] = _summary(diagnosis, view)
    diagnosis["warnings"] = _cautions(diagnosis, lags)
    return diagnosis


def _cautions(found: Diagnosis, lags: int | None) -> list[Notice]:
    cautions = []
    if found["gaps"]:
        message = "ADF and KPSS close the gaps up, and the decomposition bridges them."
        cautions.append(notice("gaps", message))
    if lags and 0 < (reached := len(found["acf"]["values"]) - 1) < lags:
        message = f"{lags} lags were asked for, but half of the series is only {reached}."
        cautions.append(notice("lags_shortened", message))
    return cautions


def _summary(found: Diagnosis, view: View) -> str:
    count, gaps, suggested = found["observations"], found["gaps"], found["suggested"]
    opening = f"{view.treatment}, the series" if view.treatment else "The series"
    opening += f" has {count:,} value{'s' * (count > 1)}"
    sentences = [opening + (f" and {gaps:,} gap{'s' * (gaps > 1)}." if gaps else ".")]
    if count > 1 and np.nanmin(view.values) == np.nanmax(view.values):
        sentences.append("It is constant, so there is nothing to test.")
    elif math.isnan(found["ljung_box"]["p_value"]):
        sentences.append("That is too little to test.")
    else:
        sentences += [found["stationarity"]["conclusion"], found["ljung_box"]["conclusion"]]
        sentences.append(_pattern(found, view))
    advice = f"For ARIMA, d={suggested['d']} and D={suggested['D']} are suggested"
    sentences.append(advice + (", counted from the start." if view.d or view.D else "."))
    is_left_as_it_is = not (suggested["d"] or suggested["D"])
    if is_left_as_it_is and found["stationarity"]["verdict"] == "not_stationary":
        sentences.append("That comes from a test of what any long seasons and regressors leave.")
    if suggested["transform"] != "none" and view.transform.name == "none":
        sentences.append(
            f"The spread grows with the level, so try the {suggested['transform']} transform "
            f"(Box-Cox lambda {suggested['boxcox_lambda']:g})."
        )
    return " ".join(sentences)


def _pattern(found: Diagnosis, view: View) -> str:
    def grade(strength: float) -> str:
        return "strong" if strength >= 0.7 else "moderate"

    decomposition = found["decomposition"]
    trend = decomposition["trend_strength"]
    # A smoother also follows a lone spike, which leaves the values uncorrelated.
    has_trend = trend >= 0.4 and found["ljung_box"]["p_value"] < SIGNIFICANCE
    parts = [f"a {grade(trend)} trend (strength {trend:.2f})" if has_trend else "no clear trend"]
    # A decomposition finds a season even in noise, so each must also predict points it never saw.
    seasons = [
        f"a {grade(season['strength'])} season of {season['length']} steps "
        f"(strength {season['strength']:.2f})"
        for season in decomposition["seasons"]
        if season["strength"] >= MIN_STRENGTH
        and seasonal_strength(view.values, season["length"]) > MIN_STRENGTH / 2
    ]
    is_short = view.seasons and not decomposition["seasons"]
    parts += seasons or ["too few cycles to judge a season" if is_short else "no clear season"]
    sentence = f"It shows {', '.join(parts[:-1])} and {parts[-1]}."
    for length in found["detected_seasons"]:
        if all(abs(length - known) > 1 for known in view.seasons):
            sentence += f" The values repeat every {length:g} steps: try that as season_length."
    return sentence
