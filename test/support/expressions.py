"""Runs passes as a Relay user does, and checks each result by structure and by its numbers."""

import numpy as np

import baton
from baton import relay
from baton.relay.testing import run_infer_type
from support.programs import assert_close, random


def function(body):
    """The function of `body`'s free variables."""
    return relay.Function(relay.analysis.free_vars(body), body)


def tensors(**shapes):
    return [relay.var(name, shape=shape) for name, shape in shapes.items()]


def leaves(value):
    if isinstance(value, list):
        return [leaf for field in value for leaf in leaves(field)]
    return [value.numpy()]


def random_arguments(main):
    def draw(type_, seed):
        if isinstance(type_, relay.TupleType):
            return tuple(draw(field, seed * 8 + i) for i, field in enumerate(type_.fields))
        return random(*type_.concrete_shape, dtype=type_.dtype, seed=seed)

    # What a norm divides by must be positive.
    drawn = [(x.name_hint, draw(x.checked_type, seed)) for seed, x in enumerate(main.params)]
    return [np.abs(value) + 0.5 if name.endswith("var") else value for name, value in drawn]


def assert_same_values(before, after, kind="debug"):
    arguments = random_arguments(relay.transform.InferType()(before)["main"])
    wanted = relay.create_executor("debug", before).evaluate()(*arguments)
    found = relay.create_executor(kind, after).evaluate()(*arguments)
    for actual, expected in zip(leaves(found), leaves(wanted), strict=True):
        assert_close(actual, expected)


def apply(passes, program, opt_level=4, config=None):
    """The `main` that the passes give, which must compute what `program` does."""
    mod = program if isinstance(program, baton.IRModule) else baton.IRModule.from_expr(program)
    with baton.transform.PassContext(opt_level=opt_level, config=config):
        members = passes if isinstance(passes, list) else [passes]
        result = baton.transform.Sequential(members)(mod.clone())
    assert_same_values(mod, result)
    return relay.transform.InferType()(result)["main"]


def assert_becomes(passes, before, expected, **options):
    """`before` and `expected` are bodies. The parameters of both are the variables of `before`."""
    params = relay.analysis.free_vars(before)
    after = apply(passes, relay.Function(params, before), **options)
    baton.ir.assert_structural_equal(after, run_infer_type(relay.Function(params, expected)))


def assert_stays(passes, body, **options):
    assert_becomes(passes, body, body, **options)


def primitive(build, *args, **attrs):
    """A call of the `Primitive` function that `build` makes of parameters like `args`."""
    types = [relay.ir_pass.infer_type(arg).checked_type for arg in args]
    params = [relay.Var(f"p{i}", type_) for i, type_ in enumerate(types)]
    inner = relay.Function(params, build(*params)).with_attr({"Primitive": 1, **attrs})
    return relay.Call(inner, args)
