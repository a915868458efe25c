"""A run's memory grows with its inputs and outputs, and not with its steps or its samples."""

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.runtime.gpu.emulator import open_emulator
from support.c_libraries import CLibrary
from support.gpu import emulate
from support.memory import with_peak
from support.onnx_models import (
    assert_all_close,
    assert_like_onnxruntime,
    one_node,
    parse,
    run_onnxruntime,
)
from support.programs import assert_close, random

MOST_MEGABYTES = 40

# The sizes of `kept`, `grown` and `next` depend on data. Each branch passes one on, or makes one.
TEMPORARIES = """g (float[WIDTH] x, int64 n) => (y, z)
      <float zero = {0}, int64 two = {2}, int64[1] first = {0}, int64[1] one = {1}> {
  positive = Greater(x, zero)
  kept = Compress(x, positive)
  last, y = Loop(n, , kept) <body = outer (int64 i, bool c, state) => (d, next, mean) {
    d = Identity(c)
    rest = Mod(i, two)
    is_odd = Cast<to = 9>(rest)
    next = If(is_odd) <then_branch = a () => (p) { p = Identity(state) },
                       else_branch = b () => (q) {
      count = Add(rest, two)
      q = Loop(count, , state) <body = inner (int64 j, bool e, v) => (f, grown) {
        f = Identity(e)
        negated = Neg(v)
        head = Slice(kept, first, one)
        grown = Concat<axis = 0>(negated, head)
      }>
    }>
    mean = ReduceMax<keepdims = 0>(next)
  }>
  z = Concat<axis = 0>(last, kept)
}"""


def temporaries(width):
    return parse(TEMPORARIES.replace("WIDTH", str(width)))


def assert_lean(model, inputs):
    compiled = baton.compile(model)
    found, megabytes = with_peak(compiled.run, inputs)
    assert megabytes < MOST_MEGABYTES
    assert_all_close(found.values(), run_onnxruntime(model, inputs))


def test_temporaries_of_open_size_are_freed_in_nested_loops_and_branches():
    assert_lean(temporaries(100_000), {"x": random(100_000), "n": np.array(300)})


def test_temporaries_of_open_size_are_freed_in_a_c_library(tmp_path):
    model, inputs = temporaries(100_000), {"x": random(100_000), "n": np.array(300)}
    with CLibrary(baton.compile_library(model, tmp_path / "libloops.so")) as library:
        found, megabytes = with_peak(library, *inputs.values())
    assert megabytes < MOST_MEGABYTES
    assert_all_close(found.values(), run_onnxruntime(model, inputs))


def test_temporaries_of_open_size_are_freed_on_a_gpu(monkeypatch):
    model, device, counts = temporaries(20), open_emulator(), []
    compiled, inputs = emulate(model), {"x": random(20), "n": np.array(20)}
    compiled.run(inputs | {"n": np.array(0)})
    before, allocate = len(device._blocks), device.allocate
    monkeypatch.setattr(
        device, "allocate", lambda size: counts.append(len(device._blocks)) or allocate(size)
    )
    assert_all_close(compiled.run(inputs).values(), run_onnxruntime(model, inputs))
    assert max(counts) < before + 10
    assert len(device._blocks) <= before


def test_an_open_tensor_is_updated_in_place_only_if_nothing_else_holds_it():
    model = parse("""g (float[6] x, bool[6] keep, int64 n) => (kept, y, z)
          <int64[1] one = {1}, float[1] ten = {10}> {
          kept = Compress(x, keep)
          y, z = Loop(n, , kept, kept) <body = body (int64 i, bool c, a, b) => (d, new, old) {
            d = Identity(c)
            position = Reshape(i, one)
            old = Identity(b)
            new = ScatterElements<reduction = "add">(a, position, ten)
          }>
        }""")
    inputs = {"x": random(6), "keep": np.arange(6) > 1, "n": np.array(3)}
    assert_like_onnxruntime(model, inputs)
    assert_all_close(emulate(model).run(inputs).values(), run_onnxruntime(model, inputs))


def stopping(emit, width):
    return parse(f"""g (float[{width}] x, int64 last, bool go) => (y) <float zero = {{0}}> {{
          y = Loop(, go) <body = b (int64 i, bool c) => (bool d, e) {{
            d = Less(i, last)
            step = Cast<to = 1>(i)
            row = Add(x, step)
            {emit}
          }}>
        }}""")


@pytest.mark.parametrize("emit", ["e = Identity(row)", "k = Greater(x, zero) e = Compress(row, k)"])
def test_scan_outputs_of_a_loop_that_ends_on_data(emit):
    """If each iteration copied the rows so far, the longest run would move 700 GB."""
    compiled, x = baton.compile(stopping(emit, 4)), np.float32([1, 2, 3, 4])
    for count in 0, 1, 2, 3, 4, 300_000:
        inputs = {"x": x, "last": np.array(count - 1), "go": np.array(count > 0)}
        found, megabytes = with_peak(compiled.run, inputs)
        assert megabytes < MOST_MEGABYTES
        assert len(found["y"]) == count
        np.testing.assert_array_equal(found["y"].ravel(), (np.c_[:count] + x).ravel())


def test_a_scan_output_must_keep_its_shape():
    """Rows of 1, 3 and 2 elements have as many as three rows of 2."""
    emit = "s = Sin(row) k = Greater(s, zero) e = Compress(row, k)"
    inputs = {"x": np.float32([-0.5, -0.5, 1.5]), "last": np.array(2), "go": np.array(True)}
    with pytest.raises(InputError, match="scan output changes its shape"):
        baton.compile(stopping(emit, 3)).run(inputs)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(("mode", "ratio"), [("avg", 0), ("max", 0), ("avg", 9)])
def test_roi_align_with_one_large_box_among_small_ones(mode, ratio):
    corners = abs(random(30, 2)) * 20
    boxes = np.hstack([corners, corners + 6])
    boxes[:4] = [0, 0, 63, 63], [5, 5, 5, 5], [9, 9, 3, 3], [-20, 50, 10, 90]
    inputs = [random(2, 64, 64, 64), boxes, np.arange(30) % 2]
    sizes = {"output_height": 7, "output_width": 5}
    assert_lean(*one_node("RoiAlign", inputs, mode=mode, sampling_ratio=ratio, **sizes))


@pytest.mark.full
def test_roi_align_on_boxes_that_are_chosen_by_data():
    model = parse("""g (float[2, 3, 8, 8] x, float[3, 4] all, int64[3] images, bool[3] keep)
          => (y) {
          boxes = Compress<axis = 0>(all, keep)
          chosen = Compress(images, keep)
          y = RoiAlign<output_height = 2, output_width = 2>(x, boxes, chosen)
        }""")
    boxes = np.float32([[0, 0, 7, 7], [1, 2, 4, 3], [0, 0, np.inf, 1]])
    fixed = {"x": random(2, 3, 8, 8), "all": boxes, "images": np.array([1, 0, 1])}
    assert_like_onnxruntime(model, *(fixed | {"keep": np.arange(3) < n} for n in (0, 2)))
    with pytest.raises(InputError, match="samples"):
        baton.compile(model).run(fixed | {"keep": np.ones(3, bool)})


@pytest.mark.parametrize("equation", ["ij,jk,kl->il", "ij,kl,kj->il"])
def test_einsum_takes_its_smallest_products_first(equation):
    extents = {"i": 5000, "j": 4, "k": 5000, "l": 3}
    terms = equation.partition("->")[0].split(",")
    operands = [abs(random(*map(extents.get, term), seed=n)) for n, term in enumerate(terms)]
    model, inputs = one_node("Einsum", operands, equation=equation)
    found, megabytes = with_peak(baton.compile(model).run, inputs)
    assert megabytes < MOST_MEGABYTES
    assert_close(found["y0"], np.einsum(equation, *operands, optimize=True))


@pytest.mark.parametrize("order", [0, 1])
def test_the_indices_of_a_wide_pool(order):
    x = random(1, 8, 200, 180).round(1)
    attrs = {"kernel_shape": [13, 11], "pads": [2, 1, 0, 3], "strides": [1, 2], "dilations": [2, 1]}
    assert_lean(*one_node("MaxPool", [x], outputs=2, storage_order=order, **attrs))


def test_a_deformable_convolution_with_many_taps():
    """Offsets of one whole pixel make it an ordinary one with its padding on one side."""
    x, weight = random(1, 32, 96, 96), random(4, 16, 7, 7)
    operands = [x, weight, np.ones((1, 196, 96, 96), "f"), random(4), np.ones((1, 98, 96, 96), "f")]
    model, inputs = one_node("DeformConv", operands, pads=[3] * 4, group=2, offset_group=2)
    found, megabytes = with_peak(baton.compile(model).run, inputs)
    assert megabytes < MOST_MEGABYTES
    plain = one_node("Conv", [x, weight, random(4)], pads=[2, 2, 4, 4], group=2)
    assert_all_close(found.values(), run_onnxruntime(*plain))


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(
    ("count", "parts", "length", "inverse", "onesided"),
    [(4096, 2, 4096, 0, 0), (700, 1, 1001, 0, 1), (900, 2, 600, 1, 0), (513, 2, 1024, 1, 1)],
)
def test_a_long_fourier_transform_needs_no_square_matrix(count, parts, length, inverse, onesided):
    x = random(2, count, parts)
    model, inputs = one_node("DFT", [x], [np.array(length)], inverse=inverse, onesided=onesided)
    compiled = baton.compile(model)
    [found] = compiled.run(inputs).values()
    assert sum(weight.size for weight in compiled._plans[0].weights) < 2**20
    transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    signal = x[..., 0] + 1j * x[..., 1] if parts == 2 else x[..., 0]
    wanted = transform(signal, length)
    assert_close(found, np.stack([wanted.real, wanted.imag], -1)[..., : found.shape[-1]])
