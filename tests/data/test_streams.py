"""Data sets that count as too large to load, with the limits made tiny."""

import numpy as np
import pandas as pd
import pyarrow.dataset
import pytest

import dagwright as dw
from dagwright.cli import main
from dagwright.data.inputs import as_table


@pytest.fixture
def frame(monkeypatch):
    for name, size in (("MOST_LOADED", 1000), ("_PIECE", 5000), ("_SAMPLED", 12_000)):
        monkeypatch.setattr(f"dagwright.data.streams.{name}", size)
    dag = dw.simulate.random_dag(10, 2, seed=0)
    model = dw.simulate.domains(dag, 2000, 3, change="variance", seed=0)
    frame = pd.DataFrame(model.data + 1e9 * (np.arange(10) % 2), columns=list("abcdefghij"))
    return frame.assign(site=np.array(["x", "y", "z"])[model.env]).sample(frac=1, random_state=0)


@pytest.fixture(params=["path", "arrow", "dask"])
def streamed(request, tmp_path):
    def stream(frame):
        if request.param == "dask":
            return pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=5)
        frame.to_parquet(path := tmp_path / "data.parquet", row_group_size=1700)
        return path if request.param == "path" else pyarrow.dataset.dataset(path)

    return stream


def test_one_domain(frame, streamed):
    frame = frame.drop(columns="site")
    data = streamed(frame)
    assert as_table(data).rows is None
    assert as_table(data).correlation == pytest.approx(
        (frame - frame.mean()).corr().values, abs=1e-7
    )
    assert dw.pc(data).structure == dw.pc(frame).structure
    assert dw.discover(data).structure == dw.discover(frame).structure


@pytest.mark.parametrize("options", [{}, {"baseline": "x", "changes": "mean"}])
def test_several_domains(frame, streamed, options):
    ours, whole = (dw.fci_jci(d, "site", alpha=0.001, **options) for d in (streamed(frame), frame))
    assert ours.structure == whole.structure and ours.metadata == whole.metadata


def test_what_needs_the_rows_is_refused(frame, streamed):
    with pytest.raises(ValueError, match="must hold numbers; drop 'site'"):
        dw.pc(streamed(frame))
    with pytest.raises(ValueError, match="fisherz"):
        dw.fci_jci(streamed(frame), "site", indep_test="rcot")
    with pytest.raises(ValueError, match="read piece by piece"):
        dw.boss_fci(streamed(frame), env="site")
    with pytest.raises(ValueError, match="gaps or infinities in 'a'"):
        dw.fci_jci(streamed(frame.assign(a=frame["a"].where(frame["a"] < 3))), "site")
    with pytest.raises(ValueError, match="Constant: 'site'"):
        dw.pc(streamed(frame.assign(site=0.1)))


def test_a_small_data_set_is_loaded(frame, streamed):
    small = frame[:90].assign(a=frame["a"].where(frame["a"] < 1))
    assert dw.pc(streamed(small)).structure == dw.pc(small).structure


def test_the_command_line_reads_a_partitioned_folder(frame, tmp_path, capsys):
    frame.to_parquet(tmp_path / "sites", partition_cols=["site"])
    main(
        ["run", "fci_jci", str(tmp_path / "sites"), "--env", "site", "--drop", "a", "--alpha=1e-3"]
    )
    expected = dw.fci_jci(frame.drop(columns="a"), "site", alpha=1e-3)
    assert expected.structure.describe() in capsys.readouterr().out


def test_a_path_may_be_a_string(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "data.parquet")
    assert dw.fci_jci(str(path), "site").structure == dw.fci_jci(path, "site").structure
    frame.to_csv(other := tmp_path / "data.csv")
    with pytest.raises(ValueError, match="read_table"):
        dw.pc(str(other))
    with pytest.raises(TypeError, match="no such file"):
        dw.pc(str(tmp_path / "absent.parquet"))


def test_a_folder_whose_files_differ_in_columns_is_refused(frame, tmp_path):
    frame[["a", "b"]][:50].to_parquet(tmp_path / "first.parquet")
    frame[["a", "b", "c"]][50:100].to_parquet(tmp_path / "second.parquet")
    with pytest.raises(ValueError, match="only one of them has 'c'"):
        dw.pc(tmp_path)
