"""`pc` on 20 million rows by 50 columns of Parquet (8 GB), read piece by piece and in memory."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet

import dagwright as dw

ROWS, COLUMNS, GROUP = 20_000_000, 50, 1_000_000
PROGRAM = """
import pathlib, sys, time, pyarrow.parquet, dagwright as dw
data = pathlib.Path(sys.argv[1])
dw.pc(next(pyarrow.parquet.ParquetFile(data).iter_batches(1000)))
start = time.perf_counter()
dw.pc(data).save(sys.argv[2])
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(f"{time.perf_counter() - start:.0f} s, and {int(peak) / 1e3:.0f} MB at the peak")
"""


def report(seeds):
    model = dw.simulate.linear(dw.simulate.random_dag(COLUMNS, seed=seeds[0]), 100, seed=seeds[0])
    mixing, rng = np.linalg.inv(np.eye(COLUMNS) - model.weights), np.random.default_rng(seeds[0])
    data, names = np.empty((COLUMNS, ROWS)), [f"x{column}" for column in range(COLUMNS)]
    for first in range(0, ROWS, GROUP):
        data[:, first : first + GROUP] = mixing.T @ rng.random((COLUMNS, GROUP))
    with tempfile.TemporaryDirectory() as folder:
        path, saved = Path(folder, "data.parquet"), Path(folder, "result.json")
        table = pyarrow.table(list(data), names)
        settings = {"compression": "none", "use_dictionary": False}
        pyarrow.parquet.write_table(table, path, row_group_size=GROUP, **settings)
        cost = subprocess.check_output([sys.executable, "-c", PROGRAM, path, saved], text=True)
        differences = dw.metrics.shd(dw.StructureOutput.load(saved), dw.pc(data.T))
    print(f"Piece by piece: {cost.strip()}. Edges unlike those in memory: {differences}.")
