"""`cause_effect` and `anm` on simulated pairs, and on the Tübingen pairs (Mooij et al., 2016).

Each real pair is given in both column orders, and counts by the weight that its authors assign."""

import warnings
from pathlib import Path

import numpy as np

import dagwright as dw
from benchmarks.simulated_pairs import FAMILIES, simulated_pair

PAIRS = Path(__file__).parents[3] / "shared" / "data" / "pairs"
PER_FAMILY = 50
METHODS = (dw.cause_effect, dw.anm)


def real_pairs():
    """Each pair with its cause first, and its weight."""
    for number, cause, _, effect, _, weight in np.loadtxt(PAIRS / "pairmeta.txt"):
        columns = (int(cause) - 1, int(effect) - 1)
        yield np.loadtxt(PAIRS / f"pair.{int(number)}.txt", skiprows=1, usecols=columns), weight


def _row(name, trials):
    """`trials` holds the data, the position of the cause, and a weight."""
    cells, weights = [], np.array([weight for *_, weight in trials])
    for method in METHODS:
        found = [method(data, force=True).metadata for data, *_ in trials]
        right = np.array([m["cause"] == trial[1] for m, trial in zip(found, trials, strict=True)])
        decided = weights * [not m["forced"] for m in found]
        shares = weights @ right / weights.sum(), decided.sum() / weights.sum()
        cells += [f"{share:.1%}" for share in (*shares, decided @ right / decided.sum())]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def report(seeds):
    warnings.simplefilter("ignore", dw.AutocorrelationWarning)  # some pairs are time series
    heads = [f"`{m.__name__}` forced | decided | right if decided" for m in METHODS]
    print(f"| Pairs | {' | '.join(heads)} |\n|---|{'--:|' * 6}")
    for first, family in enumerate(FAMILIES):
        numbers = range(first, PER_FAMILY * len(FAMILIES), len(FAMILIES))
        _row(family, [(simulated_pair(s, k)[0], 0, 1.0) for s in seeds for k in numbers])
    if not PAIRS.exists():
        print("\nThe real pairs need ../shared/data/pairs.")
        return
    pairs = list(real_pairs())
    _row("Tübingen, cause first", [(data, 0, weight) for data, weight in pairs])
    _row("Tübingen, effect first", [(data[:, ::-1], 1, weight) for data, weight in pairs])
