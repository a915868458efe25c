"""ONNX's own node cases. `failing_node_cases.txt` lists each that fails, under its reason."""

import numpy as np
import pytest
from onnx.backend.test.runner import Runner

from baton import onnx_backend
from baton.errors import UnsupportedError
from baton.frontend.onnx import OnnxModel
from baton.runtime.random_keys import KEY
from support.node_cases import as_array, cases, expected, listed
from support.onnx_models import run_interpreted

SHARDS = 128
TO_BEAT = 1619  # ONNX Runtime 1.32


def compiled(model, inputs):
    return onnx_backend.prepare(model).run(inputs)


def interpreted(model, inputs):
    names = [each.name for each in OnnxModel.load(model).inputs]
    key = [np.zeros(2, np.uint64)] * (KEY.name in names)
    return run_interpreted(model, dict(zip(names, [*map(np.asarray, inputs), *key], strict=True)))


def outcome(case, run):
    try:
        for inputs, wanted in case.data_sets:
            found = run(case.model, list(map(as_array, inputs)))
            Runner.assert_similar_outputs(list(map(as_array, wanted)), found, case.rtol, case.atol)
    except UnsupportedError as error:
        return "unsupported" if "unsupported" in str(error) else f"vague ({error})"
    except AssertionError as error:
        return "differs" if "Not equal to tolerance" in str(error) else f"wrong ({error})"
    except Exception as error:
        return f"crashes ({error!r})"
    return "passes"


def assert_as_listed(chosen, run):
    outcomes = {case.name: (outcome(case, run), expected(case)) for case in chosen}
    assert not {name: pair for name, pair in outcomes.items() if pair[0] != pair[1]}


@pytest.mark.sampled(every=SHARDS)
@pytest.mark.parametrize("shard", range(SHARDS))
def test_generated_code(shard):
    assert_as_listed(cases()[shard::SHARDS], compiled)


def test_imported_programs():
    """The importer alone is quick, so it gets a larger sample. NumPy rounds differently."""
    sample = [case for case in cases()[::7] if expected(case) != "differs"]
    assert_as_listed([case for case in sample if "fp16" not in case.name], interpreted)


def test_the_list_is_of_real_cases_and_beats_onnxruntime():
    names = {case.name for case in cases()}
    assert set(listed()) <= names
    assert len(names) - len(listed()) > TO_BEAT
