"""The array types of the package, and how pydantic reads and documents them."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema


def as_floats(numbers: Any) -> NDArray[np.float64]:
    """The one array form that kernels are compiled for. `None` becomes NaN."""
    return np.array(numbers, dtype=np.float64, order="C")


def zero_gaps(numbers: Any) -> NDArray[np.float64]:
    """`np.nan_to_num` for NaN alone, which on short arrays is five times quicker."""
    return np.where(np.isnan(numbers), 0.0, numbers)


Floats = Annotated[
    NDArray[np.float64],
    GetPydanticSchema(
        lambda _, handler: core_schema.no_info_after_validator_function(
            as_floats, handler(Annotated[list[float | None], Field(fail_fast=True)])
        )
    ),
]
"""Contiguous, writable float64. NaN stands for a missing number, and is `null` in JSON."""

Number = Annotated[
    float,
    GetPydanticSchema(
        lambda _, handler: core_schema.no_info_after_validator_function(
            lambda number: np.nan if number is None else number, handler(float | None)
        )
    ),
]
"""A float that may be NaN, which is `null` in JSON."""

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def is_in_blocks(codes: Integers) -> bool:
    """Whether there are several labels, each in one unbroken run of rows."""
    return 0 < int(np.count_nonzero(np.diff(codes))) == len(np.unique(codes)) - 1


def paired(major: Integers, minor: Integers) -> Integers:
    """One key for two codes, in 32 bits if it fits: on millions of rows, memory is the cost."""
    count = int(minor.max()) + 1
    kind = np.int32 if (int(major.max()) + 2) * count < 2**31 else np.int64
    keys = np.multiply(major, count, dtype=kind)
    keys += minor
    return keys
