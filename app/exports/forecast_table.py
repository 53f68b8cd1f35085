"""Results as one long table, with a row for each series and step."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from app.errors import InvalidInput, LimitExceeded
from app.forecasting.arrays import Floats, as_floats
from app.forecasting.pipeline.report import ForecastOptions
from app.forecasting.results import Components, Result

MAX_NAMED_COLUMNS = 500
BATCH_ROWS, BATCH_SERIES = 50_000, 1_000


def check_table_options(options: ForecastOptions) -> None:
    """Refuse what does not fit in the table's rows, rather than leave it out."""
    parts = sorted(set(options.include) - {"components"})
    has_components = "components" in options.include
    is_crossing = options.above is not None or options.below is not None
    if options.paths:
        fault, advice = "paths", "Ask for `quantiles` instead, or for JSON."
    elif "total" in parts:
        fault, advice = "total", "Ask for `cumulative` instead, whose last step is the total."
    elif parts:
        fault, advice = parts[0], "Ask for JSON instead."
    elif options.cumulative and options.aggregate:
        fault, advice = "cumulative", "It holds `aggregate`. Ask for one table of each."
    elif has_components and (options.cumulative or options.aggregate):
        fault, advice = "components", "They belong to steps, and its rows are sums. Ask for JSON."
    elif options.aggregate and (is_crossing or options.history):
        fault = "history" if options.history else "below" if options.above is None else "above"
        advice = "Its rows are periods, not steps. Leave out `aggregate`, or ask for JSON."
    else:
        return
    location = "include" if fault in options.include else fault
    message = f"This table cannot hold `{fault}`. {advice}"
    raise InvalidInput(message, code="not_in_table", location=location)


class ForecastTable:
    """The columns of one table. Every batch of its results gets the same ones."""

    def __init__(
        self,
        options: ForecastOptions,
        attributes: Iterable[str],
        run: int | None = None,
        reserved: Sequence[str] = (),
    ) -> None:
        """`attributes` are those of all its series. No attribute gets a `reserved` name."""
        check_table_options(options)
        self._options, self._run = options, run
        self._part: Literal["forecast", "cumulative", "aggregate"] = (
            "aggregate" if options.aggregate else "cumulative" if options.cumulative else "forecast"
        )
        self._components = list(Components.__annotations__) * ("components" in options.include)
        self.number_columns = [
            "point",
            "mean",
            *(f"{side}_{level:.15g}" for level in options.levels for side in ("lower", "upper")),
            *(f"q{quantile:.15g}" for quantile in options.quantiles),
            *["crossing_probability"] * (options.above is not None or options.below is not None),
            *self._components,
            *["actual", "complete"] * bool(options.aggregate),
            *["actual"] * bool(options.history),
        ]
        names = [
            "id",
            "timestamp",
            "step",
            *self.number_columns,
            "status",
            "run",
            "origin",
            "error",
        ]
        self._attributes = list(dict.fromkeys(attributes))
        self._names = names + distinct_names(self._attributes, [*names, *reserved], "attribute")

    @staticmethod
    def of_results(results: Sequence[Result], options: ForecastOptions) -> "ForecastTable":
        return ForecastTable(options, (name for r in results for name in r.get("attributes", ())))

    @property
    def batch_size(self) -> int:
        """How many series to turn into rows at a time."""
        rows = self._options.horizon + self._options.history
        return min(max(BATCH_ROWS // rows, 1), BATCH_SERIES)

    def fewest_rows(self, series: int) -> int:
        """How many rows so many series take at least, unless they failed."""
        return series * (1 if self._options.aggregate else self._options.horizon)

    def batches(self, results: Sequence[Result]) -> Iterator[Any]:
        for first in range(0, len(results) or 1, self.batch_size):
            yield self.rows(results[first : first + self.batch_size])

    def rows(self, results: Sequence[Result]) -> Any:
        """An Arrow table, with times as text. A series that failed has one row without numbers."""
        timestamps: list[str | None] = []
        blocks, pasts = [np.empty((len(self.number_columns), 0))], []
        for result in results:
            times, block, past = self._block(result)
            timestamps += times or [None] * block.shape[1]
            blocks.append(block)
            pasts.append(past)
        lengths = np.array([block.shape[1] for block in blocks[1:]], np.int64)
        owners = np.repeat(np.arange(len(results)), lengths)
        origins = lengths.cumsum() - lengths + np.array(pasts, np.int64) - 1
        has_failed = np.array([self._part not in result for result in results], bool)[owners]
        numbers = [pa.array(column, mask=~np.isfinite(column)) for column in np.hstack(blocks)]
        if self._part == "aggregate":
            numbers[-1] = numbers[-1].cast(pa.bool_())

        def repeated(texts: Iterable[str | None]) -> Any:
            return pa.array(list(texts), pa.string()).take(owners)

        columns = [
            repeated(result["id"] for result in results),
            pa.array(timestamps, pa.string()),
            pa.array(np.arange(len(owners)) - origins[owners], mask=has_failed),
            *numbers,
            repeated(result["status"] for result in results),
            pa.repeat(pa.scalar(self._run, pa.int64()), len(owners)),
            repeated(result.get("origin") for result in results),
            repeated(r["error"]["message"] if "error" in r else None for r in results),
            *(
                repeated(result.get("attributes", {}).get(name, "") for result in results)
                for name in self._attributes
            ),
        ]
        return pa.table(columns, names=self._names)

    def _block(self, result: Result) -> tuple[Sequence[str] | None, Floats, int]:
        """One series' timestamps, a row of numbers for each column, and its count of past rows."""
        if not (part := result.get(self._part)):
            return None, np.full((len(self.number_columns), 1), np.nan), 0
        zeros, times = np.zeros(len(part["point"])), part["timestamps"]
        rows: list[Any] = [part["point"], part["mean"]]
        rows += [interval[side] for interval in part["intervals"] for side in ("lower", "upper")]
        rows += [quantile["values"] for quantile in part.get("quantiles", ())]
        if "crossing" in result:
            rows.append(result["crossing"]["probability"])
        for name in self._components:
            found: Any = result["components"].get(name, {})
            rows.append(
                sum(map(as_floats, found.values()), zeros) if isinstance(found, dict) else found
            )
        if self._part == "aggregate":
            rows += [result["aggregate"]["actual"], result["aggregate"]["complete"]]
        if not (history := result.get("history")):
            return times, as_floats(rows), 0
        past = len(history["values"])
        block = np.full((len(rows) + 1, past + len(zeros)), np.nan)
        block[:-1, past:], block[-1, :past] = as_floats(rows), as_floats(history["values"])
        return times and [*(history["timestamps"] or ()), *times], block, past


def distinct_names(names: Sequence[str], taken: Sequence[str], noun: str) -> list[str]:
    """A column for each name, prefixed by `noun` until it differs from all others in any case."""
    if len(names) > MAX_NAMED_COLUMNS:
        raise LimitExceeded(
            f"The series have {len(names):,} different {noun}s, but a table takes "
            f"{MAX_NAMED_COLUMNS}. Ask for JSON.",
            location="format",
        )
    used, columns = {"", *map(str.casefold, taken)}, []
    for name in names:
        while name.casefold() in used:
            name = f"{noun}_{name}"
        used.add(name.casefold())
        columns.append(name)
    return columns
