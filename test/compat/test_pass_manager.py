"""Passes, `Sequential`, contexts and instruments."""

import threading

import pytest

import baton
from baton import relay, transform
from baton.instrument import PassTimingInstrument, pass_instrument
from baton.relay import transform as passes
from baton.transform import PassContext, Sequential
from support.expressions import function, tensors

[x] = tensors(x=(2, 3))
one = relay.const(1.0)


@pytest.fixture
def mod():
    return baton.IRModule.from_expr(x + (one + one))


@pass_instrument
class Log:
    def __init__(self, events=None, name="", fails=None, refuses=()):
        self.events = [] if events is None else events
        self.name, self.fails, self.refuses = name, fails, refuses

    def note(self, event, detail=""):
        self.events.append(f"{self.name}{event}{detail}")
        if event == self.fails:
            raise KeyError(event)

    def enter_pass_ctx(self):
        self.note("enter")

    def exit_pass_ctx(self):
        self.note("exit")

    def should_run(self, mod, info):
        self.note("?", info.name)
        return info.name not in self.refuses

    def run_before_pass(self, mod, info):
        self.note("<", info.name)

    def run_after_pass(self, mod, info):
        self.note(">", info.name)


def started(a_pass, mod, **context):
    with PassContext(instruments=[log := Log()], **context):
        a_pass(mod)
    return [event[1:] for event in log.events if event[0] == "<"]


def idle(name, level, required=None):
    return transform.module_pass(lambda mod, ctx: mod, level, name, required)


def test_decorators(mod):
    @passes.function_pass(opt_level=1)
    class Scale:
        def __init__(self, factor):
            self.factor = factor

        def transform_function(self, func, mod, ctx):
            return relay.Function(func.params, func.body * relay.const(self.factor))

    @transform.module_pass(opt_level=2, required=["InferType"])
    def add_function(mod, ctx):
        mod["extra"] = function(-x)
        return mod

    scale = Scale(3.0)
    assert isinstance(scale, passes.FunctionPass) and scale.factor == 3.0
    assert scale(mod)["main"].body.checked_type == x.type_annotation
    assert mod["main"].body.op.name == "add"
    info = add_function.info
    assert (info.name, info.opt_level, info.required) == ("add_function", 2, ["InferType"])
    assert isinstance(add_function, transform.ModulePass) and add_function(mod) is mod
    assert mod["extra"].ret_type is None
    with pytest.raises(ValueError, match="opt_level"):
        transform.module_pass(lambda mod, ctx: mod)
    with pytest.raises(TypeError, match="must return a Function"):
        passes.function_pass(lambda *_: None, 0)(mod)


@pytest.mark.parametrize("mark", [{"Compiler": "c"}, {"Extern": 1}, {"SkipOptimization": 1}])
def test_function_passes_skip_marked_functions(mod, mark):
    mod["main"] = mod["main"].with_attr(mark)
    for each in (passes.FoldConstant(), passes.function_pass(lambda *_: function(x), 0)):
        assert baton.ir.structural_equal(each(mod), passes.InferType()(mod))


def test_a_pass_that_reads_types_gets_them_unseen(mod):
    types = []

    @passes.function_pass(opt_level=0)
    def read(func, mod, ctx):
        types.append(func.body.args[1].checked_type)
        return func

    assert started(read, mod) == ["read", "InferType"]
    assert types == [relay.scalar_type("float32")]


def test_levels_and_lists(mod):
    seq = Sequential([idle("a", 1), idle("b", 3), Sequential([idle("c", 0)], 3, "inner")], 9)
    assert started(seq, mod) == ["sequential", "a"]
    assert started(seq, mod, opt_level=3) == ["sequential", "a", "b", "inner", "c"]
    assert started(seq, mod, opt_level=0, required_pass=["b"]) == ["sequential", "b"]
    assert started(seq, mod, required_pass=["a"], disabled_pass=["a"]) == ["sequential"]


def test_prerequisites_always_run_but_not_theirs(mod):
    needy = idle("needy", 0, ["CanonicalizeOps"])
    names = started(Sequential([needy, needy]), mod, disabled_pass=["CanonicalizeOps"])
    assert names == ["sequential", *["CanonicalizeOps", "InferType", "needy"] * 2]
    assert started(needy, mod, disabled_pass=["needy"]) == ["needy"]
    with pytest.raises(baton.TVMError, match="not a built-in"):
        Sequential([idle("b", 0, ["needy"])])(mod)


def test_calling_fold_scale_axis_still_filters_its_members(mod):
    names = started(passes.FoldScaleAxis(), mod, required_pass=["FoldScaleAxis"])
    assert names == ["FoldScaleAxis", "FoldConstant", "InferType"]


def test_pass_table():
    table = {
        0: "InferType SimplifyInference* SimplifyExpr* FuseOps* FoldScaleAxis",
        1: "DeadCodeElimination* RemoveUnusedFunctions ToANormalForm ToGraphNormalForm Legalize*",
        2: "FoldConstant",
        3: "BackwardFoldScaleAxis* ForwardFoldScaleAxis* EliminateCommonSubexpr* CanonicalizeOps* "
        "CanonicalizeCast* AlterOpLayout* DefuseOps*",
        4: "CombineParallelDense* CombineParallelBatchMatmul* FastMath*",
    }
    for level, entries in table.items():
        for entry in entries.split():
            info = getattr(passes, name := entry.rstrip("*"))().info
            wanted = (name, level, ["InferType"] * entry.endswith("*"))
            assert (info.name, info.opt_level, info.required) == wanted
    assert passes.Inline().info.name == "InlineGlobals"
    assert passes.CombineParallelConv2D().info.name == "CombineParallelConv2d"
    assert passes.ConvertLayout({}).info.required == ["InferType", "CanonicalizeOps"]


def test_contexts_nest_for_each_thread():
    levels = []
    with PassContext(opt_level=4, config={"relay.FuseOps.max_depth": 3}) as outer:
        with PassContext():
            assert (PassContext.current().opt_level, PassContext.current().config) == (2, {})
        thread = threading.Thread(target=lambda: levels.append(PassContext.current().opt_level))
        thread.start()
        thread.join()
        assert PassContext.current() is outer and levels == [2]


def test_config_is_checked():
    assert "relay.FuseOps.link_params" in PassContext.list_configs()
    with pytest.raises(AttributeError, match="unknown config"):
        PassContext(config={"nothing": 1})
    with pytest.raises(baton.TVMError, match="must be of the type int"):
        PassContext(config={"relay.FuseOps.max_depth": "deep"})


def test_six_events_for_instruments_and_four_for_trace(mod):
    seq = Sequential([passes.InferType(), passes.FoldConstant(), passes.DeadCodeElimination()])
    names = "sequential InferType FoldConstant InferType InferType DeadCodeElimination"
    assert started(seq, mod) == names.split()
    traced = []
    with PassContext(trace=lambda module, info, is_before: traced.append(is_before)):
        seq(mod)
    assert traced == [True, False] * 4


def test_instruments_may_keep_each_module(mod):
    @pass_instrument
    class Keep(list):
        def run_after_pass(self, mod, info):
            self.append(mod)

    with PassContext(instruments=[kept := Keep()]):
        Sequential([passes.FoldConstant(), passes.FuseOps()])(mod)
    assert "Primitive" not in str(kept[1]) and "Primitive" in str(kept[-1])


def test_order_of_hooks(mod):
    events = []
    with PassContext(instruments=[Log(events, "1", refuses="b"), Log(events, "2")]):
        idle("a", 0)(mod)
        assert idle("b", 0)(mod) is mod
    assert " ".join(events) == "1enter 2enter 1?a 2?a 1<a 2<a 1>a 2>a 1?b 2?b 1exit 2exit"
    with PassContext(required_pass=["b"], instruments=[log := Log(refuses="b")]):
        idle("b", 0)(mod)
    assert log.events == ["enter", "<b", ">b", "exit"]


@pytest.mark.parametrize(
    ("fails", "wanted", "left"),
    [
        ("enter", "1enter 2enter 3enter 2exit 1exit", 0),
        ("exit", "3>a 4>a 1exit 2exit 3exit", 0),
        ("<", "2<a 3<a 1exit 2exit 3exit 4exit", 4),
    ],
)
def test_a_hook_that_raises(mod, fails, wanted, left):
    events = []
    ctx = PassContext(instruments=[Log(events, n, fails if n == "3" else None) for n in "1234"])
    with pytest.raises(KeyError), ctx:
        idle("a", 0)(mod)
    assert " ".join(events).endswith(wanted) and len(ctx.instruments) == left
    assert PassContext.current() is not ctx


def test_override_instruments():
    events = []
    with PassContext(instruments=[Log(events, "1")]) as ctx:
        ctx.override_instruments([Log(events, "2")])
        ctx.override_instruments(None)
    assert events == ["1enter", "1exit", "2enter", "2exit"]


def test_timing(mod):
    with PassContext(instruments=[timing := PassTimingInstrument()]):
        passes.FoldConstant()(mod)
        names = [line.partition(":")[0] for line in timing.render().splitlines()]
    assert names == ["FoldConstant", "\tInferType"] and timing.render() == ""


def test_print_ir(mod, capfd):
    assert transform.PrintIR("here")(mod) is mod
    printed = capfd.readouterr().err
    assert all(part in printed for part in ("PrintIR(here):", "Dumping the module IR", "@main"))


def test_pipeline_text_both_ways(mod):
    seq = Sequential([passes.FoldConstant(), passes.EliminateCommonSubexpr(), passes.FuseOps(1)])
    text = "builtin.module(relay-fold-constant,relay-cse,relay-fuse{fuse-opt-level=1})"
    assert str(seq) == text and "cse" not in seq.pipeline(PassContext(opt_level=2))
    baton.ir.assert_structural_equal(Sequential([text])(mod), seq(mod))
    with pytest.raises(baton.TVMError, match="no-such-pass"):
        transform.Pipeline("no-such-pass")(mod)
    assert str(Sequential([passes.EliminateCommonSubexpr(bool)])).startswith("Sequential")


def test_a_users_pass_is_in_the_registry(mod):
    @passes.function_pass(opt_level=0, name="negate-result")
    def negate(func, mod, ctx):
        return relay.Function(func.params, -func.body)

    result = transform.Pipeline(str(Sequential([passes.FoldConstant(), negate])))(mod)
    baton.ir.assert_structural_equal(
        result, baton.IRModule.from_expr(-(x + relay.const(2.0))).typed()
    )
