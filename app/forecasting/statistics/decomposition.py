"""Splitting a series into its trend, its seasons and a remainder."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Number
from app.forecasting.budget import Budget
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.preprocessing.seasonal_profiles import bridge_along_seasons
from app.forecasting.statistics.stl import trend_and_season

Method = Literal["stl", "classical", "multiplicative"]


class Season(TypedDict):
    length: int
    strength: Number
    values: NotRequired[Annotated[Floats, Field(description="Only if there are several seasons.")]]


class Decomposition(TypedDict):
    """Parts that add up to the series, or multiply to it if the method is multiplicative."""

    method: Method
    trend_strength: Annotated[Number, Field(description="From 0 to 1.")]
    seasonal_strength: Annotated[Number, Field(description="From 0 to 1; null without a season.")]
    seasons: Annotated[list[Season], Field(description="Those that the series holds twice over.")]
    trend: Floats
    seasonal: Annotated[Floats, Field(description="All the seasons together.")]
    remainder: Floats


def decompose(
    values: Floats, seasons: Sequence[float], method: Method, budget: Budget
) -> Decomposition:
    """`values` must hold a number. The classical methods take the shortest season only."""
    is_product = method == "multiplicative"
    if is_product and (lowest := np.nanmin(values)) <= 0:
        raise InvalidInput(
            f"A multiplicative decomposition needs positive values, but the series has {lowest:g}. "
            "Use stl or classical."
        )
    periods = sorted({round(season) for season in seasons if 2 * round(season) <= len(values)})
    periods = periods if method == "stl" else periods[:1]
    size = float(np.nanmax(np.abs(values))) or 1.0
    scaled = values / size
    if not periods:
        trend, parts = _smoothed(bridge_gaps(scaled)), list[Floats]()
    elif method == "stl":
        trend, parts = _stl(_filled(scaled, periods), periods, budget)
    else:
        trend, parts = _classical(_filled(scaled, periods), periods[0], is_product)
    seasonal = np.sum(parts, axis=0) if parts else np.full(len(values), float(is_product))
    with np.errstate(all="ignore"):
        remainder = scaled / trend / seasonal if is_product else scaled - trend - seasonal
    unit = 1.0 if is_product else size

    def strength(part: Floats) -> float:
        with np.errstate(all="ignore"):
            return _strength(*(np.log(x) if is_product else x for x in (part, remainder)))

    listed: list[Season] = []
    for period, part in zip(periods, parts, strict=True):
        listed.append({"length": period, "strength": strength(part)})
        if len(parts) > 1:
            listed[-1]["values"] = part * unit
    return {
        "method": method,
        "trend_strength": strength(trend),
        "seasonal_strength": strength(seasonal) if parts else math.nan,
        "seasons": listed,
        "trend": trend * size,
        "seasonal": seasonal * unit,
        "remainder": remainder * unit,
    }


def _strength(part: Floats, remainder: Floats) -> float:
    """The share that a part explains of itself plus the remainder (Wang, Smith, Hyndman 2006)."""
    is_known = np.isfinite(part + remainder)
    if is_known.sum() < 3:
        return math.nan
    together = float((part + remainder)[is_known].var())
    return max(1 - float(remainder[is_known].var()) / together, 0.0) if together > 1e-26 else 0.0


def _filled(values: Floats, periods: list[int]) -> Floats:
    if not np.isnan(values).any():
        return values
    return np.clip(bridge_along_seasons(values, periods), np.nanmin(values), np.nanmax(values))


def _smoothed(values: Floats) -> Floats:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    if (n := len(values)) < 7:
        return np.full(n, values.mean())
    time, share = np.arange(float(n)), max(0.2, 7 / n)
    smooth = lowess(values, time, share, it=0, delta=n / 100, is_sorted=True, return_sorted=False)
    return np.ascontiguousarray(smooth)


def _stl(values: Floats, periods: list[int], budget: Budget) -> tuple[Floats, list[Floats]]:
    """STL (Cleveland and others 1990), season by season if there are several (Bandara 2021).

    statsmodels' MSTL cannot space its smoothers by each season, and costs points times season.
    """
    parts, rest, is_single = [np.zeros(len(values)) for _ in periods], values, len(periods) == 1
    for _ in range(1 if is_single else 2):
        for i, period in enumerate(periods):
            window, rest = 7 if is_single else 11 + 4 * i, rest + parts[i]
            trend, parts[i] = trend_and_season(rest, period, window, budget)
            rest = rest - parts[i]
    return trend, parts


def _classical(values: Floats, period: int, is_product: bool) -> tuple[Floats, list[Floats]]:
    from statsmodels.tsa.seasonal import seasonal_decompose

    found = seasonal_decompose(values, "multiplicative" if is_product else "additive", None, period)
    return found.trend, [found.seasonal]
