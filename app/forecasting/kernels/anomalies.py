"""Which points stand out from their neighbours, and where a series jumps and stays."""

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.baseline import robust_baseline
from app.forecasting.kernels.differencing import bridge_gaps
from app.forecasting.kernels.jit import brief, in_place, inner, kernel
from app.forecasting.kernels.linear import add_scaled
from app.forecasting.kernels.robust import local_scale, median, neighbour_medians, ranked

SETTLING_POINTS = 3  # A shift needs this many on each side.
SUSPECT, CERTAIN = 3.5, 4.75  # In robust standard deviations.
WILD = 10.0  # Short of this, a last point is as often the start of a shift as it is a spike.
HIGHEST_RISE = 1.5  # Bulk orders are spikes however often they come.
MOST_SHIFTS = 2  # A series that jumps more often than this is a jumpy series.


@brief
def less_line(values: Floats, season: Floats, trusted: Floats) -> Floats:
    """Without the `season`, and without the slope that is typical of the `trusted` values."""
    n, span, rest = len(values), min(len(values) // 4, 6), trusted.copy()
    add_scaled(rest, -1.0, season)
    slopes = bridge_gaps(rest)
    for t in range(n - span):
        slopes[t] = slopes[t + span] - slopes[t]
    slope = ranked(slopes, n - span, (n - span) // 2) / span
    for t in range(n):
        rest[t] = values[t] - season[t] - t * slope
    return rest


@kernel
def less_short_season(values: Floats, half: int, period: int) -> Floats:
    """Without the short season and the typical slope. Medians keep a shift out of both."""
    return less_line(values, robust_baseline(values, half, period)[1], values)


@inner
def _bar(scores: Floats, least: float) -> float:
    """What many points do is the series' habit, so the bar rises with its own tail."""
    sizes, count, beyond = np.empty(len(scores)), 0, max(len(scores) // 50, 4)
    for t in range(len(scores)):
        sizes[count] = abs(scores[t])
        count += 1.5 * sizes[count] > least
    tail = ranked(sizes, count, count - beyond) if count >= beyond else 0.0
    return max(least, min(1.5 * tail, least + HIGHEST_RISE))


@in_place
def _ratio(numerator: float, denominator: float) -> float:
    return 0.0 if np.isnan(numerator / denominator) else numerator / denominator


@inner
def _spike_scores(
    values: Floats, adjusted: Floats, reach: int, is_habit: bool
) -> tuple[Floats, Floats]:
    """How far each point stands out from both of its sides, with a sign; and from their level.

    Where spikes are the habit, a jump near the end is one more, and not the start of a shift.
    """
    n, (befores, afters) = len(values), neighbour_medians(adjusted, 5 if is_habit else 3)
    scores, excess = np.empty(n), np.empty(n)
    for t in range(n):
        before = afters[t] if np.isnan(befores[t]) else befores[t]
        after = before if np.isnan(afters[t]) or (is_habit and t >= n - 2) else afters[t]
        after = adjusted[n - 2] if t == n - 1 and not is_habit else after
        excess[t] = adjusted[t] - (before + after) / 2
        beyond = max(abs(excess[t]) - abs(after - before) / 2, 0.0)
        scores[t] = np.sign(excess[t]) * beyond
    scales, certain = local_scale(excess, reach), 0
    for t in range(n):
        scores[t] = _ratio(scores[t], scales[t])
        certain += t < n - 1 and abs(scores[t]) > CERTAIN
    is_plain = abs(scores[n - 1]) > WILD or certain >= 2
    if not is_habit and not (is_plain and _ends_out_of_the_blue(values, adjusted)):
        scores[n - 1] = 0
    return scores, excess


@in_place
def _ends_out_of_the_blue(values: Floats, adjusted: Floats) -> bool:
    """Not as the latest step of a take-off, nor of a staircase such as a price."""
    n, largest, has_moved = len(values), 0.0, False
    for t in range(n - 4, n - 1):
        change = abs(adjusted[t] - adjusted[t - 1])
        largest = change if change > largest else largest
        has_moved |= values[t] != values[t - 1]
    return bool(has_moved and abs(adjusted[n - 1] - adjusted[n - 2]) > 4 * largest)


@in_place
def _slack(season: float) -> int:
    """A nightly job does not start on the minute, so a long season gets some slack."""
    return 1 if season % 1 else min(int(season) // 24 * (season > 24), 60)


@in_place
def _echo(scores: Floats, position: int, season: float, cycles: int, sign: float) -> float:
    """The highest score times `sign`, about so many `cycles` away. NaN outside the series."""
    centre, slack, highest = position + round(season * cycles), _slack(season), np.nan
    for t in range(max(centre - slack, 0), min(centre + slack + 1, len(scores))):
        highest = highest if highest > sign * scores[t] else sign * scores[t]
    return highest


@in_place
def _is_outdone(scores: Floats, position: int, seasons: Floats) -> bool:
    """With few cycles, a spike bends the profile so that its place in the others looks a dip."""
    for season in seasons:
        for cycles in (-1, 1):
            opposite = _echo(scores, position, season, cycles, -np.sign(scores[position]))
            if opposite > 1.5 * abs(scores[position]):
                return True
    return False


@in_place
def _recurs(scores: Floats, position: int, seasons: Floats, suspects: int) -> bool:
    """What comes back in half of the nearest cycles, like Christmas, is no anomaly."""
    bar = max(0.4 * abs(scores[position]), 2.5)
    for season in seasons:
        heard = possible = 0
        for cycles in (-2, -1, 1, 2):
            echo = _echo(scores, position, season, cycles, np.sign(scores[position]))
            heard, possible = heard + (echo > bar), possible + np.isfinite(echo)
        # Where spikes are frequent, one is found near any time by chance.
        by_chance = 1 - (1 - suspects / len(scores)) ** (2.0 * _slack(season) + 1)
        if by_chance ** float(heard) < 0.25 and 2 * heard >= possible:
            return True
    return False


@kernel
def suspected_spikes(
    values: Floats, adjusted: Floats, seasons: Floats, reach: int, is_habit: bool
) -> Integers:
    """Their positions. `adjusted` is the series without its seasons and slope."""
    scores, _ = _spike_scores(values, adjusted, reach, is_habit)
    positions, count, bar = np.empty(len(values), np.int64), 0, _bar(scores, SUSPECT)
    for t in range(len(values)):
        if abs(scores[t]) > bar and not _is_outdone(scores, t, seasons):
            positions[count], count = t, count + 1
    return positions[:count]


@kernel
def certain_spikes(
    values: Floats, adjusted: Floats, seasons: Floats, reach: int, is_habit: bool, among: Integers
) -> tuple[Integers, Floats]:
    """Their positions, and what was expected there."""
    scores, excess = _spike_scores(values, adjusted, reach, is_habit)
    positions, expected, count, bar = among.copy(), np.empty(len(among)), 0, _bar(scores, CERTAIN)
    for t in among:
        if abs(scores[t]) > bar and not _recurs(scores, t, seasons, len(among)):
            level = (adjusted[t] - excess[t]) + (values[t] - adjusted[t])
            positions[count], expected[count], count = t, level, count + 1
    return positions[:count], expected[:count]


@brief
def level_steps(adjusted: Floats) -> Floats:
    """At each position, the level from there on less the level before."""
    (before, after), steps = neighbour_medians(adjusted, 5), np.full(len(adjusted), np.nan)
    for t in range(1, len(steps)):
        steps[t] = after[t - 1] - before[t]
    return steps


@kernel
def find_shifts(adjusted: Floats, seasons: Floats, reach: int, far: int) -> Integers:
    """Where the series jumps in one step, and stays for both `reach` and `far` steps."""
    n, bridged, scores = len(adjusted), bridge_gaps(adjusted), np.full(len(adjusted), np.nan)
    for t in range(1, n):
        scores[t] = bridged[t] - bridged[t - 1]
    scales, largest = local_scale(scores, reach), 0.0
    for t in range(n):
        scores[t] = _ratio(scores[t], scales[t])
        largest = max(largest, abs(scores[t]))
    positions, count, kept, bar = np.empty(n, np.int64), 0, 0, _bar(scores, SUSPECT)
    if largest <= bar:
        return positions[:0]
    steps = level_steps(adjusted)
    step_scales = local_scale(steps, reach)
    for t in range(SETTLING_POINTS, n + 1 - SETTLING_POINTS):
        scale = 1.3 * step_scales[t] if 1.3 * step_scales[t] < scales[t] else scales[t]
        is_sudden = abs(scores[t]) > bar and abs(bridged[t] - bridged[t - 1]) > 0.6 * abs(steps[t])
        if is_sudden and steps[t] / scale * np.sign(scores[t]) > CERTAIN:
            positions[count], count = t, count + 1
    for t in positions[:count]:
        if count > MOST_SHIFTS or _recurs(scores, t, seasons, count):
            return positions[:0]
        lasts = True
        for span in (reach, far):
            change = median(bridged[t : t + span]) - median(bridged[max(t - span, 0) : t])
            lasts &= change / steps[t] > 0.6
        positions[kept], kept = t, kept + lasts
    return positions[:kept]
