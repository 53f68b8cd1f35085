"""Parquet files and Arrow tables, whose columns have names and types."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.ingest.cells.table import Column, Table
from app.ingest.formats.sizes import check_bytes, check_shape
from app.schemas.reading import Format
from app.settings import Limits


def read_parquet(data: bytes, limits: Limits) -> Table:
    metadata = pq.read_metadata(pa.BufferReader(data))
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    check_shape(sum(group.num_rows for group in groups), metadata.num_columns, limits)
    check_bytes(sum(group.total_byte_size for group in groups), limits)
    names = [field.name for field in metadata.schema.to_arrow_schema() if _is_data(field)]
    # Texts stay in their dictionaries until it is known what they come to when spelt out.
    table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=names).read(names)
    table.validate(full=True)
    texts = (c for cells in table.columns for c in cells.chunks if pa.types.is_dictionary(c.type))
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in texts)
    check_bytes(2 * sum(pc.sum(each, min_count=0).as_py() for each in lengths), limits)
    return read_arrow(table, "parquet", limits)


def read_arrow(table: Any, kind: Format, limits: Limits) -> Table:
    check_shape(table.num_rows, table.num_columns, limits)
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    dtypes = {column.get("field_name"): str(column.get("numpy_type")) for column in described}
    fields = zip(table.schema, table.columns, strict=True)
    columns = [_column(f.name, cells, dtypes.get(f.name, "")) for f, cells in fields if _is_data(f)]
    zone = next((t.tz for t in table.schema.types if pa.types.is_timestamp(t) and t.tz), None)
    return replace(Table.of(columns, format=kind), implied_options={"timezone": zone})


def _is_data(field: Any) -> bool:
    is_row_number = field.name.startswith("__index_level_") and pa.types.is_integer(field.type)
    return not (is_row_number or pa.types.is_nested(field.type))


def _column(name: str, cells: Any, pandas_type: str) -> Column:
    if pandas_type.startswith("period["):  # Stored as counts, which would pass for serial dates.
        return Column(name, pa.array(pd.PeriodDtype(pandas_type).__from_arrow__(cells).start_time))
    kind = str(cells.type)
    typed = np.ones(len(cells), bool) if re.match("u?int|double|float|half|dec", kind) else None
    # Short floats and decimals go by their text, so that 1.1 does not become 1.10000002.
    if re.match("u?int|double|date|timestamp", kind):
        cells[:1].cast(pa.string())  # An unknown zone fails here, and not when text is asked for.
        return Column(name, cells.combine_chunks(), typed)
    return Column.of_texts(name, cells.cast(pa.string()), typed)
