"""Giving a series the start of an earlier version of itself, so that their positions agree."""

from dataclasses import replace

import numpy as np

from app.forecasting.series.series import Series, padded


def rebased(now: Series, then: Series) -> Series | None:
    """`now`, from the first time of `then`, which supplies any points that `now` has dropped.

    None if the two lie on different grids, or do not meet.
    """
    if now.timeline == then.timeline:
        return now
    if now.timeline is None or then.timeline is None:
        return None
    shift = (now.timeline.origin - then.timeline.origin) // then.timeline.step
    is_on_grid = replace(then.timeline.shifted(shift), zone=now.timeline.zone) == now.timeline
    if not (is_on_grid and -len(now.values) < shift <= len(then.values)):
        return None
    if shift <= 0:
        return now.tail(len(now.values) + shift)
    nothing = np.empty(0)
    return replace(
        now,
        values=np.concatenate([then.values[:shift], now.values]),
        timeline=now.timeline.shifted(-shift),
        regressors={
            name: np.concatenate([padded(then.regressors.get(name, nothing), shift), column])
            for name, column in now.regressors.items()
        },
    )
