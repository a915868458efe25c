"""Calls of Relay's builders, each with the value that it must give, and the ways to run them."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.ir.dialect.types import flatten
from support.operators import assert_cases_match


class Use:
    """`build` gets a variable for each array. `fixed` has the positions of those whose shapes
    decide a rank or a count of taps, and so are never open."""

    def __init__(self, build, *arrays, gives, fixed=()):
        self.build, self.gives, self.fixed = build, gives, fixed
        self.arrays = [np.asarray(each) for each in arrays]

    def __repr__(self):
        code = self.build.__code__
        return f"{code.co_filename}:{code.co_firstlineno}"


def module_of(uses, is_open=False):
    params, results = [], []
    for use in uses:
        own = []
        for position, array in enumerate(use.arrays):
            opens = is_open and position not in use.fixed
            shape = [relay.Any() if opens else extent for extent in array.shape]
            own.append(relay.var(f"x{len(params) + position}", shape=shape, dtype=array.dtype.name))
        result = use.build(*own)
        params += own
        results.append(result.astuple() if isinstance(result, relay.TupleWrapper) else result)
    return baton.IRModule.from_expr(relay.Function(params, relay.Tuple(results)))


def _leaves(value):
    is_tuple = not hasattr(value, "numpy")
    return tuple(x for each in value for x in _leaves(each)) if is_tuple else (value.numpy(),)


def _evaluated(kind, mod, arrays):
    return _leaves(relay.create_executor(kind, mod).evaluate()(*arrays))


def _compiled(uses, arrays):
    mod = relay.transform.InferType()(module_of(uses))
    return _evaluated(
        "graph" if not relay.ty.is_dynamic(mod["main"].ret_type) else "vm", mod, arrays
    )


def _interpreted(uses, arrays):
    return _evaluated("debug", module_of(uses), arrays)


def _compiled_open(uses, arrays):
    """Not by the vm executor, which would compile for the arrays' own shapes if this failed."""
    model = relay.build(module_of(uses, is_open=True), "llvm").model
    return tuple(model.run(dict(zip(model.inputs, arrays, strict=True))).values())


def _at_level(level):
    def run(uses, arrays):
        with baton.transform.PassContext(opt_level=level):
            return _evaluated("vm", module_of(uses), arrays)

    return run


def _fused_and_reparsed(uses, arrays):
    mod = relay.transform.FuseOps(2)(relay.transform.InferType()(module_of(uses)))
    mod = relay.transform.InferType()(mod)
    again = relay.transform.InferType()(relay.parse(mod.astext()))
    baton.ir.assert_structural_equal(again, mod)
    return _evaluated("vm", again, arrays)


def _folded(uses, arrays):
    main = module_of(uses)["main"]
    bound = relay.bind(main.body, dict(zip(main.params, map(relay.Constant, arrays), strict=True)))
    mod = relay.transform.FoldConstant()(baton.IRModule.from_expr(bound))
    return _evaluated("vm", mod, [])


_RUNS = {
    "interpreted": _interpreted,
    "compiled": _compiled,
    "open": _compiled_open,
    "level 0": _at_level(0),
    "level 3": _at_level(3),
    "fused and reparsed": _fused_and_reparsed,
    "folded": _folded,
}
# By default, test_every_op.py compares each op's compiled code with what is interpreted here.
WAYS = [pytest.param(way, marks=[pytest.mark.full] * (way != "interpreted")) for way in _RUNS]


def assert_uses_give_their_values(uses, way):
    uses = list(uses)
    found = _RUNS[way](uses, [array for use in uses for array in use.arrays])
    wanted = [use.gives for use in uses]
    assert len(found) == len(flatten(tuple(wanted)))
    assert_cases_match(uses, found, wanted)


def type_of(expr):
    expr = expr.astuple() if isinstance(expr, relay.TupleWrapper) else expr
    return relay.transform.InferType()(baton.IRModule.from_expr(expr))["main"].body.checked_type
