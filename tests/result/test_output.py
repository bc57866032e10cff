import json
import pickle
from pathlib import Path

import pytest
from cases import sprinkler_data

import dagwright as dw


@pytest.fixture(scope="module")
def result():
    data = sprinkler_data().rename(columns={"A": '温度 "a"'})
    data.loc[500:, "B"] += 2
    return dw.fci_jci(data, data.index >= 500, collider_rule="majority")


def test_a_saved_result_comes_back_whole(result, tmp_path):
    result.save(tmp_path / "out.json")
    for copy in (
        dw.StructureOutput.load(tmp_path / "out.json"),
        pickle.loads(pickle.dumps(result)),
    ):
        assert copy.structure == result.structure and copy.metadata == result.metadata
        assert copy.edges.equals(result.edges) and copy.changes.equals(result.changes)
        assert copy.explain("B", "E") == result.explain("B", "E")
        assert copy.to_json() == result.to_json() and repr(copy) == repr(result)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b", "not a saved"), ("[]", "no format_version"), ('{"format_version": 99}', "upgrade")],
)
def test_other_files_are_refused(text, message, tmp_path):
    (tmp_path / "out.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        dw.StructureOutput.load(tmp_path / "out.json")


def test_json_lists_the_edges_with_their_evidence(result):
    assert json.loads(result.to_json())["edges"] == result.edges.to_dict("records")


def test_explanations_name_the_test_and_the_rule():
    out = dw.pc(sprinkler_data())
    assert "independent given {A}" in out.explain("C", "B")
    assert "B and C are independent given {A}, without D" in out.explain("B", "D")
    assert "Meek R1" in out.explain("E", "D")
    assert out.explain("E", "D").edge == ("D", "E", "directed")
    with pytest.raises(ValueError, match="nearest: 'A'"):
        out.explain("a", "B")


def test_the_summary_names_edges_and_changes(result):
    assert "D --> E" in repr(result) and "Changed by index: B" in repr(result)
    assert result.explain("index", "B").p_value < 1e-9


@pytest.mark.parametrize("name", ["bootstrap", "direct_lingam", "fci_jci", "gies", "pcmciplus"])
def test_results_saved_by_the_first_release_open_whole(name):
    """The files are that release's own output, on simulated data. Never write them again."""
    file = Path(__file__).parent / "format_1" / f"{name}.json"
    result = dw.StructureOutput.load(file)
    assert json.loads(result.to_json()) == json.loads(file.read_text())
    assert len(result.edges) and result.explain(*result.structure.names[:2])
