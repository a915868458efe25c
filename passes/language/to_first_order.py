"""Reduces a program to what the back ends compile: dataflow, branches, loops and plain calls.

Lets are dropped, function values are inlined where they are called, and tail recursion becomes a
loop. Where that is not enough, as with refs and data types, the program is partially evaluated.
What belongs to another compiler is left alone.
"""

from collections.abc import Iterable, Iterator

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import Node, data, producer, users
from baton.ir.dialect.types import VM_ADVICE, holds_data_type
from baton.ir.module import functions
from baton.ir.native import native
from baton.passes.host.expr_pass import public_functions, rewrite_as_exprs
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.language.copying import Copier, coerced, holds_function
from baton.passes.language.first_order_form import ALLOWANCE, first_order_form
from baton.passes.language.tail_recursion import make_loop
from baton.support.limits import check_nodes
from baton.support.recursion import depth_first

FOREIGN = "relay.Compiler"
_VALUES = ("relay.function", "relay.call", "func.constant")
_EVALUATED = (
    "relay.ref_create",
    "relay.ref_read",
    "relay.ref_write",
    "relay.instantiate",
    *data.VALUE_OPS,
)


@register_pass("relay-to-first-order", dialects=["func"])
def to_first_order(rewriter: Rewriter, *, allowance: int = ALLOWANCE) -> None:
    """Remove lets, refs, data types, function values and tail recursion.

    Unfolding may make the program 16 times as long, and `allowance` lets longer.
    """
    _remove_language(rewriter, allowance)
    if definitions := data.definitions(rewriter.root):
        _erase_unused(rewriter)
        for function in functions(rewriter.root):
            if holds_data_type(function.type):
                name = function.name.value
                raise UnsupportedError(f"@{name} takes or gives a data type, {VM_ADVICE}")
        for op in definitions:
            rewriter.erase(op)


def _remove_language(rewriter: Rewriter, allowance: int) -> None:
    if not any(_ops(rewriter, "relay.var", "relay.let", "func.call", *_VALUES, *_EVALUATED)):
        return
    if not any(_ops(rewriter, *_EVALUATED)) and not _reduce(rewriter):
        return
    entries = public_functions(rewriter.root)
    rewrite_as_exprs(rewriter, lambda module: first_order_form(module, entries, allowance))
    if obstacle := _reduce(rewriter):
        raise UnsupportedError(f"{obstacle}, {VM_ADVICE}")


def remove_lets(rewriter: Rewriter) -> None:
    """Leaves only what the results need, which is right for a program without refs."""
    for op in _ops(rewriter, "relay.let", "relay.var"):
        with rewriter.at(op):
            rewriter.replace(op, coerced(list(op.operands)[-1], op.result.type))
    _erase_unused(rewriter)


def _reduce(rewriter: Rewriter) -> str | None:
    """Gives what still stands in the way, if anything does."""
    remove_lets(rewriter)
    _make_loops(rewriter)
    while _inline_calls(rewriter):
        pass
    _erase_unused(rewriter)
    if recursive := _recursive_functions(rewriter):
        return f"@{min(recursive)} is recursive"
    if any(_ops(rewriter, *_VALUES)):
        return "the program is recursive or passes functions around"
    return None


def _ops(rewriter: Rewriter, *names: str) -> Iterator[ir.Operation]:
    """The live ops with these names (by default, all) that Baton itself is to compile."""
    for function in functions(rewriter.root):
        for name in names or [""]:
            for op in native.find_ops(function.operation, name, []):
                if name in ("", op.name) and rewriter.is_live(op) and not _is_foreign(op):
                    yield op.operation


def _is_foreign(op: ir.Operation) -> bool:
    while op.name != "func.func":
        if FOREIGN in (op := op.parent.operation).attributes:
            return True
    return False


def _symbol(op: ir.Operation) -> str | None:
    key = {"func.call": "callee", "func.constant": "value"}.get(op.name)
    return op.attributes[key].value if key else None


def symbols_in(op: ir.Operation | ir.OpView) -> list[str]:
    """The global functions that `op`, or an op inside it, mentions."""
    ops = op.operation, *native.find_ops(op.operation, "func.c", [])
    return [name for each in ops if (name := _symbol(each))]


def _make_loops(rewriter: Rewriter) -> None:
    for op in _ops(rewriter, "relay.function"):
        if Node(op).attrs.recursive:
            block = op.regions[0].blocks[0]
            *params, itself = block.arguments
            make_loop(rewriter, block, params, users(itself))
    for function in functions(rewriter.root):
        inner = native.find_ops(function.operation, "func.c", [])
        mentions = [op.operation for op in inner if _symbol(op) == function.name.value]
        make_loop(rewriter, function.entry_block, list(function.arguments), mentions)


def _inline_calls(rewriter: Rewriter) -> bool:
    """One sweep. Says whether it changed anything."""
    changed = False
    for item in _ops(rewriter, "relay.tuple_get_item"):
        if (literal := producer(item.operands[0], "tuple")) and holds_function(literal.result.type):
            rewriter.replace(item, literal.operands[Node(item).attrs.index])
            changed = True
    recursive = _recursive_functions(rewriter)
    bodies = {each.name.value: each for each in functions(rewriter.root)}
    size = _size(rewriter.root)

    def inline(function: ir.Operation, arguments: list[ir.Value]) -> list[ir.Value] | None:
        # Each call may double a function that the next one copies.
        nonlocal size
        size += _size(function)
        check_nodes(size)
        return _inline(function.regions[0].blocks[0], arguments)

    for call in _ops(rewriter, "relay.call", "func.call"):
        callee = call.operands[0].owner if call.name == "relay.call" else call
        if isinstance(callee, ir.Block):
            continue
        callee, arguments = callee.operation, list(call.operands)[call.name == "relay.call" :]
        name = _symbol(callee)
        with rewriter.at(call):
            if callee.name == "relay.function":
                results = inline(callee, arguments)
            elif callee.name == "func.constant":
                results = _call_directly(name, callee.result.type, arguments)
            elif name in bodies and name not in recursive and _is_higher_order(bodies[name].type):
                results = inline(bodies[name].operation, arguments) if callee is call else None
            else:
                results = None
            if results is not None:
                rewriter.replace(call, *map(coerced, results, call.results.types))
                changed = True
    return changed


def _size(op: ir.Operation) -> int:
    return len(native.find_ops(op, "", []))


def _inline(block: ir.Block, arguments: list[ir.Value]) -> list[ir.Value] | None:
    params = list(block.arguments)
    if any(map(users, params[len(arguments) :])):
        return None
    fitted = [coerced(value, param.type) for value, param in zip(arguments, params, strict=False)]
    return Copier(params[: len(fitted)], fitted).copy_block(block)


def _call_directly(
    name: str | None, type_: ir.FunctionType, arguments: list[ir.Value]
) -> list[ir.Value]:
    fitted = list(map(coerced, arguments, type_.inputs))
    symbol = {"callee": ir.FlatSymbolRefAttr.get(name)}
    return list(ir.Operation.create("func.call", type_.results, fitted, symbol).results)


def _is_higher_order(type_: ir.FunctionType) -> bool:
    return any(map(holds_function, (*type_.inputs, *type_.results)))


def _mentions(rewriter: Rewriter) -> dict[str, set[str]]:
    return {each.name.value: set(symbols_in(each)) for each in functions(rewriter.root)}


def _reached(mentions: dict[str, set[str]], start: Iterable[str]) -> set[str]:
    return set(depth_first(start, lambda name: mentions.get(name, ())))


def _recursive_functions(rewriter: Rewriter) -> set[str]:
    mentions = _mentions(rewriter)
    return {name for name, called in mentions.items() if name in _reached(mentions, called)}


def _erase_unused(rewriter: Rewriter) -> None:
    for op in reversed(list(_ops(rewriter))):
        is_unused = len(op.results) == 1 and rewriter.is_live(op) and not users(op.result)
        # In IR that is already lowered, a scan's loop matters for what it stores.
        if is_unused and not native.find_ops(op, "memref.store", []):
            rewriter.erase(op)
    every = functions(rewriter.root)
    reached = _reached(_mentions(rewriter), public_functions(rewriter.root))
    for function in every:
        if function.name.value not in reached and function.operation != rewriter.root:
            rewriter.erase(function)
