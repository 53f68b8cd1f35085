"""Finding the spikes and level shifts that would mislead a model. The data itself never changes."""

from dataclasses import astuple, dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from app.forecasting.arrays import Flags, Floats, Integers, zero_gaps
from app.forecasting.kernels.baseline import robust_baseline
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.linear import root_mean_square
from app.forecasting.kernels.robust import local_scale, neighbour_medians
from app.forecasting.preprocessing.baseline import baseline_window
from app.forecasting.preprocessing.outages import Outage, find_outages
from app.forecasting.preprocessing.seasonal_profiles import (
    estimate_profiles,
    total_profile,
    usable_seasons,
)
from app.forecasting.series.timeline import Timeline

FEWEST_POINTS = 12
SETTLING_POINTS = 3  # A shift needs this many on each side.
SUSPECT, CERTAIN = 3.5, 4.75  # In robust standard deviations.
WILD = 10.0  # Short of this, a last point is as often the start of a shift as it is a spike.
LEAP = 4
HABIT = 3  # So many spikes, and one in a hundred points, are a habit.
HIGHEST_RISE = 1.5  # Bulk orders are spikes however often they come.
MOST_SHIFTS = 2  # A series that jumps more often than this is a jumpy series.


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
    if np.count_nonzero(~np.isnan(values)) < FEWEST_POINTS:
        return Repairs()
    outages = find_outages(values, seasons, timeline)
    values = Repairs(outages=outages).apply(values)
    # The noise of a positive series grows with its level, which the square root evens out.
    is_positive = np.fmin.reduce(values) >= 0
    even = np.sqrt(values) if is_positive else values
    usual, found = _usual(even, seasons), np.zeros(len(values), np.bool_)
    for _ in range(2):  # Frequent spikes hide their neighbours, which a second look finds.
        spikes, expected = _spikes(
            even, usual, seasons, is_habit=bool(found.any()) or _ends_far_too_high(values)
        )
        if len(spikes):
            even, found[spikes] = even.copy(), True
            even[spikes] = expected
            usual = _usual(even, seasons)
        if len(spikes) < max(HABIT, len(values) // 100):
            break
    replacements = np.maximum(even[found], 0) ** 2 if is_positive else even[found]
    spiked = tuple(np.flatnonzero(found).tolist())
    repairs = Repairs(spikes=spiked, replacements=tuple(replacements.tolist()), outages=outages)
    window = baseline_window(seasons, values, timeline)
    adjusted = even - usual
    if window[1] > 1:  # A season mostly multiplies, and then grows with a shift.
        is_clear_of_zero = np.fmin.reduce(even) > np.fmax.reduce(even) / 5 and is_positive
        adjusted = _less_season(np.log(even) if is_clear_of_zero else even, window)
    for position in _shifts(adjusted, seasons):
        shift = _measure_shift(repairs.apply(values), position, seasons, window)
        repairs = replace(repairs, shifts=(*repairs.shifts, shift))
    return repairs


def _less_season(values: Floats, window: tuple[int, int]) -> Floats:
    """Without the short season and the typical slope. Medians keep a shift out of both."""
    rest = values - robust_baseline(values, *window)[1]
    return np.asarray(rest - _line(rest))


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
        adjusted = (
            _less_season(lifted, window) if window[1] > 1 else lifted - _usual(lifted, seasons)
        )
        size += float(zero_gaps(_steps(adjusted)[position]))
    lowest, factor = np.fmin.reduce(values), 1 + size / level if level > 0 else 1.0
    swings = [root_mean_square(np.diff(part)) for part in (before, after)]
    swings_stay = len(after) > 8 and abs(swings[1] - factor * swings[0]) > abs(
        swings[1] - swings[0]
    )
    would_cross = np.fmin.reduce(values[:position]) + size < lowest / 2
    is_large = factor > 0 and abs(np.log(factor)) > 0.3
    if lowest < 0 or factor <= 0 or not (would_cross or (is_large and not swings_stay)):
        return Shift(position=position, size=size, factor=1.0)
    if lowest > 0 and window[1] > 1:
        factor = float(np.exp(zero_gaps(_steps(_less_season(np.log(values), window))[position])))
    return Shift(position=position, size=size, factor=factor)


def _line(values: Floats) -> Floats:
    """Through zero, with the typical slope."""
    rest, span = bridge_gaps(values), min(len(values) // 4, 6)
    slopes = np.sort(rest[span:] - rest[:-span])
    return np.asarray(np.arange(len(values)) * (slopes[len(slopes) // 2] / span))


def _usual(values: Floats, seasons: tuple[float, ...]) -> Floats:
    """The seasonal profiles and the typical slope."""
    n = len(values)
    seasonal = total_profile(estimate_profiles(values, usable_seasons(seasons, values)), n)
    return seasonal + _line(values - seasonal)


def _bar(scores: Floats, least: float) -> float:
    """What many points do is the series' habit, so the bar rises with its own tail."""
    tail = np.sort(zero_gaps(scores))[-max(len(scores) // 50, 4)]
    return max(least, min(1.5 * float(tail), least + HIGHEST_RISE))


def _spike_scores(
    values: Floats, usual: Floats, seasons: tuple[float, ...], is_habit: bool
) -> tuple[Floats, Floats]:
    """How far each point stands out from both of its sides, with a sign; and their level.

    Where spikes are the habit, a jump near the end is one more, and not the start of a shift.
    """
    adjusted = values - usual
    before, after = neighbour_medians(adjusted, 5 if is_habit else 3)
    before, after = (
        np.where(np.isnan(before), after, before),
        np.where(np.isnan(after), before, after),
    )
    after[-2:] = before[-2:] if is_habit else (after[-2], adjusted[-2])
    level = (before + after) / 2
    beyond = adjusted - np.clip(adjusted, np.minimum(before, after), np.maximum(before, after))
    scores = zero_gaps(beyond / local_scale(adjusted - level, _scale_window(seasons)))
    is_plain = abs(scores[-1]) > WILD or np.count_nonzero(np.abs(scores[:-1]) > CERTAIN) >= 2
    if not is_habit and not (is_plain and _ends_out_of_the_blue(values, adjusted)):
        scores[-1] = 0
    return scores, level


def _ends_far_too_high(values: Floats) -> bool:
    """Whether the last two points leap so far that no lasting change is likely to explain it."""
    if not (values[-3] >= 0 and (values[-2:] > LEAP * values[-3:-1]).any()):
        return False
    usual = float(np.nanmean(np.sort(values[:-2])[: int(0.9 * len(values)) - 2]))
    return bool(values[-3] < 3 * usual and np.fmax.reduce(values[-2:]) > 2 * LEAP * usual)


def _ends_out_of_the_blue(values: Floats, adjusted: Floats) -> bool:
    """Not as the latest step of a take-off, nor of a staircase such as a price."""
    changes = zero_gaps(np.abs(np.diff(adjusted[-5:])))
    return bool(changes[-1] > 4 * changes[:-1].max() and np.ptp(values[-5:-1]) != 0)


def _scale_window(seasons: tuple[float, ...]) -> int:
    return max(24, round(min(seasons, default=0)))


def _spikes(
    values: Floats, usual: Floats, seasons: tuple[float, ...], *, is_habit: bool
) -> tuple[Integers, Floats]:
    """Their positions, and what was expected there."""
    scores, _ = _spike_scores(values, usual, seasons, is_habit)
    suspects = np.flatnonzero(np.abs(scores) > _bar(np.abs(scores), SUSPECT))
    if not len(suspects):
        return suspects, np.empty(0)
    # With few cycles, a spike bends the profile so that its place in the others looks like a dip.
    suspects = suspects[~_is_outdone(scores, suspects, seasons)]
    trusted = values.copy()
    trusted[suspects] = np.nan
    usual = _usual(trusted, seasons)
    scores, level = _spike_scores(values, usual, seasons, is_habit)
    is_certain = np.abs(scores[suspects]) > _bar(np.abs(scores), CERTAIN)
    spikes = suspects[is_certain & ~_recurs(scores, suspects, seasons)]
    return spikes, (level + usual)[spikes]


def _seasons_away(scores: Floats, positions: Integers, season: float, cycles: int) -> Floats:
    """By position and cycle, the scores around the same time in the neighbouring cycles.

    They have the sign of the position's own, and are NaN outside the series. A nightly job does
    not start on the minute, so a long season gets some slack.
    """
    slack = max(int(season) // 24 * (season > 24), not season.is_integer())
    centres = np.round(season * np.r_[-cycles:0, 1 : cycles + 1]).astype(np.int64)
    slack = min(slack, 1) if season % 1 else min(slack, 60)
    others = positions[:, None, None] + centres[:, None] + np.arange(-slack, slack + 1)
    found = np.where((others >= 0) & (others < len(scores)), scores[others % len(scores)], np.nan)
    return np.asarray(found * np.sign(scores[positions])[:, None, None])


def _is_outdone(scores: Floats, positions: Integers, seasons: tuple[float, ...]) -> Flags:
    opposite = np.zeros(len(positions))
    for season in seasons:
        nearby = _seasons_away(scores, positions, season, 1).reshape(len(positions), -1)
        opposite = np.fmax(opposite, -np.fmin.reduce(nearby, axis=1))
    return np.asarray(opposite > 1.5 * np.abs(scores[positions]))


def _recurs(scores: Floats, positions: Integers, seasons: tuple[float, ...]) -> Flags:
    """What comes back in half of the nearest cycles, like Christmas, is no anomaly."""
    recurs, bar = (
        np.zeros(len(positions), np.bool_),
        np.maximum(0.4 * np.abs(scores[positions]), 2.5),
    )
    for season in seasons:
        nearby = _seasons_away(scores, positions, season, 2)
        echoes = np.fmax.reduce(nearby, axis=2)
        heard, possible = (echoes > bar[:, None]).sum(axis=1), np.isfinite(echoes).sum(axis=1)
        # Where spikes are frequent, one is found near any time by chance.
        by_chance = 1 - (1 - len(positions) / len(scores)) ** nearby.shape[2]
        recurs |= (by_chance**heard < 0.25) & (2 * heard >= possible)
    return recurs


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
    lasting = zero_gaps(steps / np.fmin(scale, 1.3 * local_scale(steps, window))) * np.sign(
        jump_scores
    )
    is_shift = (np.abs(jump_scores) > _bar(np.abs(jump_scores), SUSPECT)) & (lasting > CERTAIN)
    is_shift &= np.abs(jumps) > 0.6 * np.abs(steps)
    is_shift[:SETTLING_POINTS] = is_shift[1 - SETTLING_POINTS :] = False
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
