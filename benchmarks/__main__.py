"""`python -m benchmarks [SUITE ...]`: time, memory and errors, for Dagwright and its peers."""

import argparse
import pkgutil
from importlib import import_module

from benchmarks import suites
from benchmarks.harness import Settings, compare

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(names)}; default all"
)
parser.add_argument("--only", default="", help="a pattern that a case's name must hold")
parser.add_argument("--seeds", type=int, default=3, help="data sets for each case")
parser.add_argument("--first-seed", type=int, default=1000, help="defaults were set below 1000")
parser.add_argument("--patience", type=float, default=300, help="seconds for one call")
parser.add_argument("--no-memory", action="store_true", help="skip the slow, traced run")
options = parser.parse_args()
if unknown := set(options.suites) - set(names):
    parser.error(f"unknown suites: {', '.join(sorted(unknown))}")

seeds = range(options.first_seed, options.first_seed + options.seeds)
settings = Settings(seeds, not options.no_memory, options.patience, options.only)
for name in options.suites or names:
    suite = import_module(f"benchmarks.suites.{name}")
    print(f"\n## {name}\n\n{suite.__doc__}\n")
    if hasattr(suite, "report"):
        suite.report(seeds)
    elif hasattr(suite, "sweep"):
        suite.sweep(settings)
    else:
        compare(suite.cases(), settings)
