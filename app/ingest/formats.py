"""From bytes to columns. The content decides the format."""

import gzip
import io
import re
import subprocess
import sys
import zipfile
import zlib
from typing import IO, Any

import chardet
import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from chardet.registry import lookup_encoding

from app.errors import LimitExceeded
from app.forecasting.series.series import quoted
from app.ingest import sheets
from app.ingest.delimited import read_delimited
from app.ingest.documents import JSON_START, columns_of_rows, read_json
from app.ingest.table import Column, shown, unreadable
from app.ingest.task import Task
from app.schemas.reading import Format

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# A table of numbers has too few letters to tell these from rare encodings.
# Nor can it tell cp1252 from cp1250, which is left out as much the rarer of the two.
_LEGACY = ["cp1252", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949"]
_LEGACY += ["gb18030", "big5hkscs", "euc_jis_2004"]
_HEAD = 1_000_000  # The bytes that show a text's format.
_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError)


def read_columns(data: bytes, task: Task) -> list[Column]:
    """Every row of the file. The columns have names only if the format gives them any."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = _unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), task)
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            task.check_bytes(sum(item.file_size for item in archive.infolist()))
            names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
            if "content.xml" in names or "[Content_Types].xml" in names:
                return _workbook(data, "ods" if "content.xml" in names else "xlsx", task)
            if len(names) != 1:
                found = f"{len(names)}: {quoted(names[:10])}"
                raise unreadable(f"Expected one file in the archive, but it has {found}.")
            data = _unpacked(archive.open(names[0]), task)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            return _workbook(data, "xls", task)
        if data.startswith(b"PAR1"):
            return _parquet(data, task)
    except (*_DAMAGED, TypeError, AttributeError, pa.ArrowException) as error:
        message = f"The file is damaged or cut short ({str(error)[:200]}). Export it again."
        raise unreadable(message) from error
    data = _as_utf8(data, task)
    head = data[:_HEAD].decode(errors="ignore")
    if JSON_START.match(head):
        return read_json(data.decode(), task)
    pieces = read_delimited(data, head, task)
    del data  # Joining a column's pieces copies them, so the file and each column make room.
    return [Column.of_texts("", pieces.pop(0)) for _ in range(len(pieces))]


def _unpacked(stream: IO[bytes] | gzip.GzipFile, task: Task) -> bytes:
    """It is measured before it is kept, so that refusing it takes no memory."""
    while stream.read(1 << 20):
        task.check_bytes(stream.tell())
    stream.seek(0)
    return stream.read()


def _as_utf8(data: bytes, task: Task) -> bytes:
    # A small later file says too little about its encoding to overrule the first file's.
    usual = lookup_encoding(task.first.encoding or "") if task.first else None
    usual = None if usual in _UNICODE else usual
    task.reading.encoding = encoding = task.options.encoding or chardet.detect(
        data,
        max_bytes=_HEAD if data.isascii() else len(data),
        compat_names=False,
        include_encodings=_UNICODE + ([usual] if usual else _LEGACY),
        no_match_encoding=usual,
    ).get("encoding")
    if encoding is None:
        raise unreadable(
            "Expected CSV, TSV, xlsx, xls, ods, Parquet, JSON or JSON Lines, but the file holds "
            "other binary data, such as NUL bytes. If it is text, give its `encoding`.",
            "encoding",
        )
    if encoding in _LEGACY and not task.options.encoding:
        message = f"The text was read as {encoding}. If names look wrong, give `encoding`."
        task.repair("encoding_assumed", message)
    try:
        return data if encoding == "ascii" and data.isascii() else data.decode(encoding).encode()
    except (LookupError, ValueError) as error:
        message = f"The file cannot be read as {shown(encoding)} ({error}). Give its `encoding`."
        raise unreadable(message, "encoding") from error


def _workbook(data: bytes, kind: Format, task: Task) -> list[Column]:
    limits, wanted = task.limits, task.options.sheet
    arguments = orjson.dumps([limits.max_unpacked_bytes + 500_000_000, wanted]).decode()
    command = [sys.executable, "-P", sheets.__file__, arguments]
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=limits.max_call_seconds, check=False
        )
    except subprocess.TimeoutExpired as error:
        message = f"The workbook was not read within {error.timeout:g} s. Save it as CSV."
        raise LimitExceeded(message, location="file") from error
    if re.search(rb"MemoryError|memory allocation|Cell limit", done.stderr):
        raise LimitExceeded(
            "The sheet, out to its farthest cell, is too large once unpacked. Delete stray cells, "
            "save it as CSV, or raise FORECASTD_MAX_UNPACKED_BYTES.",
            location="file",
        )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].partition(": ")[2]
        message = f"The workbook is damaged or has a password ({cause[:200]}). Save it again."
        raise unreadable(message)
    task.check_bytes(len(done.stdout))
    names, sheet, rows = orjson.loads(done.stdout)
    if sheet is None:
        message = f"There is no sheet {wanted!r}. The workbook has {quoted(names)}."
        raise unreadable(message, "sheet")
    if not wanted and (others := [name for name in names if name != sheet]):
        message = f"The sheet {sheet!r} was read, and not {quoted(others[:20])}; see `sheet`."
        task.repair("other_sheets", message)
    task.reading.format, task.reading.sheet, task.reading.sheets = kind, sheet, names
    return columns_of_rows(rows, task)


def _parquet(data: bytes, task: Task) -> list[Column]:
    import pyarrow.parquet as pq

    task.reading.format, metadata = "parquet", pq.read_metadata(pa.BufferReader(data))
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    task.check_shape(sum(group.num_rows for group in groups), metadata.num_columns)
    task.check_bytes(sum(group.total_byte_size for group in groups))
    names = []
    for field in metadata.schema.to_arrow_schema():
        is_row_number = field.name.startswith("__index_level_") and pa.types.is_integer(field.type)
        if not (is_row_number or pa.types.is_nested(field.type)):
            names.append(field.name)
    # Texts stay in their dictionaries until it is known what they come to when spelt out.
    table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=names).read(names)
    table.validate(full=True)
    texts = (c for cells in table.columns for c in cells.chunks if pa.types.is_dictionary(c.type))
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in texts)
    task.check_bytes(sum(pc.sum(each, min_count=0).as_py() for each in lengths))
    return columns_of_arrow(table, task)


def columns_of_arrow(table: Any, task: Task) -> list[Column]:
    for kind in filter(pa.types.is_timestamp, table.schema.types):
        task.options.timezone = task.options.timezone or kind.tz
    notes = (table.schema.pandas_metadata or {}).get("columns", [])
    dtypes = {note.get("field_name"): str(note.get("numpy_type")) for note in notes}
    columns = zip(table.column_names, table.columns, strict=True)
    return [
        _typed(name, cells, dtypes.get(name, ""))
        for name, cells in columns
        if not pa.types.is_nested(cells.type)
    ]


def _typed(name: str, cells: Any, pandas_type: str) -> Column:
    if pandas_type.startswith("period["):  # Stored as counts, which would pass for serial dates.
        return Column(name, pa.array(pd.PeriodDtype(pandas_type).__from_arrow__(cells).start_time))
    kind = str(cells.type)
    typed = np.ones(len(cells), bool) if re.match("u?int|double|float|half|dec", kind) else None
    # Short floats and decimals go by their text, so that 1.1 does not become 1.10000002.
    if re.match("u?int|double|date|timestamp", kind):
        cells[:1].cast(pa.string())  # An unknown zone fails here, and not when text is asked for.
        return Column(name, cells.combine_chunks(), typed)
    return Column.of_texts(name, cells.cast(pa.string()), typed)
