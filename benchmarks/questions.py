"""Tables whose first two columns are independent given the others, unless there is an `effect`.

Each maker is called as `make(rng, size, effect)`, where `size` counts the given columns. It
returns the table and the positions of its categories.
"""

import numpy as np

CURVES = (np.sin, np.tanh, np.square, np.abs)


def _table(x, y, given, rng, gaps=0.0):
    columns = [x, y, *given]
    values = np.array(columns, float).T
    values[rng.random(values.shape) < gaps] = np.nan
    return values, [c for c, column in enumerate(columns) if column.dtype.kind == "i"]


def _category(rng, n, levels, causes, skew=0.0):
    """Chances that differ in each stratum of the causes. Level k is about k ** -skew as common."""
    stratum = np.zeros(n, int)
    for cause in causes:
        stratum = stratum * (cause.max() + 1) + cause
    common = np.arange(1.0, levels + 1) ** -skew
    chances = rng.dirichlet(3 * levels * common / common.sum(), stratum.max() + 1)
    return chances.cumsum().searchsorted(stratum + rng.random(n)) % levels


def _sum_of_effects(rng, n, given, curved=False):
    total = np.zeros(n)
    for z in given:
        if z.dtype.kind == "i":
            effect = rng.normal(size=z.max() + 1)[z]
        else:
            effect = CURVES[rng.integers(len(CURVES))](z) if curved else z
        total += rng.uniform(0.5, 1) * effect / len(given) ** 0.5
    return total


def numbers(n, curved=False, gaps=0.0):
    def make(rng, size, effect):
        given = rng.normal(size=(size, n))
        x, y, noise = *(_sum_of_effects(rng, n, given, curved) for _ in "xy"), rng.normal(size=n)
        y += effect * 0.25 * (noise**2 if curved else noise) + rng.normal(size=n)
        return _table(x + noise, y, given, rng, gaps)

    return make


def domains(n):
    """y says which of three domains a row is from. It shifts the given columns."""

    def make(rng, size, effect):
        y = rng.integers(3, size=n)
        given = rng.normal(size=(size, n)) + rng.normal(size=(size, 3))[:, y] / 2
        x = _sum_of_effects(rng, n, given) + rng.normal(size=n) + effect * 0.5 * (y == 1)
        return _table(x, y, given, rng)

    return make


def categories(n, levels, given_levels=2, skew=0.0, gaps=0.0, copied=0.2):
    """With an effect, y copies x in the share `copied` of the rows."""

    def make(rng, size, effect):
        given = rng.integers(given_levels, size=(size, n))
        x, y = (_category(rng, n, levels, given, skew) for _ in "xy")
        y = np.where(rng.random(n) < effect * copied, x, y)
        return _table(x, y, given, rng, gaps)

    return make


def mixed(n, x_levels, y_levels, skew=0.0, gaps=0.0, strength=0.4):
    """0 levels stand for a number. Given columns are numbers and yes-or-no categories in turn.

    Categories come first in the causal order, as the conditional Gaussian model has it.
    """

    def make(rng, size, effect):
        given = [rng.integers(2, size=n) if k % 2 else rng.normal(size=n) for k in range(size)]
        x, y = (
            _category(rng, n, levels, given[1:2], skew)
            if levels
            else _sum_of_effects(rng, n, given) + rng.normal(size=n)
            for levels in (x_levels, y_levels)
        )
        if y_levels:
            y = np.where(rng.random(n) < effect * strength / 2, x, y)
        else:
            y = y + effect * strength * (x % 2 if x_levels else x / 2)
        return _table(x, y, given, rng, gaps)

    return make


def graded(n, levels):
    """Two categories that are cut from numbers, which the given numbers cause."""

    def make(rng, size, effect):
        x, y, *given = numbers(n)(rng, size, effect)[0].T
        x, y = (column.argsort().argsort() * levels // n for column in (x, y))
        return _table(x, y, given, rng)

    return make
