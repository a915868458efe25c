"""Gathers bindings of a dataflow block into groups, and makes a function of each group."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from baton.expr.nodes import GlobalVar, Op
from baton.relax.analysis import free_vars, post_order
from baton.relax.block_builder import BlockBuilder
from baton.relax.expr import (
    Binding,
    BindingBlock,
    Call,
    Constant,
    DataflowVar,
    Function,
    MatchCast,
    ShapeExpr,
    Var,
    VarBinding,
    symbols_defined_by,
    symbols_in,
)
from baton.relax.rewriting import Rewriter
from baton.relax.struct_info import ShapeStructInfo
from baton.support.recursion import depth_first


@dataclass(eq=False)
class Group:
    members: list[Var]  # in the order of their bindings
    attrs: dict[str, Any]


@dataclass(frozen=True)
class Outlined:
    """A group as a function. It gives `outputs`, as a tuple if they are several."""

    function: Function
    name: str
    args: Sequence[Any]
    outputs: Sequence[Var]


class Groups:
    """A block's bindings and their groups, which must be added in order of their last members."""

    def __init__(self, block: BindingBlock) -> None:
        self.bindings = {each.var: each for each in block.bindings}
        self.group_of: dict[Var, Group] = {}
        self.users: dict[Var, list[Var]] = defaultdict(list)
        self._positions = {var: position for position, var in enumerate(self.bindings)}
        # A binding needs its operands, and the match casts that define its symbols.
        self._sources: dict[Var, list[Var]] = {}
        self._dependents: dict[Var, list[Var]] = defaultdict(list)
        definers: dict[Any, Var] = {}
        for var, binding in self.bindings.items():
            for used in (operands := free_vars(binding.value)):
                self.users[used].append(var)
            symbols = symbols_in([binding.value, var.struct_info])
            self._sources[var] = [*operands, *(definers[x] for x in symbols if x in definers)]
            for source in self._sources[var]:
                self._dependents[source].append(var)
            if isinstance(binding, MatchCast):
                for symbol in symbols_defined_by(binding.struct_info):
                    definers.setdefault(symbol, var)

    def can_group(self, members: Collection[Var]) -> bool:
        """Whether these make no cycle as a group: no path between two of them leaves it."""
        last = max(map(self._positions.__getitem__, members))

        def followers(var: Var) -> Iterable[Var]:
            if var in members:
                return ()
            return (x for each in self._unit(var) for x in self._dependents_up_to(each, last))

        outside = [
            x for each in members for x in self._dependents_up_to(each, last) if x not in members
        ]
        return not any(each in members for each in depth_first(outside, followers))

    def add(self, members: Collection[Var], attrs: Mapping[str, Any]) -> None:
        group = Group(sorted(members, key=self._positions.__getitem__), dict(attrs))
        self.group_of.update(dict.fromkeys(members, group))

    def join(self, var: Var, others: Sequence[Group], attrs: Mapping[str, Any]) -> None:
        """Makes one group of `var` and of as many of `others` as make no cycle with it."""
        # Only a source that has sources of its own in the block can be on a cycle.
        risky = (x for x in self._sources[var] if x in self.bindings and not self._is_first(x))
        if len(set(others)) == 1 and all(self.group_of.get(x) is others[0] for x in risky):
            others[0].members.append(var)
            self.group_of[var] = others[0]
            return
        members = {var}
        for group in dict.fromkeys(others):
            if self.can_group(joined := members.union(group.members)):
                members = joined
        self.add(members, attrs)

    def _is_first(self, var: Var) -> bool:
        return var not in self.group_of and self.bindings.keys().isdisjoint(self._sources[var])

    def _unit(self, var: Var) -> list[Var]:
        """The members of the variable's group, or the variable alone."""
        return self.group_of[var].members if var in self.group_of else [var]

    def _dependents_up_to(self, var: Var, last: int) -> list[Var]:
        return [each for each in self._dependents[var] if self._positions[each] <= last]

    def in_order(self) -> list[Binding | Group]:
        """A group takes the place of its last member, unless something needs it sooner."""

        def sources(last: Var) -> Iterable[Var]:
            needed = (x for each in self._unit(last) for x in self._sources[each])
            return (self._unit(each)[-1] for each in needed if each in self.bindings)

        lasts = [var for var in self.bindings if self._unit(var)[-1] is var]
        return [self.group_of.get(var) or self.bindings[var] for var in depth_first(lasts, sources)]

    def outline(self, group: Group, lifts_constants: bool) -> Outlined:
        inside, values = set(group.members), [self.bindings[var].value for var in group.members]
        kinds = (Var, Constant) if lifts_constants else Var
        used = (x for value in values for x in post_order(value) if isinstance(x, kinds))
        args: list[Any] = list(dict.fromkeys(each for each in used if each not in inside))
        numbers = {x: n for n, x in enumerate(each for each in args if isinstance(each, Constant))}
        params = [
            Var(f"param_{numbers[x]}" if x in numbers else x.name_hint, x.struct_info) for x in args
        ]
        replaced = dict(zip(args, params, strict=True))

        mentioned = symbols_in([[each.struct_info for each in (*params, *group.members)], values])
        defined = symbols_defined_by([each.struct_info for each in params])
        if missing := [each for each in mentioned if each not in defined]:
            params.append(Var("tir_vars", ShapeStructInfo(missing)))
            args.append(ShapeExpr(missing))

        outputs = [
            var
            for var in group.members
            if not isinstance(var, DataflowVar) or not inside.issuperset(self.users[var])
        ] or group.members[-1:]
        builder, exported = BlockBuilder(), set(outputs)
        rewriter = Rewriter(builder, replaced)
        with builder.scope(params):
            with builder.dataflow():
                for var, value in zip(group.members, values, strict=True):
                    new = builder.new_variable(var.struct_info, is_output=var in exported)
                    binding = VarBinding(new, builder.normalize(rewriter.replaced(value)))
                    rewriter.variables[var] = builder.emit_normalized(binding)
            results = [rewriter.variables[var] for var in outputs]
            body = builder.finish(results if len(results) > 1 else results[0])
        name = "".join(["fused", *map(_name_part, values)])
        return Outlined(Function(params, body, attrs=group.attrs), name, args, outputs)


def _name_part(value: Any) -> str:
    callee = value.op if isinstance(value, Call) else None
    if isinstance(callee, GlobalVar):
        return "_" + callee.name_hint.removeprefix("fused").removeprefix("_")
    return f"_{callee.name}" if isinstance(callee, Op) else ""


def emit_groups(rewriter: Rewriter, groups: Groups, outline: Callable[[Group], Outlined]) -> None:
    """Emits the block, with a call in place of each group."""
    builder = rewriter.builder
    for unit in groups.in_order():
        if not isinstance(unit, Group):
            rewriter.binding(unit)
            continue
        made = outline(unit)
        call = Call(builder.add_func(made.function, made.name), made.args)
        if len(made.outputs) == 1:
            rewriter.binding(VarBinding(made.outputs[0], call))
            continue
        whole = builder.emit(rewriter.replaced(call))
        for index, var in enumerate(made.outputs):
            rewriter.binding(VarBinding(var, whole[index]))
