"""Uses of single operators: from ODS's examples, or as a test spells them out."""

import functools
import itertools
import re
from dataclasses import dataclass

import numpy as np
import pytest
from mlir import ir

import baton
from baton.errors import InputError, ModelError
from baton.ir.dialect import SCHEMAS, Node, build, ops
from baton.ir.dialect.types import flatten, from_type, is_float, value_range
from baton.ir.interpreter import interpret
from baton.ir.meaning.elementwise import DIVISIONS
from baton.ir.module import entry_function, new_context, parse_module
from support.programs import assert_close, random, trace

OPERATORS = sorted(name for name, schema in SCHEMAS.items() if schema.operator)
FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*FLOATS, *INTEGERS, "bool"]


def map_leaves(function, nested):
    if isinstance(nested, tuple):
        return tuple(map_leaves(function, field) for field in nested)
    return function(nested)


@dataclass
class Known:
    """An operand that is a constant of the program, and not one of its inputs."""

    data: np.ndarray


class Case:
    """One operator, with operands that are arrays, `Known` arrays or tuples of them."""

    def __init__(self, name, /, *operands, **attrs):
        self.name, self.operands, self.attrs = name, operands, attrs

    def __repr__(self):
        def show(x):
            x = np.asarray(x.data if isinstance(x, Known) else x)
            return f"{x.dtype}{list(x.shape)}"

        attrs = [f"{key}={value!r}" for key, value in self.attrs.items() if value is not None]
        return f"{self.name}({', '.join([*map(str, map_leaves(show, self.operands)), *attrs])})"

    @property
    def inputs(self):
        return [x for x in flatten(self.operands) if not isinstance(x, Known)]

    def build(self, inputs):
        """Builds the op, on values for `self.inputs` that it draws from an iterator."""

        def value(x):
            if isinstance(x, tuple):
                return ops.tuple(*map(value, x))
            return ops.constant(x.data) if isinstance(x, Known) else next(inputs)

        return build(self.name, *map(value, self.operands), **self.attrs)

    def evaluate(self):
        """The result by the NumPy meaning."""
        return interpret(*program([self]))["y0"]

    def is_valid(self):
        """Whether the op is well typed, and takes these values."""
        try:
            self.evaluate()
        except (ModelError, InputError):
            return False
        return True


def program(cases):
    """One module with a result for each case, and its inputs."""

    def body(*values):
        remaining = iter(values)
        return [case.build(remaining) for case in cases]

    return trace(body, *(x for case in cases for x in case.inputs))


@functools.cache
def example_source(name):
    """A function that holds the op's example."""
    example = SCHEMAS[name].example
    operands, types, result = re.match(r"(.*?): (\(.*?\))\s+-> ([^{]*)", example, re.S).groups()
    signature = ir.Type.parse(f"{types} -> {result}", new_context())
    pairs = zip(re.findall(r"%\w+", operands), signature.inputs, strict=True)
    arguments = ", ".join(f"{value}: {type_}" for value, type_ in pairs)
    return f"""
        func.func @main({arguments}) -> {result} {{
          %result = relay.{name} {example}
          return %result : {result}
        }}"""


@functools.cache
def example_case(name):
    """The op's example, on random values."""
    module = parse_module(example_source(name))
    node = Node(entry_function(module).entry_block.operations[0])
    seeds = iter(range(100))
    specs = tuple(from_type(operand.type) for operand in node.operands)
    operands = map_leaves(lambda x: random(*x.shape, dtype=x.dtype, seed=next(seeds)), specs)
    return Case(name, *operands, **vars(node.attrs))


def changed(case, change):
    return Case(case.name, *map_leaves(change, case.operands), **case.attrs)


def in_dtype(case, dtype):
    """The operands that share the first one's dtype get this one."""
    first, seeds = case.inputs[0].dtype if case.inputs else None, itertools.count()
    return changed(
        case, lambda x: random(*x.shape, dtype=dtype, seed=next(seeds)) if x.dtype == first else x
    )


def valid(cases):
    return [case for case in cases if case.is_valid()]


def special_values(dtype):
    """The values at which arithmetic goes wrong."""
    dtype = np.dtype(dtype)
    if is_float(dtype):
        finite = [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 3, 1e-3, 7.25]
        return np.array([*finite, np.inf, -np.inf, np.nan], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    (lowest, highest), bits = value_range(dtype), 8 * dtype.itemsize
    values = {lowest, lowest + 1, -7, -2, -1, 0, 1, 2, 3, 7, bits - 1, bits, highest - 1, highest}
    return np.array(sorted(value for value in values if value >= lowest), dtype)


def defined_pairs(name, values):
    """All pairs of the values, as two vectors, but those for which the op divides by zero."""
    left, right = (each.ravel() for each in np.meshgrid(values, values))
    if values.dtype.kind not in "iu" or name not in (*DIVISIONS, "power"):
        return left, right
    kept = (left != 0) | (right >= 0) if name == "power" else right != 0
    return left[kept], right[kept]


def assert_cases_compile_right(cases, **options):
    """Compiles the cases as one model, and names each that differs from its meaning."""
    assert cases
    module, inputs = program(cases)
    expected = interpret(module, inputs).values()
    assert_cases_match(cases, baton.compile(module, **options).run(inputs).values(), expected)


def assert_cases_match(cases, results, expected):
    """Names each case whose result is not the expected one. Tuples may have been flattened."""
    found, failures = iter(flatten(tuple(results))), []
    for case, result in zip(cases, expected, strict=True):
        for wanted in flatten(result):
            try:
                assert_close(next(found), wanted)
            except AssertionError as error:
                failures.append(f"{case}: {error}")
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
