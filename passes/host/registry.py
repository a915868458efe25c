"""The decorators that put a Python function into MLIR's pass registry."""

import ctypes
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from mlir import ir

from baton.errors import BatonError
from baton.ir.extents import analysing
from baton.ir.native import forget_all_ops, native
from baton.passes.host.options import option_text, options_of, quote
from baton.passes.host.rewriter import Rewriter
from baton.passes.host.statistics import record

raised: ContextVar[list[BaseException] | None] = ContextVar("raised", default=None)
"""Where set, a failing pass leaves its exception here, for the caller to raise again."""


class Definition:
    """What passes and pipelines share. The native host reads these attributes."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        dialects: Sequence[str] = (),
        statistics: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.function = function
        self.summary = (inspect.getdoc(function) or name).partition("\n")[0]
        self.dialects = ["relay", "baton", *dialects]
        self.options = options_of(function)
        self.default_options = {name: option.default for name, option in self.options.items()}
        self.option_help = {name: option.help for name, option in self.options.items()}
        self.statistics = dict(statistics or {})

    def parse_options(self, values: dict[str, str]) -> dict[str, Any]:
        options = self.options
        return {options[name].parameter: options[name].parse(text) for name, text in values.items()}


class Pass(Definition):
    def run(self, root: ir.Operation, values: dict[str, str]) -> dict[str, int] | None:
        """Runs the pass on `root`. Returns its statistics, or None if it failed."""
        root = root.operation
        _keep_foreign_context(root.context)
        rewriter = Rewriter(root, self.statistics)
        try:
            with root.context, root.location, rewriter, analysing():
                self.function(rewriter, **self.parse_options(values))
        except BaseException as error:
            location = getattr(error, "mlir_location", root.location)
            location.emit_error(_explain(self.name, error))
            if (errors := raised.get()) is not None:
                errors.append(error)
            return None
        finally:
            # With no Python caller, the IR is mlir-opt's, which may now free even `root`.
            if sys._getframe().f_back is None:
                forget_all_ops(root.context)
        record(self.name, rewriter.counts)
        return rewriter.counts


class Pipeline(Definition):
    def expand(self, values: dict[str, str]) -> str:
        return ",".join(self.function(**self.parse_options(values)))


PASSES: dict[str, Definition] = {}


def register_pass[F: Callable[..., None]](
    name: str, *, dialects: Sequence[str] = (), statistics: Mapping[str, str] | None = None
) -> Callable[[F], F]:
    """Register `f(rewriter, *, option=default, ...)`, which may create ops of `dialects`.

    The pass runs on a module, or nested on one function. An exception in it is a diagnostic.
    `statistics` names and describes what it counts with `rewriter.count`.
    """

    def register(function: F) -> F:
        definition = Pass(name, function, dialects, statistics)
        native.register_pass(definition)
        PASSES[name] = definition
        return function

    return register


def register_pipeline[F: Callable[..., Iterable[str]]](name: str) -> Callable[[F], F]:
    """Register `f(*, option=default, ...)`, which gives the passes to run, as pipeline text."""

    def register(function: F) -> F:
        definition = Pipeline(name, function)
        native.register_pipeline(definition)
        PASSES[name] = definition
        return function

    return register


def format_pass(name: str, /, **options: Any) -> str:
    """Pipeline text: `format_pass("relay-fuse", max_depth=8)` is `relay-fuse{max-depth=8}`."""
    parts = [f"{key.replace('_', '-')}={quote(option_text(v))}" for key, v in options.items()]
    return f"{name}{{{' '.join(parts)}}}" if parts else name


def pass_name(text: str) -> str:
    """The name in the text of one pass, without its options or the passes nested in it."""
    return text.partition("{")[0].partition("(")[0]


def _explain(name: str, error: BaseException) -> str:
    if isinstance(error, BatonError):
        return str(error)
    # The traceback starts at the user's own code, if it has any.
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("baton."):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return f"{name} raised {type(error).__name__}: {error}\n{''.join(lines).rstrip()}"


def _keep_foreign_context(context: ir.Context) -> None:
    # mlir-opt owns its contexts, but their wrappers would destroy them when collected.
    if native.embedded:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(context))
