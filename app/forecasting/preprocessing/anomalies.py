"""Finding the spikes and level shifts that would mislead a model. The data itself never changes."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from app.forecasting.arrays import Flags, Floats, Integers, zero_gaps
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.kernels.robust import local_scale, neighbour_medians
from app.forecasting.preprocessing.seasonal_profiles import (
    estimate_profiles,
    total_profile,
    usable_seasons,
)

FEWEST_POINTS = 12
SETTLING_POINTS = 3  # A shift needs this many on each side.
SUSPECT, CERTAIN = 3.5, 4.75  # In robust standard deviations.
WILD = 10.0  # Short of this, a last point is as often the start of a shift as it is a spike.
MOST_SHIFTS = 2  # A series that jumps more often than this is a jumpy series.


class Finding(NamedTuple):
    position: int
    kind: Literal["spike", "level_shift"]
    size: float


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

    def apply(self, values: Floats) -> Floats:
        """The series without its spikes, and all of it at the latest level."""
        repaired = values.copy()
        repaired[list(self.spikes)] = self.replacements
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
        )


def find_repairs(values: Floats, seasons: tuple[float, ...]) -> Repairs:
    if np.count_nonzero(~np.isnan(values)) < FEWEST_POINTS:
        return Repairs()
    # The noise of a positive series grows with its level, which the square root evens out.
    is_positive = np.fmin.reduce(values) >= 0
    even = np.sqrt(values) if is_positive else values
    usual = _usual(even, seasons)
    spikes, expected = _spikes(even, usual, seasons)
    replacements = np.maximum(expected, 0) ** 2 if is_positive else expected
    repairs = Repairs(spikes=tuple(spikes.tolist()), replacements=tuple(replacements.tolist()))
    if len(spikes):
        even = even.copy()
        even[spikes] = expected
        usual = _usual(even, seasons)
    for position in _shifts(even - usual, seasons):
        shift = _measure_shift(repairs.apply(values), position, seasons)
        repairs = replace(repairs, shifts=(*repairs.shifts, shift))
    return repairs


def _measure_shift(values: Floats, position: int, seasons: tuple[float, ...]) -> Shift:
    """A shift multiplies if the series' swings change with it, or if adding would cross zero."""
    reach = _scale_window(seasons)
    before, after = values[max(position - reach, 0) : position], values[position : position + reach]
    level, size = float(np.mean(bridge_gaps(values)[max(position - reach, 0) : position])), 0.0
    # A shift leaks into the seasonal profile, so it is measured again once it is mostly out.
    for _ in range(3):
        lifted = values + size * (np.arange(len(values)) < position)
        size += float(zero_gaps(_steps(lifted - _usual(lifted, seasons))[position]))
    lowest, factor = np.fmin.reduce(values), 1 + size / level if level > 0 else 1.0
    swings = [root_mean_square(np.diff(part)) for part in (before, after)]
    swings_follow = abs(swings[1] - factor * swings[0]) < abs(swings[1] - swings[0])
    would_cross = np.fmin.reduce(values[:position]) + size < lowest / 2
    multiplies = (
        lowest >= 0
        and factor > 0
        and (would_cross or (swings_follow and abs(np.log(factor)) > 0.3))
    )
    return Shift(position=position, size=size, factor=factor if multiplies else 1.0)


def _usual(values: Floats, seasons: tuple[float, ...]) -> Floats:
    """The seasonal profiles and the typical slope."""
    n = len(values)
    seasonal = total_profile(estimate_profiles(values, usable_seasons(seasons, values)), n)
    rest, span = bridge_gaps(values - seasonal), min(n // 4, 6)
    slopes = np.sort(rest[span:] - rest[:-span])
    return np.asarray(seasonal + np.arange(n) * (slopes[len(slopes) // 2] / span))


def _bar(scores: Floats, least: float) -> float:
    """What many points do is the series' habit, so the bar rises with its own tail."""
    tail = np.sort(zero_gaps(scores))[-max(len(scores) // 50, 4)]
    return max(least, 1.5 * float(tail))


def _spike_scores(
    values: Floats, usual: Floats, seasons: tuple[float, ...]
) -> tuple[Floats, Floats]:
    """How far each point stands out from both of its sides, with a sign; and their level."""
    adjusted = values - usual
    before, after = neighbour_medians(adjusted, 3)
    before, after[-1] = np.where(np.isnan(before), after, before), adjusted[-2]
    level = (before + after) / 2
    beyond = adjusted - np.clip(adjusted, np.minimum(before, after), np.maximum(before, after))
    scores = beyond / local_scale(adjusted - level, _scale_window(seasons))
    if not (abs(scores[-1]) > WILD and _ends_out_of_the_blue(values, adjusted)):
        scores[-1] = 0
    return zero_gaps(scores), level


def _ends_out_of_the_blue(values: Floats, adjusted: Floats) -> bool:
    """Not as the latest step of a take-off, nor of a staircase such as a price."""
    changes = zero_gaps(np.abs(np.diff(adjusted[-5:])))
    return bool(changes[-1] > 4 * changes[:-1].max() and np.ptp(values[-5:-1]) != 0)


def _scale_window(seasons: tuple[float, ...]) -> int:
    return max(24, round(min(seasons, default=0)))


def _spikes(values: Floats, usual: Floats, seasons: tuple[float, ...]) -> tuple[Integers, Floats]:
    """Their positions, and what was expected there."""
    scores, _ = _spike_scores(values, usual, seasons)
    suspects = np.flatnonzero(np.abs(scores) > _bar(np.abs(scores), SUSPECT))
    if not len(suspects):
        return suspects, np.empty(0)
    # With few cycles, a spike bends the profile so that its place in the others looks like a dip.
    suspects = suspects[~_is_outdone(scores, suspects, seasons)]
    trusted = values.copy()
    trusted[suspects] = np.nan
    usual = _usual(trusted, seasons)
    scores, level = _spike_scores(values, usual, seasons)
    is_certain = np.abs(scores[suspects]) > _bar(np.abs(scores), CERTAIN)
    spikes = suspects[is_certain & ~_recurs(scores, suspects, seasons)]
    return spikes, (level + usual)[spikes]


def _seasons_away(scores: Floats, positions: Integers, seasons: tuple[float, ...]) -> Floats:
    """For each position, the scores a season before and after it, with the sign of its own."""
    offsets = [
        sign * (round(season) + slack)
        for season in seasons
        for sign in (-1, 1)
        for slack in ((0,) if season.is_integer() else (-1, 0, 1))
    ]
    others = positions[:, np.newaxis] + np.array(offsets, np.int64)
    found = np.where((others >= 0) & (others < len(scores)), scores[others % len(scores)], 0)
    return np.asarray(found * np.sign(scores[positions])[:, np.newaxis])


def _is_outdone(scores: Floats, positions: Integers, seasons: tuple[float, ...]) -> Flags:
    opposite = -_seasons_away(scores, positions, seasons).min(axis=1, initial=0)
    return np.asarray(opposite > 1.5 * np.abs(scores[positions]))


def _recurs(scores: Floats, positions: Integers, seasons: tuple[float, ...]) -> Flags:
    """What comes back every season, like Christmas, is no anomaly."""
    echo = _seasons_away(scores, positions, seasons).max(axis=1, initial=0)
    return np.asarray(echo > np.maximum(0.4 * np.abs(scores[positions]), 2.5))


def _steps(adjusted: Floats) -> Floats:
    """At each position, the level from there on less the level before."""
    before, after = neighbour_medians(adjusted, 5)
    return np.asarray(np.append(np.nan, after[:-1]) - before)


def _shifts(adjusted: Floats, seasons: tuple[float, ...]) -> list[int]:
    """Where the series jumps in one step, and stays."""
    window, bridged = _scale_window(seasons), bridge_gaps(adjusted)
    jumps, steps = np.diff(bridged, prepend=np.nan), _steps(adjusted)
    scale = local_scale(jumps, window)
    jump_scores = zero_gaps(jumps / scale)
    lasting = zero_gaps(steps / scale) * np.sign(jump_scores)
    is_shift = (np.abs(jump_scores) > _bar(np.abs(jump_scores), SUSPECT)) & (lasting > CERTAIN)
    is_shift &= np.abs(jumps) > 0.6 * np.abs(steps)
    is_shift[:SETTLING_POINTS] = is_shift[-SETTLING_POINTS:] = False
    shifts = np.flatnonzero(is_shift)
    if not 0 < len(shifts) <= MOST_SHIFTS or _recurs(jump_scores, shifts, seasons).any():
        return []
    spans = (
        window,
        max(4 * window, 2 * round(max(usable_seasons(seasons, adjusted), default=0))),
    )
    return [
        position
        for position in shifts.tolist()
        if all(_level_change(bridged, position, span) / steps[position] > 0.6 for span in spans)
    ]


def _level_change(bridged: Floats, position: int, span: int) -> float:
    before, after = bridged[max(position - span, 0) : position], bridged[position:][:span]
    return float(np.median(after) - np.median(before))
