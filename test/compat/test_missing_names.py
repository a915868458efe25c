"""TVM's names that Baton lacks, its other paths to those that Baton has, and small helpers."""

import importlib
import importlib.util
import inspect
import pickle
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import baton
from baton import relay
from baton.aliases import HOMES, OTHER_PATHS
from baton.errors import OptionError, UnsupportedError

MODULES = """
    autotvm autotvm.tuner contrib contrib.graph_executor ir ir.base ir.transform nd relax relax.op
    relax.transform relay relay.analysis relay.frontend relay.nn relay.op relay.op.annotation
    relay.op.contrib relay.testing relay.transform runtime script target te testing tir topi
    topi.testing transform
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", ["baton", *(f"baton.{each}" for each in MODULES)])
def test_each_way_to_a_missing_name(name):
    module = importlib.import_module(name)
    for statement, expected in [
        ("module.absent", AttributeError),
        (f"from {name} import absent", ImportError),
        (f"import {name}.absent", ModuleNotFoundError),
        (f"importlib.import_module('{name}.absent.deeper')", ModuleNotFoundError),
    ]:
        with pytest.raises(expected, match=r"no `baton[\w.]*\.absent`") as caught:
            exec(statement, {"module": module, "importlib": importlib})
        assert isinstance(caught.value, UnsupportedError)
    assert not hasattr(module, "absent") and getattr(module, "absent", 1) == 1
    with pytest.raises(AttributeError) as caught:
        _ = module.__wrapped__
    assert not isinstance(caught.value, UnsupportedError)


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("import baton.topi.cuda", "no TOPI"),
        ("from baton import auto_scheduler", "baton.autotvm"),
        ("from baton import meta_schedule as ms", "baton tune"),
        ("from baton import dlight", "leave the rules out"),
        ("import baton.rpc", "load_module"),
        ("baton.micro.export", "compile_library"),
        ("from baton.contrib import cblas", "oneDNN"),
        ("import baton.relay.frontend.tensorflow", "from_onnx"),
        ("relay.frontend.from_pytorch", "torch.export"),
        ("from baton.relax.frontend import nn", "BlockBuilder"),
        ("relay.Prelude().get_tensor_ctor", "no tensor arrays"),
        ("from baton.relay.prelude import StaticTensorArrayOps", "use a List"),
        ("baton.tir.Schedule", "no TIR"),
        ("baton.opencl(0)", "the targets are"),
        ("relay.nn.conv_2d", "Did you mean `conv2d`"),
        ("from baton.relay.transform import FoldConstants", "Did you mean `FoldConstant`"),
        ("baton.ir.structural_equals", "Did you mean `structural_equal`"),
    ],
)
def test_the_error_says_what_to_use(statement, advice):
    with pytest.raises(UnsupportedError, match=advice) as caught:
        exec(statement)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert type(copy) is type(caught.value) and str(copy) == str(caught.value)


@pytest.mark.parametrize(
    "statement",
    ["baton.driver.absent", "import baton.passes.absent", "from baton.ir.layout import absent"],
)
def test_the_core_keeps_plain_errors(statement):
    with pytest.raises((AttributeError, ImportError)) as caught:
        exec(statement)
    assert not isinstance(caught.value, UnsupportedError)


def test_pythons_tools_see_ordinary_modules():
    assert importlib.util.find_spec("baton.auto_scheduler") is None
    assert importlib.util.find_spec("baton.topi.cuda") is None
    assert type(relay) is type(sys) and not hasattr(baton.nd, "__path__")
    assert "def array" in inspect.getsource(baton.nd)
    assert dict(inspect.getmembers(baton.nd))["array"] is baton.nd.array
    assert pickle.loads(pickle.dumps(baton.nd.array)) is baton.nd.array
    with mock.patch("baton.nd.absent", 1, create=True):
        assert baton.nd.absent == 1
    with pytest.raises(AttributeError), mock.patch("baton.nd.absent", 1):
        pass
    with pytest.raises(pytest.skip.Exception):
        pytest.importorskip("baton.meta_schedule")


def test_a_fault_in_a_submodule_is_not_called_a_missing_name(tmp_path, monkeypatch):
    (tmp_path / "faulty.py").write_text("None.oops\n")
    monkeypatch.setattr(baton.topi, "__path__", [str(tmp_path)])
    with pytest.raises(AttributeError, match="oops"):
        _ = baton.topi.faulty


def test_importing_baton_loads_only_the_hooks():
    script = "import sys, baton; assert not {'numpy', 'baton.missing.advice'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_alias_and_other_path_leads_somewhere():
    for package, homes in HOMES.items():
        for home, names in homes.items():
            shown, defined = map(importlib.import_module, (package, home))
            assert all(getattr(shown, x) is getattr(defined, x) for x in names.split())
    for home, paths in OTHER_PATHS.items():
        for path in paths.split():
            shown, defined = map(importlib.import_module, (f"baton.{path}", home))
            assert getattr(shown, name := shown.__all__[-1]) is getattr(defined, name)


def test_tvms_paths():
    from baton._ffi.base import TVMError
    from baton.ir.base import structural_equal
    from baton.ir.module import IRModule
    from baton.relay.analysis.feature import Feature
    from baton.relay.testing.config import ctx_list
    from baton.runtime.ndarray import array

    assert (TVMError, IRModule, array) == (baton.TVMError, baton.IRModule, baton.nd.array)
    assert Feature is relay.analysis.Feature and ctx_list is relay.testing.ctx_list
    assert structural_equal is baton.ir.structural_equal
    assert baton.ir.op.Op is baton.ir.Op and baton.target.target.Target is baton.target.Target


def test_topis_helpers():
    import baton.topi.testing
    from baton.topi.util import get_const_int
    from baton.topi.utils import get_const_tuple

    shape = get_const_tuple(relay.TensorType((2, relay.Any())).shape)
    assert shape == (2, relay.Any()) and type(shape[0]) is int
    assert get_const_int(baton.tir.IntImm("int64", 3)) == get_const_int(np.int8(3)) == 3
    with pytest.raises(OptionError, match="constant integer"):
        get_const_int(relay.Any())


def test_convert():
    x = relay.var("x")
    number, (fraction, text), table, same = baton.runtime.convert([1, (0.5, "a"), {"k": [2]}, x])
    assert (number.value, number.dtype, fraction.dtype) == (1, "int32", "float32")
    assert isinstance(text, baton.runtime.String) and text == "a" and same is x
    assert isinstance(table["k"], baton.ir.Array) and table["k"][0].value == 2
    assert baton.ir.structural_equal(baton.runtime.convert([x]), baton.runtime.convert((x,)))
    assert baton.runtime.const(2, "int64").dtype == "int64"


def test_a_shape_tuple():
    shape = baton.runtime.ShapeTuple(np.array([2, 3]))
    assert shape == (2, 3) and shape == [2, 3] and shape != [2] and type(shape[0]) is int
    assert pickle.loads(pickle.dumps(shape)) in {shape}
    with pytest.raises(TypeError):
        baton.runtime.ShapeTuple([1.5])
