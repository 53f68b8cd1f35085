"""The cells of a file, whatever its format, and the record of what was done to them."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInput, LimitExceeded
from app.forecasting.arrays import Flags, Integers
from app.forecasting.series import quoted
from app.schemas.reading import Format, Repair, SkippedRow
from app.settings import Limits

MAX_COLUMNS = 50_000
MAX_LISTED = 1_000
_PADDING = " \t\r\n\x00\xa0\u2009\u202f\u200b\u3000\ufeff"


def unreadable(message: str, option: str = "file", code: str = "unreadable_file") -> InvalidInput:
    """`option` is the reading option that would help, if there is one."""
    return InvalidInput(message, code=code, location=option)


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def as_flags(array: Any) -> Flags:
    return np.asarray(array.to_numpy(zero_copy_only=False))


def paired(major: Integers, minor: Integers, minor_count: int) -> Integers:
    """One key for two codes, in 32 bits if it fits: on millions of rows, memory is the cost."""
    kind = np.int32 if (int(major.max()) + 2) * minor_count < 2**31 else np.int64
    keys = np.multiply(major, minor_count, dtype=kind)
    keys += minor
    return keys


@contextmanager
def returning_memory(size: int) -> Iterator[None]:
    """Arrow keeps what it frees, which after a large file is more than the whole idle service."""
    try:
        yield
    finally:
        if size > 1_000_000:
            pa.default_memory_pool().release_unused()


def check_size(rows: int, columns: int, limits: Limits) -> None:
    if columns > MAX_COLUMNS:
        raise LimitExceeded(
            f"The file has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Put the series "
            "below each other, with an id column.",
            location="file",
        )
    subject = f"The size in bytes of {rows:,} rows by {columns:,} columns"
    limits.enforce("max_unpacked_bytes", 8 * rows * columns, subject, "file")


@dataclass(eq=False)
class Column:
    name: str
    cells: Any  # Arrow text without padding. An empty cell is "".
    typed: Flags | None = None  # The cells that the file holds as numbers rather than as text.

    @classmethod
    def of_texts(cls, name: str, texts: Any, typed: Flags | None = None) -> "Column":
        cells = texts.fill_null("") if texts.null_count else texts
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        return cls(name, cells if _is_plain(cells) else pc.utf8_trim(cells, _PADDING), typed)

    @classmethod
    def of_values(cls, name: str, values: Sequence[object]) -> "Column":
        typed = np.array([type(value) in (int, float) for value in values], bool)
        texts = pa.array([_as_text(value) for value in values], pa.string())
        return cls.of_texts(name, texts, typed if typed.any() else None)

    def text(self, index: int) -> str:
        return str(self.cells[int(index)].as_py())

    def take(self, rows: Integers | slice) -> "Column":
        cells = self.cells[rows] if isinstance(rows, slice) else self.cells.take(rows)
        return Column(self.name, cells, None if self.typed is None else self.typed[rows])

    def sample(self, size: int = 200) -> list[str]:
        """Texts from all over the column, without the empty ones."""
        cells = self.cells if self.filled.all() else self.cells.filter(self.filled)
        if len(cells) > size:
            cells = cells.take(np.linspace(0, len(cells) - 1, size).astype(int))
        return list(cells.to_pylist())

    @cached_property
    def filled(self) -> Flags:
        return as_flags(pc.not_equal(self.cells, ""))

    @cached_property
    def encoded(self) -> tuple[Integers, Any]:
        """Each cell's 32-bit index into the distinct texts, and those in order of appearance."""
        encoded = self.cells.dictionary_encode()
        return encoded.indices.to_numpy(), encoded.dictionary

    @cached_property
    def labels(self) -> tuple[Integers, list[str]]:
        """The same as names, in which accents have one spelling."""
        codes, texts = self.encoded
        if _is_plain(texts):
            return codes, texts.to_pylist()
        index: dict[str, int] = {}
        merged = [index.setdefault(as_label(text), len(index)) for text in texts.to_pylist()]
        return (codes if len(index) == len(merged) else np.array(merged)[codes]), list(index)

    def filled_down(self) -> "Column":
        """Merged cells and pivot tables give a label once, and leave the cells below it empty."""
        return self.take(np.maximum.accumulate(np.arange(len(self.cells)) * self.filled))


def _is_plain(texts: Any) -> bool:
    """Whether they are all visible ASCII, which needs neither trimming nor normalising."""
    return bool(np.frombuffer(texts.buffers()[2] or b"", np.int8).min(initial=127) > ord(" "))


def columns_of_rows(rows: Sequence[Sequence[object]], limits: Limits) -> list[Column]:
    check_size(len(rows), max(map(len, rows), default=0), limits)
    return [Column.of_values("", values) for values in zip_longest(*rows)]


def as_label(text: str) -> str:
    """Text that a database takes: without NUL, and without half a surrogate pair."""
    return unicodedata.normalize("NFC", text.replace("\x00", "").encode(errors="replace").decode())


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    return "" if value is None else str(value)


@dataclass
class Grid:
    """Every row of a file or a sheet."""

    format: Format
    columns: list[Column]
    is_named: bool = False  # Whether the format names its columns, so that no row is a header.
    encoding: str | None = None
    is_encoding_assumed: bool = False
    separator: str | None = None
    zone: str | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)


@dataclass
class Table:
    """Named columns, with each row's number in the file."""

    columns: list[Column]
    rows: Integers
    header_row: int | None = None

    def keep(self, is_kept: Flags) -> "Table":
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        return Table([c.take(kept) for c in self.columns], self.rows[kept], self.header_row)

    def find(self, names: Sequence[str], option: str, *, required: bool = True) -> list[Column]:
        """The columns that an option names, in any letter case. An entry may list several."""
        known = {column.name.casefold(): column for column in reversed(self.columns)}
        known |= {column.name: column for column in self.columns}

        def look_up(name: str) -> Column | None:
            name = " ".join(as_label(name).split())
            return known.get(name) or known.get(name.casefold())

        found = []
        for name in (n for text in names for n in ([text] if look_up(text) else text.split(","))):
            if column := look_up(name):
                found.append(column)
            elif required and name != "none":
                raise unreadable(
                    f"Expected a column {shown(name)} for `{option}`, but the file's columns are "
                    f"{quoted([column.name for column in self.columns[:30]])}.",
                    option,
                    "unknown_column",
                )
        return list(dict.fromkeys(found))

    def line(self, index: int) -> str:
        return " | ".join(filter(None, (column.text(index) for column in self.columns[:12])))


@dataclass
class Journal:
    repairs: list[Repair] = field(default_factory=list)
    repair_count: int = 0
    skipped_rows: list[SkippedRow] = field(default_factory=list)
    skipped_row_count: int = 0

    def repair(
        self, code: str, message: str, row: int | None = None, column: str | None = None
    ) -> None:
        self.repair_count += 1
        if len(self.repairs) < MAX_LISTED:
            row = None if row is None else int(row)
            self.repairs.append(Repair(code=code, message=message, row=row, column=column))

    def listed(self, indices: Integers) -> Integers:
        """As many of these repairs as there is room for. The rest are counted here."""
        room = MAX_LISTED - len(self.repairs)
        self.repair_count += max(len(indices) - room, 0)
        return indices[:room]

    def skip(self, table: Table, is_skipped: Flags, reason: str) -> None:
        indices = np.flatnonzero(is_skipped)
        self.skipped_row_count += len(indices)
        for index in indices[: MAX_LISTED - len(self.skipped_rows)]:
            text = as_label(table.line(index)[:200])
            row, why = int(table.rows[index]), reason if text else "It is empty."
            self.skipped_rows.append(SkippedRow(row=row, reason=why, text=text))
