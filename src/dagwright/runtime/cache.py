"""The on-disk cache of compiled code.

Numba's own cache goes stale when a callee in another file changes, and two processes that save
at once can swap each other's machine code. This one lives in a folder named by a hash of all
compiled sources, and saves under a lock.
"""

import hashlib
import logging
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching

_PACKAGE = Path(__file__).parent.parent


@cache
def folder() -> Path:
    """Where this version of the compiled sources keeps its machine code."""
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "runtime" or b"dagwright.runtime.jit" in source:
            digest.update(source)
    home = os.environ.get("XDG_CACHE_HOME") or platformdirs.user_cache_dir()
    return Path(home, "dagwright", digest.hexdigest()[:16])


class _Locator(caching._CacheLocator):
    def __init__(self, function: Any, file: str) -> None:
        self._py_file = file
        self._function = function

    def get_cache_path(self) -> str:
        return str(folder() / self._function.__module__)

    def get_source_stamp(self) -> str:
        return folder().name

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls(function, file)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


@cache
def _announce_compiling() -> None:
    logging.getLogger("dagwright").info("Compiling for this machine. This happens once.")


class KernelCache(caching.FunctionCache):
    """A cache that is skipped, not fatal, where the folder cannot be read or written."""

    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            if (compiled := super().load_overload(signature, context)) is not None:
                return compiled
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from filelock import FileLock  # slow to import, and needed only after compiling

        with suppress(OSError):
            folder().mkdir(parents=True, exist_ok=True)
            with FileLock(folder() / "lock"):
                super().save_overload(signature, compiled)
