"""A series' history, and its forecast as a fan."""

import numpy as np
from matplotlib.axes import Axes

from app.charts import ImageFormat
from app.charts.canvas import ACCENT, legend_above, picture, plain
from app.charts.marks import draw_line, refuse_failed, time_axis
from app.forecasting.arrays import as_floats
from app.forecasting.results import Result
from app.forecasting.series.series import Series

MOST_BANDS = 5


def forecast_chart(
    series: Series, result: Result, image_format: ImageFormat, history: int | None = None
) -> bytes:
    """`history` is how many of the last points to show: by default, few enough to see the fan."""
    refuse_failed(series, result.get("error"), "forecast")
    point, n = as_floats(result["forecast"]["point"]), len(series.values)
    first = max(n - (history or max(15 * len(point), 150)), 0)
    times = time_axis(series, n + len(point))
    intervals = sorted(result["forecast"]["intervals"], key=lambda interval: -interval["level"])
    intervals = intervals[:: max(-(-len(intervals) // MOST_BANDS), 1)]

    def draw(panels: dict[str, Axes]) -> None:
        axes = panels[""]
        last = point[0] if np.isnan(series.values[-1]) else series.values[-1]
        draw_line(axes, times[first:n], series.values[first:], label="History")
        # The fan opens from the last value, so that even one step ahead has a width.
        ahead = times[n - 1 :]
        draw_line(axes, ahead, np.append(last, point), ACCENT, label="Forecast", linewidth=1.6)
        for rank, interval in enumerate(intervals, 1):
            lower, upper = (as_floats(interval[side]) for side in ("lower", "upper"))
            depth = 0.1 + 0.3 * rank / len(intervals)
            shade = (1 - depth, 1 - 0.55 * depth, 1 - 0.3 * depth)
            bounds = np.append(last, lower), np.append(last, upper)
            axes.fill_between(ahead, *bounds, color=shade, label=f"{interval['level']:g}%")
        legend_above(axes)

    note = plain(result["model"]["name"], 80)
    if first:
        note += f" · the last {n - first:,} of {n:,} points"
    return picture(draw, [[""]], image_format, title=series.id, note=note, panel_height=3.6)
