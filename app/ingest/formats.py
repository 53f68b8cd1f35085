"""From bytes to a grid of cells. The content decides the format."""

import gzip
import io
import json
import re
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import IO, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import LimitExceeded
from app.forecasting.series import quoted
from app.ingest import sheets
from app.ingest.delimited import read_delimited
from app.ingest.grid import Column, Grid, check_size, shown, unreadable
from app.schemas.reading import Format, ReadingOptions
from app.settings import Limits

FORMATS = "CSV, TSV, xlsx, xls, ods, Parquet, JSON or JSON Lines"
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# A table of numbers has too few letters to tell these from rare encodings.
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949"]
_LEGACY += ["gb18030", "big5hkscs", "euc_jis_2004"]
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([{\["\]]|-?[\d.]+\s*[,\]]|null))')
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
    text, encoding = _decoded(data, options.encoding, usual_encoding)
    grid = _json(text, limits) if _JSON_START.match(text) else read_delimited(text, options, limits)
    grid.encoding = encoding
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


def _decoded(data: bytes, encoding: str | None, usual: str | None) -> tuple[str, str]:
    # A small later file says too little about its encoding to overrule the first file's.
    likely = _UNICODE + ([usual] if usual in _LEGACY else _LEGACY)
    encoding = encoding or chardet.detect(
        data,
        max_bytes=len(data) + 1,
        compat_names=False,
        include_encodings=likely,
        no_match_encoding=None,
    ).get("encoding")
    if encoding is None:
        raise unreadable(
            f"Expected {FORMATS}, but the file holds other binary data, such as NUL bytes. If it "
            "is text, give its `encoding`.",
            "encoding",
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except (LookupError, ValueError) as error:
        raise unreadable(
            f"The file cannot be read as {shown(encoding)} ({error}). Give its `encoding`, such "
            "as utf-8 or cp1252.",
            "encoding",
        ) from error


def _of_rows(rows: Sequence[Sequence[object]], limits: Limits) -> list[Column]:
    check_size(len(rows), max(map(len, rows), default=0), limits)
    return [Column.of_values("", values) for values in zip_longest(*rows)]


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
    if re.search(rb"MemoryError|memory allocation", done.stderr):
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
    return Grid(kind, _of_rows(book["rows"], limits), sheet=book["sheet"], sheets=book["sheets"])


def _parquet(data: bytes, limits: Limits) -> Grid:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(pa.BufferReader(data))
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    check_size(sum(group.num_rows for group in groups), metadata.num_columns, limits)
    _check_unpacked(sum(group.total_byte_size for group in groups), limits)
    fields = metadata.schema.to_arrow_schema()
    names = [field.name for field in fields if not pa.types.is_nested(field.type)]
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
    return Grid("parquet", columns, is_named=True)


def _json(text: str, limits: Limits) -> Grid:
    try:
        documents = list(_documents(text))
        kind: Format = "json" if len(documents) == 1 else "jsonl"
        content = _records_in(documents[0]) if len(documents) == 1 else documents
        if isinstance(content, list) and all(isinstance(item, dict) for item in content):
            records = [dict(_flattened(record)) for record in content]
            names = list(dict.fromkeys(name for record in records for name in record))
            check_size(len(records), len(names), limits)
            content = {name: [record.get(name) for record in records] for name in names}
        if isinstance(content, dict):
            if any(isinstance(cell, list) for cell in content.get("values", [])[:1]):
                raise unreadable(
                    "Expected a record for each row, but the file holds whole series. Send it as "
                    "the JSON body of the same call without /file."
                )
            columns = [Column.of_values(name, values) for name, values in content.items()]
            return Grid(kind, columns, is_named=True)
        rows = [item if isinstance(item, list) else [item] for item in content]
        return Grid(kind, _of_rows(rows, limits))
    except (ValueError, RecursionError) as error:
        raise unreadable(f"The file is not valid JSON: {error}. Correct it there.") from error


def _documents(text: str) -> Iterator[Any]:
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    position = len(text) - len(text.lstrip())
    while position < len(text):
        document, end = decoder.raw_decode(text, position)
        position = match.end() if (match := space.match(text, end)) else end
        yield document


def _records_in(document: Any) -> Any:
    """A list of rows, or equally long lists by name, perhaps wrapped in an object."""
    if not isinstance(document, dict):
        return document
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    nested = [value for value in lists.values() if isinstance(value[0], dict | list)]
    if nested:
        return max(nested, key=len)
    if len({len(value) for value in lists.values()}) > 1:
        raise unreadable(f"The lists {quoted(list(lists)[:10])} differ in length. Even them out.")
    inner = [value for value in document.values() if isinstance(value, dict)]
    if lists or not inner:
        return lists or [document]
    return _records_in(max(inner, key=lambda value: len(str(value))))


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
