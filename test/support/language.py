"""Programs in Relay's text, and random ones that use the whole language."""

import random

import numpy as np

import baton
from baton import relay
from baton.relay.analysis import Feature, detect_feature
from support.expressions import leaves

HEADER = '#[version = "0.0.5"]\n'
REFS = {Feature.fRefCreate, Feature.fRefRead, Feature.fRefWrite}
VECTOR = relay.TensorType((2,), "float64")
UNIT = relay.TupleType(())


def module(text):
    """A typed module of definitions, or of one function."""
    if text.lstrip().startswith("def"):
        return relay.parse(HEADER + text)
    return baton.IRModule.from_expr(relay.parse_expr(text)).typed()


def run(mod, *args, kind="debug"):
    """The tensors that `main` gives, depth first."""
    return leaves(relay.create_executor(kind, mod).evaluate()(*args))


def after(mod, *passes):
    return baton.transform.Sequential([*passes, relay.transform.InferType()])(mod.clone())


def simplified(mod, **options):
    elimination = relay.transform.DeadCodeElimination(inline_once=True, **options)
    return after(mod, relay.transform.PartialEvaluate(), elimination)


def with_gradient(mod, mode="higher_order"):
    mod = mod.clone()
    home = mod if mode == "higher_order" else None
    return mod.with_function("main", relay.transform.gradient(mod["main"], home, mode))


def is_first_order(function):
    return not detect_feature(function.body) & {*REFS, Feature.fFunction}


def assert_all_close(found, wanted):
    assert len(found) == len(wanted)
    for pair in zip(found, wanted, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-6, atol=1e-8)


def random_program(seed):
    """A module whose `main` maps two vectors to one, and arguments for it. It always ends."""
    writer, mod = _Writer(seed), baton.IRModule()
    for name in ("helper", "main"):
        key = relay.GlobalVar(name)
        mod[key] = writer.function(relay.FuncType([VECTOR] * 2, VECTOR), writer.globals, 4)
        writer.globals = [(key, relay.FuncType([VECTOR] * 2, VECTOR))]
    return mod, list(np.random.default_rng(seed).normal(size=(2, 2)))


class _Writer:
    def __init__(self, seed):
        self.globals = []
        self._random = random.Random(seed)

    def function(self, type_, scope, depth):
        params = [relay.Var("p", each) for each in type_.arg_types]
        # A function that could reach itself through a ref might never return.
        scope = [(x, t) for x, t in scope if "ref(fn" not in str(t)]
        scope += zip(params, type_.arg_types, strict=True)
        return relay.Function(params, self._block(type_.ret_type, scope, depth))

    def _type(self):
        mapping = relay.FuncType([VECTOR], VECTOR)
        cell = relay.RefType(VECTOR)
        others = [relay.TupleType([VECTOR, cell]), relay.RefType(mapping)]
        others += [relay.FuncType([mapping, cell], VECTOR), relay.FuncType([], mapping)]
        return self._random.choice([VECTOR, VECTOR, UNIT, UNIT, cell, cell, mapping, *others])

    def _block(self, type_, scope, depth):
        builder = relay.ScopeBuilder()
        for _ in range(self._random.randint(depth // 2, depth)):
            kind = self._type()
            scope = [*scope, (builder.let("v", self._expr(kind, scope, depth - 1)), kind)]
        builder.ret(self._expr(type_, scope, depth - 1))
        return builder.get()

    def _expr(self, type_, scope, depth):
        def inner(kind):
            return self._expr(kind, scope, depth - 1)

        named = [x for x, t in scope if t == type_]
        if depth <= 0:
            return self._random.choice(named) if named else self._new(type_, scope, 0)
        options = [lambda: self._new(type_, scope, depth)] * 3
        for x, t in scope:
            if t == type_:
                options.append(lambda x=x: x)
            elif t == relay.RefType(type_):
                options += [lambda x=x: relay.RefRead(x)] * 2
            elif isinstance(t, relay.FuncType) and t.ret_type == type_:
                options += [lambda x=x, t=t: x(*map(inner, t.arg_types))] * 2
            elif isinstance(t, relay.TupleType) and type_ in t.fields:
                options.append(lambda x=x, t=t: relay.TupleGetItem(x, t.fields.index(type_)))
            elif isinstance(t, relay.RefType) and type_ == UNIT:
                options += [lambda x=x, t=t: relay.RefWrite(x, inner(t.value))] * 4

        def branch():
            condition = relay.sum(inner(VECTOR)) < relay.const(0.123, "float64")
            return relay.If(condition, *(self._block(type_, scope, depth - 1) for _ in range(2)))

        def through_generic():
            value = relay.Var("a", any_type := relay.TypeVar("A"))
            return relay.Function([value], value, any_type, [any_type])(inner(type_))

        return self._random.choice([*options, branch, through_generic])()

    def _new(self, type_, scope, depth):
        def inner(kind=VECTOR):
            return self._expr(kind, scope, depth - 1)

        if isinstance(type_, relay.FuncType):
            return self.function(type_, scope, max(depth - 1, 0))
        if isinstance(type_, relay.RefType):
            return relay.RefCreate(inner(type_.value))
        if isinstance(type_, relay.TupleType):
            return relay.Tuple([inner(each) for each in type_.fields])
        options = [
            lambda: relay.const([self._random.uniform(-1, 1), 0.5], "float64"),
            lambda: relay.sin(inner()),
            lambda: inner() + inner(),
            lambda: inner() * inner(),
            lambda: relay.tanh(shared := inner()) - shared,
            lambda: inner() * relay.ones_like(inner()) + relay.zeros((2,), "float64"),
            lambda: relay.annotation.checkpoint(relay.cos(inner())),
            lambda: self._loop(inner(relay.FuncType([VECTOR], VECTOR)), inner()),
        ]
        return self._random.choice(options if depth > 0 else options[:1])()

    def _loop(self, step, start):
        loop, once = relay.Var("loop"), relay.Var("step")
        count, state = relay.var("n", "int32"), relay.Var("state", VECTOR)
        body = relay.If(count > relay.const(0), loop(count - relay.const(1), once(state)), state)
        repeated = relay.Let(
            loop, relay.Function([count, state], body), loop(relay.const(2), start)
        )
        return relay.Let(once, step, repeated)
