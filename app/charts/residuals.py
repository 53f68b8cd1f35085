"""The four pictures of a fitted model's residuals."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from app.charts import ImageFormat
from app.charts.canvas import ACCENT, ALERT, MUTED, picture, plain, say_empty
from app.charts.marks import (
    TOO_FEW,
    draw_correlogram,
    draw_histogram,
    draw_line,
    refuse_failed,
    time_axis,
)
from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget
from app.forecasting.pipeline.fitting import FittedModel
from app.forecasting.pipeline.report import standardised_residuals
from app.forecasting.results import Result
from app.forecasting.series.series import Series
from app.forecasting.statistics.autocorrelation import correlogram, sample_of
from app.forecasting.statistics.residual_tests import whiteness

MOST_QUANTILES = 500
_TIME, _HISTOGRAM = "Standardised residuals", "Histogram, with the standard normal"
_QUANTILES, _ACF = "Normal Q-Q plot", "Autocorrelation"


def residuals_chart(
    series: Series,
    result: Result,
    fitted: FittedModel | None,
    budget: Budget,
    image_format: ImageFormat,
) -> bytes:
    refuse_failed(series, result.get("error"), "residuals")
    assert fitted, "only a series that failed has no model"
    history, prediction = fitted.predict(series, 1, budget)
    residuals = standardised_residuals(history, prediction)
    ordered = np.sort(residuals[np.isfinite(residuals)])
    parameters = fitted.model.lag_polynomials().parameters
    acf, white = whiteness(sample_of(residuals), history.season, parameters)

    def draw(panels: dict[str, Axes]) -> None:
        if not len(ordered):
            for axes in panels.values():
                say_empty(axes, TOO_FEW)
            return
        panels[_TIME].axhline(0, color=MUTED, linewidth=0.6)
        draw_line(panels[_TIME], time_axis(series, len(residuals)), residuals)
        draw_histogram(panels[_HISTOGRAM], residuals)
        scores = np.linspace(-3.5, 3.5, 100)
        panels[_HISTOGRAM].plot(scores, np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi), color=ALERT)
        _draw_quantiles(panels[_QUANTILES], ordered)
        draw_correlogram(panels[_ACF], correlogram(acf, len(ordered)))

    layout = [[_TIME, _HISTOGRAM], [_QUANTILES, _ACF]]
    note = f"{plain(result['model']['name'], 45)} · {white['conclusion']}"
    return picture(draw, layout, image_format, title=series.id, note=note, panel_height=2.3)


def _draw_quantiles(axes: Axes, ordered: Floats) -> None:
    expected = ndtri(np.arange(0.5, len(ordered)) / len(ordered))
    if len(ordered) > MOST_QUANTILES:
        # Evenly along the axis, which keeps every point in the tails.
        wanted = np.linspace(expected[0], expected[-1], MOST_QUANTILES)
        shown = np.unique(expected.searchsorted(wanted))
        expected, ordered = expected[shown], ordered[shown]
    axes.plot(expected[[0, -1]], expected[[0, -1]], color=ALERT)
    axes.plot(expected, ordered, ".", color=ACCENT, markersize=4)
    axes.set(xlabel="Normal quantiles", xmargin=0.05)
