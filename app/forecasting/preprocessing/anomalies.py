"""Finding the spikes and level shifts that would mislead a model. The data itself never changes."""

from dataclasses import astuple, dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from app.forecasting.arrays import Floats, as_floats, zero_gaps
from app.forecasting.kernels.anomalies import (
    certain_spikes,
    find_shifts,
    less_line,
    less_short_season,
    level_steps,
    suspected_spikes,
)
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.known import count_known, extremes, known_mean
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.preprocessing.baseline import baseline_window
from app.forecasting.preprocessing.outages import Outage, find_outages
from app.forecasting.preprocessing.seasonal_profiles import (
    estimate_profiles,
    total_profile,
    usable_seasons,
)
from app.forecasting.series.timeline import Timeline

FEWEST_POINTS = 12
LEAP = 4
HABIT = 3  # So many spikes, and one in a hundred points, are a habit.


class Finding(NamedTuple):
    position: int
    kind: Literal["spike", "level_shift", "outage"]
    size: float
    length: int = 1


@dataclass(frozen=True, kw_only=True)
class Shift:
    position: int  # The first at the new level.
    size: float
    factor: float  # Earlier points are multiplied by it, or if it is 1, moved by `size`.

    @property
    def offset(self) -> float:
        return self.size if self.factor == 1 else 0.0


@dataclass(frozen=True, kw_only=True)
class Repairs:
    spikes: tuple[int, ...] = ()
    replacements: tuple[float, ...] = ()
    shifts: tuple[Shift, ...] = ()  # Earliest first.
    outages: tuple[Outage, ...] = ()

    def apply(self, values: Floats) -> Floats:
        """The series without its spikes and outages, and all of it at the latest level."""
        if not (self.spikes or self.outages or self.shifts):
            return values
        repaired = values.copy()
        repaired[list(self.spikes)] = self.replacements
        for outage in self.outages:
            repaired[outage.first : outage.end] = np.nan
        for shift in self.shifts:
            repaired[: shift.position] = repaired[: shift.position] * shift.factor + shift.offset
        return repaired

    def at_own_levels(self, values: Floats) -> Floats:
        """Values of the repaired series, put back at the level of their time."""
        values = values.copy()
        for shift in reversed(self.shifts):
            values[: shift.position] = (values[: shift.position] - shift.offset) / shift.factor
        return values

    def findings(self, values: Floats) -> list[Finding]:
        spikes = zip(self.spikes, self.replacements, strict=True)
        return sorted(
            [Finding(at, "spike", float(values[at]) - usual) for at, usual in spikes]
            + [Finding(shift.position, "level_shift", shift.size) for shift in self.shifts]
            + [
                Finding(
                    first,
                    "outage" if end - first > 1 else "spike",
                    float(values[first]) - usual,
                    end - first,
                )
                for first, end, usual, _ in map(astuple, self.outages)
            ]
        )


def find_repairs(values: Floats, seasons: tuple[float, ...], timeline: Timeline | None) -> Repairs:
    if count_known(values) < FEWEST_POINTS:
        return Repairs()
    outages = find_outages(values, seasons, timeline)
    values = Repairs(outages=outages).apply(values)
    # The noise of a positive series grows with its level, which the square root evens out.
    is_positive = extremes(values)[0] >= 0
    even = np.sqrt(values) if is_positive else values.copy()
    spikes = _replace_spikes(even, seasons, is_habit=_ends_far_too_high(values))
    expected = [max(even.item(at), 0.0) ** 2 if is_positive else even.item(at) for at in spikes]
    repairs = Repairs(spikes=spikes, replacements=tuple(expected), outages=outages)
    window, (lowest, highest) = baseline_window(seasons, values, timeline), extremes(even)
    # A season mostly multiplies, and then grows with a shift.
    is_on_logs = window[1] > 1 and is_positive and lowest > highest / 5
    adjusted = _level_only(np.log(even) if is_on_logs else even, seasons, window)
    reach = _scale_window(seasons)
    far = max(4 * reach, 2 * round(max(usable_seasons(seasons, adjusted), default=0)))
    for position in find_shifts(adjusted, as_floats(seasons), reach, far).tolist():
        shift = _measure_shift(repairs.apply(values), position, seasons, window)
        repairs = replace(repairs, shifts=(*repairs.shifts, shift))
    return repairs


def _replace_spikes(
    values: Floats, seasons: tuple[float, ...], *, is_habit: bool
) -> tuple[int, ...]:
    """Put what was expected in their place in `values`, and return their positions."""
    found: set[int] = set()
    for _ in range(2):  # Frequent spikes hide their neighbours, which a second look finds.
        rules = as_floats(seasons), _scale_window(seasons), is_habit or bool(found)
        adjusted = _less_profiles(values, seasons)
        if not len(suspects := suspected_spikes(values, adjusted, *rules)):
            break
        trusted = values.copy()
        trusted[suspects] = np.nan
        usual = _profiles(trusted, seasons)
        adjusted = less_line(values, usual, trusted)
        spikes, expected = certain_spikes(values, adjusted, *rules, suspects)
        values[spikes] = expected
        found.update(spikes.tolist())
        if len(spikes) < max(HABIT, len(values) // 100):
            break
    return tuple(sorted(found))


def _profiles(values: Floats, seasons: tuple[float, ...]) -> Floats:
    return total_profile(estimate_profiles(values, usable_seasons(seasons, values)), len(values))


def _less_profiles(values: Floats, seasons: tuple[float, ...]) -> Floats:
    return less_line(values, _profiles(values, seasons), values)


def _level_only(values: Floats, seasons: tuple[float, ...], window: tuple[int, int]) -> Floats:
    """Without the season and the typical slope."""
    return less_short_season(values, *window) if window[1] > 1 else _less_profiles(values, seasons)


def _measure_shift(
    values: Floats, position: int, seasons: tuple[float, ...], window: tuple[int, int]
) -> Shift:
    """A large shift multiplies unless the swings stay as they were, as does one towards zero."""
    reach = _scale_window(seasons)
    before, after = values[max(position - reach, 0) : position], values[position : position + reach]
    level, size = float(np.mean(bridge_gaps(values)[max(position - reach, 0) : position])), 0.0
    # A shift leaks into the season, so it is measured again once it is mostly out.
    for _ in range(3):
        lifted = values + size * (np.arange(len(values)) < position)
        size += float(zero_gaps(level_steps(_level_only(lifted, seasons, window))[position]))
    lowest, factor = extremes(values)[0], 1 + size / level if level > 0 else 1.0
    swings = [root_mean_square(np.diff(part)) for part in (before, after)]
    swings_stay = len(after) > 8 and abs(swings[1] - factor * swings[0]) > abs(
        swings[1] - swings[0]
    )
    would_cross = extremes(values[:position])[0] + size < lowest / 2
    is_large = factor > 0 and abs(np.log(factor)) > 0.3
    if lowest < 0 or factor <= 0 or not (would_cross or (is_large and not swings_stay)):
        return Shift(position=position, size=size, factor=1.0)
    if lowest > 0 and window[1] > 1:
        factor = float(
            np.exp(zero_gaps(level_steps(less_short_season(np.log(values), *window))[position]))
        )
    return Shift(position=position, size=size, factor=factor)


def _ends_far_too_high(values: Floats) -> bool:
    """Whether the last two points leap so far that no lasting change is likely to explain it."""
    first, second, last = values[-3:].tolist()
    if not (first >= 0 and (second > LEAP * first or last > LEAP * second)):
        return False
    usual = known_mean(np.sort(values[:-2])[: int(0.9 * len(values)) - 2])
    return bool(first < 3 * usual and extremes(values[-2:])[1] > 2 * LEAP * usual)


def _scale_window(seasons: tuple[float, ...]) -> int:
    return max(24, round(min(seasons, default=0)))
