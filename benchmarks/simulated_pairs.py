"""Pairs of a cause and its effect, in many families, with the blemishes of measured data."""

import numpy as np

CLEAN = ("clean linear", "clean additive", "clean varying spread")
FAMILIES = (*CLEAN, "additive", "varying spread", "multiplicative", "post-nonlinear", "general")
ROWS = (150, 300, 300, 600, 600, 1500, 4000)


def simulated_pair(seed, number):
    """The cause and the effect as two columns, and the name of the family."""
    rng = np.random.default_rng([seed, number])
    n, family = rng.choice(ROWS), FAMILIES[number % len(FAMILIES)]
    if family in CLEAN:
        return _clean_pair(n, family, rng), family
    cause = _cause(n, rng)
    signal, noise = _curve(cause, rng), _noise(n, rng) * np.exp(rng.uniform(np.log(0.15), 0.5))
    if rng.random() < 0.3:  # a hidden common cause
        hidden = rng.normal(size=n)
        cause = _unit(cause + rng.uniform(0.2, 0.6) * _curve(hidden, rng))
        signal = _curve(cause, rng) + rng.uniform(0.2, 0.6) * _curve(hidden, rng)
    if family == "additive":
        effect = signal + noise
    elif family == "varying spread":
        effect = signal + noise * np.exp(rng.uniform(0.2, 0.7) * _curve(cause, rng).clip(-3, 3))
    elif family == "multiplicative":
        level = signal - signal.min() + rng.uniform(0.1, 2)
        effect = level * np.exp(noise.clip(-5, 5) / level.mean())
    elif family == "post-nonlinear":
        effect = _monotone(_unit(signal + noise), rng)
    else:
        other = _unit(noise)
        effect = signal + noise.std() * (other + _curve(_unit(cause + other), rng)) / 1.5
    return np.column_stack([_measured(cause, rng), _measured(effect, rng)]), family


def _clean_pair(n, family, rng):
    """As in textbooks: the model holds exactly, and nothing is rounded or hidden."""
    cause, noise = (_noise if rng.random() < 0.5 else _cause)(n, rng), _noise(n, rng)
    if family == "clean linear":
        signal = cause
        noise = _unit(rng.choice([rng.uniform, rng.laplace, rng.exponential])(size=n))
    else:
        signal = _unit(cause ** rng.integers(2, 4)) if rng.random() < 0.2 else _curve(cause, rng)
    if family == "clean varying spread":
        noise = _unit(noise * (0.3 + np.abs(_curve(cause, rng) + rng.uniform(0, 2))))
    return np.column_stack([cause, signal + noise * rng.uniform(0.15, 1.2)])


def _cause(n, rng):
    kind = rng.integers(6)
    if kind == 0:
        return rng.normal(size=n)
    if kind == 1:
        return _unit(rng.uniform(size=n))
    if kind == 2:
        return _unit(rng.beta(*rng.uniform(0.8, 5, 2), n))
    if kind == 3:
        return _unit(rng.gamma(rng.uniform(1, 10), size=n))
    if kind == 4:
        return _unit(rng.lognormal(0, rng.uniform(0.1, 0.8), n))
    count = rng.integers(2, 5)
    part = rng.choice(count, n, p=rng.dirichlet(np.full(count, 3)))
    return _unit(rng.normal(rng.normal(0, 1.5, count)[part], rng.uniform(0.5, 1.2, count)[part]))


def _noise(n, rng):
    kind = rng.integers(6)
    if kind == 0:
        return _unit(rng.uniform(size=n))
    if kind == 1:
        return _unit(rng.standard_t(rng.uniform(3, 8), n))
    if kind == 2:
        return _unit(rng.gamma(rng.uniform(1, 8), size=n)) * rng.choice([-1, 1])
    return rng.normal(size=n)


def _curve(x, rng):
    """Mostly monotone, as natural laws are; else a smooth random function."""
    kind = rng.random()
    if kind < 0.2:
        return x * rng.choice([-1, 1])
    if kind < 0.75:
        return _monotone(x, rng)
    frequencies, phases = rng.normal(0, rng.uniform(0.4, 1.2), 12), rng.uniform(0, 2 * np.pi, 12)
    return _unit(np.cos(x[:, None] * frequencies + phases) @ rng.normal(size=12))


def _monotone(x, rng):
    kind, positive = rng.integers(4), x - x.min() + rng.uniform(0.1, 2)
    if kind == 0:
        bent = np.tanh(rng.uniform(0.4, 1.5) * (x - rng.uniform(-1, 1)))
    elif kind == 1:
        bent = np.exp(rng.choice([-1, 1]) * rng.uniform(0.2, 0.8) * x.clip(-5, 5))
    elif kind == 2:
        bent = positive ** rng.choice([-1, 0.01, 0.5, 2, 3])
    else:
        bent = np.logaddexp(0, rng.uniform(1, 3) * (x - rng.uniform(-1, 1)))
    return _unit(bent) * rng.choice([-1, 1])


def _measured(values, rng):
    values = _unit(values)
    if rng.random() < 0.3:
        values = values + rng.normal(0, rng.uniform(0.05, 0.3), len(values))
    if rng.random() < 0.1:  # stray values
        stray = rng.random(len(values)) < 0.005
        values = values + stray * rng.normal(0, rng.uniform(2, 6), len(values))
    if rng.random() < 0.1:  # a floor or a ceiling
        values = values * rng.choice([-1, 1])
        values = values.clip(np.quantile(values, rng.uniform(0.02, 0.25)))
    if rng.random() < 0.3:
        values = np.round(values / rng.uniform(0.02, 0.4))
    return values


def _unit(values):
    return (values - values.mean()) / values.std()
