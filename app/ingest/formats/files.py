"""Telling a file's format from its content, and unpacking and decoding it."""

import gzip
import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import IO, TypeAlias

import chardet
import pyarrow as pa

from app.ingest.cells.table import Column, Table, shown, unreadable
from app.ingest.formats.arrow import read_arrow, read_parquet
from app.ingest.formats.delimited import split_delimited
from app.ingest.formats.header import with_header
from app.ingest.formats.json_documents import JSON_START, read_json
from app.ingest.formats.sizes import MARK_BYTES, check_bytes
from app.ingest.formats.workbooks import read_workbook
from app.schemas.reading import Notes, Reading, ReadingOptions
from app.settings import Limits

Source: TypeAlias = IO[bytes] | pa.Table

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# A table of numbers has too few letters to tell these from rare encodings, or from cp1250.
_LEGACY = ["cp1252", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949"]
_LEGACY += ["gb18030", "big5hkscs", "euc_jis_2004"]
_HEAD = 1_000_000  # The bytes that show a text's format.
_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError)


def read_table(
    source: Source, options: ReadingOptions, previous: Reading | None, limits: Limits
) -> tuple[Table, Notes]:
    """The rows below the header. Empty rows and footers are still among them."""
    notes = Notes()
    try:
        if isinstance(source, pa.Table):
            table = read_arrow(source, "table", limits)
        else:
            table = _read_file(source.read(), options, previous, limits, notes)
    except MemoryError:  # Arrow's is also an `ArrowException`, but no fault of the file.
        raise
    except (*_DAMAGED, TypeError, AttributeError, pa.ArrowException) as error:
        message = f"The file is damaged or cut short ({str(error)[:200]}). Export it again."
        raise unreadable(message) from error
    return with_header(table, previous, notes), notes


def _read_file(
    data: bytes, options: ReadingOptions, previous: Reading | None, limits: Limits, notes: Notes
) -> Table:
    if data.startswith(b"\x1f\x8b"):
        data = _unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), limits)
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_bytes(sum(item.file_size for item in archive.infolist()), limits)
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
        if (is_ods := "content.xml" in names) or "[Content_Types].xml" in names:
            return read_workbook(data, "ods" if is_ods else "xlsx", options.sheet, limits, notes)
        if len(names) != 1:
            raise unreadable(f"Expected one file in the archive, but it has {len(names)}.")
        data = _unpacked(archive.open(names[0]), limits)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return read_workbook(data, "xls", options.sheet, limits, notes)
    if data.startswith(b"PAR1"):
        return read_parquet(data, limits)
    # A small later file says too little about its encoding to overrule the first file's.
    usual = previous.encoding if previous and previous.encoding not in _UNICODE else None
    encoding = options.encoding or chardet.detect(
        data,
        max_bytes=_HEAD if data.isascii() else len(data) + 1,
        compat_names=False,
        include_encodings=_UNICODE + ([usual] if usual else _LEGACY),
        no_match_encoding=usual or "cp1252",
    ).get("encoding")
    if encoding in _LEGACY and not options.encoding:
        message = f"The text was read as {encoding}. If names look wrong, give `encoding`."
        notes.repair("encoding_assumed", message)
    data = _as_utf8(data, encoding)
    if JSON_START.match(head := data[:_HEAD].decode(errors="ignore")):
        table = read_json(data, limits)
    else:
        pieces, separator = split_delimited(data, head, options, limits)
        del data  # Joining a column's pieces copies them, so the file and each column make room.
        columns = [Column.of_texts("", pieces.pop(0)) for _ in range(len(pieces))]
        table = Table.of(columns, separator=separator)
    return replace(table, origin=table.origin.model_copy(update={"encoding": encoding}))


def _unpacked(stream: IO[bytes] | gzip.GzipFile, limits: Limits) -> bytes:
    """It is measured before it is kept, so that refusing it takes no memory."""
    parsed = 0
    while piece := stream.read(1 << 20):
        parsed += sum(cost * piece.count(mark) for mark, cost in MARK_BYTES.items())
        check_bytes(max(3 * stream.tell(), parsed), limits)  # Decoding makes two more copies.
    stream.seek(0)
    return stream.read()


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None:
        problem = "Expected text, a workbook or Parquet, but the file holds other binary data."
        raise unreadable(f"{problem} If it is text, give its `encoding`.", "encoding")
    try:
        if encoding == "ascii" and data.isascii():
            return data
        text = data.decode(encoding)
        return data if encoding == "utf-8" else text.encode()
    except (LookupError, ValueError) as error:
        message = f"The file cannot be read as {shown(encoding)} ({error}). Give its `encoding`."
        raise unreadable(message, "encoding") from error
