"""Shows the compiler's own passes to the instruments and the trace of a `PassContext`."""

from mlir import ir

from baton.driver.build import run_pass
from baton.expr.module import IRModule
from baton.passes.host.registry import pass_name
from baton.transform.context import PassContext
from baton.transform.passes import BUILT_IN, Pipeline

# Any other pass is called "relay-" and then its name in Relay, in kebab case.
_RELAY_NAMES = {
    "relay-alter-layout": "AlterOpLayout",
    "relay-cse": "EliminateCommonSubexpr",
    "relay-fuse": "FuseOps",
}


class _CompilerPass(Pipeline):
    """One pass of a compile. Instruments get copies of the program, so they cannot change it."""

    def __init__(self, module: ir.Module, text: str) -> None:
        super().__init__(text, name=(name := pass_name(text)))
        camel_case = name.removeprefix("relay-").title().replace("-", "")
        if relays := BUILT_IN.get(_RELAY_NAMES.get(name, camel_case)):
            self.info = relays().info
        self._module = module
        self.before = IRModule.from_mlir(module)

    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        if mod is not self.before:  # an instrument is trying the pass on another program
            return super()._transform(mod, ctx, consume)
        run_pass(self._module, self._text)
        return IRModule.from_mlir(self._module)


def run_watched(ctx: PassContext, module: ir.Module, text: str) -> None:
    """Runs a pass on `module` in place, unless an instrument of `ctx` vetoes it."""
    # A program with open axes is compiled when it is run, by when `ctx` may have ended.
    if PassContext.current() is ctx and (ctx.instruments or ctx.trace):
        watched = _CompilerPass(module, text)
        watched(watched.before)
    else:
        run_pass(module, text)
