"""`read_table` beside PyArrow's `read_csv`, on CSV files of 1 GB with 50 columns.

Each reader runs in a fresh process, with its imports done. Memory is the peak of the whole process,
as a multiple of the file's size. Ours ends in a DataFrame, and PyArrow's in an Arrow table."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

SIZE = 10**9
READERS = {"dagwright": "dagwright.io.read_table", "pyarrow": "pyarrow.csv.read_csv"}
MEASURE = """
import resource, sys, time, dagwright.io, pandas, pyarrow.csv
start = time.perf_counter()
{}(sys.argv[1])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


def tables(seed):
    random = np.random.default_rng(seed)
    numbers = pd.DataFrame(random.normal(size=(5000, 50))).add_prefix("x")
    yield "17 digits", numbers
    yield "4 decimals", numbers.round(4)
    sites = {f"x{k}": random.choice(["north", "south", "east"], 5000) for k in range(5)}
    yield "6 decimals, gaps, 5 text columns", numbers.round(6).mask(numbers > 2).assign(**sites)


def write(table, path):
    header, body = table.to_csv(index=False).encode().split(b"\n", 1)
    with path.open("wb") as file:
        file.writelines([header, b"\n", *[body] * (SIZE // len(body))])


def report(seeds):
    print("| File | Package | Seconds | Times PyArrow | Memory |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables(seeds[0]):
            write(table, path := Path(folder, "table.csv"))
            measured = {}
            for package, reader in READERS.items():
                command = [sys.executable, "-c", MEASURE.format(reader), path]
                measured[package] = list(map(float, subprocess.check_output(command).split()))
            for package, (seconds, peak) in measured.items():
                ratio = seconds / measured["pyarrow"][0]
                print(f"| {name} | {package} | {seconds:.2f} | {ratio:.2f} | {peak / SIZE:.2f} |")
