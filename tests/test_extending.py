"""Follows the contributing page on a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import dagwright as dw

PAGE = Path(__file__).parents[1] / "docs" / "contributing.md"
STEP = re.compile(r"```py\n# (\S+)\n(.*?)```\s+Add `(.*?)` to `(\w+)` in `(.*?)`", re.DOTALL)


def test_a_test_a_score_and_a_method_take_one_file_and_one_line(tmp_path):
    package = shutil.copytree(Path(dw.__file__).parent, tmp_path / "dagwright")
    for file, code, line, name, home in STEP.findall(PAGE.read_text("utf8")):
        (package / file).write_text(code)
        listed = (package / home).read_text("utf8")
        (package / home).write_text(listed.replace(f"{name} = {{", f"{name} = {{{line}"), "utf8")
    a, b, noise = np.random.default_rng(0).laplace(size=(3, 500))
    rows = np.column_stack([a, b, a + b + noise])
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="a,b,c", comments="")
    for command in ("pc --indep-test kendall", "boss --score laplace", "rank_boss --seed 1"):
        run = [sys.executable, "-m", "dagwright", "run", *command.split(), "rows.csv", "--json"]
        printed = subprocess.check_output(run, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""})
        edges = dw.StructureOutput.from_json(printed).structure.oriented_edges()
        assert edges == [("a", "c", "directed"), ("b", "c", "directed")]
