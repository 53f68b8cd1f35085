"""How kernels are compiled, and the clock that lets them stop on time."""

import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Unrolling loops of unknown length adds a third to the time to compile, and gains nothing here.
llvmlite.binding.set_option("forecastd", "-unroll-runtime=false")

# No flag here assumes that NaN and infinity are absent: NaN marks gaps and failed evaluations.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_COUNTED, UNCOUNTED = _OPTIONS | {"_nrt": True}, _OPTIONS | {"_nrt": False}


def _cached(dispatcher: Any) -> Any:
    dispatcher._cache = KernelCache(dispatcher.py_func)  # As `cache=True` does with Numba's own.
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls and that releases the GIL."""
    return cast(Function, _cached(numba.njit(nogil=True, **_COUNTED)(function)))


def brief(function: Function) -> Function:
    """Compile a function so quick that handing the GIL over would cost more than it saves."""
    return cast(Function, _cached(numba.njit(**_COUNTED)(function)))


def inner(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.extending.register_jitable(**_COUNTED)(function))


def in_place(function: Function) -> Function:
    """As `inner`, for a function that neither makes an array nor is handed a new one back.

    It need not count references to arrays, which in a small model costs more than the arithmetic.
    """
    return cast(Function, numba.extending.register_jitable(**UNCOUNTED)(function))


def reordered(function: Function) -> Function:
    """As `in_place`, and free to add up in any order, which lets a sum use SIMD."""
    options = UNCOUNTED | {"fastmath": {"contract", "reassoc"}}
    return cast(Function, numba.extending.register_jitable(**options)(function))


_clock_gettime = numba.types.ExternalFunction(
    "clock_gettime", numba.int32(numba.int32, numba.types.voidptr)
)
# The clock of `time.monotonic()`. On macOS, CLOCK_MONOTONIC is another that runs on during sleep.
_MONOTONIC = getattr(time, "CLOCK_UPTIME_RAW", time.CLOCK_MONOTONIC)


@inner
def is_past(deadline: Floats) -> bool:
    """Whether `time.monotonic()` has passed `deadline[0]`, which another thread may lower."""
    now = np.empty(2, np.int64)
    _clock_gettime(_MONOTONIC, now.ctypes)
    return bool(now[0] + 1e-9 * now[1] > deadline[0])
