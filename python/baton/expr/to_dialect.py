"""Converts typed expressions to the relay dialect. It changes nothing on the way."""

from collections import Counter
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np
from mlir import ir

from baton.errors import ModelError, UnsupportedError
from baton.expr import origins as names
from baton.expr.custom import CustomOp
from baton.expr.data_conversion import pattern_to_dialect, write_definition
from baton.expr.data_types import TypeData
from baton.expr.inference import infer_functions
from baton.expr.match import Match
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Op,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    TupleGetItem,
    Var,
    is_primitive,
)
from baton.expr.origins import Origins, attrs_to_dialect, encode
from baton.expr.scopes import Scope, Scopes
from baton.expr.type_conversion import TYPE_PARAMS, TypeConverter
from baton.expr.types import TupleType, Type
from baton.expr.unifier import type_arguments, with_type_args
from baton.expr.variables import bind_once, free_vars
from baton.ir.dialect import make_elements
from baton.ir.dialect.builder import convert_attributes
from baton.ir.dialect.data import write_pattern
from baton.ir.dialect.node import PREFIX
from baton.ir.module import (
    ENTRY,
    building,
    describe_failure,
    finish_function,
    set_axis_names,
    start_function,
)
from baton.support.limits import MOST_NESTING, check_nesting
from baton.support.recursion import Recursive, run_recursive

# A pass such as ToCPS may go past the limit for a while. Far beyond this, MLIR's stack overflows.
_MOST_REGIONS = 16 * MOST_NESTING


def module_to_dialect(
    functions: Mapping[str, Function],
    definitions: Mapping[str, TypeData],
    attrs: Mapping[str, Any],
    context: ir.Context | None,
    origins: Origins | None,
) -> ir.Module:
    renamed: dict[str, Any] = {name: bind_once(function) for name, function in functions.items()}
    if any(renamed[name] is not function for name, function in functions.items()):
        functions, definitions = infer_functions(renamed, definitions)
    with building(context) as module:
        _set_attributes(module.operation, attrs_to_dialect(attrs))
        converter = TypeConverter()
        for definition in definitions.values():
            write_definition(definition, converter)
        for name in functions:
            ExprWriter(functions, origins, converter).write_global(name)
    try:
        module.operation.verify()
    except ir.MLIRError as error:
        raise ModelError(f"the program is ill-formed: {describe_failure(error)}") from None
    return module


def _set_attributes(op: ir.Operation, attributes: Mapping[str, ir.Attribute]) -> None:
    for key, value in attributes.items():
        op.attributes[key] = value


def _separate_results(function: Function) -> Sequence[Type] | None:
    """The types of a global function's results, unless it has just one."""
    given, result = function.attrs.get(names.OUTPUT_NAMES), function.ret_type
    if given is None or function.type_params or not isinstance(result, TupleType):
        return None
    return result.fields if len(given) == len(result.fields) != 1 else None


class ExprWriter:
    """Creates ops at the current insertion point. `values` has what is converted already."""

    def __init__(
        self,
        functions: Mapping[str, Function],
        origins: Origins | None = None,
        converter: TypeConverter | None = None,
    ) -> None:
        self._converter = converter or TypeConverter()
        self.values: MutableMapping[Expr, ir.Value] = {}
        self._functions = functions
        self._origins = origins
        self._types: dict[Type, ir.Type] = {}
        self._attributes: dict[Any, dict[str, ir.Attribute]] = {}
        self._is_group: dict[Expr, bool] = {}
        self._group_calls: Counter[Expr] = Counter()
        self._shared: dict[Expr, int] = {}
        self._own_variables: dict[Expr, Var] = {}  # of recursive functions
        self._depth = 0

    def write_global(self, name: str) -> None:
        function = self._functions[name]
        inputs = [(each.name_hint, self._type(each.checked_type)) for each in function.params]
        with self._location(function):
            op = start_function(name, inputs)
        for position, parameter in enumerate(function.params):
            shape = getattr(parameter.type_annotation, "shape", ())
            if any(axes := [getattr(extent, "name", "") for extent in shape]):
                set_axis_names(op, position, axes)
        self.values.update(zip(function.params, op.arguments, strict=True))
        with ir.InsertionPoint(op.entry_block):
            results = self._write_results(function)
        given: Any = function.attrs.get(names.OUTPUT_NAMES)
        is_named = given is not None and len(given) == len(results)
        labels = map(str, given) if is_named else [""]
        finish_function(op, list(zip(labels, results, strict=True)))
        attrs = function.without_attr(names.OUTPUT_NAMES).attrs if is_named else function.attrs
        if not is_named:
            del op.attributes["res_attrs"]
        if name != ENTRY and ENTRY in self._functions:
            op.attributes["sym_visibility"] = ir.StringAttr.get("private")
        _set_attributes(op.operation, attrs_to_dialect(attrs) | self._origin(function))
        _set_attributes(op.operation, self._type_params(function))

    def _write_results(self, function: Function) -> list[ir.Value]:
        self.write(function.body)
        whole = self._coerce(self._argument(function.body, function.ret_type), function.ret_type)
        if (types := _separate_results(function)) is None:
            return [whole]
        if not isinstance(whole.owner, ir.Block) and whole.owner.name == PREFIX + "tuple":
            fields = list(whole.owner.operands)
            whole.owner.erase()
            return fields
        return [self._item(whole, index, type_) for index, type_ in enumerate(types)]

    def write(self, expr: Expr) -> ir.Value:
        return run_recursive(self._graph(expr))

    def _children(self, node: Expr) -> Sequence[Expr]:
        if node in self.values:
            return ()
        if isinstance(node, Call) and (self._has_direct_callee(node) or self._is_fused(node)):
            return node.args
        return node.children

    def _has_direct_callee(self, call: Call) -> bool:
        is_global = isinstance(call.op, GlobalVar)
        return isinstance(call.op, Op | Constructor) or (is_global and not call.type_args)

    def _is_fused(self, call: Call) -> bool:
        if call.op not in self._is_group:
            self._is_group[call.op] = (
                is_primitive(call.op) and not call.type_args and not free_vars(call.op)
            )
        return self._is_group[call.op]

    def _graph(self, root: Expr) -> Recursive[ir.Value]:
        scopes = Scopes(root, self._children)
        seen = {node: position for position, node in enumerate(scopes.order)}
        for node in (each for each in scopes.order if each not in self.values):
            if isinstance(node, Call) and self._is_fused(node):
                self._group_calls[node.op] += 1
            elif isinstance(node, Let) and seen[node.var] < seen[node.value]:
                self._own_variables[node.value] = node.var
        return (yield self._scope(scopes, scopes.outermost))

    def _scope(
        self, scopes: Scopes, scope: Scope, wanted: Type | None = None
    ) -> Recursive[ir.Value]:
        for node in scope.nodes:
            if isinstance(node, Var) or node in self.values:
                continue
            if node in scopes.inner or (isinstance(node, Call) and self._is_fused(node)):
                self.values[node] = yield self._with_regions(scopes, node)
            else:
                self.values[node] = self._plain(node)
        return self._argument(scope.result, wanted) if wanted else self._value(scope.result)

    def _value(self, node: Expr) -> ir.Value:
        if node not in self.values:
            name = getattr(node, "name_hint", "")
            raise ModelError(f"the variable %{name} is used outside its scope")
        return self.values[node]

    def _plain(self, node: Expr) -> ir.Value:
        match node:
            case Call(op=CustomOp() as custom):
                attributes = custom.dialect_attributes(node.attrs)
                return self._create("custom", node, node.args, attributes).result
            case Call(op=Op() as op):
                key = op, *(node.attrs or {}).items()
                if key not in self._attributes:
                    self._attributes[key] = convert_attributes(op.schema, dict(node.attrs or {}))
                return self._create(op.schema.name, node, node.args, self._attributes[key]).result
            case Call(op=Constructor() as constructor):
                return self._construct(node, constructor)
            case Constructor():
                name = {"constructor": ir.StringAttr.get(node.name_hint)}
                return self._create("constructor", node, (), name).result
            case Call():
                direct = self._has_direct_callee(node)
                return self._call_global(node) if direct else self._call_value(node)
            case RefCreate() | RefRead() | RefWrite():
                return self._create(node.hook, node, node.children).result
            case Constant():
                return self._create("constant", node, (), {"value": self._elements(node)}).result
            case Tuple():
                return self._create("tuple", node, node.fields).result
            case TupleGetItem():
                with self._location(node):
                    return self._item(self._value(node.tuple_value), node.index, node.checked_type)
            case GlobalVar():
                return self._global_value(node.name_hint)
        raise UnsupportedError(f"the relay dialect has no op for {type(node).__name__}")

    def _construct(self, call: Call, constructor: Constructor) -> ir.Value:
        types = with_type_args(constructor.checked_type, call.type_args).arg_types
        name = {"constructor": ir.StringAttr.get(constructor.name_hint)}
        with self._location(call):
            fields = list(map(self._argument, call.args, types))
            result = [self._type(call.checked_type)]
            return ir.Operation.create(PREFIX + "construct", result, fields, name).result

    def _elements(self, constant: Constant) -> ir.Attribute:
        if self._origins and constant.data in self._origins.elements:
            return self._origins.elements[constant.data]
        elements = make_elements(np.asarray(constant.data))
        if self._origins:
            self._origins.note_constant(constant.data, elements)
        return elements

    def _item(self, whole: ir.Value, index: int, type_: Type) -> ir.Value:
        position = {"index": ir.IntegerAttr.get(ir.IntegerType.get_signless(64), index)}
        name = PREFIX + "tuple_get_item"
        return ir.Operation.create(name, [self._type(type_)], [whole], position).result

    def _global_value(self, name: str) -> ir.Value:
        function, symbol = self._functions[name], {"value": ir.FlatSymbolRefAttr.get(name)}
        plain = self._type(with_type_args(function.checked_type, function.type_params))
        value = ir.Operation.create("func.constant", [plain], [], symbol).result
        if not function.type_params:
            return value
        generic, params = self._type(function.checked_type), self._type_params(function)
        return ir.Operation.create(PREFIX + "generalize", [generic], [value], params).result

    def _type_params(self, function: Function) -> dict[str, ir.Attribute]:
        params = function.type_params
        return {TYPE_PARAMS: self._converter.write_list(params)} if params else {}

    def _instance(self, function: Expr, type_args: Sequence[Type]) -> ir.Value:
        if not type_args:
            return self._value(function)
        type_ = self._type(with_type_args(function.checked_type, type_args))
        given = {"type_args": self._converter.write_list(type_args)}
        operands = [self._value(function)]
        return ir.Operation.create(PREFIX + "instantiate", [type_], operands, given).result

    def _argument(self, argument: Expr, wanted: Type) -> ir.Value:
        """A generic function may stand where a plain one is wanted."""
        return self._instance(argument, type_arguments(argument.checked_type, wanted))

    def _call_value(self, call: Call) -> ir.Value:
        signature = with_type_args(call.op.checked_type, call.type_args)
        with self._location(call):
            callee = self._instance(call.op, call.type_args)
            operands = [callee, *map(self._argument, call.args, signature.arg_types)]
            result = [self._type(call.checked_type)]
            return ir.Operation.create(PREFIX + "call", result, operands).result

    def _call_global(self, call: Call) -> ir.Value:
        callee = self._functions[call.op.name_hint]
        separate = _separate_results(callee)
        types = [self._type(each) for each in ([callee.ret_type] if separate is None else separate)]
        symbol = {"callee": ir.FlatSymbolRefAttr.get(call.op.name_hint)}
        with self._location(call):
            results = ir.Operation.create(
                "func.call", types, self._fit(call, callee), symbol
            ).results
            if separate is None:
                return results[0]
            whole = [self._type(callee.ret_type)]
            return ir.Operation.create(PREFIX + "tuple", whole, list(results)).result

    def _with_regions(self, scopes: Scopes, node: Expr) -> Recursive[ir.Value]:
        if isinstance(node, Let):
            name = {"name_hint": ir.StringAttr.get(node.var.name_hint)} | self._origin(node.var)
            type_ = node.var.checked_type
            with self._location(node.var):
                value = self._argument(node.value, type_)
                op = ir.Operation.create(PREFIX + "var", [self._type(type_)], [value], name)
            self.values[node.var] = op.result
            yield self._scope(scopes, scopes.inner[node][0])
            return self._create("let", node, [node.var, node.body]).result
        if isinstance(node, If):
            op = self._create("if", node, [node.cond], regions=2)
            for region, scope in zip(op.regions, scopes.inner[node], strict=True):
                yield self._region(region, [], self._scope(scopes, scope, node.checked_type))
            return op.result
        if isinstance(node, Match):
            return (yield self._match(scopes, node))
        if isinstance(node, Function):
            attributes, params = self._function_attributes(node), list(node.params)
            attributes |= self._type_params(node)
            if node in self._own_variables:
                attributes["recursive"] = ir.BoolAttr.get(True)
                params.append(self._own_variables[node])
            op = self._create("function", node, (), attributes, regions=1)
            body = self._scope(scopes, scopes.inner[node][0], node.ret_type)
            yield self._region(op.regions[0], params, body)
            return op.result
        assert isinstance(node, Call)
        return (yield self._group(node))

    def _match(self, scopes: Scopes, match: Match) -> Recursive[ir.Value]:
        patterns = write_pattern([pattern_to_dialect(each.lhs) for each in match.clauses])
        attributes = {"patterns": patterns, "complete": ir.BoolAttr.get(match.complete)}
        attributes |= self._origin(match)
        op = self._create("match", match, [match.data], attributes, regions=len(match.clauses))
        for region, clause, scope in zip(
            op.regions, match.clauses, scopes.inner[match], strict=True
        ):
            body = self._scope(scopes, scope, match.checked_type)
            yield self._region(region, clause.variables, body)
        return op.result

    def _group(self, call: Call) -> Recursive[ir.Value]:
        function = call.op
        attributes = self._function_attributes(function.without_attr("Primitive"), function)
        if attributes.pop(PREFIX + PREFIX + names.RESHAPE_ONLY, None) is not None:
            attributes[names.RESHAPE_ONLY] = ir.UnitAttr.get()
        if self._group_calls[function] > 1:
            attributes[names.SHARED] = encode(self._shared.setdefault(function, len(self._shared)))
        result, operands = [self._type(function.ret_type)], self._fit(call, function)
        place = self._location(call)
        op = ir.Operation.create(
            PREFIX + "fused", result, operands, attributes, regions=1, loc=place
        )
        # The region is isolated, so it has values of its own.
        outer, self.values = self.values, {}
        body = self._graph(function.body)
        yield self._region(op.regions[0], function.params, body, function.ret_type)
        self.values = outer
        return op.result

    def _region(
        self,
        region: ir.Region,
        params: Sequence[Var],
        body: Recursive[ir.Value],
        result_type: Type | None = None,
    ) -> Recursive[None]:
        block = region.blocks.append(*(self._type(each.checked_type) for each in params))
        self.values.update(zip(params, block.arguments, strict=True))
        if self._depth > _MOST_REGIONS:
            check_nesting(self._depth, "branches or functions")
        with ir.InsertionPoint(block):
            self._depth += 1
            result = yield body
            self._depth -= 1
            result = self._coerce(result, result_type) if result_type else result
            ir.Operation.create(PREFIX + "yield", [], [result])

    def _function_attributes(
        self, function: Function, original: Function | None = None
    ) -> dict[str, ir.Attribute]:
        attributes = attrs_to_dialect(function.attrs) | self._origin(original or function)
        given = [each.name_hint for each in function.params]
        if given != [f"p{position}" for position in range(len(given))]:
            attributes[names.PARAMETER_NAMES] = encode(given)
        return attributes

    def _fit(self, call: Call, callee: Function) -> list[ir.Value]:
        pairs = zip(call.args, callee.checked_type.arg_types, strict=True)
        return [self._coerce(self._argument(arg, type_), type_) for arg, type_ in pairs]

    def _coerce(self, value: ir.Value, type_: Type) -> ir.Value:
        if value.type == self._type(type_):
            return value
        return ir.Operation.create(PREFIX + "coerce", [self._type(type_)], [value]).result

    def _create(
        self,
        name: str,
        node: Expr,
        operands: Sequence[Expr],
        attributes: Mapping[str, ir.Attribute] | None = None,
        regions: int = 0,
    ) -> ir.Operation:
        types, values = [self._type(node.checked_type)], [self._value(each) for each in operands]
        place = self._location(node)
        return ir.Operation.create(
            PREFIX + name, types, values, attributes, regions=regions, loc=place
        )

    def _type(self, type_: Type) -> ir.Type:
        if type_ not in self._types:
            self._types[type_] = self._converter.write(type_)
        return self._types[type_]

    def _origin(self, node: Expr) -> dict[str, ir.Attribute]:
        if not self._origins or not self._origins.marks_ops:
            return {}
        self._origins.nodes.append(node)
        return {names.ORIGIN: encode(len(self._origins.nodes) - 1)}

    def _location(self, node: Expr) -> ir.Location:
        if not (span := node.span):
            return ir.Location.current
        if self._origins and id(span) in self._origins.locations:
            return self._origins.locations[id(span)]
        name = span.source_name.name
        place = (
            ir.Location.file(name, span.line, span.column) if span.line else ir.Location.name(name)
        )
        if self._origins:
            self._origins.spans[str(place)] = span
        return place
