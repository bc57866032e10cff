"""A clock that stands still while code compiles, so that a first run gets its whole time limit."""

import time
from typing import Any

from numba.core import event


class _Clock(event.Listener):
    """Numba compiles one function at a time, though one may start another."""

    _depth, _paused_at, _paused_for = 0, 0.0, 0.0

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._paused_at = time.monotonic()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        if self._depth == 1:
            self._paused_for += time.monotonic() - self._paused_at
        self._depth = max(self._depth - 1, 0)

    def now(self) -> float:
        return (self._paused_at if self._depth else time.monotonic()) - self._paused_for


_CLOCK = _Clock()
event.register("numba:compile", _CLOCK)
now = _CLOCK.now
