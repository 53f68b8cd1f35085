"""Workbooks, which the program in `sheets` reads in a process of its own."""

import re
import subprocess
import sys

import orjson

from app.errors import LimitExceeded
from app.forecasting.series.series import quoted
from app.ingest.cells.table import Table, unreadable
from app.ingest.formats import sheets
from app.ingest.formats.json_documents import columns_of_rows
from app.ingest.formats.sizes import check_bytes
from app.schemas.reading import Format, Notes
from app.settings import Limits


def read_workbook(
    data: bytes, kind: Format, wanted: str | None, limits: Limits, notes: Notes
) -> Table:
    arguments = orjson.dumps([limits.max_unpacked_bytes + 500_000_000, wanted]).decode()
    command, seconds = [sys.executable, "-P", sheets.__file__, arguments], limits.max_call_seconds
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired as error:
        message = f"The workbook was not read within {seconds:g} s. Save it as CSV."
        raise LimitExceeded(message, location="file") from error
    if re.search(rb"MemoryError|memory allocation|Cell limit", done.stderr):
        raise LimitExceeded(
            "The sheet, out to its farthest cell, is too large once unpacked. Delete stray cells, "
            "save it as CSV, or raise FORECASTD_MAX_UNPACKED_BYTES.",
            location="file",
        )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].partition(": ")[2]
        raise unreadable(f"The workbook is damaged or has a password: {cause[:200]}")
    check_bytes(len(done.stdout), limits)
    names, sheet, rows = orjson.loads(done.stdout)
    if sheet is None:
        raise unreadable(f"There is no sheet {wanted!r} among {quoted(names)}.", "sheet")
    if not wanted and (others := [name for name in names if name != sheet]):
        message = f"The sheet {sheet!r} was read, and not {quoted(others[:20])}; see `sheet`."
        notes.repair("other_sheets", message)
    return Table.of(columns_of_rows(rows, limits), format=kind, sheet=sheet, sheets=names)
