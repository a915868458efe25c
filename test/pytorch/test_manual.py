import pytest

from support.doc_examples import blocks
from support.eager import assert_same


@pytest.mark.full
def test_the_examples(compiles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("pytorch", "python"):
        exec(block, names)
    assert_same(names["y"], names["model"](names["x"]))
    assert len(compiles) == 1
    assert (tmp_path / "model.baton").exists()
