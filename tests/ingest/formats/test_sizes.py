"""Whatever its layout, a file is refused if it would take more memory than the limit."""

import io
import tracemalloc

import pandas as pd
import pyarrow as pa
import pytest

from app.errors import LimitExceeded
from app.ingest.reader import read_observations
from app.schemas.reading import ReadingOptions
from app.settings import Limits
from tests.ingest.reading import LIMITS

DAYS, SERIES = pd.date_range("2000-01-01", periods=200, name="date"), 1_000
WHOLE = pd.DataFrame(1, DAYS, pd.Index([f"s{n}" for n in range(SERIES)], name="id"), "Int8")
FRAMES = {
    "columns": lambda: WHOLE,
    "columns, newest first": lambda: WHOLE[::-1],
    "columns, with a row twice": lambda: pd.concat([WHOLE, WHOLE[-1:]]),
    "columns, with every row twice": lambda: pd.concat([WHOLE, WHOLE]),
    "across": lambda: WHOLE.T,
    "across, newest first": lambda: WHOLE[::-1].T,
    "across, with a row twice": lambda: pd.concat([WHOLE.T, WHOLE.T[-1:]]),
    "across, with every row twice": lambda: pd.concat([WHOLE.T, WHOLE.T]),
}


def read_later(data, limits=LIMITS):
    """Later files take the most memory."""
    return read_observations(io.BytesIO(data), ReadingOptions(), None, None, limits)


@pytest.mark.parametrize("layout", FRAMES)
def test_the_estimate_is_no_less_than_the_arrays_that_reading_takes(layout):
    data = FRAMES[layout]().to_csv().encode()
    read_later(b"date,v\n2020-01-01,1")  # Loads what is loaded on use.
    tracemalloc.start()
    try:
        read_later(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    with pytest.raises(LimitExceeded, match="FORECASTD_MAX_UNPACKED_BYTES"):
        read_later(data, Limits(max_unpacked_bytes=peak))


def test_a_lack_of_memory_is_not_blamed_on_the_file(monkeypatch):
    def fail(*_, **__):
        raise pa.ArrowMemoryError

    monkeypatch.setattr("pyarrow.csv.read_csv", fail)
    with pytest.raises(MemoryError):
        read_later(b"v\n1\n2\n3")
