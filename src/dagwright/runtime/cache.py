"""The on-disk cache of compiled code.

Numba's own cache goes stale when a callee in another file changes, and two processes that save
at once can swap each other's machine code. Here each compiled signature has a file of its own,
named by a hash of every source that can reach its code, so neither can happen.
"""

import hashlib
import logging
import os
import pickle
import re
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (dagwright[\w.]*) import", re.MULTILINE)


class KernelCache(caching.NullCache):
    """Skipped, not fatal, where the folder cannot be read or written."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that loading needs; a full refresh takes 0.3 s
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            saved = pickle.loads(self._file(signature, context.codegen()).read_bytes())
            return compiler.CompileResult._rebuild(context, *saved)
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        with suppress(OSError):
            file = self._file(signature, compiled.codegen)
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_name(uuid.uuid4().hex)
            draft.write_bytes(serialize.dumps(compiled._reduce()))
            draft.replace(file)

    def _file(self, signature: Any, codegen: Any) -> Path:
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        kinds = list(_named_tuples(signature))
        machine = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        digest = hashlib.sha256(repr((name, signature, kinds, machine)).encode())
        for path in _sources([self._function.__module__, *(kind.__module__ for kind in kinds)]):
            digest.update(_read(path)[0])
        home = os.environ.get("XDG_CACHE_HOME") or platformdirs.user_cache_dir()
        return Path(home, "dagwright", f"{self._function.__name__}-{digest.hexdigest()[:24]}")


def _named_tuples(types: Iterable[Any]) -> Iterator[type]:
    """The classes among the arguments. Their files hold the code that is specialised for them."""
    for type_ in types:
        if isinstance(type_, numba.types.BaseNamedTuple):
            yield type_.instance_class
        if isinstance(type_, numba.types.BaseTuple):
            yield from _named_tuples(type_.types)


def _sources(modules: list[str]) -> list[Path]:
    """The files of these modules, and of all of ours that they import, directly or not."""
    found = list(dict.fromkeys(Path(str(sys.modules[module].__file__)) for module in modules))
    for path in found:
        found += [imported for imported in _read(path)[1] if imported not in found]
    return found


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A file's hash, and the files that it imports. A package stands for all of its files."""
    source, imported = path.read_bytes(), []
    for module in _IMPORT.findall(source):
        place = _ROOT.joinpath(*module.decode().split("."))
        imported += sorted(place.glob("*.py")) if place.is_dir() else [place.with_suffix(".py")]
    return hashlib.sha256(source).digest(), list(dict.fromkeys(imported))


@cache
def _announce_compiling() -> None:
    logging.getLogger("dagwright").info("Compiling for this machine. This happens once.")
