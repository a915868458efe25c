"""Programs of upstream's ops, and their comparison with what upstream's own lowering gives."""

import re
from dataclasses import dataclass

import numpy as np
from mlir import ir
from mlir.dialects.linalg.opdsl import lang
from mlir.dialects.linalg.opdsl.ops import core_named_ops

import baton
from baton.ir.dialect.types import from_type
from baton.ir.module import functions, parse_module
from baton.passes import run_pipeline
from baton.passes.raising import from_linalg
from support.programs import assert_close, random
from support.upstream import Compiled

WAYS = {
    "optimized": {},
    "O0": {"opt_level": 0},
    "emulator": {"target": "cuda", "emulate": True},
    "not-raised": {},
    "not-raised-emulator": {"target": "cuda", "emulate": True},
}


def options_for(way, monkeypatch):
    """Those of `baton.compile`. Unraised, every op takes the path of those that have no rule."""
    if way.startswith("not-raised"):
        monkeypatch.setattr(from_linalg._Raising, "raise_ops", lambda self, ops: None)
    return WAYS[way]


@dataclass
class Suite:
    """Functions on tensors, with an input for each argument, and the results that are right."""

    text: str
    inputs: dict[str, list[np.ndarray]]
    expected: dict[str, tuple[np.ndarray, ...]]

    @staticmethod
    def by_upstream(text, folder):
        module = parse_module(text)
        inputs = {
            function.name.value: [
                random(*spec.shape, dtype=spec.dtype, seed=seed)
                for seed, spec in enumerate(map(from_type, function.type.inputs))
            ]
            for function in functions(module)
        }
        # Otherwise upstream would write results into the arguments that they start from.
        read_only = ir.Attribute.parse("{bufferization.writable = false}", module.context)
        for function in functions(module):
            described = [read_only] * len(function.type.inputs)
            function.attributes["arg_attrs"] = ir.ArrayAttr.get(described, module.context)
        run_pipeline(module, "convert-elementwise-to-linalg,arith-expand")
        compiled = Compiled(module, folder)
        return Suite(text, inputs, {name: compiled.run(name, x) for name, x in inputs.items()})

    def as_one_module(self):
        """With a `main` that calls every function, so that one compile serves them all."""
        module, arguments, calls, results = parse_module(self.text), [], [], []
        for function in functions(module):
            name, type_ = function.name.value, function.type
            names = [f"%{name}.{n}" for n in range(len(type_.inputs))]
            arguments += [f"{x}: {each}" for x, each in zip(names, type_.inputs, strict=True)]
            operands = ", ".join(names)
            calls.append(f"%{name}:{len(type_.results)} = call @{name}({operands}) : {type_}")
            results += [(f"%{name}#{n}", str(each)) for n, each in enumerate(type_.results)]
        values, types = (", ".join(column) for column in zip(*results, strict=True))
        body = "\n".join([*calls, f"return {values} : {types}"])
        main = f"func.func @main({', '.join(arguments)}) -> ({types}) {{\n{body}\n}}"
        return parse_module(f"{self.text}\n{main}")

    def assert_compiles_right(self, **options):
        arrays = [array for each in self.inputs.values() for array in each]
        model = baton.compile(self.as_one_module(), **options)
        found = iter(model.run({f"input{n}": x for n, x in enumerate(arrays)}).values())
        failures = []
        for name, results in self.expected.items():
            for position, wanted in enumerate(results):
                try:
                    assert_close(next(found), wanted)
                except AssertionError as error:
                    failures.append(f"result {position} of @{name}: {error}")
        assert not failures, "\n".join(failures)


def _last(position, symbols):
    """The last position that an expression of loops and steps reaches."""
    if isinstance(position, lang.DimDef):
        return symbols.setdefault(position.dimname, (2, 3, 1, 4)[len(symbols) % 4])
    if isinstance(position, lang.SymbolDef):
        return symbols[position.symname]
    a, b = _last(position.lhs, symbols), _last(position.rhs, symbols)
    return a + b if position.ir_ctor is ir.AffineAddExpr else a * b


def _shape(definition, operand, symbols):
    (formula,) = definition.comprehensions
    uses = set(formula.definitions)
    formula.values[0].collect_tensor_uses(uses)
    index = operand.index_dims or next(x.indices for x in uses if x.operand_def is operand)
    if not operand.size_exprs and definition.metadata.name != "dot":
        return [3, 5]
    return [_last(x, symbols) + 1 + 2 * (not isinstance(x, lang.DimDef)) for x in index]


def _element(name, operand):
    is_output = operand.kind == lang.OperandKind.OUTPUT_TENSOR
    if name.endswith("_q") or name.startswith("quantized"):
        return "i32" if is_output or operand.kind == lang.OperandKind.SCALAR else "i8"
    if name == "select" and operand.name == "cond":
        return "i1"
    if name == "fill_rng_2d" and not is_output:
        return "i32" if operand.name == "seed" else "f64"
    return "i32" if name.endswith("unsigned") else "f32"


def named_op(name):
    """A function of one of the ops that linalg defines by a formula. It starts from an argument,
    its windows are strided and dilated, and its images are larger than they need be."""
    definition = getattr(core_named_ops, name).op_def
    operands = definition.registered_operands.values()
    symbols, attributes, lines, parameters = {}, [], [], []
    sides = {"ins": [], "outs": []}
    for operand in operands:
        if operand.kind == lang.OperandKind.INDEX_ATTR:
            steps = [2 - (n + len(attributes)) % 2 for n in range(len(operand.size_exprs))]
            symbols |= {x.symname: n for x, n in zip(operand.size_exprs, steps, strict=True)}
            attributes.append(f"{operand.name} = dense<{steps}> : tensor<{len(steps)}xi64>")
    for operand in (each for each in operands if not each.is_attribute()):
        type_ = _element(name, operand)
        if operand.kind == lang.OperandKind.SCALAR:
            number = len(lines) + 2.0 if type_[0] == "f" else len(lines) + 2
            lines.append(f"%{operand.name} = arith.constant {number} : {type_}")
        else:
            shape = _shape(definition, operand, symbols)
            type_ = f"tensor<{''.join(f'{n}x' for n in shape)}{type_}>"
            parameters.append(f"%{operand.name}: {type_}")
        is_output = operand.kind == lang.OperandKind.OUTPUT_TENSOR
        sides["outs" if is_output else "ins"].append((f"%{operand.name}", type_))
    if name == "div_unsigned":
        lines.append("%one = arith.constant dense<1> : tensor<3x5xi32>")
        lines.append("%odd = arith.ori %rhs, %one : tensor<3x5xi32>")
        sides["ins"][1] = "%odd", "tensor<3x5xi32>"
    listed = (
        f"{side}({', '.join(x for x, _ in pairs)} : {', '.join(x for _, x in pairs)})"
        for side, pairs in sides.items()
    )
    result = sides["outs"][0][1]
    lines.append(
        f"%result = linalg.{name} {{{', '.join(attributes)}}} {' '.join(listed)} -> {result}"
    )
    body = "\n  ".join([*lines, f"return %result : {result}"])
    return f"func.func @of_{name}({', '.join(parameters)}) -> {result} {{\n  {body}\n}}\n"


def with_open_extents(text):
    """The program, with `?` for every extent of its arguments' and its results' types."""
    return re.sub(r"tensor<(\d+x)+(?!i64)(?=\D)", lambda x: re.sub(r"\d+", "?", x[0]), text)


NAMED_OPS = sorted(
    name
    for name, value in vars(core_named_ops).items()
    if isinstance(value, lang.DefinedOpCallable)
)
