"""The steps at which a series is zero because the business is shut."""

import calendar
import math
from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Flags, Floats
from app.forecasting.kernels.known import extremes
from app.forecasting.models.history import History
from app.forecasting.series.timeline import Timeline, weekday
from app.forecasting.series.times import DAY

CHANCE = 1e-3  # Zeros mean closed if they were less likely than this to fall so by luck.
FEWEST_CYCLES = 3
EXCEPTIONS = 0.02  # The share of a flag's closed steps that may have sales all the same.


@dataclass(frozen=True, kw_only=True)
class Closures:
    when_on: tuple[str, ...] = ()  # The flags and holidays under which it is shut,
    when_off: tuple[str, ...] = ()  # and the flags, such as `open`, without which it is.
    period: int = 1
    phases: tuple[int, ...] = ()  # The steps of each `period` that are closed,
    since: int = 0  # as they all have been from this position on.
    labels: tuple[str, ...] = ()  # All of that in words.

    @property
    def names(self) -> tuple[str, ...]:
        return self.when_on + self.when_off

    def by_name(self, history: History, length: int) -> dict[str, Flags]:
        rows = {name: history.regressors[history.names.index(name), :length] for name in self.names}
        return {name: (row != 0) == (name in self.when_on) for name, row in rows.items()}

    def mask(self, history: History, length: int) -> Flags:
        is_closed = np.zeros(self.period, np.bool_)
        is_closed[list(self.phases)] = True
        masks = [np.resize(is_closed, length), *self.by_name(history, length).values()]
        return np.asarray(np.logical_or.reduce(masks))

    def blanked(self, history: History) -> Floats:
        """The values, with gaps at the closed steps."""
        if not (self.names or self.phases):
            return history.values
        return np.where(self.mask(history, len(history.values)), np.nan, history.values)


def find_closures(history: History, skipped: int) -> Closures:
    """The first `skipped` points do not count."""
    lowest, highest = extremes(history.values[skipped:])
    if not history.has_zero or lowest != 0 or not highest:
        return Closures()
    values = history.values.copy()
    values[:skipped] = np.nan
    # Flags go first, so that a Sunday which a flag opens is forecast as open.
    flags, holidays = [], history.holiday_names
    rows = dict(zip(history.names, history.regressors[:, : len(values)], strict=False))
    for name, row in rows.items():
        if name not in holidays and np.isin(row, (0, 1)).all():
            for is_on in (True, False):
                if _is_closed(values, row == is_on, CHANCE, FEWEST_CYCLES):
                    flags.append((name, is_on))
                    values = np.where(row == is_on, np.nan, values)
    period, phases, since = _closed_phases(values, history)
    values = np.where(np.isin(np.arange(len(values)) % period, phases), np.nan, values)
    flags += [
        (name, True) for name in holidays if _is_closed(values, rows[name] != 0, 2 * CHANCE, 1)
    ]
    return Closures(
        when_on=tuple(name for name, is_on in flags if is_on),
        when_off=tuple(name for name, is_on in flags if not is_on),
        period=period,
        phases=phases,
        since=since,
        labels=(
            *(name if is_on else f"{name} is 0" for name, is_on in flags),
            *_phase_labels(history.timeline, period, phases),
        ),
    )


def _phase_labels(timeline: Timeline | None, period: int, phases: tuple[int, ...]) -> list[str]:
    if timeline and timeline.step_days >= 1 and math.isclose(period * timeline.step_days, 7):
        days = weekday(timeline.clock(0, period) // DAY)[list(phases)]
        return [f"{calendar.day_name[day]}s" for day in sorted(days.tolist())]
    return [f"{len(phases)} of every {period} steps"] * bool(phases)


def _is_closed(values: Floats, is_marked: Flags, chance: float, fewest: int) -> bool:
    inside, outside = (part[~np.isnan(part)] for part in (values[is_marked], values[~is_marked]))
    if len(inside) < fewest or not outside.any() or np.mean(inside != 0) > EXCEPTIONS:
        return False
    # A series with few sales may have long dry spells, in which a flag can lie by luck.
    zero_share = (np.count_nonzero(outside == 0) + 0.5) / (len(outside) + 1)
    stretches = np.count_nonzero(np.diff(is_marked, prepend=False) & is_marked)
    cases = len(inside) if zero_share < 0.2 else math.sqrt(len(inside) * stretches)
    return bool(zero_share**cases < chance)


def _closed_phases(values: Floats, history: History) -> tuple[int, tuple[int, ...], int]:
    """The season whose closed phases are most: its length, those phases, and since when."""
    best: tuple[int, tuple[int, ...], int] = (1, (), 0)
    periods = [
        int(s) for s in history.seasons if s.is_integer() and FEWEST_CYCLES * s <= len(values)
    ]
    for period in periods[:2]:
        skipped = len(values) % period
        cycles = values[skipped:].reshape(-1, period)[::-1]  # The latest first.
        has_sale = np.abs(cycles) > 0
        in_run = np.cumsum(has_sale, axis=0) == 0
        # A cycle counts as far as it has sales elsewhere, so a stop of all sales closes nothing.
        is_suspect = in_run[FEWEST_CYCLES - 1] & ~np.isnan(cycles).all(axis=0)
        others = np.count_nonzero(~np.isnan(cycles[:, ~is_suspect]), axis=1)
        sale_shares = has_sale[:, ~is_suspect].sum(axis=1) / (others + 0.5)
        if sale_shares[:FEWEST_CYCLES].mean() < 0.7:  # Sparse: chance puts zeros everywhere.
            sale_shares = has_sale.sum(axis=1) / (period + 0.5)
        is_run_zero, is_earlier = in_run & (cycles == 0), ~in_run & ~np.isnan(cycles)
        # A quiet hour that was often zero before needs a longer run.
        own_shares = np.count_nonzero(is_earlier & (cycles == 0), axis=0) / (
            is_earlier.sum(axis=0) + 1
        )
        log_chances = np.sum(
            is_run_zero * np.log(np.maximum(1 - sale_shares[:, None], own_shares**0.25)), axis=0
        )
        closed = np.flatnonzero(is_suspect & (log_chances < math.log(CHANCE / period)))
        if len(closed) / period > len(best[1]) / best[0]:
            since = len(values) - period * int(in_run[:, closed].sum(axis=0).min())
            best = period, tuple(sorted(((closed + skipped) % period).tolist())), since
    return best
