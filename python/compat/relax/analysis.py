"""Questions about Relax programs."""

from collections.abc import Callable, Iterator
from typing import Any

from baton.errors import ModelError
from baton.expr.module import IRModule
from baton.expr.nodes import GlobalVar, Op
from baton.relax.expr import (
    Binding,
    Call,
    DataflowBlock,
    DataflowVar,
    Expr,
    Function,
    If,
    MatchCast,
    SeqExpr,
    Tuple,
    TupleGetItem,
    Var,
    is_leaf,
    struct_info_of,
    symbols_defined_by,
    symbols_in,
    walk,
)

__all__ = [
    "all_global_vars",
    "bound_vars",
    "free_vars",
    "get_var2val",
    "post_order_visit",
    "well_formed",
]


def _operands(expr: Any) -> list[Any]:
    """The expressions directly inside this one, without the variables that it binds."""
    match expr:
        case Call():
            return [expr.op, *expr.args]
        case Tuple():
            return list(expr.fields)
        case TupleGetItem():
            return [expr.tuple_value]
        case If():
            return expr.field_values
        case SeqExpr():
            return [*(each.value for each in expr.bindings), expr.body]
    return [expr.body] if isinstance(expr, Function) else []


def post_order(expr: Any) -> Iterator[Any]:
    """Each use of each expression, after its operands."""
    stack = [(expr, iter(_operands(expr)))]
    while stack:
        if (child := next(stack[-1][1], None)) is None:
            yield stack.pop()[0]
        else:
            stack.append((child, iter(_operands(child))))


def post_order_visit(expr: Expr, fvisit: Callable[[Any], object]) -> None:
    for node in post_order(expr):
        fvisit(node)


def bound_vars(expr: Expr) -> list[Var]:
    found: list[Var] = []
    for node in walk(expr):
        found += node.params if isinstance(node, Function) else ()
        found += [node.var] if isinstance(node, Binding) else ()
    return found


def free_vars(expr: Expr) -> list[Var]:
    """The variables that `expr` uses but does not bind, in order of first use."""
    bound = set(bound_vars(expr))
    return list(dict.fromkeys(x for x in post_order(expr) if isinstance(x, Var) and x not in bound))


def all_global_vars(expr: Expr) -> list[GlobalVar]:
    return list(dict.fromkeys(each for each in post_order(expr) if isinstance(each, GlobalVar)))


def get_var2val(func: Expr) -> dict[Var, Any]:
    """The value of each variable that a binding defines."""
    return {each.var: each.value for each in walk(func) if isinstance(each, Binding)}


def is_impure(value: Any) -> bool:
    """Whether `value` is a call of a function that is declared impure."""
    return isinstance(value, Call) and not getattr(struct_info_of(value.op), "purity", True)


def well_formed(obj: IRModule | Function, check_struct_info: bool = True) -> bool:
    """Whether the program is in normal form, and uses only what is in scope."""
    try:
        require_well_formed(obj, check_struct_info)
    except ModelError:
        return False
    return True


def require_well_formed(obj: Any, check_struct_info: bool = True) -> None:
    """As `well_formed`, but it raises an error that says what is wrong."""
    module = obj if isinstance(obj, IRModule) else None
    for function in module.functions.values() if module else [obj]:
        _Checker(module, check_struct_info).value(function, set())


class _Checker:
    """Checks one function. Each `scope` is the set of visible variables and symbols."""

    def __init__(self, module: IRModule | None, needs_struct_info: bool) -> None:
        self._module, self._needs_struct_info = module, needs_struct_info
        self._defined: set[Var] = set()

    def value(self, expr: Any, scope: set[Any]) -> None:
        if isinstance(expr, Function):
            # A closure may outlive the dataflow block that it is made in.
            inner = {each for each in scope if not isinstance(each, DataflowVar)}
            inner.update(symbols_defined_by([each.struct_info for each in expr.params]))
            for param in expr.params:
                self._define(param, inner)
            self._symbols(expr.ret_annotation, inner)
            self._body(expr.body, inner)
        elif isinstance(expr, If):
            self._operand(expr.cond, scope)
            self._body(expr.true_branch, set(scope))
            self._body(expr.false_branch, set(scope))
        elif isinstance(expr, Call | TupleGetItem):
            for each in _operands(expr):
                self._operand(each, scope)
            if self._needs_struct_info and expr.struct_info_ is None:
                raise ModelError(f"{expr} has no struct info; normalize it")
        else:
            self._operand(expr, scope)

    def _operand(self, expr: Any, scope: set[Any]) -> None:
        if not is_leaf(expr):
            raise ModelError(f"{expr} is nested, where normal form needs a binding")
        for part in post_order(expr):
            if isinstance(part, Var) and part not in scope:
                raise ModelError(f"the variable {part.name_hint} is used outside its scope")
            if isinstance(part, GlobalVar) and self._module and part not in self._module:
                raise ModelError(f"the module has no function {part.name_hint}")
            if not isinstance(part, Op | Tuple):
                self._symbols(part, scope)

    def _body(self, body: SeqExpr, scope: set[Any]) -> None:
        for block in body.blocks:
            for binding in block.bindings:
                name, is_dataflow = binding.var.name_hint, isinstance(block, DataflowBlock)
                if is_dataflow and isinstance(binding.value, If):
                    raise ModelError(f"{name} is a branch, which a dataflow block cannot hold")
                if is_dataflow and is_impure(binding.value):
                    raise ModelError(
                        f"{name} is an impure call, which a dataflow block cannot hold"
                    )
                if not is_dataflow and isinstance(binding.var, DataflowVar):
                    raise ModelError(f"{name} is a DataflowVar outside a dataflow block")
                self.value(binding.value, scope)
                if isinstance(binding, MatchCast):
                    scope.update(symbols_defined_by(binding.struct_info))
                self._define(binding.var, scope)
            scope -= {each.var for each in block.bindings if isinstance(each.var, DataflowVar)}
        self._operand(body.body, scope)

    def _define(self, var: Var, scope: set[Any]) -> None:
        if var in self._defined:
            raise ModelError(f"the variable {var.name_hint} is defined twice")
        if self._needs_struct_info and var.struct_info_ is None:
            raise ModelError(f"the variable {var.name_hint} has no struct info")
        self._symbols(var.struct_info_, scope)
        self._defined.add(var)
        scope.add(var)

    def _symbols(self, item: Any, scope: set[Any]) -> None:
        own = symbols_defined_by([x.params for x in walk(item) if hasattr(x, "purity")])
        for symbol in symbols_in(item):
            if symbol not in scope and symbol not in own:
                raise ModelError(f"no parameter or match cast defines the symbol {symbol}")
