"""Writing Arrow tables as CSV, xlsx, Parquet or JSON records, one batch at a time.

There must be at least one batch, which may be empty. Times come as ISO text, in `TIME_COLUMNS`.
"""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import IO, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.errors import LimitExceeded
from app.schemas.encoding import to_json
from app.schemas.forecasts import TableFormat

SHEET_ROWS = 1_048_576
TIME_COLUMNS = ("timestamp", "origin")
# What a spreadsheet would run.
_FORMULA = r"^(\s*[-+=@]|[\t\r\n])"


def check_fits(kind: TableFormat, rows: int) -> None:
    if kind == "xlsx" and rows >= SHEET_ROWS:
        raise LimitExceeded(
            f"The table has at least {rows:,} rows, but a sheet holds {SHEET_ROWS - 1:,}. Ask for "
            "CSV or Parquet, or for fewer series.",
            location="format",
        )


def pieces(kind: Literal["csv", "records"], batches: Iterable[Any]) -> Iterator[bytes]:
    """The formats that can be sent as they are made."""
    return _csv(batches) if kind == "csv" else _records(batches)


def write_table(
    kind: TableFormat, batches: Iterable[Any], file: IO[bytes], sheet: str = "forecast"
) -> None:
    if kind == "xlsx":
        _xlsx(batches, file, sheet)
    elif kind == "parquet":
        _parquet(batches, file)
    else:
        file.writelines(pieces(kind, batches))


def _csv(batches: Iterable[Any]) -> Iterator[bytes]:
    options = pyarrow.csv.WriteOptions(include_header=False)
    for number, table in enumerate(batches):
        if number == 0:
            header = io.StringIO()
            csv.writer(header).writerow(_defused(pa.array(table.column_names)).to_pylist())
            yield header.getvalue().removesuffix("\r\n").encode() + b"\n"
        columns = [
            _defused(column) if column.type == pa.string() else column for column in table.columns
        ]
        sink = io.BytesIO()
        pyarrow.csv.write_csv(pa.table(columns, names=table.column_names), sink, options)
        yield sink.getvalue()


def _defused(texts: Any) -> Any:
    """With an apostrophe before each formula."""
    if not pc.any(pc.match_substring_regex(texts.unique(), _FORMULA)).as_py():
        return texts
    is_formula = pc.match_substring_regex(texts, _FORMULA)
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _records(batches: Iterable[Any]) -> Iterator[bytes]:
    separator = b""
    yield b"["
    for table in filter(len, batches):
        yield separator + to_json(table.to_pylist())[1:-1]
        separator = b","
    yield b"]"


def _parquet(batches: Iterable[Any], file: IO[bytes]) -> None:
    """The times' type depends on them all, so the batches wait on disk until it is known."""
    import pyarrow.parquet as pq

    with tempfile.TemporaryFile() as waiting:
        writer, kinds = None, set()
        for table in batches:
            writer = writer or pa.ipc.new_stream(waiting, table.schema)
            writer.write_table(table)
            kinds |= set(map(_time_type, _times(table)))
        if writer:
            writer.close()
        waiting.seek(0)
        stream = pa.ipc.open_stream(waiting)
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        schema = pa.schema(
            f.with_type(kind) if f.name in TIME_COLUMNS else f for f in stream.schema
        )
        with pq.ParquetWriter(file, schema) as parquet:
            for batch in stream:
                parquet.write_batch(batch.cast(schema))


def _times(table: Any) -> set[str]:
    names = set(TIME_COLUMNS).intersection(table.column_names)
    return {text for name in names for text in table[name].unique().to_pylist() if text}


def _time_type(text: str) -> Any:
    if len(text) == 10:
        return pa.date32()
    offset = re.search(r"T.*[+-](.*)", text)
    if offset and len(offset[1]) > 5:  # Arrow cannot read an offset with seconds.
        return pa.string()
    return pa.timestamp("us", "UTC" if offset else None)


def _xlsx(batches: Iterable[Any], file: IO[bytes], name: str) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as workbook:
        sheet, row = workbook.add_worksheet(name), 0
        as_day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        as_time = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet.freeze_panes(1, 0)
        for table in batches:
            is_time = [heading in TIME_COLUMNS for heading in table.column_names]
            if row == 0:
                for column, heading in enumerate(table.column_names):
                    _write_text(sheet, 0, column, heading)
                    if column == 0 or is_time[column]:
                        sheet.set_column(column, column, 22)
            check_fits("xlsx", row + len(table))
            serials = {text: _serial(text) for text in _times(table)}
            for cells in zip(*table.to_pydict().values(), strict=True):
                row += 1
                for column, cell in enumerate(cells):
                    if type(cell) in (float, int):
                        sheet.write_number(row, column, cell)
                    elif type(cell) is bool:
                        sheet.write_boolean(row, column, cell)
                    elif is_time[column] and (serial := serials.get(cell)):
                        sheet.write_number(row, column, serial, as_time if "T" in cell else as_day)
                    elif cell:
                        _write_text(sheet, row, column, cell)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    """XlsxWriter takes text between <r> and </r> for markup, unless it comes in pieces."""
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _serial(text: str) -> float | None:
    """A sheet counts days, has no offsets, and is right only after 1900."""
    moment = datetime.fromisoformat(text)
    if moment.tzinfo or moment.year <= 1900:
        return None
    return (moment - datetime(1899, 12, 30)) / timedelta(days=1)
