"""From records to each series' points: in order, and one for each moment."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series.times import DAY, HOUR
from app.ingest.axis import Axis, with_clock_changes
from app.ingest.ids import LONGEST_ID, paired
from app.ingest.numbers import UNREADABLE
from app.ingest.table import shown, unreadable
from app.ingest.task import Task
from app.schemas.reading import Duplicates


class Records(NamedTuple):
    """What every layout comes down to. A group has a series for each value column."""

    rows: Integers  # Each record's row in the file.
    axis: Axis
    groups: Integers
    keys: list[str]  # By group: its id columns' texts, joined.
    values: dict[str, Floats]  # NaN for an empty cell, or `UNREADABLE`.
    regressors: dict[str, Floats]
    time_columns: list[str]
    attributes: list[dict[str, str]]  # By group.


class Points(NamedTuple):
    """The records by group and then by moment."""

    axis: Axis
    spans: list[slice]  # By group.
    values: dict[str, Floats]
    regressors: dict[str, Floats]
    ids: dict[str, list[str]]  # By value column and group.
    attributes: list[dict[str, str]]  # By group.


def collect(records: Records, task: Task) -> Points:
    axis, rule, reading = records.axis, task.options.duplicates or "error", task.reading
    ids = _ids(records, task)
    axis = with_clock_changes(axis, records.groups) if rule == "error" else axis
    if axis.has_time:
        reading.first_timestamp, reading.last_timestamp = axis.label(0), axis.label(-1)
        reading.timezone = axis.moments.zone
    keys, count = paired(records.groups, axis.index), len(axis.moments.clock)
    order = keys.argsort(kind="stable") if (keys[1:] < keys[:-1]).any() else slice(None)
    keys = keys[order]
    values = {name: cells[order] for name, cells in records.values.items()}
    regressors = {name: cells[order] for name, cells in records.regressors.items()}
    if (keys[1:] == keys[:-1]).any():
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        if rule == "error":
            _check_repeats(records._replace(axis=axis), np.arange(len(keys))[order], starts, task)
        else:
            message = f"{len(keys):,} values came to {len(starts):,} by `duplicates={rule}`."
            task.repair("duplicates_combined", message)
        values = _combined(values, keys, rule)
        # A price or a flag holds for its period, however many rows repeat it.
        regressors = _combined(regressors, keys, "mean" if rule == "sum" else rule)
        keys = keys[starts]
    bounds = np.searchsorted(keys, np.arange(len(records.keys) + 1, dtype=keys.dtype) * count)
    spans = list(map(slice, bounds[:-1].tolist(), bounds[1:].tolist()))
    axis = Axis(axis.moments, np.remainder(keys, count, out=keys), axis.has_time)
    return Points(axis, spans, values, regressors, ids, records.attributes)


def _ids(records: Records, task: Task) -> dict[str, list[str]]:
    count = len(records.keys) * len(records.values)
    task.limits.enforce("max_series_per_dataset", count, "The number of series", "file")
    has_suffix = len(task.first.value_columns if task.first else records.values) > 1
    ids = {
        name: [f"{key}/{name}" if key and has_suffix else key or name for key in records.keys]
        for name in records.values
    }
    every = [series_id for column in ids.values() for series_id in column]
    if len(longest := max(every, key=len, default="")) > LONGEST_ID:
        problem = f"has {len(longest):,} characters, over the limit of {LONGEST_ID}"
        raise unreadable(f"The id {shown(longest)} {problem}. Give `id_columns`.", "id_columns")
    if len(set(every)) < count:
        problem = f"Two series would have the id {shown(Counter(every).most_common(1)[0][0])}"
        raise unreadable(f"{problem}, since its parts are joined by '/'. Rename one.", "id_columns")
    return ids


def _combined(columns: dict[str, Floats], keys: Integers, rule: Duplicates) -> dict[str, Floats]:
    runs = pd.DataFrame(columns, keys).groupby(level=0, sort=False)
    if rule in ("sum", "last"):
        table = runs.agg(rule, min_count=1)
    else:  # The mean of equal numbers must not be off by a rounding.
        table = runs.mean().where(runs.min() < runs.max(), runs.min())
    return dict(zip(columns, table.to_numpy().T.copy(), strict=True))


def _check_repeats(records: Records, order: Integers, starts: Integers, task: Task) -> None:
    """Repeats that agree count once, a clock change is averaged, and the rest are refused.

    Sorted by `order`, each run of records for one series and moment begins at one of `starts`.
    """
    sizes, differs = np.diff(starts, append=len(order)), np.zeros(len(starts), bool)
    for column in (*records.values.values(), *records.regressors.values()):
        cells = np.where(column == UNREADABLE, np.nan, column)[order]
        differs |= np.fmin.reduceat(cells, starts) < np.fmax.reduceat(cells, starts)
    axis, rows = records.axis, records.rows[order]
    groups, moments = records.groups[order[starts]], axis.index[order[starts]]

    def subject(run: int) -> str:
        one, two = rows[starts[run] :][:2]
        place = f"Rows {one} and {two}" if one != two else f"Two cells in row {one}"
        series = f" of {key!r}" if (key := records.keys[groups[run]]) else ""
        return f"{place}, both for {axis.label(moments[run])}{series},"

    is_clock_change = differs & (sizes == 2) & (not axis.moments.zone and axis.finest_step <= HOUR)
    pairs = np.flatnonzero(is_clock_change)
    is_clock_change[pairs] = _once_a_year(groups[pairs], axis.moments.clock[moments[pairs]])
    if count := np.count_nonzero(is_refused := differs & ~is_clock_change):
        others = f" ({count:,} such cases in all)" if count > 1 else ""
        raise unreadable(
            f"{subject(int(is_refused.argmax()))} give different values{others}. Give `duplicates` "
            "(sum, mean or last), or `id_columns` if they are different series.",
            "duplicates",
            "duplicate_timestamp",
        )
    for run in task.to_list(sizes > 1):
        code, outcome = "repeated_row", "agree, so they count once."
        if is_clock_change[run]:
            code, outcome = "clock_change", "were taken for a clock change, and averaged."
        task.repair(code, f"{subject(run)} {outcome}", rows[starts[run] + 1])


def _once_a_year(groups: Integers, clock: Integers) -> Flags:
    """Which doubled times lie in the one hour of a night that their series doubles in that year."""
    years = pd.Series(clock).groupby([groups, clock.view("M8[us]").astype("M8[Y]").view(np.int64)])
    is_one_hour = years.transform("max") - years.transform("min") < HOUR
    return np.asarray(is_one_hour & (clock % DAY <= 3 * HOUR))
