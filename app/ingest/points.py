"""From records to each series' points: in order, and one for each moment."""

from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Flags, Floats, Integers
from app.forecasting.times import DAY, HOUR
from app.ingest.axis import Axis, with_clock_changes
from app.ingest.grid import Journal, paired, unreadable
from app.ingest.numbers import UNREADABLE
from app.ingest.records import Records
from app.schemas.reading import Duplicates


class Points(NamedTuple):
    """The records by group and then by moment. A group has a series for each value column."""

    axis: Axis
    bounds: Integers  # Where each group starts, and where the last one ends.
    moments: Integers  # Indices into the axis' moments.
    values: dict[str, Floats]  # NaN for an empty cell, or `UNREADABLE`.
    regressors: dict[str, Floats]
    ids: dict[str, list[str]]  # By value column and group.


def collect(
    records: Records, duplicates: Duplicates, journal: Journal, *, has_suffix: bool
) -> Points:
    axis = records.axis
    if duplicates == "error":
        axis = with_clock_changes(axis, records.groups)
    count = len(axis.moments.clock)
    keys = paired(records.groups, axis.index, count)
    order: Integers | slice = slice(None)
    if (keys[1:] < keys[:-1]).any():
        order = keys.argsort(kind="stable")
    keys = keys[order]
    values = {name: column[order] for name, column in records.values.items()}
    regressors = {name: column[order] for name, column in records.regressors.items()}
    if (keys[1:] == keys[:-1]).any():
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        repeats = _Repeats(records, axis, keys[starts], starts, records.rows[order])
        if duplicates == "error":
            repeats.account_for(values | regressors, journal)
        else:
            message = f"{len(keys):,} values came to {len(starts):,} by `duplicates={duplicates}`."
            journal.repair("duplicates_combined", message)
        values = {name: _combined(cells, starts, duplicates) for name, cells in values.items()}
        # A price or a flag holds for its period, however many rows repeat it.
        rule: Duplicates = "mean" if duplicates == "sum" else duplicates
        regressors = {name: _combined(cells, starts, rule) for name, cells in regressors.items()}
        keys = keys[starts]
    bounds = np.searchsorted(keys, np.arange(len(records.keys) + 1, dtype=keys.dtype) * count)
    ids = {
        name: [f"{key}/{name}" if key and has_suffix else key or name for key in records.keys]
        for name in values
    }
    return Points(axis, bounds, np.remainder(keys, count, out=keys), values, regressors, ids)


def _combined(cells: Floats, starts: Integers, rule: Duplicates) -> Floats:
    is_known = ~np.isnan(cells)
    if rule == "last":
        last = np.maximum.reduceat(np.where(is_known, np.arange(len(cells)), -1), starts)
        return np.where(last >= 0, cells[last], np.nan)
    counts = np.add.reduceat(is_known, starts, dtype=np.int64)
    totals = np.where(counts > 0, np.add.reduceat(np.where(is_known, cells, 0), starts), np.nan)
    if rule == "sum":
        return totals
    lowest = np.fmin.reduceat(cells, starts)
    return np.where(
        lowest == np.fmax.reduceat(cells, starts), lowest, totals / np.maximum(counts, 1)
    )


class _Repeats(NamedTuple):
    """The runs of records that share a series and a moment."""

    records: Records
    axis: Axis
    keys: Integers
    starts: Integers
    rows: Integers

    def account_for(self, columns: dict[str, Floats], journal: Journal) -> None:
        """Repeats that agree are dropped, a clock change is averaged, and the rest are refused."""
        sizes = np.diff(self.starts, append=len(self.rows))
        differs = np.zeros(len(sizes), bool)
        for cells in columns.values():
            cells = np.where(cells == UNREADABLE, np.nan, cells)
            differs |= np.fmin.reduceat(cells, self.starts) < np.fmax.reduceat(cells, self.starts)
        is_clock_change = self._clock_changes(differs & (sizes == 2))
        if (is_refused := differs & ~is_clock_change).any():
            raise unreadable(
                f"{self._describe(int(is_refused.argmax()))} give different values"
                f"{f' ({n:,} such cases in all)' if (n := is_refused.sum()) > 1 else ''}. Give "
                "`duplicates` (sum, mean or last), or `id_columns` if they are different series.",
                "duplicates",
                "duplicate_timestamp",
            )
        for run in journal.listed(np.flatnonzero(sizes > 1)):
            code, outcome = "repeated_row", "agree, so they count once."
            if is_clock_change[run]:
                code, outcome = "clock_change", "were taken for a clock change, and averaged."
            journal.repair(
                code, f"{self._describe(run)} {outcome}", self.rows[self.starts[run] + 1]
            )

    def _describe(self, run: int) -> str:
        group, moment = divmod(int(self.keys[run]), len(self.axis.moments.clock))
        one, two = self.rows[self.starts[run] :][:2]
        subject = f"Rows {one} and {two}" if one != two else f"Two cells in row {one}"
        series = f" of {key!r}" if (key := self.records.keys[group]) else ""
        return f"{subject}, both for {self.axis.label(moment)}{series},"

    def _clock_changes(self, is_pair: Flags) -> Flags:
        """In each series and year, one hour of the night may come twice."""
        times = self.axis.moments
        if times.zone or self.axis.finest_step > HOUR:
            return np.zeros(len(is_pair), bool)
        groups, moments = np.divmod(self.keys.astype(np.int64), len(times.clock))
        runs = np.flatnonzero(is_pair & (times.clock[moments] % DAY <= 3 * HOUR))
        clock = times.clock[moments[runs]]
        years = groups[runs] * 100_000 + clock.view("M8[us]").astype("M8[Y]").view(np.int64)
        first, last = np.searchsorted(years, years), np.searchsorted(years, years, "right") - 1
        found = np.zeros(len(is_pair), bool)
        found[runs] = clock[last] - clock[first] < HOUR
        return found
