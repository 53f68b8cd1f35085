"""From a table's records to each series' points: in order, and one for each moment."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from app.forecasting.arrays import Flags, Floats, Integers, paired
from app.forecasting.series.axis import Axis, are_clock_changes
from app.forecasting.series.ids import similar_ids
from app.ingest.assembly.columns import attributes_of, regressors_of, values_of
from app.ingest.cells.numbers import UNREADABLE
from app.ingest.cells.table import Table, shown, unreadable
from app.ingest.formats.sizes import RECORD_BYTES, SORTING_BYTES, check_bytes, check_repeats_size
from app.ingest.layout.ids import LONGEST_ID
from app.ingest.layout.layout import Layout
from app.schemas.reading import Duplicates, Notes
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
    check_bytes(RECORD_BYTES * len(layout.axis.index), limits)
    data, axis, rule = table.keep(layout.is_data), layout.axis, layout.options.duplicates or "error"
    values, regressors = values_of(data, layout, notes), regressors_of(data, layout, limits, notes)
    ids, attributes = _ids(layout, list(values), limits), attributes_of(data, layout)
    for cells in (*values.values(), *regressors.values()) if layout.is_partial is not None else ():
        cells[layout.is_partial] = np.nan
    for one, other in similar_ids(layout.groups.keys):
        notes.repair("similar_id", f"{shown(one)} and {shown(other)} are read as different series.")
    keys, count = paired(layout.record_groups, axis.index), len(axis.moments.clock)
    order: Integers | slice = slice(None)
    if (keys[1:] < keys[:-1]).any():
        check_bytes(SORTING_BYTES * len(keys), limits)
        keys = keys[order := keys.argsort(kind="stable")]
        for named in (values, regressors):
            for name in named:  # In place, so that only one column is there twice.
                named[name] = named[name][order]
    if not (is_first := np.append(True, keys[1:] != keys[:-1])).all():
        repeats = ~is_first | np.append(~is_first[1:], False)
        check_repeats_size(len(keys), int(repeats.sum()), len(values) + len(regressors), limits)
        if rule == "error":
            rows = np.repeat(data.rows, len(keys) // len(data.rows))[order][repeats]
            columns = (cells[repeats] for cells in (*values.values(), *regressors.values()))
            _check_repeats(columns, rows, keys[repeats], layout, notes)
        else:
            message = f"{len(keys):,} values came to {is_first.sum():,} by `duplicates={rule}`."
            notes.repair("duplicates_combined", message)
        _combine(values, keys, is_first, repeats, rule)
        # A price or a flag holds for its period, however many rows repeat it.
        _combine(regressors, keys, is_first, repeats, "mean" if rule == "sum" else rule)
        keys = keys[is_first]
    bounds = np.searchsorted(keys, np.arange(len(layout.groups.keys) + 1, dtype=keys.dtype) * count)
    spans = list(map(slice, bounds[:-1].tolist(), bounds[1:].tolist()))
    axis = replace(axis, index=np.remainder(keys, count, out=keys))
    return Points(axis, spans, values, regressors, ids, attributes)


def _ids(layout: Layout, names: list[str], limits: Limits) -> dict[str, list[str]]:
    keys, has_suffix = layout.groups.keys, layout.has_suffix
    limits.enforce("max_series_per_dataset", len(keys) * len(names), "The number of series", "file")
    ids = {n: [f"{k}/{n}" if k and has_suffix else k or n for k in keys] for n in names}
    every = [series_id for column in ids.values() for series_id in column]
    if len(longest := max(every, key=len, default="")) > LONGEST_ID:
        problem = f"has {len(longest):,} characters, over the limit of {LONGEST_ID}"
        raise unreadable(f"The id {shown(longest)} {problem}. Give `id_columns`.", "id_columns")
    if len(set(every)) < len(every):
        problem = f"Two series would have the id {shown(Counter(every).most_common(1)[0][0])}"
        raise unreadable(f"{problem}, since its parts are joined by '/'. Rename one.", "id_columns")
    return ids


def _combine(
    columns: dict[str, Floats], keys: Integers, is_first: Flags, repeats: Flags, rule: Duplicates
) -> None:
    """Leave one entry for each key. `repeats` marks all those whose key comes more than once."""
    table = pd.DataFrame({name: cells[repeats] for name, cells in columns.items()}, keys[repeats])
    runs = table.groupby(level=0, sort=False)
    if rule in ("sum", "last"):
        table = runs.agg(rule, min_count=1)
    else:  # The mean of equal numbers must not be off by a rounding.
        table = runs.mean().where(runs.min() < runs.max(), runs.min())
    is_combined = repeats[is_first]
    for name, combined in zip(columns, table.to_numpy().T, strict=True):
        columns[name] = columns[name][is_first]
        columns[name][is_combined] = combined


def _check_repeats(
    columns: Iterable[Floats], rows: Integers, keys: Integers, layout: Layout, notes: Notes
) -> None:
    """Repeats that agree count once, a clock change is averaged, and the rest are refused."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    sizes, differs = np.diff(starts, append=len(keys)), np.zeros(len(starts), bool)
    for column in columns:
        cells = np.where(column == UNREADABLE, np.nan, column)
        differs |= np.fmin.reduceat(cells, starts) < np.fmax.reduceat(cells, starts)
    axis = layout.axis
    groups, moments = np.divmod(keys[starts], len(axis.moments.clock))

    def subject(run: int) -> str:
        one, two = rows[starts[run] :][:2]
        place = f"Rows {one} and {two}" if one != two else f"Two cells in row {one}"
        series = f" of {key!r}" if (key := layout.groups.keys[groups[run]]) else ""
        return f"{place}, both for {axis.label(moments[run])}{series},"

    is_clock_change = differs & (sizes == 2)
    pairs = np.flatnonzero(is_clock_change)
    is_clock_change[pairs] = are_clock_changes(axis, groups[pairs], moments[pairs])
    if count := np.count_nonzero(is_refused := differs & ~is_clock_change):
        others = f" ({count:,} such cases in all)" if count > 1 else ""
        raise unreadable(
            f"{subject(int(is_refused.argmax()))} give different values{others}. Give `duplicates` "
            "(sum, mean or last), or `id_columns` if they are different series.",
            code="duplicate_timestamp",
        )
    for run in notes.to_list(np.ones(len(starts), bool)):
        code, outcome = "repeated_row", "agree, so they count once."
        if is_clock_change[run]:
            code, outcome = "clock_change", "were taken for a clock change, and averaged."
        notes.repair(code, f"{subject(run)} {outcome}", rows[starts[run] + 1])
