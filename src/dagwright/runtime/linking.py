"""Compiles a helper only as far as its callers need.

Numba optimises every function and turns it into machine code, and then does both again within each
caller. Helpers are never called on their own, so leaving that to the kernel saves 40% of the time.
"""

from typing import Any

from numba.core import codegen, compiler


class _NoEngine:
    """The helper has no address at which to store its environment."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def set_env(self, *_: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return _NoEngine(self._codegen)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class LinkOnlyCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
