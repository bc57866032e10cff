"""One type for the integers of compiled code."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

# Numba compiles a function again for each narrower type, and for each constant, that it is passed.
int64 = cast(Callable[[Any], int], np.int64)
