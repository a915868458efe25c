"""Users' templates in `relay.build`, beside Baton's own."""

import runpy
import warnings
from pathlib import Path

import pytest

import baton
from baton import autotvm, relay, te
from baton.autotvm.task import extract_from_program
from support.kernels import schedules
from support.programs import assert_close, random
from support.tuning import dense_network, record, write_log

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/tune_template.py"))
MOD, INPUTS, WANTED = dense_network(widths=(16, 24))


def our_dense(**options):
    def compute(attrs, inputs, out_type):
        return EXAMPLE["dense"](*inputs)

    return autotvm.register_implementation(
        "nn.dense", compute, EXAMPLE["schedule_dense"], **options
    )


def is_scheduled(mod=MOD, inputs=INPUTS, wanted=WANTED):
    with baton.transform.PassContext(opt_level=3):
        model = relay.build(mod, "llvm").model
    assert_close(*model.run(inputs).values(), wanted)
    return "scheduled" in schedules(model)


def test_from_definition_through_tuning_to_a_build(tmp_path):
    log, runner = tmp_path / "log", autotvm.LocalRunner(timeout=300, cooldown_interval=0)
    option = autotvm.measure_option(autotvm.LocalBuilder(timeout=300), runner)
    with our_dense():
        tasks = extract_from_program(MOD, {}, "llvm")
        assert [task.name for task in tasks] == ["my_dense.cpu", "dense.cpu"]
        tuner = autotvm.tuner.RandomTuner(tasks[0], seed=0)
        tuner.tune(2, option, callbacks=[autotvm.callback.log_to_file(log)])
        assert [result.error_no for _, result in autotvm.record.load_from_file(log)] == [0, 0]
        with autotvm.apply_history_best(log):
            assert is_scheduled()
        assert not is_scheduled()


@pytest.mark.parametrize(("cost", "wins"), [(1.0, True), (3.0, False)])
def test_the_lowest_cost_wins_whatever_the_priority(cost, wins):
    with our_dense(plevel=5 if wins else 15):
        theirs, own = extract_from_program(MOD, {}, "llvm")
        with autotvm.apply_history_best([record(theirs, 3, cost), record(own, 1, 2.0)]):
            assert is_scheduled() == wins


def test_untuned_the_priority_wins_with_a_warning(monkeypatch):
    with our_dense(plevel=11):
        with pytest.warns(UserWarning, match="nothing is tuned for .*my_dense"):
            assert is_scheduled()
        monkeypatch.setattr(autotvm.GLOBAL_SCOPE, "silent", True)
        with warnings.catch_warnings(action="error"):
            assert is_scheduled()


def test_a_config_for_an_older_template_is_skipped(tmp_path):
    with our_dense():
        theirs, _ = extract_from_program(MOD, {}, "llvm")
        log = write_log(tmp_path / "log", [record(theirs, 3, 1.0)])
        log.write_text(log.read_text().replace('"columns"', '"renamed"'))
        with autotvm.apply_history_best(log), pytest.warns(UserWarning, match="older template"):
            assert not is_scheduled()
    with (
        our_dense(plevel=11),
        autotvm.apply_history_best(log),
        pytest.warns(UserWarning, match="older template|nothing is tuned"),
    ):
        assert is_scheduled()


@autotvm.register_topi_compute("test/pointwise")
def pointwise(cfg, data, weight):
    cfg.define_knob("channels", [1, 2])
    (n, depth, *image), c = data.shape, te.reduce_axis((0, data.shape[1]))
    assert depth == weight.shape[1], "the layout has changed"
    return te.compute(
        (n, weight.shape[0], *image),
        lambda n, o, h, w: te.sum(data[n, c, h, w] * weight[o, c, 0, 0], axis=c),
    )


@autotvm.register_topi_schedule("test/pointwise")
def schedule_pointwise(cfg, outs):
    s = te.create_schedule()
    s[outs[0]].parallel([0, cfg["channels"].val])
    return s


@pytest.mark.parametrize("winner", ["test/pointwise", "conv2d_direct.cpu"])
def test_a_convolution_keeps_its_layout_for_a_template(winner):
    data, weight = random(1, 3, 5, 7), random(16, 3, 1, 1, seed=1)
    mod = baton.IRModule.from_expr(
        relay.nn.conv2d(relay.var("x", shape=data.shape), relay.const(weight))
    )
    wanted = (weight[:, :, 0, 0] @ data.reshape(3, -1)).reshape(1, 16, 5, 7)

    def compute(attrs, inputs, out_type):
        return pointwise(*inputs) if attrs.data_layout == "NCHW" else None

    with (
        autotvm.register_implementation(relay.op.get("nn.conv2d"), compute, schedule_pointwise),
        autotvm.apply_fixed_config(extract_from_program(mod, {}, "llvm"), winner),
    ):
        assert is_scheduled(mod, {"x": data}, wanted) == (winner == "test/pointwise")


def test_wrong_implementations():
    with pytest.raises(baton.OptionError, match="no operator"):
        autotvm.register_implementation("nn.denser", print)
    with (
        autotvm.register_implementation("nn.dense", lambda _, x, __: te.compute(3, lambda i: 0.0)),
        pytest.raises(baton.ModelError, match="gives the shapes"),
    ):
        is_scheduled()


@pytest.mark.full
def test_the_example(capsys):
    EXAMPLE["main"]()
    assert "the result is right" in capsys.readouterr().out
