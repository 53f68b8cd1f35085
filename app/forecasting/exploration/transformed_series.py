"""A series after a transform and differencing, as diagnoses and pictures look at it."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.errors import InvalidInput
from app.forecasting.arrays import Floats
from app.forecasting.preprocessing.seasons import season_lengths
from app.forecasting.preprocessing.transforms import Transform, TransformName, choose_transform
from app.forecasting.series.series import Series
from app.forecasting.statistics.autocorrelation import (
    Correlogram,
    autocorrelations,
    correlogram,
    partial_autocorrelations,
    sample_of,
)
from app.forecasting.statistics.significance import BAND_SCORE

MOST_LAGS = 1_000


class Autocorrelations(Correlogram):
    bartlett_band: Annotated[
        Floats, Field(description="By lag k, the 95% band if the series is an MA(k-1).")
    ]


class Rolling(TypedDict):
    """Over the window that ends at each point."""

    window: int
    mean: Floats
    deviation: Floats


class View(NamedTuple):
    """`values` has gaps where differencing used up the start."""

    series: Series
    values: Floats
    seasons: tuple[float, ...]
    transform: Transform
    d: int
    D: int

    @property
    def season(self) -> int:
        return round(min(self.seasons, default=1))

    @property
    def treatment(self) -> str:
        """What was done to the series, in words."""
        name: str = self.transform.name
        name += f" (lambda {self.transform.power:g})" if name == "boxcox" else ""
        steps = [f"the {name} transform"] * (name != "none")
        steps += [f"differencing with d={self.d}, D={self.D}"] * bool(self.d or self.D)
        return f"After {' and '.join(steps)}" if steps else ""


def view_of(
    series: Series,
    season_length: float | list[float] | None,
    transform_name: TransformName,
    d: int,
    D: int,
) -> View:
    seasons = season_lengths(series, season_length)
    season = round(min(seasons, default=1))
    if D and season == 1:
        raise InvalidInput("D needs a season, but the series has none. Give season_length.")
    transform = choose_transform(transform_name, series.values, season)
    values = levels = transform.apply(series.values)
    for lag in [1] * d + [season] * D:
        values = np.append(np.full(min(lag, len(values)), np.nan), values[lag:] - values[:-lag])
    if np.isnan(values).all():
        raise InvalidInput(
            f"Expected at least one number in the series{' after differencing' * bool(d or D)}, "
            "but found none.",
            code="no_values",
        )
    # The differences of a straight line vary by its rounding, which tests would take for noise.
    if (d or D) and np.nanmax(values) - np.nanmin(values) < 1e-14 * np.nanmax(np.abs(levels)):
        values = np.where(np.isnan(values), np.nan, np.nanmedian(values))
    return View(series, values, seasons, transform, d, D)


def correlograms(view: View, lags: int | None) -> tuple[Autocorrelations, Correlogram]:
    """The ACF and the PACF, through three seasons by default and half of the series at most."""
    sample = sample_of(view.values)
    count = len(sample.scaled)
    lags = min(lags or max(int(10 * math.log10(count)), 3 * view.season), count // 2, MOST_LAGS)
    acf = autocorrelations(sample, lags)
    pacf = partial_autocorrelations(acf)
    variances = np.append(0, 2 * np.cumsum(acf**2) - 1)[: len(acf)] / count
    bartlett = BAND_SCORE * np.sqrt(variances)
    return {**correlogram(acf, count), "bartlett_band": bartlett}, correlogram(pacf, count)


def rolling(view: View, window: int | None) -> Rolling:
    """A window gives numbers if at least half of it is known."""
    import pandas as pd

    window = window or (view.season if view.season >= 4 else 12)
    windows = pd.Series(view.values).rolling(window, min_periods=max(window // 2, 2))
    mean, deviation = np.array(windows.mean()), np.array(windows.std())
    start = int(np.isnan(view.values).argmin()) + window - 1
    mean[:start] = deviation[:start] = np.nan
    return {"window": window, "mean": mean, "deviation": deviation}
