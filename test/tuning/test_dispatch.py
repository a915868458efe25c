"""Dispatch contexts and logs."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import baton
from baton import autotvm
from baton.autotvm import DispatchContext
from baton.autotvm import record as logs
from baton.autotvm.task import ApplyConfig, clear_fallback_cache
from baton.target import Target
from support.tuning import matmul_task, record, write_log

LLVM = Target("llvm")


@pytest.fixture(scope="module")
def task():
    return matmul_task()


def ask(task, target=LLVM):
    config = DispatchContext.current.query(target, task.workload)
    return "fallback" if config.is_fallback else config.index


def test_the_root_caches_a_fallback():
    root, workload = DispatchContext.current, ("test/root", 1)
    first = root.query(LLVM, workload)
    assert isinstance(root, autotvm.FallbackContext) and first.is_fallback
    assert root.query(Target("llvm"), workload) is first
    assert root.query(Target("cuda"), workload) is not first
    clear_fallback_cache(LLVM, workload)
    assert root.query(LLVM, workload) is not first


def test_contexts_nest_for_the_whole_process(task):
    other = matmul_task(size=16)
    with ApplyConfig(task.config_space.get(5)), autotvm.apply_history_best([record(task, 3, 1.0)]):
        assert (ask(task), ask(other)) == (3, 5)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(ask, task).result() == 3
    assert ask(task) == "fallback"


def test_the_lowest_mean_wins_and_then_the_earlier(task):
    records = [
        record(task, 1, 0.1, 9.0),
        record(task, 2, 1.0, 3.0),
        record(task, 3, 2.0),
        record(task, 4, 0.01, error_no=5),
    ]
    with autotvm.apply_history_best(records) as context:
        assert ask(task) == 2 and context.query(LLVM, task.workload).cost == 2.0
        context.update(LLVM, task.workload, task.config_space.get(9))
        assert ask(task) == 9
        with pytest.raises(RuntimeError, match="needs a target"):
            ask(task, None)


def test_every_source_of_records(task, tmp_path):
    worse, better = [record(task, 1, 2.0)], [record(task, 2, 1.0)]
    path = write_log(tmp_path / "log", better)
    opened = io.StringIO(path.read_text())
    for source in (path, str(path), opened, iter(better), [worse, path], [worse, better]):
        with autotvm.apply_history_best(source):
            assert ask(task) == 2
    with autotvm.apply_history_best(None):
        assert ask(task) == "fallback"
    with pytest.raises(baton.InputError, match="cannot read"):
        autotvm.apply_history_best(tmp_path / "absent")


def test_the_model_comes_before_the_keys(task):
    records = [record(task, 1, 5.0, target="llvm -model=mine"), record(task, 2, 1.0)]
    with autotvm.apply_history_best(records):
        assert [ask(task, Target(f"llvm -model={x}")) for x in ("mine", "yours")] == [1, 2]
        with pytest.warns(UserWarning, match="2 tuning record.* another target"):
            assert ask(task, Target("cuda")) == "fallback"


def test_graph_best_goes_in_order(task):
    other, unknown = matmul_task(size=16), matmul_task(size=8)
    with autotvm.apply_graph_best(
        [record(task, 4, 1.0), record(other, 2, 1.0), record(task, 6, 9.0)]
    ):
        answers = [ask(each) for each in (task, other, task, other, task, unknown)]
    assert answers == [4, 2, 6, 2, 6, "fallback"]


def test_fixed_config_prices_by_name(task):
    other = autotvm.task.create("test/faulty", (), "llvm")
    with autotvm.apply_fixed_config([task, other], "test/faulty") as context:
        loser, winner = (context.query(LLVM, each.workload) for each in (task, other))
    assert loser.index == winner.index == 0 and winner.cost < loser.cost


def test_the_format_of_a_line(task):
    line = logs.encode(*record(task, 7, 0.25, 0.5))
    fields = json.loads(line)
    assert fields.pop("tvm_version").startswith("baton")
    entities = [["rows", "sp", [-1, 2]], ["columns", "sp", [-1, 2]]]
    assert fields == {
        "input": ["llvm", "test/matmul", [32, 8, 32], {}],
        "config": {"index": 7, "code_hash": None, "entity": entities},
        "result": [[0.25, 0.5], 0, 0.5, 1000.0],
        "version": 0.2,
    }
    assert logs.encode(*logs.decode(line)) == line
    assert logs.decode(line.replace("[32, 8, 32]", "[[1, [2]]]"))[0].task.args == ((1, (2,)),)
    assert logs.decode(json.dumps({"v": 0.1})) is None
    assert logs.decode(logs.encode(*record(task, 0, "why", error_no=4)))[1].costs == (1e9,)


def test_error_numbers():
    names = "NO_ERROR INSTANTIATION_ERROR COMPILE_HOST COMPILE_DEVICE RUNTIME_DEVICE WRONG_ANSWER"
    names += " BUILD_TIMEOUT RUN_TIMEOUT UNKNOWN_ERROR"
    assert [getattr(autotvm.MeasureErrorNo, name) for name in names.split()] == list(range(9))


def test_a_torn_line_harms_no_other(task, tmp_path):
    path, line = tmp_path / "log", logs.encode(*record(task, 1, 1.0))
    path.write_bytes(f"# a note\n\n{line}\n[1]\n".encode() + b"\xff\n" + line[:50].encode())
    autotvm.callback.log_to_file(path)(None, *zip(record(task, 2, 1.0), strict=True))
    with pytest.warns(UserWarning, match="skipped 3 torn .* line 4"):
        assert [each.config.index for each, _ in logs.load_from_file(path)] == [1, 2]


def test_pick_best_keeps_the_records_of_a_later_release(task, tmp_path):
    log = write_log(tmp_path / "log", [record(task, 1, 3.0), record(task, 2, 2.0)])
    newer = logs.encode(*record(task, 3, 1.0)).replace("log format 1", "log format 2")
    log.write_text(f"{log.read_text()}{newer}\n")
    with pytest.warns(UserWarning, match="newer"):
        logs.pick_best(log, log)
    kept, best = log.read_text().splitlines()
    assert kept == newer and logs.decode(best)[0].config.index == 2


def test_pick_best_keeps_what_the_output_had(task, tmp_path):
    other = matmul_task(size=16)
    source = write_log(
        tmp_path / "in", [record(task, 1, 3.0), record(task, 2, 2.0), record(other, 3, 2.0)]
    )
    output = write_log(tmp_path / "out", [record(other, 4, 1.0)])
    logs.pick_best(source, output)
    assert sorted(each.config.index for each, _ in logs.load_from_file(output)) == [2, 4]
