"""Shorthand for the reader's tests."""

import io

import numpy as np
import pytest

from app.errors import InvalidInput
from app.ingest.reader import read_series
from app.schemas.reading import ReadingOptions
from app.settings import Limits

LIMITS = Limits()
JAN = "2020-01-01"
BODY = "2020-01-01,1 | 2020-01-02,2 | 2020-01-03,3"
TWO = {"a": (JAN, "MS", [1, 2]), "b": (JAN, "MS", [3, 4])}


def read(content, limits=LIMITS, **options):
    """In text, a bar between spaces ends a line."""
    data = content if isinstance(content, bytes) else content.replace(" | ", "\n").encode()
    return read_series(io.BytesIO(data), ReadingOptions(**options), limits)


def plain(numbers):
    return [None if np.isnan(number) else number for number in numbers.tolist()]


def summary(content, **options):
    """By id: the first timestamp, the frequency and the values."""
    return {
        s.id: (s.timestamps(0, 1)[0], s.timeline.frequency, plain(s.values))
        if s.timeline
        else plain(s.values)
        for s in read(content, **options)[0]
    }


def refusal(content, **options):
    with pytest.raises(InvalidInput) as caught:
        read(content, **options)
    return caught.value


def rows(count, line):
    return " | ".join(line(n) for n in range(count))
