"""A test that the user wrote."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from dagwright.citests.interface import PythonTest
from dagwright.data.table import Table
from dagwright.runtime.jit import Array

UserFunction = Callable[[Array, int, int, tuple[int, ...]], Any]
_SMALLEST_P = 5e-324


class UserTest(PythonTest):
    """Calls `function(data, x, y, given)` for a p-value, with columns by position."""

    threads = 1  # nothing says that the function is safe to call from several

    def __init__(self, table: Table, function: UserFunction) -> None:
        super().__init__(table)
        self._function = function
        self._values = table.values.view()
        self._values.flags.writeable = False

    def strengths(
        self, x: int, targets: list[int], given: tuple[int, ...], rows_read: Array
    ) -> list[float]:
        return [self._strength(x, y, given) for y in targets]

    def _strength(self, x: int, y: int, given: tuple[int, ...]) -> float:
        answer = self._function(self._values, x, y, given)
        p = getattr(answer, "p_value", answer)
        if not isinstance(p, Real) or isinstance(p, bool) or not 0 <= float(p) <= 1:
            raise ValueError(
                f"indep_test must return a p-value from 0 to 1; got {answer!r} for "
                f"{self.table.listing([x, y])} given [{self.table.listing(given)}]"
            )
        return -2 * math.log(max(float(p), _SMALLEST_P))
