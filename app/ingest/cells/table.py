"""Tables and their columns, whose cells can be had as text whatever the file's format."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import InvalidInput
from app.forecasting.arrays import Flags, Integers
from app.forecasting.series.series import quoted
from app.ingest.cells.words import MISSING
from app.schemas.reading import HELPING_OPTIONS, MAX_LISTED, Notes, Origin, SkippedRow

_PADDING = " \t\r\n\x00\xa0\u2009\u202f\u200b\u3000\ufeff"
_PLAIN = str.maketrans("\xa0\u202f", "  ", "\x00")
_SAMPLE, _EMPTY = 40, pa.scalar("")


def unreadable(message: str, option: str = "", code: str = "unreadable_file") -> InvalidInput:
    """`option` is the reading option that would help, if it is not the code's usual one."""
    return InvalidInput(message, code=code, location=option or HELPING_OPTIONS.get(code, "file"))


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def as_label(text: str) -> str:
    """With one spelling of each accent and of a space, and nothing that a database refuses."""
    return unicodedata.normalize("NFC", text.translate(_PLAIN).encode(errors="replace").decode())


def matching(texts: Any, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(texts, pattern))


def _is_plain(texts: Any) -> bool:
    """Whether they are all visible ASCII, which needs neither trimming nor normalising."""
    return bool(np.frombuffer(texts.buffers()[2] or b"", np.int8).min(initial=127) > ord(" "))


def _as_texts(stored: Any) -> Any:
    return stored if isinstance(stored, pa.StringArray) else stored.cast(pa.string()).fill_null("")


@dataclass(eq=False)
class Column:
    name: str
    stored: Any  # An Arrow array: `cells`, or else numbers or times with null for an empty cell.
    typed: Flags | None = None  # The cells that the file holds as numbers rather than as text.
    parts: Sequence[str] = ()  # The names of the file's columns, if it was joined from several.

    @classmethod
    def of_texts(cls, name: str, texts: Any, typed: Flags | None = None) -> "Column":
        cells = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        cells = cells.fill_null("") if cells.null_count else cells
        return cls(name, cells if _is_plain(cells) else pc.utf8_trim(cells, _PADDING), typed)

    @classmethod
    def of_values(cls, name: str, values: Sequence[object]) -> "Column":
        typed = np.array([type(value) in (int, float) for value in values], bool)
        texts = pa.array([None if value is None else str(value) for value in values], pa.string())
        # A spreadsheet holds the id 7 as 7.0.
        bare = pc.replace_substring_regex(texts, r"\.0$", "")
        return cls.of_texts(name, pc.if_else(typed, bare, texts), typed)

    @property
    def cells(self) -> Any:
        """Text without padding. An empty cell is "". Take the rows that are needed first."""
        return _as_texts(self.stored)

    @property
    def names(self) -> list[str]:
        return list(self.parts or [self.name])

    def text(self, index: int) -> str:
        return str(_as_texts(self.stored[index : index + 1])[0].as_py())

    def take(self, rows: Integers | slice) -> "Column":
        stored = self.stored[rows] if isinstance(rows, slice) else self.stored.take(rows)
        typed = None if self.typed is None else self.typed[rows]
        return Column(self.name, stored, typed, self.parts)

    @cached_property
    def filled(self) -> Flags:
        is_text = isinstance(self.stored, pa.StringArray)
        return np.asarray(pc.not_equal(self.stored, _EMPTY) if is_text else self.stored.is_valid())

    @cached_property
    def is_typed(self) -> bool:
        return self.typed is not None and bool((self.typed | ~self.filled).all())

    @cached_property
    def sample(self) -> list[str]:
        """Texts from all over the column, without gaps."""
        stored = self.stored if self.filled.all() else self.stored.filter(self.filled)
        if is_long := len(stored) > _SAMPLE:
            stored = stored.take(np.arange(_SAMPLE) * (len(stored) - 1) // (_SAMPLE - 1))
        texts = [t for t in _as_texts(stored).to_pylist() if t.lower() not in MISSING]
        if is_long and not texts:
            texts = [t for t in self.distinct[:99].to_pylist() if t and t.lower() not in MISSING]
        return texts

    def matches(self, pattern: str, among: Flags) -> Flags:
        """Which of the rows marked match. The others cost no time."""
        found = np.zeros(len(among), bool)
        found[among] = matching(self.take(np.flatnonzero(among)).cells, pattern)
        return found

    def mostly(self, test: Callable[[str], object]) -> bool:
        """Whether the cells pass the test, allowing for footers in a short table."""
        passed = [bool(test(text)) for text in self.sample]
        return 2 * sum(passed) > len(passed) or (0 < len(passed) < 8 and passed[0])

    @cached_property
    def _encoded(self) -> tuple[Integers, Any]:
        encoded = self.stored.dictionary_encode(null_encoding="encode")
        codes, texts = encoded.indices.to_numpy(), _as_texts(encoded.dictionary)
        if not matching(texts, r"[^\x01-\x7f]").any():
            return codes, texts
        merged = pa.array(map(as_label, texts.to_pylist()), pa.string()).dictionary_encode()
        return merged.indices.to_numpy()[codes], merged.dictionary

    @property
    def distinct(self) -> Any:
        """Each text once, as a label, in order of appearance."""
        return self._encoded[1]

    @property
    def categories(self) -> list[str]:
        """`distinct`, with every mark for a missing value as empty text."""
        return ["" if text.lower() in MISSING else text for text in self.distinct.to_pylist()]

    @property
    def codes(self) -> Integers:
        """Each cell's index into `distinct`."""
        return self._encoded[0]

    @property
    def is_written_once(self) -> bool:
        """Whether it looks like a pivot table's labels: mostly empty, and never twice in a row."""
        if np.count_nonzero(self.filled) > 0.67 * len(self.filled) or not self.filled[0]:
            return False
        return not (self.filled[1:] & (np.diff(self.codes) == 0)).any()

    def filled_down(self) -> "Column":
        """Merged cells and pivot tables give a label once, and leave the cells below it empty."""
        return self.take(np.maximum.accumulate(np.arange(len(self.filled)) * self.filled))


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: Integers  # Each row's number in the file.
    origin: Origin
    implied_options: Mapping[str, object] = field(default_factory=dict)  # By the file's format.

    @classmethod
    def of(cls, columns: list[Column], **origin: Any) -> "Table":
        count = len(columns[0].stored) if columns else 0
        return cls(columns, np.arange(1, count + 1, dtype=np.int32), Origin(**origin))

    def keep(self, is_kept: Flags) -> "Table":
        if is_kept.all():
            return self
        kept = np.flatnonzero(is_kept)
        return replace(self, columns=[c.take(kept) for c in self.columns], rows=self.rows[kept])

    def without(self, names: Sequence[str]) -> list[Column]:
        taken = set(names)
        return [column for column in self.columns if column.name not in taken]

    def find(self, names: Sequence[str], option: str | None = None) -> list[Column]:
        """The columns named, in any letter case. Those that an `option` names must be there."""
        known = {column.name.casefold(): column for column in reversed(self.columns)}
        known |= {column.name: column for column in self.columns}

        def look_up(name: str) -> Column | None:
            name = " ".join(as_label(name).split())
            return known.get(name) or known.get(name.casefold())

        found = []
        for name in (n for text in names for n in ([text] if look_up(text) else text.split(","))):
            if column := look_up(name):
                found.append(column)
            elif option and name != "none":
                raise unreadable(
                    f"Expected a column {shown(name)} for `{option}`, but the file's columns are "
                    f"{quoted(names_of(self.columns[:30]))}.",
                    option,
                    "unknown_column",
                )
        return list(dict.fromkeys(found))

    def note_skipped(self, is_skipped: Flags, reason: str, notes: Notes) -> None:
        indices = np.flatnonzero(is_skipped)
        notes.skipped_row_count += len(indices)
        for index in indices[: MAX_LISTED - len(notes.skipped_rows)]:
            text = as_label(self.line(index)[:200])
            why = reason if text else "It is empty."
            notes.skipped_rows.append(SkippedRow(row=self.rows[index], reason=why, text=text))

    def line(self, index: int) -> str:
        return " | ".join(filter(None, (column.text(index) for column in self.columns[:12])))


def names_of(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns]
