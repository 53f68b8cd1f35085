"""The marks that several pictures are made of. Each costs the same however long the series is."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from app.charts.canvas import ACCENT, ALERT, INK, say_empty
from app.errors import InvalidInput
from app.forecasting.arrays import Floats, Integers
from app.forecasting.results import Notice
from app.forecasting.series.series import Series
from app.forecasting.statistics.autocorrelation import Correlogram

MOST_MARKS = 2_000  # About two for each pixel across.
TOO_FEW = "Too few values, or they do not vary"
_EARLIEST, _LATEST = np.datetime64("0500", "us"), np.datetime64("9000", "us")


def refuse_failed(series: Series, error: Notice | None, subject: str) -> None:
    if error:
        message = f"The series {series.id!r} has no {subject} to draw. {error['message']}"
        raise InvalidInput(message, code=error["code"])


def time_axis(series: Series, length: int) -> NDArray[Any]:
    """The times of the first `length` points, or their positions where dates cannot be drawn."""
    if (timeline := series.timeline) and length > 1 and timeline.step_days > 1e-8:
        times = timeline.clock(0, length).view("M8[us]")
        # Ticks are sought beyond both ends, and there are no dates before 1 or after 9999.
        if times[0] > _EARLIEST and times[-1] < _LATEST:
            return times
    return np.arange(length)


def outline(values: Floats) -> Integers:
    """The positions worth drawing: in a long series, each pixel's lowest and highest."""
    if len(values) <= MOST_MARKS:
        return np.arange(len(values))
    width = -(-2 * len(values) // MOST_MARKS)
    rows = np.append(values, np.full(-len(values) % width, np.nan)).reshape(-1, width)
    is_gap, starts = np.isnan(rows), np.arange(0, len(values), width)
    lowest = np.where(is_gap, np.inf, rows).argmin(axis=1)
    highest = np.where(is_gap, -np.inf, rows).argmax(axis=1)
    return np.unique(np.concatenate([starts + lowest, starts + highest, [len(values) - 1]]))


def draw_line(
    axes: Axes, times: NDArray[Any], values: Floats, color: str = INK, **style: Any
) -> None:
    shown = outline(values)
    times, values = times[shown], values[shown]
    style.setdefault("linewidth", 1.2 if len(shown) < 600 else 0.6)
    axes.plot(times, values, color=color, **style)
    # A line needs two ends, so a value between gaps would not show.
    is_known = np.pad(np.isfinite(values), 1)
    if (is_alone := is_known[1:-1] & ~is_known[:-2] & ~is_known[2:]).any():
        axes.plot(times[is_alone], values[is_alone], ".", color=color, markersize=5)
    if times.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    elif axes.get_position().width < 0.5:
        locator = AutoDateLocator(minticks=2, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def draw_histogram(axes: Axes, values: Floats) -> None:
    """As a density, so that a curve can be drawn over it."""
    known = values[np.isfinite(values)]
    if len(known) < 2 or np.ptp(known) <= max(1e-12 * np.abs(known).max(), 1e-290):
        return say_empty(axes, TOO_FEW)
    bins = min(int(np.sqrt(len(known))) + 2, 60)
    heights, edges = np.histogram(known, bins, density=True)
    axes.stairs(heights, edges, fill=True, color=ACCENT, alpha=0.6)
    axes.set_yticks([])
    axes.locator_params(axis="x", nbins=4)
    return None


def draw_correlogram(axes: Axes, correlogram: Correlogram) -> None:
    values, band = correlogram["values"][1:], correlogram["band"]
    if not len(values):
        return say_empty(axes, TOO_FEW)
    lags = np.arange(1, len(values) + 1)
    colors = np.where(np.abs(values) > band, ALERT, ACCENT).tolist()
    axes.axhspan(-band, band, color=ACCENT, alpha=0.12, linewidth=0)
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.vlines(lags, 0, values, colors=colors, linewidth=min(max(90 / len(lags), 0.6), 3))
    axes.set(xlabel="Lag", xlim=(0, len(lags) + 1))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 1.2, 2, 2.4, 3, 6, 10]))
    return None
