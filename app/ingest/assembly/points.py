"""From a table's records to each series' points: in order, and one for each moment."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.series.times import DAY, HOUR
from app.ingest.assembly.columns import attributes_of, regressors_of, values_of
from app.ingest.cells.numbers import UNREADABLE
from app.ingest.cells.table import Table, shown, unreadable
from app.ingest.layout.axis import Axis
from app.ingest.layout.ids import LONGEST_ID, paired
from app.ingest.layout.layout import Layout
from app.ingest.notes import Notes
from app.schemas.reading import Duplicates
from app.settings import Limits


class Points(NamedTuple):
    """The records, sorted by group and then by moment."""

    axis: Axis
    spans: list[slice]  # By group.
    values: dict[str, Floats]
    regressors: dict[str, Floats]
    ids: dict[str, list[str]]  # By value column and group.
    attributes: list[dict[str, str]]  # By group.


def points_of(table: Table, layout: Layout, limits: Limits, notes: Notes) -> Points:
    data, axis, rule = table.keep(layout.is_data), layout.axis, layout.options.duplicates or "error"
    dummies = sum(map(len, layout.categories.values()))
    limits.enforce(
        "max_unpacked_bytes",
        16 * dummies * len(data.rows),
        "The size in bytes of the dummies",
        "regressor_columns",
    )
    values, regressors = values_of(data, layout, notes), regressors_of(data, layout, notes)
    ids, attributes = _ids(layout, list(values), limits), attributes_of(data, layout)
    for cells in (*values.values(), *regressors.values()) if layout.is_partial is not None else ():
        cells[layout.is_partial] = np.nan
    keys, count = paired(layout.record_groups, axis.index), len(axis.moments.clock)
    order = keys.argsort(kind="stable") if (keys[1:] < keys[:-1]).any() else slice(None)
    keys = keys[order]
    values = {name: cells[order] for name, cells in values.items()}
    regressors = {name: cells[order] for name, cells in regressors.items()}
    if (keys[1:] == keys[:-1]).any():
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        if rule == "error":
            rows = np.repeat(data.rows, len(keys) // len(data.rows))[order]
            columns = [*values.values(), *regressors.values()]
            _check_repeats(columns, rows, keys, starts, layout, notes)
        else:
            message = f"{len(keys):,} values came to {len(starts):,} by `duplicates={rule}`."
            notes.repair("duplicates_combined", message)
        values = _combined(values, keys, rule)
        # A price or a flag holds for its period, however many rows repeat it.
        regressors = _combined(regressors, keys, "mean" if rule == "sum" else rule)
        keys = keys[starts]
    bounds = np.searchsorted(keys, np.arange(len(layout.keys) + 1, dtype=keys.dtype) * count)
    spans = list(map(slice, bounds[:-1].tolist(), bounds[1:].tolist()))
    axis = replace(axis, index=np.remainder(keys, count, out=keys))
    return Points(axis, spans, values, regressors, ids, attributes)


def _ids(layout: Layout, names: list[str], limits: Limits) -> dict[str, list[str]]:
    count, has_suffix = len(layout.keys) * len(names), layout.has_suffix
    limits.enforce("max_series_per_dataset", count, "The number of series", "file")
    ids = {
        n: [f"{key}/{n}" if key and has_suffix else key or n for key in layout.keys] for n in names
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


def _check_repeats(
    columns: list[Floats],
    rows: Integers,
    keys: Integers,
    starts: Integers,
    layout: Layout,
    notes: Notes,
) -> None:
    """Repeats that agree count once, a clock change is averaged, and the rest are refused."""
    sizes, differs = np.diff(starts, append=len(keys)), np.zeros(len(starts), bool)
    for column in columns:
        cells = np.where(column == UNREADABLE, np.nan, column)
        differs |= np.fmin.reduceat(cells, starts) < np.fmax.reduceat(cells, starts)
    axis = layout.axis
    groups, moments = np.divmod(keys[starts], len(axis.moments.clock))

    def subject(run: int) -> str:
        one, two = rows[starts[run] :][:2]
        place = f"Rows {one} and {two}" if one != two else f"Two cells in row {one}"
        series = f" of {key!r}" if (key := layout.keys[groups[run]]) else ""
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
    for run in notes.to_list(sizes > 1):
        code, outcome = "repeated_row", "agree, so they count once."
        if is_clock_change[run]:
            code, outcome = "clock_change", "were taken for a clock change, and averaged."
        notes.repair(code, f"{subject(run)} {outcome}", rows[starts[run] + 1])


def _once_a_year(groups: Integers, clock: Integers) -> Flags:
    """Which doubled times lie in the one hour of a night that their series doubles in that year."""
    years = pd.Series(clock).groupby([groups, clock.view("M8[us]").astype("M8[Y]").view(np.int64)])
    is_one_hour = years.transform("max") - years.transform("min") < HOUR
    return np.asarray(is_one_hour & (clock % DAY <= 3 * HOUR))
