"""What a user of another front end sees: templates, groups, open axes, scalars and errors."""

from functools import partial

import networks
import numpy as np
import pytest
from engines import onnx_runtime
from from_tosa import write_files

import baton
from baton.errors import InputError, UnsupportedError
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.module import clone_module, parse_module
from baton.passes import run_pipeline
from support.kernels import HASWELL, require_machine_for, schedules, weight
from support.linalg_programs import WAYS, options_for
from support.programs import assert_close, assert_same_outputs, random, trace


def run(model, *arrays):
    return list(model.run({f"input{n}": x for n, x in enumerate(arrays)}).values())


def compile_text(text, **options):
    return baton.compile(parse_module(text), **options)


@pytest.mark.full
@pytest.mark.parametrize(
    ("network", "shape"),
    [
        (partial(networks.resnet, width=8, classes=10), (1, 3, 64, 64)),
        (partial(networks.transformer_block, tokens=24, width=64, heads=4), (1, 24, 64)),
    ],
    ids=["resnet", "transformer"],
)
def test_a_network_in_tosa_gets_the_kernels_that_it_does_from_onnx(network, shape, tmp_path):
    model, linalg = write_files(network, shape, tmp_path)
    compiled, x = baton.compile(linalg), random(*shape)
    assert_close(*run(compiled, x), *onnx_runtime(model, 1)({"input0": x}))
    assert sorted(schedules(compiled).split("; ")) == sorted(
        schedules(baton.compile(model)).split("; ")
    )


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "upstream",
    [
        "canonicalize,cse,sccp",
        "linalg-fuse-elementwise-ops",
        "linalg-fold-unit-extent-dims",
        "linalg-generalize-named-ops",
    ],
)
def test_batons_own_linalg_keeps_its_templates(upstream):
    def body(image, rows):
        layout = {"data_layout": "NHWC", "kernel_layout": "HWIO", "padding": [1] * 4}
        image = ops.nn.relu(ops.nn.conv2d(image, weight(3, 3, 32, 32), **layout))
        return image, ops.nn.relu(ops.nn.dense(ops.exp(rows), weight(48, 2048)))

    require_machine_for(HASWELL)
    module, inputs = trace(body, random(1, 28, 28, 32), random(1, 96, 2048))
    changed = clone_module(module)
    run_pipeline(changed, f'relay-optimize{{target="{HASWELL}"}},relay-to-linalg,{upstream}')
    model = baton.compile(changed, target=HASWELL)
    assert_same_outputs(model.run(inputs), interpret(module, inputs))
    own = schedules(baton.compile(module, target=HASWELL))
    assert "winograd" in own and schedules(model).replace(";", ",") == own.replace(";", ",")


LAYER = """
#rows = affine_map<(i, j) -> (i, j)>
func.func @main(%x: tensor<?x32xf32>, %w: tensor<32x48xf32>, %skip: tensor<?x48xf32>, %least: f32)
    -> (tensor<?x48xf32>, index) {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x32xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<?x32xf32>, tensor<32x48xf32>)
      outs(%skip : tensor<?x48xf32>) -> tensor<?x48xf32>
  %1 = tensor.splat %least[%rows] : tensor<?x48xf32>
  %2 = arith.maximumf %0, %1 : tensor<?x48xf32>
  return %2, %rows : tensor<?x48xf32>, index
}
"""


def assert_layer_is_right(model, rows):
    x, w, skip = random(rows, 32), random(32, 48), random(rows, 48)
    result, count = run(model, x, w, skip, np.float32(0.5))
    assert_close(result, np.maximum(x @ w + skip, 0.5))
    assert_close(count, np.int64(rows))


def test_one_plan_serves_every_extent_with_the_epilogue_fused():
    model = compile_text(LAYER)
    for rows in (7, 1, 0, 40):
        assert_layer_is_right(model, rows)
    (plan,) = model._plans
    assert [step.result for step in plan.manifest.steps if "48" in step.result] == [
        "float32[?, 48]"
    ]
    assert "matmul" in schedules(model)
    with pytest.raises(InputError, match="line 7, column 8: the operands' extents differ"):
        run(model, random(7, 32), random(32, 48), random(1, 48), np.float32(0))


@pytest.mark.parametrize("way", WAYS)
def test_shapes_can_be_fixed(way, monkeypatch):
    shapes = {"input0": (7, 32), "input2": (7, 48)}
    model = compile_text(LAYER, shapes=shapes, **options_for(way, monkeypatch))
    assert_layer_is_right(model, 7)
    assert way.startswith("not-raised") or model.outputs["output0"].shape == (7, 48)


def test_tosa_broadcasts_an_open_axis_without_a_branch():
    module = parse_module("""
      func.func @main(%a: tensor<?x4xf32>, %b: tensor<?x4xf32>) -> tensor<?x4xf32> {
        %0 = tosa.sub %a, %b : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
        return %0 : tensor<?x4xf32>
      }""")
    run_pipeline(module, "func.func(tosa-to-linalg)")
    model = baton.compile(module)
    for rows in ((3, 3), (1, 3), (3, 1)):
        a, b = random(rows[0], 4), random(rows[1], 4, seed=1)
        assert_close(*run(model, a, b), a - b)
    assert schedules(model) == "elementwise"


def test_extents_that_pass_through_tensors_and_selects_keep_their_formulas():
    model = compile_text("""
      func.func @main(%x: tensor<?x6xf32>) -> tensor<?x?xf32> {
        %c0 = arith.constant 0 : index
        %c4 = arith.constant 4 : index
        %factors = arith.constant dense<[3, 1]> : tensor<2xi64>
        %two = arith.constant 2 : i64
        %rows = tensor.dim %x, %c0 : tensor<?x6xf32>
        %are_many = arith.cmpi sgt, %rows, %c4 : index
        %kept = arith.select %are_many, %c4, %rows : index
        %0 = tensor.extract_slice %x[0, 0] [%kept, 6] [1, 1] : tensor<?x6xf32> to tensor<?x6xf32>
        %count = arith.index_cast %kept : index to i64
        %pair = tensor.from_elements %count, %two : tensor<2xi64>
        %shape = arith.muli %pair, %factors : tensor<2xi64>
        %1 = tensor.reshape %0(%shape) : (tensor<?x6xf32>, tensor<2xi64>) -> tensor<?x?xf32>
        %2 = math.exp %1 : tensor<?x?xf32>
        return %2 : tensor<?x?xf32>
      }""")
    for x in (random(3, 6), random(9, 6)):
        assert_close(*run(model, x), np.exp(x[:4]).reshape(-1, 2))
    assert len(model._plans[0].manifest.steps) == 1


def test_ops_that_upstream_cannot_lower_directly():
    model = compile_text("""
      !m = tensor<5x6xf32>
      !tiles = tensor<2x3x4x2xf32>
      func.func @main(%x: !m, %n: tensor<4xi32>)
          -> (!tiles, !m, tensor<5x12xf32>, !m, tensor<4xi32>) {
        %one = arith.constant 1.0 : f32
        %tiles = tensor.empty() : !tiles
        %0 = tensor.pack %x padding_value(%one : f32) outer_dims_perm = [1, 0]
            inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %tiles : !m -> !tiles
        %twice = arith.addf %0, %0 : !tiles
        %1 = tensor.unpack %twice outer_dims_perm = [1, 0]
            inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %x : !tiles -> !m
        %2 = tensor.concat dim(1) %x, %1 : (!m, !m) -> tensor<5x12xf32>
        %3 = linalg.softmax dimension(0) ins(%x : !m) outs(%1 : !m) -> !m
        %4 = math.ipowi %n, %n : tensor<4xi32>
        return %0, %1, %2, %3, %4 : !tiles, !m, tensor<5x12xf32>, !m, tensor<4xi32>
      }""")
    x, n = random(5, 6), np.int32([0, 3, -1, 5])
    tiles = np.pad(x, [(0, 1), (0, 2)], constant_values=1).reshape(3, 2, 2, 4).transpose(2, 0, 3, 1)
    expected = (
        tiles,
        2 * x,
        np.hstack([x, 2 * x]),
        np.exp(x) / np.exp(x).sum(0),
        np.int32([1, 27, -1, 3125]),
    )
    for found, wanted in zip(run(model, x, n), expected, strict=True):
        assert_close(found, wanted)


def test_relay_ops_in_blocks_and_loops_of_other_dialects():
    model = compile_text("""
      func.func @main(%x: tensor<4xui8>, %count: index, %stop: i1) -> tensor<4xui8> {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        cf.cond_br %stop, ^done(%x : tensor<4xui8>), ^work
      ^done(%result: tensor<4xui8>):
        return %result : tensor<4xui8>
      ^work:
        %two = relay.constant dense<2> : tensor<ui8>
        %0 = scf.for %i = %c0 to %count step %c1 iter_args(%v = %x) -> tensor<4xui8> {
          %half = relay.divide %v, %two : (tensor<4xui8>, tensor<ui8>) -> tensor<4xui8>
          scf.yield %half : tensor<4xui8>
        }
        cf.br ^done(%0 : tensor<4xui8>)
      }""")
    x = np.uint8([255, 128, 7, 0])
    for count, stop, expected in ((2, False, x // 4), (-1, False, x), (2, True, x)):
        assert_close(*run(model, x, np.int64(count), np.bool(stop)), expected)


UNDEFINED = """
func.func @main(%x: tensor<6xi32>, %ids: tensor<3xindex>, %offset: index, %divisor: i32)
    -> (tensor<3xi32>, tensor<6xi32>) {
  %0 = tensor.generate {
  ^bb0(%i: index):
    %id = tensor.extract %ids[%i] : tensor<3xindex>
    %element = tensor.extract %x[%id] : tensor<6xi32>
    %quotient = arith.divsi %element, %divisor : i32
    tensor.yield %quotient : i32
  } : tensor<3xi32>
  %1 = tensor.insert_slice %0 into %x[%offset] [3] [1] : tensor<3xi32> into tensor<6xi32>
  return %0, %1 : tensor<3xi32>, tensor<6xi32>
}
"""


@pytest.mark.parametrize("way", ["optimized", "emulator"])
def test_what_upstream_leaves_undefined_fails_the_run(way):
    model, x = compile_text(UNDEFINED, **WAYS[way]), np.int32([10, 20, 30, 40, 50, 60])

    def run_with(ids=(5, 0, 1), offset=3, divisor=10):
        return run(model, x, np.int64(ids), np.int64(offset), np.int32(divisor))

    for changes, message in [
        ({"ids": (5, 6, 1)}, "an index is out of range"),
        ({"ids": (-(2**40), 0, 1)}, "an index is out of range"),
        ({"offset": 4}, "the slice reaches outside"),
        ({"offset": -1}, "the slice reaches outside"),
        ({"divisor": 0}, "divided by zero"),
    ]:
        with pytest.raises(InputError, match=rf"line \d+, column \d+: .*{message}"):
            run_with(**changes)
    assert run_with()[1].tolist() == [10, 20, 30, 6, 1, 2]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (
            "%r = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>",
            "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith{include-apply-rescale},tosa-to-tensor)",
        ),
        (
            """%r = affine.for %i = 0 to 2 iter_args(%v = %x) -> tensor<4xf32> {
              %0 = math.absf %v : tensor<4xf32>
              affine.yield %0 : tensor<4xf32>
            }""",
            "lower-affine",
        ),
    ],
    ids=["tosa", "affine"],
)
def test_a_refusal_has_a_place_and_advice_that_works(line, advice):
    module = parse_module(
        f"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {{
          {line}
          return %r : tensor<4xf32>
        }}"""
    )
    with pytest.raises(UnsupportedError, match="line 2, column") as refusal:
        baton.compile(module)
    assert advice in str(refusal.value)
    run_pipeline(module, advice)
    assert_close(*run(baton.compile(module), x := random(4)), abs(x))


def test_a_lookup_in_a_tensor_whose_shape_is_given():
    text = """
    func.func @main(%table: tensor<?xf32>, %keys: tensor<2xi32>, %out: tensor<2xf32>)
        -> tensor<2xf32> {
      %0 = linalg.map ins(%keys : tensor<2xi32>) outs(%out : tensor<2xf32>) (%key: i32) {
        %i = arith.index_cast %key : i32 to index
        %found = tensor.extract %table[%i] : tensor<?xf32>
        linalg.yield %found : f32
      }
      return %0 : tensor<2xf32>
    }"""
    model, table = compile_text(text, shapes={"input0": (4,)}), random(4)
    assert_close(*run(model, table, np.int32([3, 1]), random(2)), table[[3, 1]])


def test_synonyms_and_a_softmax_whose_extent_is_data():
    text = """
    func.func @main(%n: index, %x: tensor<9xf32>) -> tensor<?xf32> {
      %two = index.constant 2
      %twice = index.mul %n, %two
      %is_small = index.cmp slt(%n, %two)
      %count = arith.select %is_small, %two, %twice : index
      %part = tensor.extract_slice %x[0] [%count] [1] : tensor<9xf32> to tensor<?xf32>
      %out = bufferization.alloc_tensor(%count) : tensor<?xf32>
      %0 = linalg.softmax dimension(0) ins(%part : tensor<?xf32>) outs(%out : tensor<?xf32>)
          -> tensor<?xf32>
      %1 = bufferization.materialize_in_destination %0 in %part
          : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
      return %1 : tensor<?xf32>
    }"""
    model, x = compile_text(text), random(9)
    for n, count in (0, 2), (3, 6):
        assert_close(*run(model, np.array(n), x), np.exp(x[:count]) / np.exp(x[:count]).sum())


@pytest.mark.parametrize(("extent", "op"), [("?", "addi"), ("8", "divsi")])
def test_what_lies_beyond_the_windows_is_not_computed(extent, op):
    image, window = f"tensor<{extent}xi32>", "affine_map<(i, k) -> (i + k)>"
    text = f"""
    func.func @main(%a: {image}, %b: {image}, %k: tensor<3xi32>, %out: tensor<5xi32>)
        -> tensor<5xi32> {{
      %0 = linalg.generic {{iterator_types = ["parallel", "reduction"], indexing_maps = [
          {window}, {window}, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]}}
          ins(%a, %b, %k : {image}, {image}, tensor<3xi32>) outs(%out : tensor<5xi32>) {{
      ^bb0(%x: i32, %y: i32, %w: i32, %sum: i32):
        %term = arith.{op} %x, %y : i32
        %next = arith.addi %sum, %term : i32
        linalg.yield %next : i32
      }} -> tensor<5xi32>
      return %0 : tensor<5xi32>
    }}"""
    a, b = np.arange(8, dtype="int32"), np.int32([1] * 7 + [0] * (2 if extent == "?" else 1))
    [found] = run(compile_text(text), a, b, np.zeros(3, "int32"), np.zeros(5, "int32"))
    assert found.tolist() == [3 * (i + 1 + (op == "addi")) for i in range(5)]


def test_a_division_by_a_loops_counter_is_checked():
    text = """
    func.func @main() -> tensor<8xindex> {
      %thirty = arith.constant 30 : index
      %0 = tensor.generate {
      ^bb0(%i: index):
        %quotient = arith.divsi %thirty, %i : index
        tensor.yield %quotient : index
      } : tensor<8xindex>
      return %0 : tensor<8xindex>
    }"""
    with pytest.raises(InputError, match="divided by zero"):
        run(compile_text(text))
