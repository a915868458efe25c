"""Converts the relay dialect to typed expressions. It changes nothing on the way.

Relay has no loop, so a `relay.while` becomes a function that calls itself.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mlir import ir

from baton.errors import UnsupportedError
from baton.expr import origins as names
from baton.expr.custom import read_custom
from baton.expr.data_conversion import pattern_from_dialect, read_definitions
from baton.expr.data_types import Definitions, TypeData
from baton.expr.match import Clause, Match
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    Id,
    If,
    Let,
    Op,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    TupleGetItem,
    Var,
    typed,
)
from baton.expr.origins import Origins, attrs_from_dialect, encode
from baton.expr.type_conversion import TYPE_PARAMS, TypeConverter
from baton.expr.types import FuncType, TupleType, Type
from baton.expr.unifier import with_type_args
from baton.expr.values import Attrs, SourceName, Span
from baton.ir.dialect import Node, producer, read_elements
from baton.ir.dialect.data import DEFINITION, constructor_of, read_patterns
from baton.ir.module import input_names, output_names
from baton.ir.native import native
from baton.runtime.ndarray import NDArray
from baton.support.recursion import Recursive, run_recursive


def module_from_dialect(
    module: ir.Module | ir.Operation,
    known: Mapping[str, GlobalVar],
    known_types: Mapping[str, TypeData],
    origins: Origins | None,
) -> tuple[dict[str, GlobalVar], dict[str, Function], Definitions, dict[str, Any]]:
    """The module's GlobalVars, functions, data types and attributes. Known ones are reused."""
    root = module.operation
    ops = {}
    for op in root.regions[0].blocks[0]:
        if op.operation.name == DEFINITION:
            continue
        if op.operation.name != "func.func" or not len(op.regions[0].blocks):
            raise UnsupportedError("only a module of functions with bodies has a form in Relay")
        ops[op.name.value] = op
    with root.context, ir.Location.unknown():
        reader = ExprReader({name: known.get(name) or GlobalVar(name) for name in ops}, origins)
        reader.read_definitions(root, known_types)
        for name, op in ops.items():
            typed(reader.globals[name], reader.signature(op))
        functions = {name: reader.read_global(op) for name, op in ops.items()}
        return reader.globals, functions, reader.definitions, attrs_from_dialect(root)


class ExprReader:
    """`exprs` has the values that are converted already."""

    def __init__(self, globals_: dict[str, GlobalVar], origins: Origins | None = None) -> None:
        self.globals = globals_
        self.definitions: Definitions = {}
        self.exprs: dict[ir.Value, Expr] = {}
        self._origins = origins or Origins()
        self._types: dict[ir.Type, Type] = {}
        self._converter = TypeConverter()
        self._taken: set[Id] = set()
        self._bindings: dict[ir.Value, Expr] = {}  # the value of each `relay.var`
        self._own_variables: dict[ir.Value, Var] = {}  # of recursive functions
        self._shared: dict[int, tuple[str, Function]] = {}

    def read_definitions(self, root: ir.Operation, known: Mapping[str, TypeData]) -> None:
        self.definitions = read_definitions(root, self._converter, known)

    def signature(self, op: Any) -> FuncType:
        try:
            *arguments, result = self._type(op.type).parts
        except UnsupportedError as error:
            raise UnsupportedError(f"in the signature of @{op.name.value}: {error}") from None
        return FuncType(arguments, result, self._converter.read_list(op.operation, TYPE_PARAMS))

    def read_global(self, op: Any) -> Function:
        self.exprs, self._taken, self._shared = {}, set(), {}
        attrs = attrs_from_dialect(op.operation)
        if len(op.type.results) != 1 or "res_attrs" in op.attributes:
            attrs[names.OUTPUT_NAMES] = output_names(op)
        function = self._function(op.operation, input_names(op), attrs, self.signature(op))
        return run_recursive(function)

    def read_op(self, op: ir.Operation) -> None:
        """Convert one op, whose operands are converted already."""
        run_recursive(self._op(op))

    def _block(self, block: ir.Block, arguments: Sequence[Expr]) -> Recursive[Expr]:
        self.exprs.update(zip(block.arguments, arguments, strict=True))
        *body, terminator = (op.operation for op in block)
        for op in body:
            yield from self._op(op)
        results = [self.exprs[each] for each in terminator.operands]
        if len(results) == 1:
            return results[0]
        return typed(Tuple(results), TupleType(each.checked_type for each in results))

    def _op(self, op: ir.Operation) -> Recursive[None]:
        operands = [self.exprs[each] for each in op.operands]
        if op.name == "func.call":
            self._call_global(op, operands)
        elif op.name == "func.constant":
            self.exprs[op.result] = self.globals[op.attributes["value"].value]
        elif not (node := Node.of(op)):
            raise UnsupportedError(f"{op.name} has no form in Relay")
        else:
            if len(op.regions) or node.name == "match":
                expr = yield self._with_regions(node, operands)
            else:
                expr = self._plain(node, operands)
            if expr._checked_type_ is None:
                typed(expr, self._type(op.result.type))
            self.exprs[op.result] = expr

    def _call_global(self, op: ir.Operation, operands: list[Expr]) -> None:
        callee = self.globals[op.attributes["callee"].value]
        call = typed(Call(callee, operands, span=self._span(op)), callee.checked_type.ret_type)
        for index, result in enumerate(op.results):
            item = typed(TupleGetItem(call, index), self._type(result.type))
            self.exprs[result] = call if len(op.results) == 1 else item

    def _plain(self, node: Node, operands: list[Expr]) -> Expr:
        span = self._span(node.op)
        match node.name:
            case "constant":
                return Constant(self._array(node.attrs.value), span)
            case "tuple":
                return self._whole_call(node, operands) or Tuple(operands, span)
            case "tuple_get_item":
                return TupleGetItem(operands[0], node.attrs.index, span)
            case "call":
                instance = producer(node.operands[0], "instantiate")
                type_args = self._converter.read_list(instance.op, "type_args") if instance else ()
                return Call(operands[0], operands[1:], None, type_args, span)
            case "construct":
                type_args = self._type(node.result.type).args
                constructor = self._constructor(*constructor_of(node.op))
                return Call(constructor, operands, None, type_args, span)
            case "constructor":
                return self._constructor(*constructor_of(node.op))
            case "coerce" | "instantiate" | "generalize":
                return operands[0]
            case "ref_create":
                return RefCreate(operands[0], span)
            case "ref_read":
                return RefRead(operands[0], span)
            case "ref_write":
                return RefWrite(operands[0], operands[1], span)
            case "var":
                return self._let_variable(node, operands[0])
            case "let":
                variable, body = operands
                value = self._bindings.get(node.operands[0])
                if value is None or not isinstance(variable, Var):
                    return body
                return Let(variable, value, body, span)
        types = [each.checked_type for each in operands]
        if node.name == "custom":
            op, given = read_custom(node)
            return Call(op, operands, given, types, span)
        attrs = Attrs(vars(node.attrs)) if node.schema.attributes else None
        return Call(Op.get(node.name), operands, attrs, types, span)

    def _constructor(self, type_name: str, name: str) -> Constructor:
        return self.definitions[type_name].constructor(name)

    def _whole_call(self, node: Node, fields: list[Any]) -> Expr | None:
        """The call whose several results the tuple `node` puts together again, if there is one."""
        first = node.operands[0].owner if len(fields) > 1 else None
        if first is None or isinstance(first, ir.Block) or first.name != "func.call":
            return None
        return fields[0].tuple_value if list(first.results) == node.operands else None

    def _array(self, elements: ir.Attribute) -> NDArray:
        if elements not in self._origins.arrays:
            copy = NDArray(np.array(read_elements(elements), order="C"))
            self._origins.note_constant(copy, elements)
        return self._origins.arrays[elements]

    def _let_variable(self, node: Node, value: Expr) -> Expr:
        if not _is_let_variable(node.op):
            return value
        self._bindings[node.result] = value
        own = self._own_variables.pop(node.operands[0], None)
        return own or self._variable(node.attrs.name_hint, node.result, self._origin(node.op))

    def _with_regions(self, node: Node, operands: list[Expr]) -> Recursive[Expr]:
        op = node.op
        blocks = [region.blocks[0] for region in op.regions]
        if node.name == "if":
            branches = (yield self._block(blocks[0], [])), (yield self._block(blocks[1], []))
            return If(operands[0], *branches, self._span(op))
        if node.name == "match":
            return (yield self._match(node, blocks, operands[0]))
        if node.name == "while":
            return (yield self._loop(node, blocks, operands[0]))
        if node.name == "fused":
            return Call((yield self._group(node)), operands, span=self._span(op))
        return (yield self._closure(node))

    def _match(self, node: Node, blocks: list[ir.Block], data: Expr) -> Recursive[Expr]:
        origin, type_ = self._origin(node.op), self._type(node.operands[0].type)
        earlier = iter(origin.variables if isinstance(origin, Match) else ())
        values = (argument for block in blocks for argument in block.arguments)

        def variable(name: str) -> Var:
            return self._variable(name, next(values), next(earlier, None))

        clauses = []
        for written, block in zip(read_patterns(node.op), blocks, strict=True):
            pattern = pattern_from_dialect(written, type_, self._constructor, variable)
            clauses.append(Clause(pattern, (yield self._block(block, pattern.variables))))
        return Match(data, clauses, node.attrs.complete, self._span(node.op))

    def _group(self, node: Node) -> Recursive[Function]:
        op = node.op
        attrs = {"Primitive": 1} | attrs_from_dialect(op)
        if names.RESHAPE_ONLY in op.attributes:
            attrs["relay." + names.RESHAPE_ONLY] = 1
        type_ = FuncType([self._type(x.type) for x in op.operands], self._type(op.result.type))
        function = yield self._function(op, _parameter_names(op, len(op.operands)), attrs, type_)
        if names.SHARED not in op.attributes:
            return function
        # A pass may have changed one of the copies.
        text = function.astext()
        first_text, first = self._shared.setdefault(
            op.attributes[names.SHARED].value, (text, function)
        )
        return first if text == first_text else function

    def _closure(self, node: Node) -> Recursive[Expr]:
        op, type_ = node.op, self._type(node.result.type)
        if params := self._converter.read_list(op, TYPE_PARAMS):
            *arguments, result = with_type_args(type_, params).parts
            type_ = FuncType(arguments, result, params)
        given = _parameter_names(op, len(type_.arg_types))
        if not node.attrs.recursive:
            return (yield self._function(op, given, attrs_from_dialect(op), type_))
        uses = [use.owner.operation for use in node.result.uses]
        is_bound = len(uses) == 1 and _is_let_variable(uses[0])
        name = Node(uses[0]).attrs.name_hint if is_bound else "self"
        own = self._variable(name, node.result, self._origin(uses[0]) if is_bound else None)
        function = yield self._function(op, given, attrs_from_dialect(op), type_, [own])
        if not is_bound:
            return Let(own, function, own)
        self._own_variables[node.result] = own
        return function

    def _loop(self, node: Node, blocks: list[ir.Block], initial: Expr) -> Recursive[Expr]:
        state = self._variable("state", node.result, None)
        type_ = state.checked_type
        signature = FuncType([type_], type_)
        loop = typed(Var("while_loop", signature), signature)
        condition = yield self._block(blocks[0], [state])
        again = typed(Call(loop, [(yield self._block(blocks[1], [state]))]), type_)
        function = typed(
            Function([state], typed(If(condition, again, state), type_), type_), signature
        )
        return Let(loop, function, typed(Call(loop, [initial]), type_), self._span(node.op))

    def _function(
        self,
        op: ir.Operation,
        given: Sequence[str],
        attrs: dict[str, Any],
        type_: FuncType,
        extra: Sequence[Var] = (),
    ) -> Recursive[Function]:
        block, origin = op.regions[0].blocks[0], self._origin(op)
        earlier: Sequence[Expr | None] = [None] * len(given)
        if isinstance(origin, Function):
            attrs = {k: v for k, v in origin.attrs.items() if encode(v) is None} | attrs
            earlier = origin.params if len(origin.params) == len(given) else earlier
        params = list(map(self._variable, given, block.arguments, earlier))
        body = yield self._block(block, [*params, *extra])
        span = None if op.name == "relay.fused" else self._span(op)
        return typed(Function(params, body, type_.ret_type, type_.type_params, attrs, span), type_)

    def _variable(self, name: str, value: ir.Value, origin: Expr | None) -> Var:
        type_ = self._type(value.type)
        # An op that a pass has copied must not bind the same variable again.
        if isinstance(origin, Var) and origin.name_hint == name and origin.vid not in self._taken:
            self._taken.add(origin.vid)
            is_same = origin._checked_type_ == type_
            return origin if is_same else typed(Var(origin.vid, type_, origin.span), type_)
        return typed(Var(name, type_), type_)

    def _origin(self, op: ir.Operation) -> Expr | None:
        if not self._origins.nodes or names.ORIGIN not in op.attributes:
            return None
        return self._origins.nodes[op.attributes[names.ORIGIN].value]

    def _type(self, type_: ir.Type) -> Any:
        if type_ not in self._types:
            self._types[type_] = self._converter.read(type_)
        return self._types[type_]

    def _span(self, op: ir.Operation) -> Span | None:
        if self._origins.spans and (span := self._origins.spans.get(str(op.location))):
            return span
        found = native.location_names(op.location)
        span = Span(SourceName(found[0])) if found else None
        if span and len(found) > 1:
            self._origins.note_span(span, op.location)
        return span


def _is_let_variable(op: ir.Operation) -> bool:
    """Whether `op` is a `relay.var` whose `relay.let` is still there."""
    return op.name == "relay.var" and any(
        use.operand_number == 0 and use.owner.operation.name == "relay.let"
        for use in op.result.uses
    )


def _parameter_names(op: ir.Operation, count: int) -> list[str]:
    is_named = names.PARAMETER_NAMES in op.attributes
    given = [each.value for each in op.attributes[names.PARAMETER_NAMES]] if is_named else []
    return given if len(given) == count else [f"p{position}" for position in range(count)]
