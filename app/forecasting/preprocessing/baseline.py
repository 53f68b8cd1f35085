"""How local a series' baseline is: the level and short season against which effects stand out."""

from app.forecasting.arrays import Floats
from app.forecasting.series.timeline import Timeline

FEWEST_CYCLES = 3
LONGEST_PERIOD_DAYS = 7  # In daily and finer data, a year is no part of the baseline.


def baseline_window(
    seasons: tuple[float, ...], values: Floats, timeline: Timeline | None
) -> tuple[int, int]:
    """The steps on each side that make the local level, and the length of the short season."""
    step_days = timeline.step_days if timeline else 1.0
    whole = [int(s) for s in seasons if s.is_integer() and FEWEST_CYCLES * s <= len(values)]
    short = [s for s in whole if s * step_days <= LONGEST_PERIOD_DAYS + 0.01]
    period = max(short or whole[:1], default=1)
    if step_days < 1:
        return max(period, 14), period
    return max(14 if step_days < 2 else 6, period // 2), period
