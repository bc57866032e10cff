"""Runs the manual's examples, one page at a time."""

import re
from pathlib import Path

import pytest
from cases import real_data

import dagwright as dw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf8"), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    namespace = {}
    for example in examples(page):
        if "data/" in example and not Path("data").exists():
            Path("data").symlink_to(real_data(""))
        exec(compile(example, page.name, "exec"), namespace)


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text("utf8")
    assert [name for name in dir(dw) if not re.search(rf"`(dw\.)?{name}\b", reference)] == []
