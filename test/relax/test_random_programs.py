"""Random Relax programs, each drawn together with its result, through text, dialect and passes."""

import pickle
from dataclasses import dataclass
from random import Random

import numpy as np
import pytest

import baton
from baton import relax, tir
from baton.ir import assert_structural_equal
from baton.passes import run_pipeline
from baton.relax import transform
from baton.relax.dpl import is_op, wildcard
from baton.script import from_source
from baton.script import relax as R
from support.programs import assert_close, random
from support.relax_programs import run


@dataclass
class Matrix:
    """An expression of two columns, and its value."""

    expr: relax.Expr
    array: np.ndarray


def new_symbol():
    return tir.Var("n", "int64")  # They all have one name, which must not confuse them.


def matrix_info():
    return R.Tensor((new_symbol(), 2), "float32")


class Drawing:
    """Each step takes the matrices that are in scope, and gives another."""

    def __init__(self, seed):
        self.choices, self.builder, self.depth = Random(seed), relax.BlockBuilder(), 0
        self.arrays = [random(self.choices.randrange(4), 2, seed=seed + i) for i in range(2)]
        params = [relax.Var("x", matrix_info()) for _ in self.arrays]
        with self.builder.function("main", params):
            result = self.steps(list(map(Matrix, params, self.arrays)), 7)
            self.builder.emit_func_output(result.expr)
        self.module, self.expected = self.builder.get(), result.array

    def steps(self, known, count):
        kinds = [self.arithmetic, self.joined, self.sliced, self.item, self.cast, self.alias]
        if self.depth < 2:
            kinds += [self.call]
            if not self.builder.current_block_is_dataflow():
                kinds += [self.dataflow, self.dataflow, self.branch, self.closure]
        self.depth += 1
        for _ in range(count):
            new = self.choices.choice(kinds)(known[-1], known)
            known = [*known, Matrix(self.builder.emit(new.expr, "v"), new.array)]
        self.depth -= 1
        return known[-1]

    def some_steps(self, known):
        return self.steps(known, self.choices.randrange(4))

    def arithmetic(self, x, known):
        other, shift = self.choices.choice(known), np.float32([1, -2])
        return Matrix(
            R.tanh(x.expr + R.const(shift) * R.const(0.5)) + R.sum(other.expr, 0),
            np.tanh(x.array + shift / 2) + other.array.sum(0),
        )

    def joined(self, x, known):
        parts = x, self.choices.choice(known)
        whole = R.concat([each.expr for each in parts])
        return Matrix(whole, np.concatenate([each.array for each in parts]))

    def sliced(self, x, known):
        begin, end, step = self.choices.choice([(1, 9, 1), (0, -1, 2), (-1, -4, -1)])
        return Matrix(R.strided_slice(x.expr, [0], [begin], [end], [step]), x.array[begin:end:step])

    def item(self, x, known):
        pair = self.builder.emit([[R.shape_of(x.expr), R.prim_value(1)], x.expr])
        return Matrix(pair[1] + R.ones(pair[0][0], "float32"), x.array + 1)

    def cast(self, x, known):
        rows = new_symbol()
        cast = self.builder.match_cast(x.expr, R.Tensor((rows, 2), "float32"))
        return Matrix(R.reshape(R.permute_dims(cast), (rows, 2)), x.array.T.reshape(-1, 2))

    def alias(self, x, known):
        return x

    def dataflow(self, x, known):
        with self.builder.dataflow():
            result = self.steps(known, 3)
            return Matrix(self.builder.emit_output(result.expr), result.array)

    def branch(self, x, known):
        bodies, arrays = [], []
        for _ in range(2):
            with self.builder.scope():
                result = self.some_steps(known)
                bodies.append(self.builder.finish(result.expr))
                arrays.append(result.array)
        condition = R.sum(x.expr) > R.const(0.123)
        return Matrix(relax.If(condition, *bodies), arrays[int(x.array.sum() <= 0.123)])

    def function(self, x, captured):
        param = relax.Var("x", matrix_info())
        with self.builder.scope([param]):
            result = self.some_steps([*captured, Matrix(param, x.array)])
            return relax.Function([param], self.builder.finish(result.expr)), result.array

    def closure(self, x, known):
        function, array = self.function(x, known)
        return Matrix(self.builder.emit(function)(x.expr), array)

    def call(self, x, known):
        function, array = self.function(x, [])
        return Matrix(self.builder.add_func(function, "f")(x.expr), array)


def seeds(default, full):
    return [
        *range(default),
        *(pytest.param(x, marks=pytest.mark.full) for x in range(default, full)),
    ]


@pytest.mark.parametrize("seed", seeds(3, 40))
def test_text_dialect_and_pickle_give_the_program_back(seed):
    mod = Drawing(seed).module
    assert relax.analysis.well_formed(mod)
    assert_structural_equal(from_source(mod.script()), mod)
    assert_structural_equal(relax.from_mlir(str(mod.to_mlir())), mod)
    assert_structural_equal(pickle.loads(pickle.dumps(mod)), mod)


@pytest.mark.full
@pytest.mark.parametrize("pipeline", ["cse", "relay-to-first-order"])
@pytest.mark.parametrize("seed", range(8))
def test_what_is_read_after_a_pass_on_the_dialect_means_the_same(seed, pipeline):
    drawn = Drawing(seed)
    run_pipeline(module := drawn.module.to_mlir(), pipeline)
    assert_close(run(relax.from_mlir(module), *drawn.arrays), drawn.expected)


PASSES = baton.transform.Sequential(
    [
        transform.FoldConstant(),
        transform.FuseOpsByPattern(
            [
                ("toy.tanh", is_op("relax.tanh")(wildcard() + wildcard())),
                ("toy.add", wildcard() + wildcard()),
                ("toy.reshape", is_op("relax.reshape")(wildcard(), wildcard())),
                ("toy.concat", is_op("relax.concat")(wildcard())),
            ]
        ),
        transform.MergeCompositeFunctions(),
        transform.DeadCodeElimination(),
    ]
)


@pytest.mark.parametrize("seed", seeds(0, 20))
def test_the_result_is_right_with_and_without_passes(seed):
    drawn = Drawing(seed)
    for mod in (drawn.module, PASSES(drawn.module)):
        assert_close(run(mod, *drawn.arrays), drawn.expected)
