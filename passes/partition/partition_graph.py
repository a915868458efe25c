"""Makes each annotated region a global function with the attribute `Compiler`.

An operand that has no begin is an input all the same. What leads to no end stays where it is.
"""

import re
from dataclasses import dataclass, field

from baton.errors import ModelError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, Function, GlobalVar, Tuple, TupleGetItem, Var
from baton.expr.traversal import post_order, rewrite
from baton.expr.types import TupleType
from baton.ir.module import ENTRY
from baton.passes.host.callbacks import CALLBACKS
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.partition.annotations import (
    BEGIN,
    END,
    AnnotatedRegion,
    annotate,
    each_function,
    edit_annotations,
    find_regions,
    operands_of,
    outside_composites,
    target_of,
    with_type_kept,
    without_default,
)
from baton.support.recursion import Recursive, run_recursive

_PREFIX = "tvmgen_"


@register_expr_pass("relay-partition-graph")
def partition_graph(
    module: IRModule, *, mod_name: str = "default", bind_constants: bool = True
) -> IRModule:
    """Move each region that is not `default` into a function for its compiler."""
    module = remove_default_annotations(flatten_nested_tuples(module))
    return mangle_names(outline_regions(module, mod_name, bind_constants))


def flatten_nested_tuples(module: IRModule) -> IRModule:
    """Push each end around a tuple onto the tuple's fields."""

    def end(operand: Expr, target: str) -> Expr:
        if not isinstance(operand, Tuple):
            return annotate(END, operand, target)
        return with_type_kept(operand, [end(each, target) for each in operand.fields])

    def rule(old: Expr, new: Expr) -> Expr:
        (operand,), target = operands_of(new), target_of(old, END)
        return end(operand, target) if target and isinstance(operand, Tuple) else new

    return each_function(module, lambda function: edit_annotations(function, rule))


def remove_default_annotations(module: IRModule) -> IRModule:
    return each_function(module, without_default)


def outline_regions(module: IRModule, mod_name: str, bind_constants: bool) -> IRModule:
    result = module.typed()
    taken = {_mangled(key.name_hint) for key in result.functions}
    for key, function in result.functions_items():
        if not function.is_closed:
            outliner = _Outliner(result, taken, (mod_name, key.name_hint), bind_constants)
            result[key] = outliner.run(function)
    return result


def mangle_names(module: IRModule) -> IRModule:
    """Make the names of the regions' functions fit to be symbols in C."""
    renamed = {
        key.name_hint: GlobalVar(_mangled(key.name_hint))
        for key, function in module.functions.items()
        if "Compiler" in function.attrs and key.name_hint.startswith(_PREFIX)
        if _mangled(key.name_hint) not in module
    }
    if not renamed:
        return module

    def rename(old: Expr, new: Expr) -> Expr:
        return renamed.get(old.name_hint, new) if isinstance(old, GlobalVar) else new

    result = IRModule(attrs=module.attrs)
    for key, function in module.functions.items():
        if name := renamed.get(key.name_hint):
            function = function.with_attr("global_symbol", name.name_hint)
        result[name or key] = rewrite(function, rename)
    return result


def _mangled(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)


@dataclass
class _Draft:
    """A region's function, while its body is being copied."""

    region: AnnotatedRegion
    copies: dict[Expr, Expr] = field(default_factory=dict)
    inputs: dict[Expr, Expr] = field(default_factory=dict)  # what stands for each, in the body
    arguments: dict[Var, Expr] = field(default_factory=dict)
    results: dict[Expr, Expr] | None = None  # what stands for each output, in the caller


class _Outliner:
    def __init__(
        self, module: IRModule, taken: set[str], stem: tuple[str, str], bind_constants: bool
    ) -> None:
        self._module, self._taken, self._stem = module, taken, stem
        self._binds_constants = bind_constants
        self._regions: dict[Expr, AnnotatedRegion] = {}
        self._drafts: dict[AnnotatedRegion, _Draft] = {}
        self._copies: dict[Expr, Expr] = {}
        self._leaving: set[Expr] = set()  # the nodes that are used outside their own regions

    def run(self, function: Function) -> Function:
        self._regions = regions = find_regions(function)
        for node in post_order(function, outside_composites):
            self._leaving.update(x for x in node.children if regions.get(x) != regions.get(node))
        return run_recursive(self._outside(function))  # type: ignore[return-value]

    def _outside(self, node: Expr) -> Recursive[Expr]:
        """What stands for `node` in the enclosing function."""
        if node not in self._copies:
            if target_of(node, END):
                self._copies[node] = yield self._output(node)
            elif target_of(node, BEGIN):
                self._copies[node] = yield self._outside(operands_of(node)[0])
            else:
                children = []
                for child in outside_composites(node):
                    children.append((yield self._outside(child)))
                self._copies[node] = node.with_children(children)
        return self._copies[node]

    def _output(self, end: Expr) -> Recursive[Expr]:
        region = self._regions[end]
        if region not in self._drafts:
            draft = self._drafts[region] = _Draft(region)
            used = (each for each in region.ends if each in self._leaving or each is end)
            outputs = list(dict.fromkeys(operands_of(each)[0] for each in used))
            for output in (*operands_of(end), *outputs):
                yield self._inside(draft, output)
            draft.results = self._call(draft, outputs)
        if (results := self._drafts[region].results) is None:
            raise ModelError(f"a region for {region.target} needs its own result as an input")
        return results[operands_of(end)[0]]

    def _inside(self, draft: _Draft, node: Expr) -> Recursive[Expr]:
        """What stands for `node` in the region's function."""
        if node in draft.copies:
            return draft.copies[node]
        operands, region = operands_of(node), draft.region
        if self._regions.get(node) is not region:
            copy = yield self._input(draft, node)
        elif target_of(node):
            copy = yield self._inside(draft, operands[0])
        else:
            children = [(yield self._outside(node.op))] if isinstance(node, Call) else []
            for operand in operands:
                children.append((yield self._inside(draft, operand)))
            copy = node.with_children(children)
        draft.copies[node] = copy
        return copy

    def _input(self, draft: _Draft, node: Expr) -> Recursive[Expr]:
        source = node
        while target_of(source):
            (source,) = operands_of(source)
        if source not in draft.inputs:
            argument = yield self._outside(node)
            if self._binds_constants and _is_constant(argument):
                draft.inputs[source] = argument
            else:
                name = f"{draft.region.target}_{draft.region.number}_i{len(draft.arguments)}"
                draft.inputs[source] = parameter = Var(name, node.checked_type)
                draft.arguments[parameter] = argument
        return draft.inputs[source]

    def _call(self, draft: _Draft, outputs: list[Expr]) -> dict[Expr, Expr]:
        fields, types = [draft.copies[x] for x in outputs], [x.checked_type for x in outputs]
        is_single = len(outputs) == 1
        body, result = (fields[0], types[0]) if is_single else (Tuple(fields), TupleType(types))
        function, target = Function(draft.arguments, body, result), draft.region.target
        if optimize := CALLBACKS.get(f"relay.ext.{target}.optimize"):
            function = optimize(IRModule.from_expr(function).typed())[ENTRY]

        name = self._name(draft.region)
        marks = {"Compiler": target, "global_symbol": name, "Primitive": 1, "Inline": 1}
        key = GlobalVar(name)
        self._module[key] = function.with_attr(marks)
        call = Call(key, draft.arguments.values())
        return {x: call if is_single else TupleGetItem(call, i) for i, x in enumerate(outputs)}

    def _name(self, region: AnnotatedRegion) -> str:
        """A module that was partitioned before may have used the region's own number."""
        stem = f"{_PREFIX}{self._stem[0]}_{region.target}_{self._stem[1]}"
        number = region.number
        while _mangled(name := f"{stem}_{number}") in self._taken:
            number += 1
        self._taken.add(_mangled(name))
        return name


def _is_constant(expr: Expr) -> bool:
    if isinstance(expr, Tuple):
        return all(map(_is_constant, expr.fields))
    return isinstance(expr, Constant)
