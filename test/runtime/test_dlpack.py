"""Inputs may be any DLPack tensor in main memory, in any strides."""

import sys

import numpy as np
import pytest

import baton
from baton.driver.c_library.header import DTYPES
from baton.errors import InputError
from baton.ir.dialect import ops
from baton.runtime import dlpack, load
from support.programs import assert_close, random, trace
from support.small_models import layer_result

X = random(300, 64)


class Foreign:
    """Another library's tensor. `fields` replace those of the `DLTensor` that NumPy makes."""

    def __init__(self, array, **fields):
        self.array, self.fields = array, fields

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        for name, value in self.fields.items():
            setattr(dlpack.tensor_in(capsule), name, value)
        return capsule

    def __dlpack_device__(self):
        return self.fields.get("device_type", 1), 0


class Unversioned(Foreign):
    def __dlpack__(self, stream=None):
        return super().__dlpack__()


LAYOUTS = {
    "contiguous": X,
    "transposed": np.asfortranarray(X),
    "negative": X[::-1, ::-1],
    "gaps": random(700, 200)[5:605:2, 1:193:3],
    "zero": np.broadcast_to(X[:, :1], X.shape),
    "overlapping": np.lib.stride_tricks.sliding_window_view(random(363), 64),
    "unaligned": np.frombuffer(bytearray(b"\0" + X.tobytes()), "f4", offset=1).reshape(X.shape),
    "read-only": np.frombuffer(X.tobytes(), "f4").reshape(X.shape),
}


@pytest.fixture(scope="module")
def model(artifact):
    return load(artifact)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strides(model, layout):
    x = LAYOUTS[layout]
    forms = [x, Foreign(x), x.__dlpack__(max_version=(1, 0))]
    if x.flags.writeable:
        forms += Unversioned(x), x.__dlpack__()
    for form in forms:
        assert_close(model.run({"x": form})["y"], layer_result(x))


@pytest.mark.parametrize(
    "fields",
    [{"strides": None}, {"data": X.ctypes.data - 100, "byte_offset": 100}, {"device_type": 3}],
    ids=["no strides", "offset", "pinned"],
)
def test_what_numpy_never_exports(model, fields):
    assert_close(model.run({"x": Foreign(X, **fields)})["y"], layer_result(X))


def test_every_dtype_and_tensors_with_no_axes_or_no_elements():
    arrays = [*(random(6, dtype=name)[::-2] for name in DTYPES), np.array(2.5), np.zeros((0, 3))]
    module, inputs = trace(lambda *xs: tuple(ops.reshape(x, newshape=[-1]) for x in xs), *arrays)
    tensors = {
        name: Foreign(x.view("u2"), code=4) if x.dtype.name == "bfloat16" else Foreign(x)
        for name, x in inputs.items()
    }
    for found, x in zip(baton.compile(module).run(tensors).values(), arrays, strict=True):
        assert (found.dtype, found.tobytes()) == (x.dtype, x.tobytes())


def test_a_tensor_is_not_copied_and_is_held_only_while_it_is_viewed():
    x = X.copy()
    references = sys.getrefcount(x)
    viewed = dlpack.view(Foreign(x))
    assert np.shares_memory(viewed, x) and sys.getrefcount(x) == references + 1
    del viewed
    assert sys.getrefcount(x) == references


def used_capsule():
    capsule = X.__dlpack__()
    np.from_dlpack(type("Once", (), {"__dlpack__": lambda *_, **__: capsule})())
    return capsule


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (Foreign(X, device_type=10), "on a device of DLPack's type 10"),
        (Foreign(X, lanes=4), "its dtype is float32x4"),
        (Foreign(X, code=10, bits=8), "its dtype is unknown8"),
        (Foreign(X.astype("c8")), "must be float32, but is complex64"),
        (Foreign(X.T), "must have the shape 300x64, but has 64x300"),
        (Foreign(X.astype(">f4")), "byte order"),
        (used_capsule(), "has been used up"),
    ],
)
def test_refusals(model, tensor, message):
    with pytest.raises(InputError, match=f"the input 'x' .*{message}"):
        model.run({"x": tensor})
