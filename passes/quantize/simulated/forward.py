"""Rewrites a function from its inputs on, where a value may be held in a form of the pass's own."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, Function, GlobalVar, Op, Tuple, TupleGetItem
from baton.expr.operators import call_operator, operator_name
from baton.expr.traversal import children_outside_primitives, post_order


class Forward[Held](ABC):
    """`visit` sees each call of an operator. All other readers of a held value get it settled."""

    def __init__(self) -> None:
        self._new: dict[Expr, Expr | Held] = {}
        self._settled: dict[Held, Expr] = {}
        self._constants: set[Expr] = set()

    @abstractmethod
    def visit(self, call: Call, args: list[Any]) -> Expr | Held | None:
        """None leaves the call as it is. A concatenation's `args` are its fields."""

    @abstractmethod
    def settle(self, held: Held) -> Expr: ...

    def share(self, held: Held) -> Held:
        """What a held value becomes if it has several uses."""
        return held

    def plain(self, value: Any) -> Expr:
        if isinstance(value, Expr):
            return value
        if value not in self._settled:
            self._settled[value] = self.settle(value)
        return self._settled[value]

    def is_constant(self, original: Expr) -> bool:
        return original in self._constants

    def run(self, function: Function) -> Function:
        nodes = post_order(function.body, children_outside_primitives)
        uses = Counter(child for node in nodes for child in node.children)
        for node in nodes:
            is_dataflow = isinstance(node, Constant | Op | Call | Tuple | TupleGetItem)
            if is_dataflow and self._constants.issuperset(node.children):
                self._constants.add(node)
            new = self._rewritten(node)
            is_shared = uses[node] > 1 and not isinstance(new, Expr)
            self._new[node] = self.share(new) if is_shared else new
        return function.rebuild([*function.params, self.plain(self._new[function.body])])

    def _rewritten(self, node: Any) -> Any:
        if operator_name(node):
            args = node.args[0].fields if _joins_fields(node) else node.args
            if (new := self.visit(node, [self._new[arg] for arg in args])) is not None:
                return new
        children = children_outside_primitives(node)
        return (
            node.with_children([self.plain(self._new[x]) for x in children]) if children else node
        )


def _joins_fields(call: Call) -> bool:
    return operator_name(call) == "concatenate" and isinstance(call.args[0], Tuple)


def called_on(call: Call, args: Sequence[Expr], **changed: Any) -> Call:
    """`call` again, with the kind of `args` that `Forward.visit` gets."""
    args = [Tuple(args)] if _joins_fields(call) else args
    return Call(call.op, args, {**call.attrs, **changed} if changed else call.attrs, span=call.span)


def apply(name: str, *args: Expr, **attrs: Any) -> Call:
    return call_operator(name, args, attrs)


def each_entry(module: IRModule, change: Callable[[Function], Function]) -> IRModule:
    """A copy with its functions changed, but for those that others call: their types must stay."""
    module = module.typed()
    functions = module.functions
    nodes = post_order(Tuple(functions.values()))
    called = {node.name_hint for node in nodes if isinstance(node, GlobalVar)}
    for key, function in functions.items():
        if key.name_hint not in called and not function.is_closed:
            module = module.with_function(key, change(function))
    return module
