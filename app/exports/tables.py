"""A long table of forecasts, which joins on id and timestamp, as CSV, xlsx or Parquet."""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.errors import LimitExceeded
from app.forecasting.results import Result
from app.schemas.forecasts import TableFormat

SHEET_ROWS = 1_048_576
# What a spreadsheet would run.
_FORMULA = r"^(\s*[-+=@]|[\t\r\n])"

Batches = Iterable[Sequence[Result]]


def column_names(levels: Sequence[float]) -> list[str]:
    bounds = [f"{side}_{level:.15g}" for level in levels for side in ("lower", "upper")]
    return ["id", "timestamp", "step", "point", "mean", *bounds, "status"]


def to_table(results: Sequence[Result], levels: Sequence[float]) -> Any:
    """A row for each step, and one without numbers for a series that failed."""
    names = column_names(levels)
    timestamps: list[str | None] = []
    blocks, no_numbers = [], np.full((len(names) - 4, 1), np.nan)
    for result in results:
        block = no_numbers
        if forecast := result.get("forecast"):
            bounds = [i[side] for i in forecast["intervals"] for side in ("lower", "upper")]
            block = np.array([forecast["point"], forecast["mean"], *bounds], np.float64)
        timestamps += (forecast and forecast["timestamps"]) or [None] * block.shape[1]
        blocks.append(block)
    lengths = np.array([block.shape[1] for block in blocks])
    owners = np.repeat(np.arange(len(results)), lengths)
    steps = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners] + 1
    has_failed = np.array([block is no_numbers for block in blocks])[owners]
    columns = [
        pa.array([result["id"] for result in results]).take(owners),
        pa.array(timestamps, pa.string()),
        pa.array(steps, mask=has_failed),
        *(pa.array(numbers, mask=~np.isfinite(numbers)) for numbers in np.hstack(blocks)),
        pa.array([result["status"] for result in results]).take(owners),
    ]
    return pa.table(columns, names=names)


def check_fits(kind: TableFormat, rows: int) -> None:
    if kind == "xlsx" and rows >= SHEET_ROWS:
        raise LimitExceeded(
            f"The table has {rows:,} rows, but a sheet holds {SHEET_ROWS - 1:,}. Ask for CSV or "
            "Parquet, or for fewer series.",
            location="format",
        )


def csv_pieces(batches: Batches, levels: Sequence[float]) -> Iterator[bytes]:
    yield (",".join(column_names(levels)) + "\n").encode()
    for results in batches:
        yield _csv(to_table(results, levels))


def write_table(
    kind: TableFormat, batches: Batches, levels: Sequence[float], file: IO[bytes]
) -> None:
    """Only one batch is in memory at a time."""
    if kind == "csv":
        file.writelines(csv_pieces(batches, levels))
    else:
        (_xlsx if kind == "xlsx" else _parquet)((to_table(b, levels) for b in batches), file)


def _csv(table: Any) -> bytes:
    ids, sink = table["id"], io.BytesIO()
    is_formula = pc.match_substring_regex(ids, _FORMULA)
    defused = pc.if_else(is_formula, pc.binary_join_element_wise("'", ids, ""), ids)
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(table.set_column(0, "id", defused), sink, options)
    return sink.getvalue()


def _parquet(tables: Iterator[Any], file: IO[bytes]) -> None:
    """The timestamps' type depends on them all, so the batches wait on disk until it is known."""
    import pyarrow.parquet as pq

    with tempfile.TemporaryFile() as waiting:
        writer, kinds = None, set()
        for table in tables:
            writer = writer or pa.ipc.new_stream(waiting, table.schema)
            writer.write_table(table)
            kinds |= {_time_type(text) for text in table["timestamp"].unique().to_pylist() if text}
        if writer:
            writer.close()
        waiting.seek(0)
        batches = pa.ipc.open_stream(waiting)
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        schema = batches.schema.set(1, pa.field("timestamp", kind))
        with pq.ParquetWriter(file, schema) as parquet:
            for batch in batches:
                parquet.write_batch(batch.cast(schema))


def _time_type(text: str) -> Any:
    if len(text) == 10:
        return pa.date32()
    offset = re.search(r"T.*[+-](.*)", text)
    if offset and len(offset[1]) > 5:  # Arrow cannot read an offset with seconds.
        return pa.string()
    return pa.timestamp("us", "UTC" if offset else None)


def _xlsx(tables: Iterator[Any], file: IO[bytes]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        sheet, row = workbook.add_worksheet("forecast"), 0
        as_day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        as_time = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet.set_column(0, 1, 22)
        sheet.freeze_panes(1, 0)
        for table in tables:
            if row == 0:
                sheet.write_row(0, 0, table.column_names)
            serials = {
                text: _serial(text) for text in table["timestamp"].unique().to_pylist() if text
            }
            for series_id, time, *numbers, status in zip(*table.to_pydict().values(), strict=True):
                row += 1
                _write_text(sheet, row, series_id)
                if serial := serials.get(time):
                    sheet.write_number(row, 1, serial, as_day if len(time) == 10 else as_time)
                elif time:
                    sheet.write_string(row, 1, time)
                for column, number in enumerate(numbers, 2):
                    if number is not None:
                        sheet.write_number(row, column, number)
                sheet.write_string(row, len(numbers) + 2, status)


def _write_text(sheet: Any, row: int, text: str) -> None:
    """XlsxWriter takes text between <r> and </r> for markup, unless it comes in pieces."""
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, 0, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, 0, text)


def _serial(text: str) -> float | None:
    """A sheet counts days, has no offsets, and is right only after 1900."""
    moment = datetime.fromisoformat(text)
    if moment.tzinfo or moment.year <= 1900:
        return None
    return (moment - datetime(1899, 12, 30)) / timedelta(days=1)
