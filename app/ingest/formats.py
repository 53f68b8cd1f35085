"""From bytes to a grid of cells. The content decides the format."""

import gzip
import io
import json
import re
import subprocess
import sys
import zipfile
import zlib
from typing import IO, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from chardet.registry import lookup_encoding

from app.errors import LimitExceeded
from app.forecasting.series import quoted
from app.ingest import sheets
from app.ingest.delimited import read_delimited
from app.ingest.documents import is_json, read_json
from app.ingest.grid import Column, Grid, check_size, columns_of_rows, shown, unreadable
from app.schemas.reading import Format, ReadingOptions
from app.settings import Limits

FORMATS = "CSV, TSV, xlsx, xls, ods, Parquet, JSON or JSON Lines"
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# A table of numbers has too few letters to tell these from rare encodings.
# Nor can it tell cp1252 from cp1250, which is left out as much the rarer of the two.
_LEGACY = ["cp1252", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949"]
_LEGACY += ["gb18030", "big5hkscs", "euc_jis_2004"]
_HEAD = 1_000_000  # The bytes that show a text's format.
_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError)


def read_grid(
    data: bytes, options: ReadingOptions, limits: Limits, usual_encoding: str | None = None
) -> Grid:
    try:
        if data.startswith(b"\x1f\x8b"):
            data = _unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), limits)
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            _check_unpacked(sum(item.file_size for item in archive.infolist()), limits)
            names = archive.namelist()
            if "content.xml" in names or "[Content_Types].xml" in names:
                return _workbook(data, "ods" if "content.xml" in names else "xlsx", options, limits)
            data = _only_member(archive, limits)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            return _workbook(data, "xls", options, limits)
        if data.startswith(b"PAR1"):
            return _parquet(data, limits)
    except (*_DAMAGED, pa.ArrowException) as error:
        raise unreadable(
            f"The file is damaged or cut short ({str(error)[:200]}). Export it again."
        ) from error
    data, encoding = _as_utf8(data, options.encoding, usual_encoding)
    head = data[:_HEAD].decode(errors="ignore")
    if is_json(head):
        grid = read_json(data.decode(), limits)
    else:
        grid = read_delimited(data, head, options, limits)
    grid.encoding, grid.is_encoding_assumed = encoding, encoding in _LEGACY and not options.encoding
    return grid


def _check_unpacked(size: int, limits: Limits) -> None:
    limits.enforce("max_unpacked_bytes", size, "The file's unpacked size in bytes", "file")


def _unpacked(stream: IO[bytes] | gzip.GzipFile, limits: Limits) -> bytes:
    """It is measured before it is kept, so that refusing it takes no memory."""
    size = 0
    while piece := stream.read(1 << 20):
        size += len(piece)
        _check_unpacked(size, limits)
    stream.seek(0)
    return stream.read()


def _only_member(archive: zipfile.ZipFile, limits: Limits) -> bytes:
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if len(names) != 1:
        raise unreadable(
            f"Expected one file in the archive, but it has {len(names)}: {quoted(names[:10])}. "
            "Send the one with the data."
        )
    return _unpacked(archive.open(names[0]), limits)


def _as_utf8(data: bytes, encoding: str | None, usual: str | None) -> tuple[bytes, str]:
    is_ascii = data.isascii()
    # A small later file says too little about its encoding to overrule the first file's.
    usual = lookup_encoding(usual) if usual else None
    usual = None if usual in _UNICODE else usual
    encoding = encoding or chardet.detect(
        data,
        max_bytes=_HEAD if is_ascii else len(data),
        compat_names=False,
        include_encodings=_UNICODE + ([usual] if usual else _LEGACY),
        no_match_encoding=usual,
    ).get("encoding")
    if encoding is None:
        raise unreadable(
            f"Expected {FORMATS}, but the file holds other binary data, such as NUL bytes. If it "
            "is text, give its `encoding`.",
            "encoding",
        )
    if is_ascii and encoding == "ascii":
        return data, encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, ValueError) as error:
        raise unreadable(
            f"The file cannot be read as {shown(encoding)} ({error}). Give its `encoding`, such "
            "as utf-8 or cp1252.",
            "encoding",
        ) from error


def _workbook(data: bytes, kind: Format, options: ReadingOptions, limits: Limits) -> Grid:
    arguments = json.dumps([limits.max_unpacked_bytes + 500_000_000, options.sheet])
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
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise unreadable(
            f"The workbook is damaged or has a password ({cause.partition(': ')[2][:200]}). "
            "Save it again."
        )
    _check_unpacked(len(done.stdout), limits)
    book = json.loads(done.stdout)
    if book["sheet"] is None:
        raise unreadable(
            f"There is no sheet {options.sheet!r}. The workbook has {quoted(book['sheets'])}.",
            "sheet",
        )
    return Grid(
        kind, columns_of_rows(book["rows"], limits), sheet=book["sheet"], sheets=book["sheets"]
    )


def _parquet(data: bytes, limits: Limits) -> Grid:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(pa.BufferReader(data))
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    check_size(sum(group.num_rows for group in groups), metadata.num_columns, limits)
    _check_unpacked(sum(group.total_byte_size for group in groups), limits)
    fields = metadata.schema.to_arrow_schema()
    names = [field.name for field in fields if _is_a_column(field)]
    # Texts stay in their dictionaries until it is known what they come to when spelt out.
    table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=names).read(names)
    table.validate(full=True)
    texts = [
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for column in table.columns
        if pa.types.is_dictionary(column.type)
        for chunk in column.chunks
    ]
    _check_unpacked(sum(texts), limits)
    columns = []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        is_number = pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type)
        typed = np.ones(len(cells), bool) if is_number else None
        columns.append(Column.of_texts(name, cells.cast(pa.string()), typed))
    zones = [field.type.tz for field in fields if pa.types.is_timestamp(field.type)]
    return Grid("parquet", columns, is_named=True, zone=zones[0] if zones else None)


def _is_a_column(field: Any) -> bool:
    """Not a list or a structure, nor the row numbers that pandas leaves behind."""
    is_index = field.name.startswith("__index_level_") and pa.types.is_integer(field.type)
    return not (is_index or pa.types.is_nested(field.type))
