"""`Sequential`: passes in a row, filtered by the context, each after its prerequisites."""

from collections.abc import Iterable, Iterator
from typing import Any

from baton.errors import OptionError, UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function
from baton.expr.values import Array
from baton.ir.module import ENTRY
from baton.transform.context import PassContext
from baton.transform.passes import BUILT_IN, Pass, PassInfo, Pipeline


class Sequential(Pass):
    """A member may be MLIR's pipeline text. `str` gives the whole as such text, if it can."""

    def __init__(
        self,
        passes: Iterable[Pass | str] | None = None,
        opt_level: int = 0,
        name: str = "sequential",
        required: Iterable[str] | None = None,
    ) -> None:
        if isinstance(passes, str):
            passes = [passes]
        self.passes = Array(Pipeline(x) if isinstance(x, str) else x for x in passes or ())
        if wrong := [each for each in self.passes if not isinstance(each, Pass)]:
            raise TypeError(f"{wrong[0]!r} is not a pass; is a call of its constructor missing?")
        self.info = PassInfo(opt_level, name, required)

    def _steps(self, ctx: PassContext | None) -> Iterator[Pass]:
        for member in self.passes:
            if ctx is None or _is_enabled(member.info, ctx):
                yield from map(_built_in, member.info.required)
                yield member

    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        for step in self._steps(ctx):
            result = step._invoke(mod, ctx, consume)
            consume = _keeps_no_module(step) and (consume or result is not mod)
            mod = result
        return mod

    def pipeline(self, ctx: PassContext | None = None) -> str:
        return ",".join(filter(None, (step.pipeline(ctx) for step in self._steps(ctx))))

    def __repr__(self) -> str:
        try:
            return f"builtin.module({self.pipeline()})"
        except (UnsupportedError, OptionError):
            return f"Sequential([{', '.join(each.info.name for each in self.passes)}])"


def OptimizeOnExpr(expr: Expr, passes: Pass | Iterable[Pass]) -> Any:
    """The older way to run passes on one expression, at level 3."""
    members = [passes] if isinstance(passes, Pass) else passes
    with PassContext(opt_level=3):
        main = Sequential(members)(IRModule.from_expr(expr).typed())[ENTRY]
    return main if isinstance(expr, Function) else main.body


def _keeps_no_module(step: Pass) -> bool:
    if isinstance(step, Sequential):
        return all(map(_keeps_no_module, step.passes))
    return step._keeps_no_module


def _is_enabled(info: PassInfo, ctx: PassContext) -> bool:
    if info.name in ctx.disabled_pass:
        return False
    return info.name in ctx.required_pass or ctx.opt_level >= info.opt_level


def _built_in(name: str) -> Pass:
    if name not in BUILT_IN:
        raise OptionError(f"a pass requires {name!r}, which is not a built-in pass")
    return BUILT_IN[name]()
