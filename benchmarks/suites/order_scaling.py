"""`boss(restarts=0)` on up to 10,000 variables of degree 2, with 2,000 rows.

Memory is the peak resident size of a fresh process that loads the data and searches. The exponent
is that of the time, against the row above."""

import math
import multiprocessing
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import dagwright as dw

SIZES = (2_500, 5_000, 10_000)


def _make(d, seed, path):
    model = dw.simulate.linear(dw.simulate.random_dag(d, 2, seed=seed), 2000, seed=seed)
    np.save(path, model.data)
    return model.cpdag.oriented_edges()


def _search(path):
    warnings.simplefilter("ignore")
    data = np.load(path)
    dw.boss(data[:, :50], restarts=0)  # loads the compiled code
    start, cpu = time.perf_counter(), time.process_time()
    out = dw.boss(data, restarts=0)
    seconds = time.perf_counter() - start, time.process_time() - cpu
    return (
        *seconds,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        out.structure.oriented_edges(),
    )


def _apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def report(seeds):
    print("| Variables | Seconds | CPU seconds | Exponent | Peak GB | Errors |")
    print("|--:|--:|--:|--:|--:|--:|")
    before = None
    for d in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "data.npy")
            truth = _apart(_make, d, seeds[0], path)
            seconds, cpu, kilobytes, found = _apart(_search, path)
        errors = len({frozenset(edge[:2]) for edge in set(truth) ^ set(found)})
        exponent = f"{math.log(seconds / before[1], d / before[0]):.2f}" if before else ""
        cells = f"{seconds:.1f} | {cpu:.1f} | {exponent} | {kilobytes / 2**20:.2f} | {errors}"
        print(f"| {d} | {cells} |", flush=True)
        before = d, seconds
