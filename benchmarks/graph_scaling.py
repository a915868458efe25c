"""Times the Python API and the five core passes on a chain of 2,000 ops, and on one of 20,000.

Exits with 1 if the longer chain takes more than 15 times as long.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import baton
from baton import relay

SHORT, LONG = 2_000, 20_000
HIGHEST_RATIO = 15


class TanhToSigmoid(relay.ExprMutator):
    def visit_call(self, call: relay.Call) -> relay.Expr:
        args = [self.visit(arg) for arg in call.args]
        return relay.sigmoid(*args) if call.op.name == "tanh" else call.op(*args)


def chain(length: int) -> Any:
    x, y = (relay.var(name, shape=(4, 8)) for name in "xy")
    body = x
    for _ in range(length // 2):
        body = relay.tanh(body) + y
    return baton.IRModule.from_expr(body)


def run_core_passes(mod: Any) -> relay.Function:
    passes = [
        relay.transform.FoldConstant(),
        relay.transform.SimplifyInference(),
        relay.transform.EliminateCommonSubexpr(),
        relay.transform.AlterOpLayout(),
        relay.transform.FuseOps(),
    ]
    with baton.transform.PassContext(opt_level=3), baton.target.Target("llvm"):
        return baton.transform.Sequential(passes)(mod)["main"]


def measure(length: int) -> dict[str, float]:
    """The processor seconds of each stage."""
    seconds = {}

    def timed(stage: str, function: Callable[..., Any], *args: Any) -> Any:
        start = time.process_time()
        result = function(*args)
        seconds[stage] = time.process_time() - start
        return result

    typed = timed("inference", relay.transform.InferType(), timed("building", chain, length))
    fused = timed("five passes", run_core_passes, typed)
    changed = timed("mutator", TanhToSigmoid().visit, typed["main"])
    timed("equality", baton.ir.assert_structural_equal, changed, changed)
    timed("printing", fused.astext)
    return seconds | {"total": sum(seconds.values())}


def main() -> int:
    measure(10)  # loads what is loaded on first use
    short, long = measure(SHORT), measure(LONG)
    print(f"| Stage | {SHORT:,} ops | {LONG:,} ops | Ratio |\n|---|---|---|---|")
    for stage, time_ in short.items():
        print(f"| {stage} | {time_:.2f} s | {long[stage]:.2f} s | {long[stage] / time_:.1f} |")
    return int(long["total"] > HIGHEST_RATIO * short["total"])


if __name__ == "__main__":
    sys.exit(main())
