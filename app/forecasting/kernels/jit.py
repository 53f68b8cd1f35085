"""How kernels are compiled and cached, and the clock that lets them stop on time."""

import hashlib
import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numpy as np
from numba.core import caching

from app.forecasting.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])

_FOLDER = Path(__file__).parent


@cache
def _stamp(source: Path) -> str:
    """A digest of a kernel module and of those that it imports, directly or not.

    Numba checks only a function's own file, so it would keep a kernel whose callee has changed.
    """
    text = source.read_text(encoding="utf-8")
    imports = re.findall(r"^from app\.forecasting\.kernels(?:\.| import )(\w+)", text, re.MULTILINE)
    stamps = (_stamp(_FOLDER / f"{name}.py") for name in imports)
    return hashlib.sha256("".join([text, *stamps]).encode()).hexdigest()[:16]


class _StampedBySources:
    _py_file: str

    def get_source_stamp(self) -> str:
        return _stamp(Path(self._py_file))


class _ChosenFolder(_StampedBySources, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    @classmethod
    def get_suitable_cache_subpath(cls, source_file: str) -> str:
        """Installations with the same kernels share what is in NUMBA_CACHE_DIR."""
        return f"forecastd-{_stamp(Path(source_file))}"


class _BesideSources(_StampedBySources, caching.InTreeCacheLocator):  # type: ignore[misc]
    pass


class _UserFolder(_StampedBySources, caching.UserWideCacheLocator):  # type: ignore[misc]
    pass


numba.config.CACHE_LOCATOR_CLASSES = ",".join(
    f"{__name__}.{locator.__name__}" for locator in (_ChosenFolder, _BesideSources, _UserFolder)
)

# Unrolling loops of unknown length adds a third to the time to compile, and gains nothing here.
llvmlite.binding.set_option("forecastd", "-unroll-runtime=false")

# No flag here assumes that NaN and infinity are absent: NaN marks gaps and failed evaluations.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_COUNTED, UNCOUNTED = _OPTIONS | {"_nrt": True}, _OPTIONS | {"_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls and that releases the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_COUNTED)(function))


def brief(function: Function) -> Function:
    """Compile a function so quick that handing the GIL over would cost more than it saves."""
    return cast(Function, numba.njit(cache=True, **_COUNTED)(function))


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
