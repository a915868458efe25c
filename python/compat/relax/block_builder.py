"""`BlockBuilder`: emits bindings in normal form, and gathers functions into a module."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from baton import tir
from baton.errors import ModelError
from baton.expr.equality import structural_equal, structural_hash
from baton.expr.module import IRModule
from baton.expr.nodes import GlobalVar, Op
from baton.relax.analysis import require_well_formed
from baton.relax.expr import (
    Binding,
    BindingBlock,
    Call,
    DataflowBlock,
    DataflowVar,
    Expr,
    ExternFunc,
    Function,
    If,
    MatchCast,
    SeqExpr,
    Tuple,
    TupleGetItem,
    Var,
    VarBinding,
    as_expr,
    as_struct_info,
    is_leaf,
    struct_info_of,
    symbols_defined_by,
)
from baton.relax.inference import call_struct_info, sequence_struct_info
from baton.relax.operators import Operator
from baton.relax.struct_info import ObjectStructInfo, StructInfo, TupleStructInfo, are_disjoint
from baton.support.recursion import Recursive, run_recursive


@dataclass
class Scope:
    """A function's body or a branch, while it is being built."""

    symbols: list[tir.Var]  # those that are defined on entering it
    cast_symbols: list[tir.Var] = field(default_factory=list)  # those that it has defined since
    entries: list[tuple[bool, Binding]] = field(default_factory=list)  # each with `in_dataflow`
    in_dataflow: bool = False
    block_start: int = 0  # among the entries
    shared: dict[Expr, Var] = field(default_factory=dict)  # nested expressions, bound once


@dataclass
class _OpenFunction:
    name: str
    params: Sequence[Var] | None
    attrs: dict[str, Any]
    is_pure: bool
    is_finished: bool = False


class BlockBuilder:
    def __init__(self, mod: IRModule | None = None) -> None:
        self._module = IRModule() if mod is None else mod.clone()
        self._scopes: list[Scope] = []
        self._functions: list[_OpenFunction] = []
        self._values: dict[Var, Any] = {}
        self._name_counts: Counter[str] = Counter()
        self._function_counts: Counter[str] = Counter()
        # Functions are hashed only once `add_func` needs to compare them.
        self._unhashed = list(self._module.functions)
        self._by_hash: dict[int, list[GlobalVar]] = defaultdict(list)

    def get(self) -> IRModule:
        return self._module.clone()

    finalize = get

    def add_func(self, func: Function, func_name: str) -> GlobalVar:
        """The GlobalVar of a function that is equal to `func`, which is added if there is none."""
        for key in self._unhashed:
            self._by_hash[structural_hash(self._module[key])].append(key)
        self._unhashed.clear()
        alike = self._by_hash[structural_hash(func)]
        for key in alike:
            if structural_equal(self._module[key], func):
                return key
        name = stem = func_name.replace(".", "_")
        while name in self._module:
            self._function_counts[stem] += 1
            name = f"{stem}{self._function_counts[stem]}"
        alike.append(key := GlobalVar(name))
        self._module[key] = func
        return key

    def update_func(self, gv: GlobalVar, updated_func: Function) -> None:
        self._module[gv] = updated_func
        self._unhashed.append(gv)

    @contextmanager
    def function(
        self,
        name: str,
        params: Var | Sequence[Var] | None = None,
        attrs: Mapping[str, Any] | None = None,
        pure: bool = True,
        private: bool = False,
    ) -> Iterator[BlockBuilder]:
        given = [params] if isinstance(params, Var) else params
        public = {} if private else {"global_symbol": name}
        self._functions.append(
            opened := _OpenFunction(name, given, {**(attrs or {}), **public}, pure)
        )
        try:
            with self.scope(given or ()):
                yield self
        finally:
            self._functions.pop()
        if not opened.is_finished:
            raise ModelError(f"the function {name} must end with emit_func_output")

    def emit_func_output(self, output: Any, params: Sequence[Var] | None = None) -> GlobalVar:
        if not self._functions or (opened := self._functions[-1]).is_finished:
            raise ModelError("emit_func_output must be called exactly once in each function")
        given = opened.params if params is None else params
        if given is None or (params is not None and opened.params is not None):
            raise ModelError("give the parameters to either `function` or `emit_func_output`")
        opened.is_finished = True
        function = Function(given, self.finish(output), None, opened.is_pure, opened.attrs)
        return self.add_func(function, opened.name)

    @contextmanager
    def scope(self, params: Iterable[Var] = ()) -> Iterator[Scope]:
        """Opens the body of a function with these parameters, or a branch. End it with `finish`."""
        if not self._scopes:
            self._name_counts.clear()
        symbols = symbols_defined_by([each.struct_info_ for each in params])
        if self._scopes:
            symbols += self._scope.symbols + self._scope.cast_symbols
        self._scopes.append(Scope(symbols))
        try:
            yield self._scopes[-1]
        finally:
            self._scopes.pop()

    def finish(self, result: Any) -> SeqExpr:
        """The innermost scope's bindings, in blocks, and then `result`."""
        return run_recursive(self._finish(as_expr(result)))

    @contextmanager
    def dataflow(self) -> Iterator[BlockBuilder]:
        if self._scope.in_dataflow:
            raise ModelError("dataflow blocks do not nest")
        with self.block(is_dataflow=True):
            yield self

    @contextmanager
    def block(self, is_dataflow: bool) -> Iterator[None]:
        """Opens a block of either kind. Within a dataflow block, it just continues that one."""
        scope, outer = self._scope, self._scope.in_dataflow
        scope.block_start = scope.block_start if outer else len(scope.entries)
        scope.in_dataflow = is_dataflow or outer
        try:
            yield
        finally:
            scope.in_dataflow = outer
            scope.shared.clear()

    def current_block_is_dataflow(self) -> bool:
        return self._scope.in_dataflow

    @property
    def _scope(self) -> Scope:
        if not self._scopes:
            raise ModelError("bindings can be emitted only inside a function")
        return self._scopes[-1]

    def emit(self, expr: Any, name_hint: str = "") -> Var:
        return self._bind(self.normalize(expr), name_hint)

    def emit_output(self, output: Any, name_hint: str = "") -> Var:
        """Binds a variable that outlives the dataflow block."""
        if not self._scope.in_dataflow:
            raise ModelError("emit_output must be called inside a dataflow block")
        return self._bind(self.normalize(output), name_hint, is_output=True)

    def match_cast(self, value: Any, struct_info: Any, name_hint: str = "") -> Var:
        value, wanted = self.operand(value), as_struct_info(struct_info)
        return self.emit_normalized(MatchCast(self.new_variable(wanted, name_hint), value, wanted))

    def emit_normalized(self, binding: Binding) -> Var:
        """Appends a binding whose value is in normal form already."""
        found, var = self._struct_info(binding.value), binding.var
        declared = binding.struct_info if isinstance(binding, MatchCast) else var.struct_info_
        if declared is not None and declared is not found and are_disjoint(declared, found):
            raise ModelError(f"{var.name_hint} is declared to be {declared}, but is {found}")
        var._struct_info = var.struct_info_ or declared or found
        return self.append(binding)

    def append(self, binding: Binding) -> Var:
        """As `emit_normalized`, for a binding that is known to be right."""
        self._scope.entries.append((self._scope.in_dataflow, binding))
        self._values[binding.var] = binding.value
        if isinstance(binding, MatchCast):
            self._scope.cast_symbols += symbols_defined_by(binding.struct_info)
        return binding.var

    def open_bindings(self) -> list[Binding]:
        """The bindings that have been emitted since the innermost block was opened."""
        return [binding for _, binding in self._scope.entries[self._scope.block_start :]]

    def take_block(self) -> list[Binding]:
        """Removes the `open_bindings`, and gives them."""
        taken = self.open_bindings()
        del self._scope.entries[self._scope.block_start :]
        self._scope.shared.clear()
        return taken

    def lookup_binding(self, var: Var) -> Any:
        """The value that this builder has bound to `var`, or None."""
        return self._values.get(var)

    def share(self, value: Expr, var: Var) -> None:
        """Until this block ends, `var` stands for `value` wherever that is an operand."""
        self._scope.shared[value] = var

    def shared_variable(self, value: Any) -> Var | None:
        return self._scope.shared.get(value) if isinstance(value, Expr) else None

    def new_variable(self, struct_info: Any, name_hint: str = "", is_output: bool = False) -> Var:
        is_local = self._scope.in_dataflow and not is_output
        if not name_hint:
            stem = "lv" if is_local else "gv"
            name_hint = f"{stem}{self._name_counts[stem] or ''}"
            self._name_counts[stem] += 1
        return (DataflowVar if is_local else Var)(name_hint, struct_info)

    def _bind(self, value: Any, name_hint: str = "", is_output: bool = False) -> Var:
        var = self.new_variable(self._struct_info(value), name_hint, is_output)
        return self.emit_normalized(VarBinding(var, value))

    def normalize(self, expr: Any) -> Any:
        """`expr` with struct info. In a function, nested calls get bindings of their own."""
        return run_recursive(self._normalize(as_expr(expr)))

    def operand(self, expr: Any) -> Any:
        """As `normalize`, but `expr` itself is bound too unless it can be an operand."""
        return run_recursive(self._operand(as_expr(expr)))

    def _operand(self, expr: Any) -> Recursive[Any]:
        if not self._scopes:
            # With nothing to bind, a call that has struct info is done, however often it is used.
            is_done = isinstance(expr, Call) and expr.struct_info_ is not None
            return expr if is_done else (yield self._normalize(expr))
        if expr not in self._scope.shared:
            if is_leaf(value := (yield self._normalize(expr))):
                return value
            self._scope.shared[expr] = self._bind(value)
        return self._scope.shared[expr]

    def _with_operands(self, expr: Any, parts: Sequence[Any], rebuild: Callable) -> Recursive[Any]:
        """`expr` if its `parts` are all operands already, or else `rebuild(*operands)`."""
        new = []
        for part in parts:
            new.append(part if isinstance(part, Op) else (yield self._operand(part)))
        return expr if all(a is b for a, b in zip(new, parts, strict=True)) else rebuild(*new)

    def _normalize(self, expr: Any) -> Recursive[Any]:
        match expr:
            case Call():
                expr = yield self._with_operands(
                    expr,
                    (expr.op, *expr.args),
                    lambda op, *args: Call(op, args, expr.attrs, expr.sinfo_args, expr.span),
                )
                expr._struct_info = expr.struct_info_ or self._result_of(expr)
            case Tuple():
                expr = yield self._with_operands(expr, expr.fields, lambda *new: Tuple(new))
            case TupleGetItem():
                expr = yield self._with_operands(
                    expr, [expr.tuple_value], lambda whole: TupleGetItem(whole, expr.index)
                )
            case If():
                condition = yield self._operand(expr.cond)
                first = yield self._body(expr.true_branch)
                expr = If(condition, first, (yield self._body(expr.false_branch)), expr.span)
            case Function():
                expr = expr.with_body((yield self._body(expr.body, expr.params)))
            case SeqExpr() if self._scopes:
                yield self._emit_blocks(expr)
                expr = yield self._normalize(expr.body)
            case SeqExpr():
                expr = yield self._body(expr)
        self._struct_info(expr)
        return expr

    def _body(self, body: SeqExpr, params: Sequence[Var] = ()) -> Recursive[SeqExpr]:
        with self.scope(params):
            yield self._emit_blocks(body)
            return (yield self._finish(body.body))

    def _emit_blocks(self, body: SeqExpr) -> Recursive[None]:
        for block in body.blocks:
            with self.block(isinstance(block, DataflowBlock)):
                for binding in block.bindings:
                    is_cast = isinstance(binding, MatchCast)
                    value = yield (self._operand if is_cast else self._normalize)(binding.value)
                    var, _, *rest = binding.field_values
                    self.emit_normalized(type(binding)(var, value, *rest))

    def _finish(self, result: Any) -> Recursive[SeqExpr]:
        result = yield self._operand(result)
        runs = itertools.groupby(self._scope.entries, key=lambda entry: entry[0])
        blocks = [
            (DataflowBlock if is_dataflow else BindingBlock)(binding for _, binding in run)
            for is_dataflow, run in runs
        ]
        body = SeqExpr(blocks, result)
        body._struct_info = sequence_struct_info(body, self._scope.symbols)
        return body

    def _struct_info(self, expr: Any) -> StructInfo:
        if isinstance(expr, GlobalVar) and expr in self._module:
            # Expressions that hold this GlobalVar read its struct info from it.
            expr._checked_type_ = struct_info_of(self._module[expr])
        if (found := struct_info_of(expr)) is None:
            raise ModelError(f"{expr} has no struct info")
        return found

    def _result_of(self, call: Call) -> StructInfo:
        args = [self._struct_info(each) for each in call.args]
        if call.sinfo_args or isinstance(call.op, ExternFunc):
            declared = call.sinfo_args or [ObjectStructInfo()]
            return declared[0] if len(declared) == 1 else TupleStructInfo(declared)
        if isinstance(call.op, Operator):
            return call.op.infer(args, call.attrs)
        if isinstance(call.op, Op):
            raise ModelError(f"{call.op.name} is an operator of Relay, not of Relax")
        return call_struct_info(call.op.name_hint, self._struct_info(call.op), args)


def relax_functions(mod: IRModule) -> dict[str, Function]:
    """The module's functions by name, in normal form."""
    if not isinstance(mod, IRModule):
        raise TypeError(f"expected an IRModule, but found {type(mod).__name__}")
    functions: dict[Any, Any] = mod.functions
    if not all(isinstance(each, Function) for each in functions.values()):
        raise ModelError("this takes a Relax module; for Relay, see baton.relay")
    builder = BlockBuilder(mod)
    return {key.name_hint: builder.normalize(function) for key, function in functions.items()}


def checked_functions(mod: IRModule) -> dict[str, Function]:
    """As `relax_functions`, but it raises unless they are well-formed."""
    functions: dict[str, Any] = relax_functions(mod)
    require_well_formed(IRModule(functions))
    return functions
