"""Pictures that help to choose a model: an overview, the decomposition and lag plots."""

import numpy as np
from matplotlib.axes import Axes

from app.charts import ImageFormat
from app.charts.canvas import ACCENT, ALERT, MUTED, legend_above, picture, say_empty
from app.charts.marks import (
    MOST_MARKS,
    TOO_FEW,
    draw_correlogram,
    draw_histogram,
    draw_line,
    time_axis,
)
from app.forecasting.exploration.transformed_series import View, correlograms, rolling
from app.forecasting.statistics.decomposition import Decomposition

_METHODS = {
    "stl": "STL",
    "classical": "Classical additive decomposition",
    "multiplicative": "Classical multiplicative decomposition",
}


def _note(view: View, subject: str) -> str:
    return f"{subject} · {view.treatment}" if view.treatment else subject


def overview_chart(view: View, lags: int | None, image_format: ImageFormat) -> bytes:
    times, moving = time_axis(view.series, len(view.values)), rolling(view, None)
    acf, pacf = correlograms(view, lags)

    def draw(panels: dict[str, Axes]) -> None:
        axes, mean, window = panels["Series"], moving["mean"], moving["window"]
        draw_line(axes, times, view.values)
        draw_line(axes, times, mean, ALERT, label=f"Mean of the last {window}")
        every = slice(None, None, -(-len(times) // MOST_MARKS))
        lower, upper = (mean - moving["deviation"])[every], (mean + moving["deviation"])[every]
        style = {"color": ALERT, "alpha": 0.15, "linewidth": 0, "label": "± their deviation"}
        axes.fill_between(times[every], lower, upper, **style)  # type: ignore[arg-type]
        legend_above(axes)
        draw_histogram(panels["Histogram"], view.values)
        draw_correlogram(panels["Autocorrelation"], acf)
        draw_correlogram(panels["Partial autocorrelation"], pacf)

    layout = [["Series"] * 3, ["Histogram", "Autocorrelation", "Partial autocorrelation"]]
    note = _note(view, f"Values: {np.count_nonzero(~np.isnan(view.values)):,}")
    return picture(draw, layout, image_format, title=view.series.id, note=note, panel_height=2.3)


def decomposition_chart(view: View, found: Decomposition, image_format: ImageFormat) -> bytes:
    def titled(name: str, strength: float) -> str:
        return name if np.isnan(strength) else f"{name}, strength {strength:.2f}"

    times = time_axis(view.series, len(view.values))
    parts = {titled("Trend", found["trend_strength"]): found["trend"]}
    for season in found["seasons"]:
        name = titled(f"Season of {season['length']} steps", season["strength"])
        parts[name] = season.get("values", found["seasonal"])
    parts["Remainder"] = found["remainder"]

    def draw(panels: dict[str, Axes]) -> None:
        draw_line(panels["Series"], times, view.values)
        for name, values in parts.items():
            draw_line(panels[name], times, values, ACCENT)
            panels[name].sharex(panels["Series"])
        for axes in panels.values():
            axes.label_outer()

    layout = [[name] for name in ("Series", *parts)]
    note = _note(view, _METHODS[found["method"]] if found["seasons"] else "No season to take out")
    return picture(draw, layout, image_format, title=view.series.id, note=note, panel_height=1.25)


def lag_chart(view: View, lags: list[int] | None, image_format: ImageFormat) -> bytes:
    """Each value against an earlier one: by default at the first lags and at the seasons."""
    values, seasons = view.values, [round(s) for s in view.seasons if s < len(view.values)]
    lags = sorted(set(lags or [*dict.fromkeys([*seasons, *range(1, 7)])][:6]))
    names = [f"Lag {lag}" for lag in lags]

    def draw(panels: dict[str, Axes]) -> None:
        for lag, name in zip(lags, names, strict=True):
            axes, earlier, later = panels[name], values[:-lag], values[lag:]
            if not len(pairs := np.flatnonzero(~np.isnan(earlier + later))):
                say_empty(axes, TOO_FEW)
                continue
            if len(pairs) > 2 and np.isfinite(r := np.corrcoef(earlier[pairs], later[pairs])[0, 1]):
                axes.set_title(f"{name}, r = {r:.2f}")
            if len(pairs) > MOST_MARKS // 2:
                # At random, since every nth pair could fall on one place in the season.
                pairs = np.random.default_rng(0).choice(pairs, MOST_MARKS // 2, replace=False)
            ends = [np.nanmin(values), np.nanmax(values)]
            axes.plot(ends, ends, color=MUTED, linewidth=0.6)
            axes.plot(earlier[pairs], later[pairs], ".", color=ACCENT, alpha=0.6, markersize=4)
            axes.locator_params(nbins=4)
            axes.set_xmargin(0.05)

    columns = min(len(names), 3)
    cells = names + ["."] * (-len(names) % columns)  # A dot leaves its cell empty.
    layout = [cells[i : i + columns] for i in range(0, len(cells), columns)]
    note = _note(view, "Each value (up) against an earlier one (across)")
    return picture(draw, layout, image_format, title=view.series.id, note=note, panel_height=2.3)
