"""JSON and JSON Lines, and the replies of Prometheus."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from app.forecasting.series.series import quoted
from app.ingest.cells.table import Column, Table, unreadable
from app.ingest.formats.sizes import check_bytes, check_shape
from app.schemas.encoding import parsed_size
from app.settings import Limits

# Space, comment lines, and the fence of text that was copied from a page.
_BETWEEN = re.compile(r"(?:[\s\ufeff]++|(?://|```)[^\r\n]*+)*+")
_METRIC = "__name__"
JSON_START = re.compile(_BETWEEN.pattern + r'(\{\s*["}]|\[\s*([{\["\]]|-?[\d.]+\s*[,\]]|null))')


def read_json(data: bytes, limits: Limits) -> Table:
    check_bytes(parsed_size(data) + 48 * data.count(b","), limits)  # A number and its text.
    try:
        documents = list(_documents(data.decode()))
        match documents:
            case [{"data": {"resultType": "matrix", "result": list(results)}}]:
                return _prometheus(results, limits)
            case [document]:
                return Table.of(_columns(_table_in(document), limits), format="json")
        return Table.of(_columns(documents, limits), format="jsonl")
    except (ValueError, RecursionError) as error:
        raise unreadable(f"The file is not valid JSON: {error}. Correct it there.") from error


def columns_of_rows(rows: Sequence[Sequence[object]], limits: Limits) -> list[Column]:
    check_shape(len(rows), max(map(len, rows), default=0), limits)
    return [Column.of_values("", values) for values in zip_longest(*rows)]


def _columns(content: Any, limits: Limits) -> list[Column]:
    if isinstance(content, list) and all(isinstance(item, dict) for item in content):
        for at, record in enumerate(content):  # In place, since records are most of the memory.
            content[at] = dict(_flattened(record))
        names = list(dict.fromkeys(name for record in content for name in record))
        check_shape(len(content), len(names), limits)
        content = {name: [record.get(name) for record in content] for name in names}
    if isinstance(content, list):
        return columns_of_rows([row if isinstance(row, list) else [row] for row in content], limits)
    if any(isinstance(cell, list) for cell in content.get("values", [])[:1]):
        problem = "Expected a record for each row, but the file holds whole series."
        raise unreadable(f"{problem} Send it as the JSON body of the same call without /file.")
    check_shape(0, len(content), limits)
    return [Column.of_values(name, values) for name, values in content.items()]


def _prometheus(results: list[Any], limits: Limits) -> Table:
    """A range query's reply. An id is in Prometheus' notation, so no other series can change it."""
    labels = [dict(sorted(result.get("metric", {}).items())) for result in results]
    samples = [result.get("values", []) for result in results]
    names, counts = sorted({name for item in labels for name in item}), list(map(len, samples))
    check_shape(sum(counts), len(names) + 3, limits)
    check_bytes(sum(2 * len(str(item)) * n for item, n in zip(labels, counts, strict=True)), limits)
    by_series = {"(series)": [_prometheus_id(item) for item in labels]}
    by_series |= {name: [item.get(name, "") for item in labels] for name in names}
    rows = np.repeat(np.arange(len(results)), counts)
    columns = [Column.of_values(name, texts).take(rows) for name, texts in by_series.items()]
    times, values = zip(*chain(*samples), strict=True) if any(samples) else ((), ())
    columns += [Column.of_values("(time)", times), Column.of_values("(value)", values)]
    options = {"time_column": "(time)", "id_columns": ["(series)"], "value_columns": ["(value)"]}
    options |= {"attribute_columns": names or ["none"], "date_format": "epoch_s", "decimal": "."}
    return replace(Table.of(columns, format="json"), implied_options=options)


def _prometheus_id(labels: dict[str, str]) -> str:
    pairs = [f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in labels.items() if k != _METRIC]
    return labels.get(_METRIC, "") + f"{{{','.join(pairs)}}}" * bool(pairs) or "value"


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (between := _BETWEEN.match(text, end)) and between.end() < len(text):
        document, end = decoder.raw_decode(text, between.end())
        yield document


def _table_in(document: Any) -> Any:
    """A list of rows, or equally long lists by name, from whatever object wraps them."""
    if not isinstance(document, dict):  # Records may follow an object that describes them.
        return document[1] if list(map(type, document[:3])) == [dict, list] else document
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    if nested := {name: rows for name, rows in lists.items() if isinstance(rows[0], dict | list)}:
        rows = max(nested.values(), key=len)
        alike = [name for name in nested if set(_fields(nested[name][0])) == set(_fields(rows[0]))]
        if len(alike) > 1 and "columns" not in lists:  # A table for each series, under its name.
            return [{"series": name} | _fields(row) for name in alike for row in nested[name]]
        if "columns" not in lists or not all(isinstance(row, list) for row in rows):
            return rows
        # pandas keeps the names and the index apart from the rows.
        labelled = zip(lists.get("index", range(len(rows))), rows, strict=True)
        return [["index", *lists["columns"]], *([label, *row] for label, row in labelled)]
    if len({len(value) for value in lists.values()}) > 1:
        raise unreadable(f"The lists {quoted(list(lists)[:10])} differ in length. Even them out.")
    inner = {name: value for name, value in document.items() if isinstance(value, dict)}
    if lists or not inner:
        return lists or [document]
    first = next(iter(inner.values()))
    is_flat = not any(isinstance(c, dict | list) for part in inner.values() for c in part.values())
    if not (is_flat and all(value.keys() == first.keys() for value in inner.values())):
        return _table_in(max(inner.values(), key=lambda value: len(str(value))))
    # Cells by column and then by row, or the other way round. Rows have numbers or dates as keys.
    if all(key[:1].isdigit() for key in first):
        return {"index": list(first)} | {name: [c[k] for k in first] for name, c in inner.items()}
    return [{"index": key} | record for key, record in inner.items()]


def _fields(row: Any) -> dict[str, Any]:
    cells = enumerate(row if isinstance(row, list) else [row], 1)
    return row if isinstance(row, dict) else {f"column {number}": cell for number, cell in cells}


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
