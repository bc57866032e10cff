"""The ways to compile a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from dagwright.runtime.cache import KernelCache
from dagwright.runtime.linking import LinkOnlyCompiler

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
# Compiled `int()` keeps a narrow type, and each type or constant compiles a step again.
widened = cast(Callable[[Any], int], np.int64)

# Reassociation lets sums vectorise. The flags that assume away NaN and infinity stay off.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}
_HELPER_OPTIONS = {**_OPTIONS, "pipeline_class": LinkOnlyCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(nogil=True, _nrt=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """Compile a helper into the kernels that call it; from Python it stays plain Python.

    A step cannot allocate or return an array. So it counts no references, and a call is cheap.
    """
    return cast(Function, register_jitable(_nrt=False, **_HELPER_OPTIONS)(function))


def specialise(
    generic: Callable[..., Any], kind: type, *, allocates: bool = False
) -> Callable[[Function], Function]:
    """Give compiled code the body of `generic` for a first argument of the NamedTuple `kind`."""

    def register(body: Function) -> Function:
        # The cache would miss a change to a body that lives anywhere else.
        if body is not generic and body.__module__ != kind.__module__:
            raise TypeError(f"specialise {kind.__name__} in {kind.__module__}, which defines it")

        @overload(generic, jit_options={"_nrt": allocates, **_HELPER_OPTIONS}, strict=False)
        def choose(*types: Any) -> Any:
            return body if getattr(types[0], "instance_class", None) is kind else None

        return body

    return register


def interpreted(function: Function) -> Function:
    """The plain Python function behind a kernel."""
    return cast(Function, getattr(function, "py_func", function))
