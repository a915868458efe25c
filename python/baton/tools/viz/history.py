"""Takes a model through the compiler, and keeps its graph at each stage."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlir import ir

from baton.driver.options import Options
from baton.errors import CompileError, UnsupportedError
from baton.ir.module import clone_module
from baton.ir.native import native
from baton.passes.host.registry import pass_name
from baton.runtime import Model
from baton.tools.profile import Profile, profile
from baton.tools.stages import IMPORTED, compile_graph, graph_passes, try_pass
from baton.tools.viz.graph import Item, Role, all_ops, read_graph

_MARK = "\N{OBJECT REPLACEMENT CHARACTER}step "


@dataclass(frozen=True)
class Stage:
    name: str
    items: Sequence[Item]


def record_stages(module: ir.Module, options: Options, *, must_finish: bool) -> list[Stage]:
    """Runs the graph passes on `module`. One that changes nothing gives no stage.

    A model that the compiler refuses is worth seeing too, as far as it got.
    """
    _name_ops(module)
    stages, passes = [Stage(IMPORTED, read_graph(module))], graph_passes(options)
    for done, text in enumerate(passes):
        options.progress(pass_name(text), done, len(passes))
        try:
            is_changed = try_pass(module, text)
        except (CompileError, UnsupportedError) as error:
            if must_finish:
                raise
            warnings.warn(f"the stages end before {pass_name(text)}: {error}", stacklevel=2)
            break
        if is_changed:
            stages.append(Stage(pass_name(text), read_graph(module)))
    options.progress("", len(passes), len(passes))
    return stages


def _name_ops(module: ir.Module) -> None:
    """An op is followed by its sources' names, so one with none gets its place in the file."""
    with module.context:
        for position, op in enumerate(all_ops(module)):
            if not native.location_names(op.location):
                name = native.file_position(op.location) or f"op {position}"
                native.set_location(op, ir.Location.name(name, op.location))


def measure(
    module: ir.Module,
    stages: Sequence[Stage],
    inputs: Mapping[str, Any],
    options: Options,
    threads: int | None,
) -> Profile:
    """Profiles `module`, which is the last stage, and gives each item its kernel and its time."""
    # Ops may share a source node, so a mark in each op's location tells which calls it became.
    marked = clone_module(module)
    with marked.context:
        for position, op in enumerate(all_ops(marked)):
            mark = ir.Location.name(f"{_MARK}{position}")
            members = native.find_ops(op, "", []) if op.name == "relay.fused" else []
            for each in (op, *members):
                native.set_location(each.operation, ir.Location.fused([each.location, mark]))
    found = profile(Model([compile_graph(marked, options)], threads), inputs)

    items = stages[-1].items
    by_mark = {f"{_MARK}{item.step}": item for item in items if item.step is not None}
    kernels = [calls[0].kernel for calls in found.by_kernel()]
    for call in found.calls:
        if item := next((by_mark[name] for name in call.nodes if name in by_mark), None):
            item.kernel = kernels.index(call.kernel)
            item.milliseconds = (item.milliseconds or 0) + call.nanoseconds / 1e6
    _spread(stages)
    calls = [
        replace(call, nodes=tuple(name for name in call.nodes if not name.startswith(_MARK)))
        for call in found.calls
    ]
    return replace(found, calls=calls)


def _spread(stages: Sequence[Stage]) -> None:
    """An op takes the time of its group, or of the group that will do its source node's work."""
    *earlier, last = stages
    for item in last.items:
        if item.parent is not None and item.kernel is None:
            parent = last.items[item.parent]
            item.kernel, item.milliseconds = parent.kernel, parent.milliseconds
    timed = [item for item in last.items if item.kernel is not None and not item.is_box]
    timed.sort(key=lambda item: (item.role, item.milliseconds))
    by_source = {name: item for item in timed for name in item.sources}
    for item in (item for stage in earlier for item in stage.items):
        found = [by_source[name] for name in item.sources if name in by_source]
        main = max(found, key=lambda each: each.role, default=None)
        # A weight's transform is folded away, and takes none of its layer's time.
        if main and (item.role != Role.PREPARES_CONSTANTS or main.role == item.role):
            item.kernel, item.milliseconds = main.kernel, main.milliseconds
