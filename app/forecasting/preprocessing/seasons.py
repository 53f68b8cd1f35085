"""Season lengths: from the frequency, or failing that from the data."""

from functools import lru_cache

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.differencing import bridge_gaps, seasonal_strength
from app.forecasting.series.series import Series
from app.forecasting.series.timeline import Timeline, Unit

YEAR_DAYS = 365.25
MIN_STRENGTH = 0.35
SEARCHED_POINTS = 20_000


def season_lengths(series: Series, given: float | list[float] | None = None) -> tuple[float, ...]:
    """Shortest first, and empty for a series without seasons."""
    if given is not None:
        lengths = given if isinstance(given, list) else [given]
        return tuple(sorted({float(length) for length in lengths if length >= 2}))
    if series.timeline is None:
        return detect_seasons(series.values)
    return calendar_seasons(series.timeline.unit, series.timeline.step)


@lru_cache(maxsize=256)
def calendar_seasons(unit: Unit, step: int) -> tuple[float, ...]:
    step_days = Timeline(unit, step, 0).step_days
    if round(step_days * 86_400, 6) < 60:
        cycles = [1 / 1440, 1 / 24, 1.0]
    else:
        cycles = [1.0, 7.0, YEAR_DAYS] if step_days < 1 else [7.0, YEAR_DAYS]
    lengths = [round(cycle / step_days, 2) for cycle in cycles]
    return tuple(n for n in lengths if n >= 2 and (n.is_integer() or n >= 12))


def detect_seasons(values: Floats) -> tuple[float, ...]:
    """The clearest cycle in the data, and a multiple of it if that explains much of the rest."""
    values = values[-SEARCHED_POINTS:]
    if len(values) < 12 or np.isnan(values).all():
        return ()
    strengths = {lag: seasonal_strength(values, lag) for lag in _repeating_lags(values)}
    if not strengths or (best := max(strengths.values())) < MIN_STRENGTH:
        return ()
    # Multiples of a season score about as well as it does, so the shortest good one is taken.
    clearest = max(strengths, key=strengths.__getitem__)
    first = min(
        lag for lag, score in strengths.items() if clearest % lag == 0 and score > 0.6 * best
    )
    is_richer = 1 - best < 0.6 * (1 - strengths[first]) and strengths[first] < 0.999
    longer = [lag for lag, score in strengths.items() if 1 - score <= 1.2 * (1 - best) + 1e-9]
    if not is_richer:
        return (float(first),)
    # A half or a third of a season is one of its harmonics, and no season of its own.
    return (float(first), float(min(longer))) if min(longer) > 4 * first else (float(min(longer)),)


def _repeating_lags(values: Floats) -> set[int]:
    """Where the autocorrelation peaks, of the detrended series and of its differences."""
    bridged = bridge_gaps(values)
    n, changes = len(values), np.diff(bridged)
    time = np.arange(n) - (n - 1) / 2
    centred = bridged - bridged.mean()
    lags: set[int] = set()
    for signal in (centred - time * (time @ centred) / (time @ time), changes - changes.mean()):
        if (size := np.abs(signal).max()) <= 1e-13 * np.abs(bridged).max():
            continue
        covariance = np.fft.irfft(np.abs(np.fft.rfft(signal / size, 2 * n)) ** 2)[: n * 2 // 5 + 2]
        acf = covariance / covariance[0]
        is_peak = (acf[2:-1] > acf[1:-2]) & (acf[2:-1] >= acf[3:])
        peaks = np.flatnonzero(is_peak & (acf[2:-1] > max(0.2, 2.5 / np.sqrt(n)))) + 2
        lags.update(peaks[np.argsort(-acf[peaks])[:8]].tolist(), peaks[:2].tolist())
    return lags
