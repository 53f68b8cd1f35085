"""Finding the table among a file's titles and notes, and naming its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from statistics import median_low

import numpy as np

from app.ingest.cells.date_texts import looks_like_date, period_of_year
from app.ingest.cells.numbers import is_numeric, looks_like_number
from app.ingest.cells.table import Column, Table, as_label, matching, names_of, unreadable
from app.ingest.cells.words import MISSING, names_time
from app.schemas.reading import Notes, Reading

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 200, 48
EMPTY, GAP, TEXT, NUMBER, DATE = range(5)
_UNIT = re.compile(
    r"[(\[].*[)\]]|in .*|.*=.*|\W{1,3}|units?|pcs|kg|t|[kmg]wh?|mm|°.|eur|usd|gbp|chf|[\d.]+[sdn]",
    re.IGNORECASE,
)


def with_header(whole: Table, previous: Reading | None, notes: Notes) -> Table:
    """The rows below the header, in named columns."""
    if not (columns := [column for column in whole.columns if column.filled.any()]):
        raise unreadable("The file is empty. Expected a column of numbers.", code="no_rows")
    if any(names := names_of(columns)):
        return replace(whole, columns=_named(columns, names, previous))
    # The last of the opening comments may be the header.
    comments = max(int(matching(columns[0].cells[:5000], "^#").argmin()) - 1, 0)
    sample = slice(comments, comments + _SAMPLE_ROWS)
    rows = list(zip(*(c.cells[sample].to_pylist() for c in columns[:_SAMPLE_COLUMNS]), strict=True))
    kinds = [[_kind(text) for text in row] for row in rows]
    usual = _usual_kinds(kinds)
    for row, at in product(range(len(rows)), np.flatnonzero(np.equal(usual, DATE))):
        if re.fullmatch(r"(19|20)\d\d", rows[row][at]):  # Among dates, a bare year is one too.
            kinds[row][at] = DATE
    block, start = _header_rows(rows, kinds, usual, set(previous.id_columns if previous else []))
    start, origin = start + comments, whole.origin
    is_above = whole.rows <= start
    if origin.separator == " ":
        block = _below_sentences(block, rows)
    if block:
        chosen = max(block, key=lambda row: (_header_score(rows[row], usual), row))
        lines = {row: [column.text(comments + row) for column in columns] for row in block}
        names, is_above[comments + chosen] = _names(lines, chosen, usual), False
        origin = origin.model_copy(update={"header_row": comments + chosen + 1})
    replace(whole, columns=columns).note_skipped(is_above, "It is above the data.", notes)
    body = _named([column.take(slice(start, None)) for column in columns], names, previous)
    table = Table(body, whole.rows[start:], origin)
    if not len(table.rows):
        raise unreadable("Expected rows below the header, but there are none.", code="no_rows")
    has_unnamed_end = block and body[1:] and not names[-1] and body[-1].name not in names
    if has_unnamed_end and origin.separator in (",", " "):
        _check_overflow(table, usual)
    return table


def _below_sentences(block: range, rows: Sequence[Sequence[str]]) -> range:
    """Spaces cut a sentence into words too, but it has a full stop or more words than the data."""
    width = max((sum(map(bool, row)) for row in rows[block.stop :][:20]), default=0)
    for row in reversed(block[:-1]):
        words = list(filter(None, rows[row]))
        if len(words) > width or "".join(words).endswith((".", ":", "!")):
            return range(row + 1, block.stop)
    return block


def _kind(text: str) -> int:
    if not text or text.lower() in MISSING:
        return GAP if text else EMPTY
    return NUMBER if looks_like_number(text) else DATE if looks_like_date(text) else TEXT


def _usual_kinds(kinds: list[list[int]]) -> list[int]:
    """What each column holds in the later rows with figures, which are surely data."""
    records = [row for row in kinds if NUMBER in row] or [row for row in kinds if DATE in row]
    if not records:
        problem = f"Expected a column of numbers, but found no row of data in {_SAMPLE_ROWS} rows."
        raise unreadable(f"{problem} Check that the export is whole.")
    votes = [Counter(cells) for cells in zip(*records[len(records) // 3 :], strict=True)]
    usual = [max((DATE, NUMBER, TEXT), key=counts.__getitem__) for counts in votes]
    return [kind if counts[kind] else EMPTY for kind, counts in zip(usual, votes, strict=True)]


def _header_rows(
    rows: Sequence[Sequence[str]], kinds: list[list[int]], usual: list[int], known: set[str]
) -> tuple[range, int]:
    """The rows that may name the columns, and the first row of data.

    The latter is the first full row that holds the usual kinds, or one a little above it. A row
    with all the `known` names is a header, whatever else it holds.
    """
    figures = [i for i, kind in enumerate(usual) if kind >= NUMBER]
    dates = [i for i in figures if usual[i] == DATE]

    def agreeing(row: int) -> int:
        return sum(kinds[row][i] == usual[i] for i in figures)

    def clashing(row: int) -> int:
        return sum(kinds[row][i] not in (usual[i], EMPTY, GAP) for i in figures)

    def is_header(row: int) -> bool:
        if known and known <= set(rows[row]):
            return True
        cells = zip(rows[row], kinds[row], usual, strict=True)
        if _counts_periods([text for text, own, kind in cells if own == NUMBER and kind != TEXT]):
            # Sales of 2000 and 2010 right below their columns' names are not years.
            above = {rows[row - 1][i] for i in figures if row and kinds[row - 1][i] == TEXT}
            is_named = len(above) == len(figures) and filled[row - 1] >= filled[row]
            return not (is_named or any(kinds[row][i] == DATE for i in dates))
        if any(kinds[row][i] == DATE for i in dates):
            return False
        # Columns may be named by numbers, but then the time column's name gives the row away.
        is_time_named = bool(dates) or any(names_time(rows[row][i]) for i in figures)
        is_full = sum(kinds[row][i] != EMPTY for i in figures) >= max(len(figures) - 1, 1)
        return clashing(row) > agreeing(row) or (is_time_named and is_full)

    filled = [len(row) - row.count(EMPTY) for row in kinds]
    records = [row for row in range(len(rows)) if agreeing(row) and not clashing(row)]
    full = median_low(filled[row] for row in records) if records else 0
    first = next((row for row in records if filled[row] >= full), len(rows) - 1)
    lowest = next((row for row in range(first, -1, -1) if is_header(row)), None)
    if lowest is None:
        return range(0), records[0] if records else 0
    if clashing(lowest) == 0 and lowest and filled[lowest - 1] >= full and not agreeing(lowest - 1):
        # A first row that only lacks its date is data, if a header stands right above it.
        lowest -= len(dates) > 0 and agreeing(lowest) > 0
    top = lowest
    while top > max(lowest - 11, 0) and filled[top - 1] and not rows[top - 1][0].startswith("#"):
        top -= 1
    return range(top, lowest + 1), lowest + 1


def _counts_periods(texts: list[str]) -> bool:
    """Whether these numbers are evenly spaced years or months, or count the columns."""
    texts = [re.sub(r"^(\d{4})\.(\d\d)$", r"\1\2", text) for text in texts]
    if len(texts) < 2 or not all(text.isdecimal() and len(text) < 9 for text in texts):
        return False
    numbers = [int(text) for text in texts]
    steps = set(np.abs(np.diff(numbers)).tolist())
    if sorted(numbers) not in (numbers, numbers[::-1]) or 0 in steps:
        return False
    if all(1800 <= number <= 2200 for number in numbers):
        return steps <= {1, 5, 10} or (len(numbers) > 5 and 1 in steps)
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?", text) for text in texts):
        return True
    is_serial = min(numbers) > 20_000 and max(numbers) < 60_000 and len(numbers) > 3
    is_even = steps in ({1}, {7}) or steps <= {28, 29, 30, 31}
    is_count = steps == {1} and len(numbers) > {0: 2, 1: 11}.get(numbers[0], len(numbers))
    return (is_serial and is_even) or is_count


def _header_score(row: Sequence[str], usual: list[int]) -> tuple[int, ...]:
    """Names, unlike titles, groups and units, fill their row and differ from each other."""
    names = [(text, kind) for text, kind in zip(row, usual, strict=True) if text and kind != EMPTY]
    proper = [text for text, kind in names if kind == NUMBER and not _UNIT.fullmatch(text)]
    if DATE in usual:  # Then a date above the numbers is a note, such as the day of release.
        proper = [text for text in proper if _kind(text) != DATE]
    has_time = any(names_time(text) for text, kind in names if kind == DATE or DATE not in usual)
    label = names[0][0].lower() if names else ""
    return not label.endswith(":"), len(set(proper)), len(set(names)), has_time, label == "title"


def _names(lines: dict[int, list[str]], chosen: int, usual: list[int]) -> list[str]:
    names = lines[chosen]
    numeric = [i for i, kind in enumerate(usual) if kind == NUMBER]
    levels = [line for line in lines.values() if any(line[i] for i in numeric)][-2:]
    own = [names[i] for i in numeric if any(level[i] for level in levels)]
    has_years = len(levels) == 2 and any(map(period_of_year, levels[1]))
    has_years = has_years and any(re.fullmatch(r"\d{4}", text) for text in levels[0])
    if len(levels) == 2 and (has_years or "" in own or len(set(own)) < len(own)):
        # A group's name stands once, over its first column.
        group, names = "", list(levels[1])
        for i, above in enumerate(levels[0]):
            group = above or group
            if (above or i >= numeric[0]) and not names_time(names[i]):
                names[i] = f"{group} {names[i]}".strip()
    below = [line for row, line in lines.items() if row > chosen]
    return [next(filter(None, texts), "") for texts in zip(names, *below, strict=True)]


def _named(columns: list[Column], names: list[str], previous: Reading | None) -> list[Column]:
    """Names are made distinct. A later file's keep the first one's case, which is in the ids."""
    usual = [column.name for column in previous.columns] if previous else []
    spelling = {name.casefold(): name for name in usual} | {name: name for name in usual}
    named, seen = [], Counter[str]()
    for number, (column, text) in enumerate(zip(columns, names, strict=True), 1):
        name = " ".join(re.sub(r"^# ?(?=\w)", "", as_label(text)).split())[:400]
        name = name or ("value" if len(columns) == 1 else f"column {number}")
        name = spelling.get(name) or spelling.get(name.casefold(), name)
        seen[name] += 1
        while seen[name] > 1:
            name = f"{name} ({seen[name]})"
            seen[name] += 1
        if text or column.filled.any():
            named.append(Column(name, column.stored, column.typed))
    return named


def _check_overflow(table: Table, usual: list[int]) -> None:
    """A separator within a cell, as in 1,234, pushes the row's last cell past the header's end."""
    ends_in_text = not is_numeric(table.columns[-2])
    for index in np.flatnonzero(table.columns[-1].filled & table.columns[-2].filled)[:100]:
        cells = [column.text(index) for column in table.columns]
        is_data = usual[0] == TEXT or _kind(cells[0]) != TEXT
        is_split = re.search(r"(^|\t)\W?\d{1,3}\t\d{3}(\.\d+)?\t", "\t".join(cells))
        if is_data and (looks_like_number(cells[-1]) or (is_split and ends_in_text)):
            raise unreadable(
                f"Row {table.rows[index]} has more cells than the header has names: "
                f"{table.line(index)[:200]}. Name every column, and put quotes around a cell that "
                f"holds {table.origin.separator!r}."
            )
