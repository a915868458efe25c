"""What is given to cuDNN, and whether the bindings agree with its headers."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

import baton
from baton import relax, relay
from baton.expr.traversal import post_order
from baton.ir.dialect import ops
from baton.offload.cudnn import convolution, library
from support.gpu import EMULATED, schedules_of
from support.gpu_programs import CUDNN_CASES
from support.onnx_models import one_node
from support.programs import random, trace
from support.relax_programs import function_of

DATA, KERNEL, BIAS = random(1, 4, 4, 4), random(4, 4, 3, 3), random(4, 1, 1)

HEADERS = Path(library.find_library()).parent.parent / "include"
NEEDS_WHEEL = pytest.mark.skipif(
    not (HEADERS / "cudnn_cnn.h").exists(), reason="it needs NVIDIA's cuDNN wheel"
)


def partitioned(module):
    """The composite in each region, and the operators that are left in main."""
    mod = relay.op.contrib.cudnn.partition_for_cudnn(baton.IRModule.from_mlir(module))
    regions = [f for f in mod.functions.values() if f.attrs.get("Compiler") == "cudnn"]
    calls = [node.op for node in post_order(mod["main"]) if isinstance(node, relay.Call)]
    left = [op.name for op in calls if not isinstance(op, relay.GlobalVar)]
    return [region.body.op.attrs["Composite"] for region in regions], left


@pytest.mark.parametrize("case", CUDNN_CASES, ids=str)
def test_each_combination_is_one_region(case):
    assert partitioned(case.trace()[0]) == ([case.composite], [])


def conv(x, w, **attrs):
    return ops.nn.conv2d(x, w, **{"padding": (1, 1, 1, 1)} | attrs)


def silu(x):
    return ops.multiply(x, ops.sigmoid(x))


def shared(x, w, b):
    y = conv(x, w)
    return ops.add(y, b), y


@pytest.mark.parametrize(
    ("body", "composites", "left"),
    [
        (lambda x, w, b: ops.add(b, conv(x, w)), ["conv2d_bias"], []),
        (lambda x, w, b: ops.nn.gelu(ops.add(conv(x, w), b)), ["conv2d_bias"], ["nn.gelu"]),
        (lambda x, w, b: silu(ops.add(conv(x, w), b)), ["conv2d_bias"], ["sigmoid", "multiply"]),
        (lambda x, w, b: ops.nn.relu(ops.add(conv(x, w), x)), ["conv2d"], ["add", "nn.relu"]),
        (lambda x, w, b: ops.add(conv(x, w), ops.squeeze(b)), ["conv2d"], ["squeeze", "add"]),
        (
            lambda x, w, b: ops.nn.bias_add(conv(x, w), ops.squeeze(b), axis=2),
            ["conv2d"],
            ["squeeze", "nn.bias_add"],
        ),
        (shared, ["conv2d"], ["add"]),
        (lambda x, w, b: conv(conv(x, w), w), ["conv2d", "conv2d"], []),
        (lambda x, w, b: conv(x, w, padding=(1, 1, 0, 0)), [], ["nn.conv2d"]),
        (lambda x, w, b: conv(x, w, data_layout="NHWC"), [], ["nn.conv2d"]),
        (lambda x, w, b: conv(x, w, out_dtype="float64"), [], ["nn.conv2d"]),
    ],
)
def test_what_stays_outside(body, composites, left):
    found = partitioned(trace(body, DATA, KERNEL, BIAS)[0])
    assert found == ([f"cudnn.{name}" for name in composites], left)


def test_a_plan_has_the_region_and_generated_kernels():
    def body(x):
        return ops.nn.gelu(ops.add(conv(x, ops.constant(KERNEL)), ops.constant(BIAS)))

    model = baton.compile(
        trace(body, DATA)[0], target="cuda", offload="cudnn", mixed_precision=True
    )
    (region,) = model._plans[0].manifest.regions.values()
    assert (region.backend, region.description["dtype"]) == ("cudnn", "float16")
    assert len(schedules_of(model)) == 3


@pytest.mark.parametrize("constants", [0, 2])
def test_an_onnx_convolution_of_halves_is_one_region(constants):
    operands = [each.astype("float16") for each in (DATA, KERNEL, BIAS.ravel())]
    source, _ = one_node("Conv", operands[: 3 - constants], operands[3 - constants :])
    model = baton.compile(source, target="cuda", offload="cudnn")
    (region,) = model._plans[0].manifest.regions.values()
    assert (region.description["dtype"], len(region.description["slots"])) == ("float16", 3)


def test_the_model_of_a_relax_executable():
    executable = relax.build(
        function_of(lambda x: x + x, relax.TensorStructInfo((2,), "int32")), "llvm"
    )
    (doubled,) = executable.model_of().run({"x0": np.array([1, 2], "int32")}).values()
    assert doubled.tolist() == [2, 4]
    with pytest.raises(baton.InputError, match="there is no function 'other'"):
        executable.model_of("other")
    with pytest.raises(baton.UnsupportedError, match="main has no one model"):
        relax.build(function_of(lambda x: x, relax.TensorStructInfo()), "llvm").model_of()


def test_the_emulator_refuses_regions():
    mod = baton.IRModule.from_mlir(trace(conv, DATA, KERNEL)[0])
    with pytest.raises(baton.UnsupportedError, match="emulator"):
        baton.compile(relay.op.contrib.cudnn.partition_for_cudnn(mod), **EMULATED)


def test_a_missing_library_is_a_clear_error(monkeypatch, tmp_path):
    monkeypatch.setattr(library, "find_library", lambda: str(tmp_path / "libcudnn.so.9"))
    with pytest.raises(baton.BatonError, match="cuDNN 9 is missing; install nvidia-cudnn"):
        library.Library()


@pytest.mark.parametrize(("cuda", "suffix"), [(13, ""), (12, "-cu12")])
def test_what_cudnn_opens_by_name_is_loaded_first(monkeypatch, tmp_path, cuda, suffix):
    wheels = {
        f"nvidia-cublas{suffix}": [f"libcublasLt.so.{cuda}"],
        f"nvidia-cuda-nvrtc{suffix}": [f"libnvrtc-builtins.so.{cuda}.1", f"libnvrtc.so.{cuda}"],
        f"nvidia-cudnn-cu{cuda}": ["libcudnn.so.9"],
    }
    paths = [tmp_path / name for names in wheels.values() for name in names]
    for path in paths:
        path.touch()

    def packaged_file(wheel, name):
        return tmp_path / name if name in wheels.get(wheel, ()) else None

    monkeypatch.setattr(library, "packaged_file", packaged_file)
    with pytest.raises(baton.BatonError, match=f"cuDNN needs libcublasLt.so.{cuda}, which cannot"):
        library.load_library()
    monkeypatch.setattr(ctypes, "CDLL", (loaded := []).append)
    library.load_library()
    assert loaded == list(map(str, paths))


class WithoutGpu(library.Library):
    """Descriptors need no handle, which only a GPU could give."""

    def call(self, name, *arguments):
        if name != "cudnnCreate":
            super().call(name, *arguments)


@NEEDS_WHEEL
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("layout", "kernel_layout"), convolution.KERNEL_LAYOUTS.items())
def test_cudnn_finds_the_same_shape_of_result(monkeypatch, layout, kernel_layout, dtype):
    monkeypatch.setattr(convolution, "open_library", WithoutGpu)
    monkeypatch.setattr(convolution.Convolution, "_choose_algorithm", lambda _: 0)
    extents = {"N": 2, "C": 6, "H": 23, "W": 31}, {"O": 10, "I": 3, "H": 3, "W": 5}
    shapes = (
        map(each.get, order) for each, order in zip(extents, (layout, kernel_layout), strict=True)
    )
    attrs = {"data_layout": layout, "kernel_layout": kernel_layout, "groups": 2}
    attrs |= {"padding": (1, 4, 1, 4), "strides": (2, 3), "dilation": (3, 1)}
    module, _ = trace(lambda x, w: conv(x, w, **attrs), *(random(*s, dtype=dtype) for s in shapes))
    model = baton.compile(module, target="cuda", offload="cudnn")
    (region,) = model._plans[0].manifest.regions.values()

    made = convolution.Convolution(region.description)
    found = [ctypes.c_int() for _ in "NCHW"]
    arguments = made._window, made._data, made._weights, *map(ctypes.byref, found)
    made._cudnn.call("cudnnGetConvolution2dForwardOutputDim", *arguments)
    assert [each.value for each in found] == region.description["shapes"][2] == [2, 10, 10, 12]


def c_kind(declaration):
    type_ = declaration.removeprefix("const ").split()[0]
    if "*" in declaration or re.fullmatch(r"\w+Descriptor_t|cudnnHandle_t|cudaStream_t", type_):
        return "pointer"
    return {"size_t": ctypes.c_size_t, "double": ctypes.c_double, "float": ctypes.c_float}.get(
        type_, ctypes.c_int
    )


@NEEDS_WHEEL
def test_the_bindings_agree_with_the_headers():
    text = "".join((HEADERS / f"cudnn_{part}.h").read_text() for part in ("graph", "ops", "cnn"))
    text = " ".join(re.sub(r"/\*.*?\*/", "", text, flags=re.S).split())

    for name, value in library.ENUMS.items():
        assert int(re.search(rf"\b{name}( CUDNN_DEPRECATED_ENUM)? = (\d+)", text)[2]) == value
    loaded = library.load_library()
    for name, parameters in library.PARAMETERS.items():
        declared = re.search(rf"cudnnStatus_t CUDNNWINAPI {name}\((.*?)\)", text)[1].split(", ")
        kinds = [
            "pointer" if p is ctypes.c_void_p or hasattr(p, "contents") else p for p in parameters
        ]
        assert kinds == list(map(c_kind, declared)), name
        assert hasattr(loaded, name)
    fields = re.search(r"\{([^{}]*); \} cudnnConvolutionFwdAlgoPerf_t", text)[1].strip().split("; ")
    *scalars, (_, reserved) = library.Ranking._fields_
    assert [(field.split()[1], c_kind(field)) for field in fields[:-1]] == scalars
    assert fields[-1] == f"int reserved[{reserved._length_}]"
