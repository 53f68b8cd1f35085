"""A backtest: its forecasts beside what happened, and its errors over time and by step."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from app.charts import ImageFormat
from app.charts.canvas import ACCENT, MUTED, PALETTE, legend_above, picture, plain
from app.charts.marks import draw_line, refuse_failed, time_axis
from app.forecasting.arrays import as_floats
from app.forecasting.evaluation.backtest import SeriesBacktest
from app.forecasting.series.series import Series

MOST_MODELS = 5  # With the benchmark, two rows of a legend.
_FORECASTS, _OVER_TIME, _BY_STEP = "Forecasts", "MAE of each fold", "MAE by step ahead"


def backtest_chart(series: Series, result: SeriesBacktest, image_format: ImageFormat) -> bytes:
    """The forecasts drawn are those of the first model that did not fail."""
    refuse_failed(series, result.get("error"), "backtest")
    models = [model for model in result["models"] if "folds" in model]
    benchmark = result["models"][-1]
    models = models[:MOST_MODELS] + [m for m in models[MOST_MODELS:] if m is benchmark]
    folds, times = models[0]["folds"], time_axis(series, len(series.values))
    offsets, horizon = np.array([fold["offset"] for fold in folds]), len(folds[0]["point"])
    first = max(offsets[0] - max(len(times) - offsets[0], 24), 0)

    def draw(panels: dict[str, Axes]) -> None:
        axes = panels[_FORECASTS]
        draw_line(axes, times[first:], series.values[first:], label="Actual")
        # One line for all folds, with a gap after each.
        positions = (offsets[:, None] + np.append(np.arange(horizon), horizon - 1)).ravel()
        points = as_floats([[*fold["point"], None] for fold in folds]).ravel()
        label = plain(models[0]["name"], 60)
        draw_line(axes, times[positions], points, ACCENT, label=label, linewidth=1.6)
        legend_above(axes)
        for model, color in zip(models, PALETTE, strict=False):
            color, dashes = (MUTED, "--") if model is benchmark else (color, "-")
            by_fold = as_floats([fold["metrics"]["mae"] for fold in model["folds"]])
            by_step = as_floats([scores["mae"] for scores in model["by_step"]])
            for name, across, errors in (
                (_OVER_TIME, times[offsets], by_fold),
                (_BY_STEP, np.arange(1, horizon + 1), by_step),
            ):
                marker, label = "." if len(errors) <= 40 else "", plain(model["name"], 30)
                style = {"linestyle": dashes, "marker": marker, "label": label}
                draw_line(panels[name], across, errors, color, **style)
        panels[_OVER_TIME].set_xlim(times[max(offsets[0] - 1, 0)], times[-1])
        panels[_BY_STEP].set_xlim(0.5, horizon + 0.5)
        panels[_BY_STEP].xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        for name in (_OVER_TIME, _BY_STEP):
            panels[name].set_ylim(bottom=0)
        legend_above(panels[_OVER_TIME], columns=3)

    layout = [[_FORECASTS], [_OVER_TIME], [_BY_STEP]]
    note = f"Best: {plain(result['best'], 60)} · Error over time: {models[0]['stability']['trend']}"
    return picture(draw, layout, image_format, title=series.id, note=note, panel_height=1.8)
