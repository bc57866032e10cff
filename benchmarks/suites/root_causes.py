"""How often the true root cause is ranked first, and in the top three.

Each seed gives 30 simulated incidents of each kind; see `benchmarks/incidents.py`. PetShop is read
from `../shared/data/petshop`, if it is there."""

from functools import partial
from pathlib import Path

import dagwright as dw
from benchmarks import incidents

PETSHOP = Path(__file__).parents[3] / "shared" / "data" / "petshop"
SYSTEMS = {
    "linear, shift of 4, 5 rows": partial(incidents.linear, shift=4),
    "linear, noise times 5, 5 rows": partial(incidents.linear, spread=5),
    "linear, noise times 2, 200 rows": partial(incidents.linear, spread=2, rows=200),
    "linear, larger decoy elsewhere": partial(incidents.linear, shift=5, decoy="elsewhere"),
    "linear, larger decoy upstream": partial(incidents.linear, shift=8, decoy="upstream"),
    "services: skewed, queues, gaps": incidents.services,
}
RANKINGS = {
    "root_causes": lambda case: dw.root_causes(*case[:4]).variable.tolist(),
    "root_causes, graph learned": lambda case: dw.root_causes(*case[:3]).variable.tolist(),
    "z-score": incidents.by_z_score,
    "walk": incidents.by_walking,
}


def report(seeds):
    print(f"| Incidents | Count | {' | '.join(RANKINGS)} |\n|---|--:|{'--:|' * len(RANKINGS)}")
    draws = range(seeds[0], seeds[0] + 30 * len(seeds))
    groups = {name: list(map(make, draws)) for name, make in SYSTEMS.items()}
    if PETSHOP.exists():
        groups["PetShop"] = list(incidents.petshop(PETSHOP))
    for name, cases in groups.items():
        cells = []
        for rank in RANKINGS.values():
            tops = [(case.cause, rank(case)[:3]) for case in cases]
            first = sum(cause == top[0] for cause, top in tops)
            cells.append(f"{first} / {sum(cause in top for cause, top in tops)}")
        print(f"| {name} | {len(cases)} | {' | '.join(cells)} |", flush=True)
