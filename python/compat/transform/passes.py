"""What every pass has in common, and the kinds of pass that run Baton's own code."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

from baton.errors import UnsupportedError
from baton.expr.module import IRModule
from baton.expr.values import Array
from baton.passes.host.manager import run_pipeline
from baton.transform.context import PassContext

BUILT_IN: dict[str, Callable[[], Pass]] = {}
"""The passes that another may require, by name."""


class PassInfo:
    def __init__(self, opt_level: int, name: str, required: Iterable[str] | None = None) -> None:
        if isinstance(required, str):
            raise TypeError("required must be a list of names, not one string")
        self.opt_level = int(opt_level)
        self.name = name
        self.required = Array(required or ())

    def __repr__(self) -> str:
        return f"PassInfo(opt_level={self.opt_level}, name={self.name!r}, required={self.required})"


class Pass:
    """Calling a pass runs it, whatever its level and its prerequisites."""

    info: PassInfo

    _pipeline_text: str | None = None
    """The registered passes that do the same, if there are such."""

    _keeps_no_module = False
    """Whether nobody but the caller holds the result, which the next pass may then use up."""

    def __call__(self, mod: IRModule) -> IRModule:
        if not isinstance(mod, IRModule):
            raise TypeError(f"a pass takes an IRModule, not {type(mod).__name__}; see from_expr")
        return self._invoke(mod, PassContext.current(), consume=False)

    def pipeline(self, ctx: PassContext | None = None) -> str:
        """This pass as MLIR's pipeline text. With `ctx`, only what would run in that context."""
        if self._pipeline_text is None:
            raise UnsupportedError(f"{self.info.name} has no form as pipeline text")
        return self._pipeline_text

    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        """With `consume`, nobody will read `mod` again."""
        raise NotImplementedError

    def _invoke(
        self, mod: IRModule, ctx: PassContext, consume: bool, traced: bool = True
    ) -> IRModule:
        info = self.info
        if info.name not in ctx.required_pass:
            answers = [each.should_run(mod, info) for each in ctx.instruments]
            if not all(answers):
                return mod
        trace = ctx.trace if traced and isinstance(self, ModulePass | FunctionPass) else None
        for instrument in ctx.instruments:
            ctx._announced = self
            instrument.run_before_pass(mod, info)
        if trace:
            trace(mod, info, True)
        mod = self._transform(mod, ctx, consume and not (ctx.instruments or ctx.trace))
        if trace:
            trace(mod, info, False)
        for instrument in ctx.instruments:
            instrument.run_after_pass(mod, info)
        return mod


class ModulePass(Pass):
    """Gets the caller's own module. No inference follows it."""

    def __repr__(self) -> str:
        return f"Run Module pass: {self.info.name} at the optimization level {self.info.opt_level}"


class FunctionPass(Pass):
    """Changes each function of a copy of the module, and then infers types."""

    def _transform_functions(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        """A new module."""
        raise NotImplementedError

    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        changed = self._transform_functions(mod, ctx, consume)
        return InferType()._invoke(changed, ctx, consume=True, traced=False)

    def __repr__(self) -> str:
        level = self.info.opt_level
        return f"Run Function pass: {self.info.name} at the optimization level {level}"


class InferType(ModulePass):
    """Gives a copy of the module in which every node has a type."""

    info = PassInfo(0, "InferType")
    _pipeline_text = ""  # The dialect is always typed.
    _keeps_no_module = True

    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        return mod.typed(consume)


BUILT_IN["InferType"] = InferType


class DialectPass(FunctionPass):
    """Runs registered passes. `text` gives their pipeline text, for the time of one run."""

    _keeps_no_module = True

    def __init__(
        self, info: PassInfo, text: Callable[[PassContext], str | AbstractContextManager[str]]
    ) -> None:
        self.info = info
        self._text = text

    def _transform_functions(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        given = self._text(ctx)
        with nullcontext(given) if isinstance(given, str) else given as text:
            return mod.edited_as_mlir(lambda module: run_pipeline(module, text), consume)

    def pipeline(self, ctx: PassContext | None = None) -> str:
        text = self._text(ctx or PassContext.current())
        return text if isinstance(text, str) else super().pipeline()


class _OnExpressions(Pass):
    """Runs the function behind the registered pass `text`, without a trip through the dialect.

    `text` is None if no registered pass does the same.
    """

    def __init__(
        self, info: PassInfo, transform: Callable[[IRModule], IRModule], text: str | None
    ) -> None:
        self.info, self._function, self._pipeline_text = info, transform, text


class ExprPass(_OnExpressions, ModulePass):
    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        return self._function(mod)


class ExprFunctionPass(_OnExpressions, FunctionPass):
    def _transform_functions(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        return self._function(mod)


class Pipeline(ModulePass):
    """MLIR's pipeline text as a pass: `Pipeline("relay-cse,relay-fuse")`."""

    _keeps_no_module = True

    def __init__(self, text: str, opt_level: int = 0, name: str | None = None) -> None:
        anchored = re.fullmatch(r"\s*builtin\.module\((.*)\)\s*", text, re.DOTALL)
        self._text = self._pipeline_text = anchored[1] if anchored else text
        self.info = PassInfo(opt_level, name or self._text)

    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        return mod.edited_as_mlir(lambda module: run_pipeline(module, self._text), consume)


class PrintIR(ModulePass):
    """Writes the module to file descriptor 2, and changes nothing."""

    info = PassInfo(0, "PrintIR")
    _pipeline_text = "print-ir"

    def __init__(self, header: str = "", show_meta_data: bool = False) -> None:
        self._header = header
        self._show_meta_data = show_meta_data

    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        banner = f"PrintIR({self._header}):\nDumping the module IR:"
        sys.stderr.flush()
        with os.fdopen(2, "w", encoding="utf-8", closefd=False) as errors:
            print(banner, mod.astext(self._show_meta_data), sep="\n", file=errors)
        return mod
