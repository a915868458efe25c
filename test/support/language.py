"""Programs in Relay's text, and random ones that use the whole language."""

import random

import numpy as np

import baton
from baton import relay
from baton.relay.analysis import Feature, detect_feature
from baton.relay.backend.interpreter import ConstructorValue
from support.expressions import leaves

HEADER = '#[version = "0.0.5"]\n'
REFS = {Feature.fRefCreate, Feature.fRefRead, Feature.fRefWrite}
VECTOR = relay.TensorType((2,), "float64")
UNIT = relay.TupleType(())


def module(text):
    """A typed module of definitions, or of one function."""
    if text.lstrip().startswith(("def", "type")):
        return relay.parse(HEADER + text)
    return baton.IRModule.from_expr(relay.parse_expr(text)).typed()


def with_prelude(text):
    """A typed module of these definitions, and of the Prelude with `nat`."""
    library = baton.IRModule()
    library.import_from_std("nat.rly")
    return relay.parse(HEADER + text, init_module=library)


def plain(value):
    """A result of `debug` as Python values: lists, tuples, numbers and constructors' names."""
    if isinstance(value, list):
        return tuple(map(plain, value))
    if not isinstance(value, ConstructorValue):
        return value.numpy().tolist()
    elements = []
    while value.constructor.name_hint == "Cons":
        head, value = value.fields
        elements.append(plain(head))
    name = value.constructor.name_hint
    return elements if name == "Nil" else (name, *map(plain, value.fields))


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
    mod = module("type Stack[A] { Push(A, Stack[A]), Pair(A, A), Empty }")
    writer = _Writer(seed, *mod.get_type("Stack"))
    for name in ("helper", "main"):
        key = relay.GlobalVar(name)
        mod[key] = writer.function(relay.FuncType([VECTOR] * 2, VECTOR), writer.globals, 4)
        writer.globals = [(key, relay.FuncType([VECTOR] * 2, VECTOR))]
    return mod, list(np.random.default_rng(seed).normal(size=(2, 2)))


class _Writer:
    def __init__(self, seed, stack, *constructors):
        self.globals = []
        self._stack, self._constructors = stack, constructors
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
        others += [self._stack(VECTOR), self._stack(mapping), self._stack(others[0])]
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

        def match():
            kinds = [t for _, t in scope if isinstance(t, relay.TypeCall | relay.TupleType)]
            kind = self._random.choice([self._stack(VECTOR), *kinds])
            clauses = [self._clause(kind, type_, scope, depth, levels) for levels in (2, 1, 0)]
            return relay.Match(inner(kind), clauses, complete=self._random.random() < 0.8)

        return self._random.choice([*options, branch, through_generic, match])()

    def _clause(self, matched, type_, scope, depth, levels):
        bound = []
        pattern = self._pattern(matched, bound, levels)
        return relay.Clause(pattern, self._expr(type_, [*scope, *bound], depth - 1))

    def _pattern(self, type_, bound, levels):
        """With no levels it fits any value, so a match that ends with one never fails."""
        if levels and isinstance(type_, relay.TupleType):
            return relay.PatternTuple([self._pattern(x, bound, levels - 1) for x in type_.fields])
        if levels and isinstance(type_, relay.TypeCall):
            constructor, fields = self._constructor(type_)
            parts = [self._pattern(each, bound, levels - 1) for each in fields]
            return relay.PatternConstructor(constructor, parts)
        if self._random.random() < 0.2:
            return relay.PatternWildcard()
        bound.append((relay.Var("m"), type_))
        return relay.PatternVar(bound[-1][0])

    def _constructor(self, type_, may_recurse=True):
        """One of Push, Pair and Empty, and the types of its fields."""
        [element] = type_.args
        forms = zip(self._constructors, ([element, type_], [element, element], []), strict=True)
        return self._random.choice(list(forms)[not may_recurse :])

    def _new(self, type_, scope, depth):
        def inner(kind=VECTOR):
            return self._expr(kind, scope, depth - 1)

        if isinstance(type_, relay.FuncType):
            return self.function(type_, scope, max(depth - 1, 0))
        if isinstance(type_, relay.RefType):
            return relay.RefCreate(inner(type_.value))
        if isinstance(type_, relay.TupleType):
            return relay.Tuple([inner(each) for each in type_.fields])
        if isinstance(type_, relay.TypeCall):
            constructor, fields = self._constructor(type_, may_recurse=depth > 0)
            is_direct = self._random.random() < 0.8
            callee = constructor if is_direct else relay.Let(c := relay.Var("c"), constructor, c)
            return relay.Call(callee, [inner(each) for each in fields], None, type_.args)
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
