"""Where compiled kernels are kept between starts.

Numba's own cache needs a folder that it can write to, even to read, and fails without one. This
one reads what `forecastd compile` left in a read-only install, and saves wherever it can.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.misc.appdirs import AppDirs

_KERNELS = Path(__file__).parent


@cache
def _stamp(source: Path) -> str:
    """A digest of a kernel module and of those that it imports, directly or not.

    Numba checks only a function's own file, so it would keep a kernel whose callee has changed.
    """
    text = source.read_text(encoding="utf-8")
    imports = re.findall(r"^from app\.forecasting\.kernels(?:\.| import )(\w+)", text, re.MULTILINE)
    stamps = (_stamp(_KERNELS / f"{name}.py") for name in imports)
    return hashlib.sha256("".join([text, *stamps]).encode()).hexdigest()[:16]


def _folders(source: Path) -> list[Path]:
    """NUMBA_CACHE_DIR or else beside the sources, and then the user's cache folder."""
    shared = f"forecastd-{_stamp(source)}"  # By all installations with the same kernels.
    chosen, users = numba.config.CACHE_DIR, AppDirs("numba", appauthor=False).user_cache_dir
    return [Path(chosen, shared) if chosen else source.parent / "__pycache__", Path(users, shared)]


def _cache_in(folder: Path, source: Path, function: Callable[..., Any]) -> Any:
    class Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
        @classmethod
        def from_function(cls, *arguments: Any) -> "Locator":
            return cls(*arguments)  # Without the check that the folder can be written to.

        def get_cache_path(self) -> str:
            return str(folder)

        def get_source_stamp(self) -> str:
            return _stamp(source)

    class Implementation(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):  # type: ignore[misc]
        _impl_class = Implementation

    return Cache(function)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(function.__code__.co_filename)
        self._caches = [_cache_in(folder, source, function) for folder in _folders(source)]

    def load_overload(self, signature: Any, context: Any) -> Any:
        for each in self._caches:
            with suppress(OSError):
                if (compiled := each.load_overload(signature, context)) is not None:
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        for each in self._caches:
            with suppress(OSError):
                each.save_overload(signature, compiled)
                return
