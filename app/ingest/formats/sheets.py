"""A program that turns a workbook into JSON, from standard input to standard output.

It has a process of its own, with bounded memory: the library lays a sheet out as a full rectangle,
so two far-apart cells in a tiny file can ask for more memory than exists, which ends the process.
"""

import io
import resource
import sys
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import orjson
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

_SAMPLE_ROWS = 100


def _as_text(cell: object) -> str:
    if isinstance(cell, datetime):
        # A spreadsheet's times are fractions of a day, so they can miss the second by a hair.
        rounded = (cell + timedelta(milliseconds=500)).replace(microsecond=0)
        return str(rounded if abs(rounded - cell) <= timedelta(milliseconds=5) else cell)
    return cell.value if isinstance(cell, CellError) else str(cell)


def _rows(workbook: CalamineWorkbook, name: str, count: int | None = None) -> list[list[Any]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    # A sample starts at the table. The whole starts at A1, so that its rows keep their numbers.
    return sheet.to_python(skip_empty_area=bool(count), nrows=count, preserve_errors=True)


def _first_with_a_table(workbook: CalamineWorkbook, names: list[str]) -> str:
    """Covers and notes hold few figures beside the sheet with the data."""
    figures = dict.fromkeys(names, 0)
    for name in names if len(names) > 1 else []:
        cells = (cell for row in _rows(workbook, name, _SAMPLE_ROWS) for cell in row[:4])
        figures[name] = sum(str(cell).lstrip("-+$€£( ")[:1].isdigit() for cell in cells)
    return next(name for name in names if figures[name] >= max(figures.values()) / 4)


def main(memory: int, wanted: str | None) -> None:
    with suppress(ValueError):  # Not every system lets a process lower this limit.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        name: str | None = _first_with_a_table(workbook, visible or names)
    else:
        known = {str(number): name for number, name in enumerate(names, 1)}
        name = (known | {name.casefold(): name for name in names}).get(wanted.casefold())
    rows = [] if name is None else _rows(workbook, name)
    reply = orjson.dumps([names, name, rows], _as_text, orjson.OPT_PASSTHROUGH_DATETIME)
    sys.stdout.buffer.write(reply)


if __name__ == "__main__":
    main(*orjson.loads(sys.argv[1]))
