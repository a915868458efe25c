"""Reads the relay dialect as Relax: as it was written where there are marks, and else op by op."""

from typing import Any

import numpy as np
from mlir import ir

from baton import tir
from baton.errors import UnsupportedError
from baton.expr.foreign import RELAX_MODULE
from baton.expr.module import IRModule
from baton.expr.nodes import GlobalVar
from baton.ir.dialect import Node, TensorSpec, read_elements
from baton.ir.dialect.types import from_type
from baton.ir.extents import analysing, analysis_of
from baton.ir.index import Idx, least, proves, substitute, symbols_of
from baton.ir.module import functions, input_names, parse_module
from baton.ir.native import native
from baton.relax import expr as e
from baton.relax import marks
from baton.relax import struct_info as s
from baton.relax.backend.codegen import EXTERNAL_FUNCTIONS
from baton.relax.block_builder import BlockBuilder
from baton.relax.spellings import spell
from baton.relax.storage import from_data
from baton.runtime.plan import declared_name


def module_from_dialect(source: ir.Module | str) -> IRModule:
    """The Relax view of a module of the relay dialect, or of its text."""
    module = parse_module(source) if isinstance(source, str) else source
    with module.context, ir.Location.unknown(), analysing():
        ops: dict[str, Any] = {}
        for op in functions(module):
            # A function may have been written once for each list of types that it is called with.
            described = _is_marked(op) and marks.get_mark(op.operation, marks.FUNCTION)
            ops.setdefault(described[0] if described else op.name.value, op)
        keys: dict[str, Any] = {name: GlobalVar(name) for name in ops}
        for key in keys.values():
            # A call's struct info comes from the dialect, so its callee's can wait for the module.
            key._checked_type_ = s.FuncStructInfo(None, s.ObjectStructInfo())
        keys |= {op.name.value: keys[name] for name, op in ops.items() if op.name.value not in keys}
        read: dict[str, Any] = {
            name: _Reader(BlockBuilder(), keys).read_global(op) for name, op in ops.items()
        }
        attrs = from_data(marks.get_mark(module.operation, RELAX_MODULE)) or {}
    external = sorted(name for name, op in ops.items() if "relay.Compiler" in op.attributes)
    attrs |= {EXTERNAL_FUNCTIONS: [read[name] for name in external]} if external else {}
    return IRModule({keys[name]: read[name] for name in ops if name not in external}, attrs=attrs)


from_relax_marks = module_from_dialect
"""The name by which `IRModule.from_mlir` finds it."""


def _is_marked(function: Any) -> bool:
    """Whether a function still has the marks of its bindings, which a pass may have removed."""
    inner = native.find_ops(function.operation, "relay.function", [])
    return marks.FUNCTION in function.attributes and bool(inner)


class _Reader:
    def __init__(self, builder: BlockBuilder, keys: dict[str, GlobalVar]) -> None:
        self._builder, self._keys = builder, keys
        self._exprs: dict[ir.Value, Any] = {}
        self._symbols: dict[Any, Idx] = {}
        self._has_marks = False

    def read_global(self, op: Any) -> e.Function:
        block, self._analysis = op.entry_block, analysis_of(op.entry_block)
        sizes = self._analysis.sizes
        self._has_marks = _is_marked(op)
        if self._has_marks:
            return self._marked_function(op.operation)
        axes: dict[Any, tir.Var] = {name: tir.symbol(declared_name(name)) for name in sizes.symbols}
        self._symbols = {sizes.symbols[name]: each.formula for name, each in axes.items()}
        declared = iter(sizes.inputs)

        def as_declared(type_: ir.Type) -> s.StructInfo:
            if isinstance(type_, ir.TupleType):
                fields = (type_.get_type(i) for i in range(type_.num_types))
                return s.TupleStructInfo(map(as_declared, fields))
            info = self._struct_info(type_, None)
            shape = [axes.get(n, n) for n in next(declared)] if sizes.inputs else info.shape
            return s.TensorStructInfo(shape, info.dtype, ndim=info.ndim)

        pairs = zip(input_names(op), block.arguments, strict=True)
        params = [e.Var(name, as_declared(argument.type)) for name, argument in pairs]
        self._exprs.update(zip(block.arguments, params, strict=True))
        is_dataflow = not native.find_ops(op.operation, "relay.if", [])
        with self._builder.scope(params), self._builder.block(is_dataflow):
            self._keep_guards({name: each.formula for name, each in axes.items()})
            body = self._block(block, is_dataflow)
        is_public = "sym_visibility" not in op.attributes
        return e.Function(params, body, attrs={"global_symbol": op.name.value} if is_public else {})

    def _keep_guards(self, values: dict[str, Idx]) -> None:
        """The formulas rely on the guards, so each becomes a match cast that checks it."""
        for guard in self._analysis.sizes.guards:
            a, relation, b = guard.sides(values)
            if not (a == b if relation == "==" else proves(a, b)):
                found, wanted = (b if relation == "==" else least(a, b)), a
                shape, info = e.ShapeExpr([tir.extent_of(found)]), [tir.extent_of(wanted)]
                self._builder.match_cast(shape, s.ShapeStructInfo(info), "guard")

    def _marked_function(self, op: ir.Operation) -> e.Function:
        _, described, *fields = from_data(marks.get_mark(op, marks.FUNCTION))
        block, params = op.regions[0].blocks[0], [e.Var(*each) for each in described]
        self._exprs.update(zip(block.arguments, params, strict=True))
        with self._builder.scope(params):
            return e.Function(params, self._block(block), *fields)

    def _block(self, block: ir.Block, is_dataflow: bool = False) -> e.SeqExpr:
        *body, terminator = (op.operation for op in block)
        for op in body:
            if self._has_marks:
                self._marked(op)
            else:
                self._plain(op, is_dataflow and list(terminator.operands) == list(op.results))
        results = [self._exprs[each] for each in terminator.operands]
        result = results[0] if len(results) == 1 else e.Tuple(results)
        if is_dataflow and type(result) is not e.Var:
            result = self._builder.emit_output(result)
        return self._builder.finish(result)

    def _marked(self, op: ir.Operation) -> None:
        """Reads one op of a marked block. A `relay.var` is a binding, and the rest its parts."""
        operands = [self._exprs.get(each) for each in op.operands]
        if binding := marks.get_mark(op, marks.BINDING):
            is_local, info, in_dataflow, cast = from_data(binding)
            var = (e.DataflowVar if is_local else e.Var)(op.attributes["name_hint"].value, info)
            value = operands[0]
            if isinstance(value, e.Call):
                value._struct_info = info
            with self._builder.block(in_dataflow):
                made = e.MatchCast(var, value, cast) if cast else e.VarBinding(var, value)
                self._builder.append(made)
            self._exprs[op.result] = var
        elif op.name == "relay.call" and marks.VALUE in (callee := op.operands[0].owner).attributes:
            stored = marks.get_mark(callee, marks.VALUE)
            self._exprs[op.result] = from_data(stored, operands[1:], self._keys)
        elif marks.FUNCTION in op.attributes:
            self._exprs[op.result] = self._marked_function(op)
        elif op.name in ("relay.constant", "relay.if", "relay.let"):
            self._exprs[op.result] = self._expression(op, operands)
        elif marks.VALUE not in op.attributes:
            raise UnsupportedError(
                f"a pass has put {op.name} between the bindings of a Relax program"
            )

    def _plain(self, op: ir.Operation, is_output: bool) -> None:
        operands = [self._exprs[each] for each in op.operands]
        if op.name == "relay.sized.name":
            name = op.attributes["size"].value
            [size] = symbols_of(self._analysis.sizes.values[name])
            self._symbols[size] = tir.Var(name).formula
            self._exprs[op.result] = self._builder.match_cast(operands[0], self._info_of(op.result))
            return
        expr = self._expression(op, operands)
        if not e.is_leaf(expr):
            expr = self._builder.normalize(expr) if len(op.results) > 1 else self._typed(expr, op)
            expr = (self._builder.emit_output if is_output else self._builder.emit)(expr)
        for index, result in enumerate(op.results):
            self._exprs[result] = expr if len(op.results) == 1 else self._builder.emit(expr[index])

    def _typed(self, expr: Any, op: ir.Operation) -> Any:
        """A call with the dialect's struct info, which knows the guards as inference does not."""
        if isinstance(expr, e.Call):
            expr = e.Call(expr.op, map(self._builder.operand, expr.args), expr.attrs)
            expr._struct_info = self._info_of(op.result)
        return expr

    def _expression(self, op: ir.Operation, operands: list[Any]) -> Any:
        if op.name == "func.call":
            return e.Call(self._keys[op.attributes["callee"].value], operands)
        node = Node.of(op)
        match node and node.name:
            case "constant":
                return e.Constant(np.array(read_elements(op.attributes["value"])))
            case "tuple":
                return e.Tuple(operands)
            case "tuple_get_item":
                return operands[0][op.attributes["index"].value]
            case "var" | "let" | "coerce":
                return operands[-1]
            case "if":
                first, second = (self._branch(each.blocks[0]) for each in op.regions)
                return e.If(operands[0], first, second)
            case "while":
                raise UnsupportedError("Relax has no loops; compile this model with baton.compile")
            case "fused":
                *body, terminator = (each.operation for each in op.regions[0].blocks[0])
                self._exprs.update(zip(op.regions[0].blocks[0].arguments, operands, strict=True))
                for inner in body:
                    self._plain(inner, is_output=False)
                return self._exprs[terminator.operands[0]]
        if not node or not node.schema.operator:
            raise UnsupportedError(f"Relax has no form for {op.name}")
        return spell(node, operands, self._extents)

    def _branch(self, block: ir.Block) -> e.SeqExpr:
        with self._builder.scope():
            return self._block(block)

    def _extents(self, entries: Any) -> list[tir.Extent]:
        """The extents that an attribute's numbers and formulas stand for."""
        return [*map(self._extent, self._analysis.sizes.read(entries))]

    def _extent(self, formula: Idx) -> tir.Extent:
        extent = tir.extent_of(substitute(formula, self._symbols))
        # It is parsed anew, since its form may rely on the guards, as in dividing by a bare size.
        return tir.parse(*extent.text_and_symbols()) if type(extent) is tir.PrimExpr else extent

    def _info_of(self, value: ir.Value) -> s.StructInfo:
        return self._struct_info(value.type, self._analysis(value))

    def _struct_info(self, type_: ir.Type, formulas: Any) -> Any:
        if isinstance(type_, ir.TupleType):
            fields = (type_.get_type(i) for i in range(type_.num_types))
            return s.TupleStructInfo(map(self._struct_info, fields, formulas))
        spec = from_type(type_)
        assert isinstance(spec, TensorSpec)
        formulas = spec.shape if spec.is_static else formulas
        if formulas is None or not symbols_of(*formulas) <= self._symbols.keys():
            return s.TensorStructInfo(None, spec.dtype, ndim=spec.rank)
        return s.TensorStructInfo([*map(self._extent, formulas)], spec.dtype)
