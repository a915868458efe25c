"""FuseOpsByPattern: makes a composite function of each match of a table of patterns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.relax.block_builder import BlockBuilder
from baton.relax.dpl import CallPattern, DFPattern, TupleGetItemPattern, TuplePattern
from baton.relax.expr import BindingBlock, DataflowBlock, Function, Var, VarBinding, is_leaf
from baton.relax.rewriting import Rewriter, map_functions
from baton.relax.transform.groups import Groups, emit_groups
from baton.relax.transform.wrappers import wrap_composites

_CLOSED = ("Primitive", "Composite", "Codegen")


@dataclass(frozen=True)
class PatternCheckContext:
    """What a pattern's `check` is told of one match."""

    matched_expr: Any
    annotated_expr: Mapping[str, Any]
    matched_bindings: Mapping[Var, Any]
    var_usages: Mapping[Var, Sequence[Var]]
    value_to_bound_var: Mapping[Any, Var]


@dataclass(frozen=True)
class FusionPattern:
    """`attrs_getter(annotated_expr)` gives further attributes for the composite function."""

    name: str
    pattern: DFPattern
    annotation_patterns: Mapping[str, DFPattern] | None = field(default_factory=dict)
    check: Callable[[PatternCheckContext], object] | None = None
    attrs_getter: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None


def as_entries(patterns: Iterable[Any]) -> list[FusionPattern]:
    entries = []
    for entry in patterns:
        is_tuple = isinstance(entry, tuple | list) and 2 <= len(entry) <= 5
        entries.append(found := FusionPattern(*entry) if is_tuple else entry)
        if not isinstance(found, FusionPattern) or not isinstance(found.pattern, DFPattern):
            raise OptionError(f"expected a FusionPattern or (name, pattern, ...), not {entry!r}")
    return entries


def fuse_ops_by_pattern(
    mod: IRModule,
    entries: Sequence[FusionPattern],
    bind_constants: bool,
    annotate_codegen: bool,
    entry_functions: Sequence[str],
) -> IRModule:
    chosen = {mod.get_global_var(name).name_hint for name in entry_functions}
    for entry in entries:

        def fuse(builder: BlockBuilder, name: str, function: Function, entry: Any = entry) -> Any:
            if any(key in function.attrs for key in _CLOSED) or (chosen and name not in chosen):
                return function
            return _Fusing(builder, entry, bind_constants).function(function)

        mod = map_functions(mod, fuse)
    return wrap_composites(mod) if annotate_codegen else mod


class _Fusing(Rewriter):
    def __init__(self, builder: BlockBuilder, entry: FusionPattern, bind_constants: bool) -> None:
        super().__init__(builder)
        self._entry, self._lifts_constants = entry, not bind_constants

    def block(self, block: BindingBlock) -> None:
        values = {x.var: x.value for x in block.bindings if isinstance(x, VarBinding)}
        roots = [x for x in values if isinstance(block, DataflowBlock) and not is_leaf(values[x])]
        pattern = self._entry.pattern
        matches = {x: m for x in roots if (m := pattern.extract_matched_expr(values[x], values))}
        if not matches:
            return super().block(block)
        groups, variables = Groups(block), {x: var for var, x in reversed(values.items())}
        for root, found in matches.items():
            self._group(groups, root, found, variables)
        emit_groups(self, groups, lambda group: groups.outline(group, self._lifts_constants))

    def _group(
        self, groups: Groups, root: Var, matches: Mapping[Any, Any], variables: Mapping[Any, Var]
    ) -> None:
        """Makes a group of one match, unless an overlap, a cycle or the check forbids it."""
        entry, inner = self._entry, CallPattern | TupleGetItemPattern | TuplePattern
        computed = (x for pattern, x in matches.items() if isinstance(pattern, inner))
        members = {root, *(variables[each] for each in computed if each in variables)}
        overlapped = {groups.group_of[each] for each in members if each in groups.group_of}
        if not all(members.issuperset(group.members) for group in overlapped):
            return
        named = (entry.annotation_patterns or {}).items()
        annotated = {name: matches[pattern] for name, pattern in named if pattern in matches}
        bindings = {variables[x]: x for x in matches.values() if x in variables}
        value = groups.bindings[root].value
        context = PatternCheckContext(value, annotated, bindings, groups.users, variables)
        if groups.can_group(members) and (entry.check is None or entry.check(context)):
            added = entry.attrs_getter(annotated) if entry.attrs_getter else {}
            groups.add(members, {"Composite": entry.name, "Primitive": 1, **added})
