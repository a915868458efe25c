"""Both RotaryEmbedding ops give what ONNX Runtime gives."""

import numpy as np
import pytest

import baton
from support.onnx_models import assert_like_onnxruntime, run_onnxruntime
from support.open_models import import_open
from support.programs import random
from support.single_nodes import Fed, assert_imports_mean, node_model

POSITIONS = Fed(np.array([[4, 0, 9], [1, 2, 3]]), "batch tokens")


def rotary(op, rank, positions=POSITIONS, dtype="float32", **attrs):
    x = Fed(random(2, 3, 32, dtype=dtype), "batch tokens")
    x = x if rank == 3 else Fed(random(2, 4, 3, 8, dtype=dtype), "batch - tokens")
    pairs = attrs.get("rotary_embedding_dim", 8) // 2
    shape = (10, pairs) if positions else (2, 3, pairs)
    cos, sin = (random(*shape, dtype=dtype, seed=seed) for seed in range(2))
    tables = {"cos": cos, "sin": sin}
    if not positions:
        tables = {name: Fed(table, "batch tokens") for name, table in tables.items()}
    if op == "RotaryEmbedding":
        return node_model(op, {"x": x, **tables, "positions": positions}, **attrs)
    return node_model(op, {"x": x, "positions": positions, **tables}, **attrs)


CONTRIB = "com.microsoft.RotaryEmbedding"


@pytest.mark.parametrize("op", ["RotaryEmbedding", CONTRIB])
@pytest.mark.parametrize("rank", [3, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interleaved": 1},
        {"rotary_embedding_dim": 4},
        {"rotary_embedding_dim": 6, "interleaved": 1},
        {"dtype": "float16"},
    ],
    ids="-".join,
)
def test_meaning(op, rank, options):
    assert_imports_mean(*rotary(op, rank, num_heads=4, **options))


def test_the_other_ways_to_give_positions_and_heads():
    assert_imports_mean(*rotary("RotaryEmbedding", 4, positions=None))
    assert_imports_mean(*rotary(CONTRIB, 3, positions=Fed(np.array([5]))))
    assert_imports_mean(*rotary(CONTRIB, 4, positions=Fed(np.array([5]))))


def test_only_the_first_columns_of_wider_tables_count():
    operands = {"x": Fed(random(2, 4, 3, 8)), "cos": random(10, 4), "sin": random(10, 4, seed=1)}
    cut = {name: operands[name][:, :2] for name in ("cos", "sin")}
    wide, exact = (
        node_model("RotaryEmbedding", each | {"positions": POSITIONS}, rotary_embedding_dim=4)
        for each in (operands, operands | cut)
    )
    assert_imports_mean(*wide, run_onnxruntime(*exact))


@pytest.mark.parametrize("interleaved", [0, 1])
def test_generated_code(interleaved):
    model, inputs = rotary(CONTRIB, 3, num_heads=4, rotary_embedding_dim=6, interleaved=interleaved)
    assert_like_onnxruntime(model, inputs)


@pytest.mark.parametrize("position", [-1, 10])
def test_a_position_outside_the_table_fails(position):
    model, inputs = rotary(CONTRIB, 3)
    with pytest.raises(baton.InputError, match="out of range"):
        baton.compile(model).run(inputs | {"positions": np.full((2, 3), position)})


@pytest.mark.parametrize("attrs", [{"is_packed_batching": 1}, {"scale": 2.0}])
def test_what_is_refused_is_named(attrs):
    with pytest.raises(baton.UnsupportedError, match=f"the attribute {next(iter(attrs))}"):
        import_open(rotary(CONTRIB, 3, **attrs)[0])
