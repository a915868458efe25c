"""Baton's own templates under a context or a log."""

import random as chance
import re
import subprocess
from dataclasses import replace
from functools import partial

import pytest

import baton
from baton import autotvm, relay
from baton.autotvm.task import extract_from_program
from baton.driver import variant
from baton.driver.build import run_phases
from baton.driver.compiling import compile_with
from baton.driver.contexts import read_contexts
from baton.driver.options import Options
from baton.errors import UnsupportedError
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.module import clone_module, write_module
from baton.ir.target import HOST, Target
from baton.passes import format_pass, run_pipeline
from baton.tuning.history import open_log
from baton.tuning.knobs import OtherOptionEntity
from baton.tuning.space import ConfigEntity
from support.gpu import EMULATED
from support.kernels import HASWELL, Program, combine, differences, require_machine_for, schedules
from support.programs import assert_close
from support.templates import SAME, STRIPS, convolving, dense, integers
from support.tuning import dense_network, record, write_log

MOD, INPUTS, WANTED = dense_network(widths=(16, 24))

PROGRAMS = {
    "dense": Program("", lambda x: dense(x, 43), (19, 64)),
    "winograd": convolving("", (1, 9, 10, 19), 21, padding=SAME),
    "depthwise": convolving("", (1, 5, 13, 11), 11, groups=11, padding=SAME),
}
MORE_PROGRAMS = {
    "one row": Program("", lambda x: dense(x, 203), (1, 67)),
    "batches": Program("", ops.nn.batch_matmul, (3, 15, 17), (3, 18, 17)),
    "in place": Program("", ops.nn.matmul, (5, 19), (19, 27)),
    "strided": convolving("", (2, 9, 11, 17), 19, strides=(2, 2), padding=SAME),
    "int8": Program(
        "", partial(ops.nn.dense, out_dtype="int32"), integers(7, 33), integers(19, 33)
    ),
    "int8 weights": Program(
        "",
        lambda x: ops.nn.dense(x, ops.constant(integers(43, 36)), out_dtype="int32"),
        integers(19, 36),
    ),
    "softmax": Program("", ops.nn.softmax, (37, 300)),
    "sum": Program("", lambda x: ops.sum(x, axis=[0]), (300, 37)),
}
LARGE_PROGRAMS = {
    "layer": Program("", lambda x: dense(x, 635), (254, 250)),
    "deep": Program("", ops.nn.matmul, (13, 4999), (4999, 75)),
    "strips": Program("", STRIPS["two products"].body, (1201, 11)),
}
CPU, ZEN4 = {"target": HASWELL}, {"target": "llvm -mcpu=znver4"}


@pytest.mark.parametrize(
    ("programs", "options", "rounds"),
    [
        (PROGRAMS, CPU, 1),
        (LARGE_PROGRAMS, ZEN4, 1),
        pytest.param(LARGE_PROGRAMS, ZEN4, 12, marks=pytest.mark.full),
        pytest.param(PROGRAMS | MORE_PROGRAMS, CPU, 12, marks=pytest.mark.full),
        pytest.param(PROGRAMS | MORE_PROGRAMS, EMULATED, 6, marks=pytest.mark.full),
    ],
)
def test_any_config_gives_the_right_answer(programs, options, rounds):
    require_machine_for(options["target"] if options is ZEN4 else HASWELL)
    (module, inputs), choices = combine(programs), []
    options = Options(**options | {"target": Target.parse(options["target"])})
    watched = replace(options, on_kernel=lambda _, made: choices.extend(made))
    default = compile_with(module, watched, [], None)
    assert len(choices) >= len(PROGRAMS)
    wanted, draw = interpret(module, inputs).values(), chance.Random(0).randrange
    for _ in range(rounds):
        configs = {each.workload: each.space.get(draw(1, len(each.space))) for each in choices}
        model = compile_with(module, replace(options, configs=configs.get), [], None)
        assert model._plans[0].code != default._plans[0].code
        assert not list(differences(programs, model.run(inputs).values(), wanted)), configs


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    ("program", "task", "knobs", "schedule"),
    [
        (PROGRAMS["winograd"], "direct_or_winograd.cpu", {"is_winograd": False}, "^matmul"),
        (LARGE_PROGRAMS["layer"], "direct_or_winograd_matmul.cpu", {"is_winograd": False}, "^mat"),
        (LARGE_PROGRAMS["layer"], "winograd_matmul.cpu", {"is_fused": True}, "^winograd"),
        (LARGE_PROGRAMS["strips"], "strips.cpu", {"rows": None}, "^matmul"),
        (LARGE_PROGRAMS["deep"], "dense.cpu", {"parts": 1, "block_tiles": 3}, r"x\d+$"),
    ],
)
def test_a_knob_changes_the_schedule(program, task, knobs, schedule):
    module, _ = combine({"program": program})
    config = ConfigEntity(0, None, {name: OtherOptionEntity(x) for name, x in knobs.items()})
    options = Options(Target.parse("llvm -mtriple=x86_64-linux-gnu -mcpu=znver4"))
    tuned = replace(options, configs=lambda workload: config if workload[0] == task else None)
    assert not re.search(schedule, schedules(compile_with(module, options, [], None)))
    assert re.search(schedule, schedules(compile_with(module, tuned, [], None)))


@pytest.fixture(scope="module")
def task():
    return extract_from_program(MOD, {}, "llvm")[0]


@pytest.fixture(scope="module")
def one_vector(task):
    """A record with a tile that the cost model would never pick."""
    space = task.config_space
    return record(
        task, next(i for i in range(len(space)) if space.get(i)["tile"].val[1:] == (1, 1)), 1.0
    )


def takes_one_vector(model):
    assert_close(*model.run(INPUTS).values(), WANTED)
    return schedules(model).endswith(f"x{HOST.vector_bytes // 4}")


def test_each_way_to_apply_a_log(one_vector, tmp_path):
    log = write_log(tmp_path / "log", [one_vector])
    assert takes_one_vector(baton.compile(MOD, tuning_log=log))
    with autotvm.apply_history_best(log):
        assert takes_one_vector(relay.build(MOD, "llvm").model)
        assert takes_one_vector(baton.compile(MOD))
    assert not takes_one_vector(baton.compile(MOD))


def test_a_plan_that_is_compiled_later_is_tuned_as_it_was_asked_for(
    one_vector, tmp_path, monkeypatch
):
    def refuse(*_):
        raise UnsupportedError("this model needs a plan for each shape")

    monkeypatch.setattr(variant, "open_plans_for", refuse)
    log = write_log(tmp_path / "log", [one_vector])
    main = MOD["main"]
    x = relay.var("x", shape=(relay.Any(), 16))
    open_rows = baton.IRModule.from_expr(relay.bind(main.body, {main.params[0]: x}))
    logged, untuned = baton.compile(open_rows, tuning_log=log), baton.compile(open_rows)
    with autotvm.apply_history_best(log):
        entered = baton.compile(open_rows)
        assert not takes_one_vector(untuned)
    log.unlink()
    assert takes_one_vector(logged) and takes_one_vector(entered)


def stock_driver(module, pipeline, folder):
    write_module(module, path := folder / "model.mlir")
    command = ["baton-opt", path, f"--pass-pipeline=builtin.module({pipeline})"]
    return code_of(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def code_of(text):
    """Without the weights, whose names differ from one context to the next."""
    return re.sub(r"dense_resource<.*?>", "", text.partition("{-#")[0]).strip()


@pytest.mark.full
@pytest.mark.parametrize("target", [HOST, Target.parse("cuda")], ids=str)
def test_mlir_opt_reproduces_a_tuned_build(target, tmp_path):
    task = extract_from_program(MOD, {}, str(target))[0]
    log = write_log(tmp_path / "a log", [record(task, len(task.config_space) - 1, 1.0)])
    built = []
    for configs in (None, open_log(log, target)):
        module = clone_module(MOD.to_mlir())
        run_phases(module, Options(target, configs=configs))
        built.append(code_of(str(module)))
    pipeline = format_pass("relay-compile", target=target, tuning_log=log)
    assert built[0] != built[1] == stock_driver(MOD.to_mlir(), pipeline, tmp_path)


@pytest.mark.parametrize("name", ["relay-to-llvm", "relay-to-gpu", "relay-to-nvvm"])
def test_each_lowering_pipeline_reads_its_log(name, tmp_path):
    with pytest.raises(baton.InputError, match="cannot read"):
        run_pipeline(clone_module(MOD.to_mlir()), format_pass(name, tuning_log=tmp_path / "absent"))


def test_point_0_is_the_cost_model(task):
    with autotvm.apply_history_best([record(task, 0, 1.0)]):
        tuned = baton.compile(MOD)
    assert tuned._plans[0].code == baton.compile(MOD)._plans[0].code


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"baton-1"', '"baton-0"', "older template"),
        ('"block_tiles"', '"blocks"', "older template"),
        ("1, 1]]", "1, 99]]", "older template"),
        ('["llvm"', '["cuda"', "another target"),
        (f'"{HOST.cpu}"', '"another"', "another target"),
        ('"version"', "", "torn"),
    ],
)
def test_a_record_that_does_not_fit_is_skipped(one_vector, tmp_path, old, new, reason):
    log = write_log(tmp_path / "log", [one_vector])
    log.write_text(log.read_text().replace(old, new))
    with pytest.warns(UserWarning, match=reason):
        assert not takes_one_vector(baton.compile(MOD, tuning_log=log))


def test_nothing_tuned_meets_the_cache_of_plans(task):
    assert Options(HOST, **read_contexts(HOST)).is_repeatable
    assert not Options(HOST, tuning_log="log").is_repeatable
    for context in (
        autotvm.apply_history_best(None),
        autotvm.register_implementation("add", print),
    ):
        with context:
            assert not Options(HOST, **read_contexts(HOST)).is_repeatable
    autotvm.DispatchContext.current.update(task.target, task.workload, task.config_space.get(1))
    assert not Options(HOST, **read_contexts(HOST)).is_repeatable
    autotvm.task.clear_fallback_cache(task.target, task.workload)
    assert Options(HOST, **read_contexts(HOST)).is_repeatable
