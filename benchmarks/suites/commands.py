"""Every subcommand, from a file to its answer, in a process of its own.

The first run has an empty cache, and so compiles. The small table has 500 rows of 10 columns, and
the large one 20,000 rows of 200, or as many columns as the method takes. Memory is the whole
process's."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import dagwright as dw
from benchmarks.shapes import DOMAINS, MAX_LAG, MOST_VARIABLES, SERIES, Shape, problem
from dagwright.methods import METHODS

ON_GRAPHS = [
    "show cpdag.txt --out graph.svg",
    "show cpdag.txt --report graph.html",
    "explain dag.txt {cause} {outcome}",
    "check table.csv",
    "check table.csv --graph cpdag.txt",
    "effect table.csv dag.txt {cause} {outcome}",
    "adjustment-set dag.txt {cause} {outcome}",
    "markov-blanket table.csv {cause}",
    "root-causes table.csv incident.csv --graph dag.txt",
    "plan-experiments cpdag.txt",
    "count-dags cpdag.txt",
    "dags cpdag.txt",
    "sample-dags cpdag.txt",
    "narrow dag.txt --intervene {cause}",
    "equivalent dag.txt cpdag.txt",
    "adjustment-distance cpdag.txt dag.txt",
]


def _write_table(folder, given):
    table = pd.DataFrame(given.data).add_prefix("x")
    table.assign(**({"env": given.options["env"]} if "env" in given.options else {})).to_csv(
        folder / "table.csv", index=False, float_format="%.6g"
    )
    return table


def _method_command(method, folder, shape, seed):
    shape = Shape(min(shape.variables, MOST_VARIABLES.get(method, shape.variables)), shape.rows)
    _write_table(folder, given := problem(method, shape, seed))
    options = ["--max-lag", str(MAX_LAG)] * (method in SERIES)
    options += ["--env", "env"] * (method in DOMAINS)
    for domain, targets in given.options.get("targets", {}).items():
        options += ["--targets", f"{domain}=" + ",".join(f"x{target}" for target in targets)]
    return ["run", method, "table.csv", *options]


def _graph_command(text, folder, shape, seed):
    table = _write_table(folder, given := problem("discover", shape, seed))
    (table[:5] + 3).to_csv(folder / "incident.csv", index=False)
    for kind in ("dag", "cpdag"):
        marks = getattr(given.model, kind).marks
        graph = dw.GraphStructure.from_numpy(marks, kind=kind, labels=table.columns)
        dw.io.write_graph(graph, folder / f"{kind}.txt")
    cause, outcome = table.columns[list(given.far_pair)]
    return text.format(cause=cause, outcome=outcome).split()


# A child's peak starts at its parent's size, so a small process stands between the two.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _run(arguments, folder):
    """Seconds, and peak megabytes."""
    command = [sys.executable, "-S", "-c", _PEAK_OF_CHILD, sys.executable, "-m", "dagwright"]
    cache, start = {"XDG_CACHE_HOME": str(folder / "cache")}, time.perf_counter()
    peak = subprocess.check_output([*command, *arguments], cwd=folder, env=os.environ | cache)
    return time.perf_counter() - start, int(peak) / 1e3


def sweep(settings):
    print("| Command | First run, s | Small, s | Large, s | Large, MB |\n|---|--:|--:|--:|--:|")
    entries = [(method, _method_command) for method in METHODS]
    for name, prepare in entries + [(text, _graph_command) for text in ON_GRAPHS]:
        if not settings.wants(name):
            continue
        with tempfile.TemporaryDirectory() as place:
            folder = Path(place)
            arguments = prepare(name, folder, Shape(10, 500), settings.seeds[0])
            first, small = (_run(arguments, folder)[0] for _ in range(2))
            arguments = prepare(name, folder, Shape(200, 20_000), settings.seeds[0])
            large, peak = min(_run(arguments, folder) for _ in range(2))
        print(f"| {name} | {first:.0f} | {small:.1f} | {large:.1f} | {peak:.0f} |", flush=True)
