"""The tuners, on costs that are made up."""

import io
import math
import statistics

import pytest

from baton import OptionError, autotvm
from baton.autotvm.tuner import DropletTuner, GATuner, GridSearchTuner, RandomTuner, XGBTuner
from support.tuning import made_up, matmul_task, record

TUNERS = {
    "grid": GridSearchTuner,
    "random": lambda task: RandomTuner(task, seed=0),
    "genetic": lambda task: GATuner(task, pop_size=8, mutation_prob=0.2, seed=0),
    "xgboost": lambda task: XGBTuner(task, plan_size=8, seed=0),
    "droplet": DropletTuner,
}


def bowl(_task, config):
    """Lowest with tiles of 16 by 8."""
    rows, columns = (math.log2(config[name].size[1]) for name in ("rows", "columns"))
    return 1 + (rows - 4) ** 2 + (columns - 3) ** 2


def tune(tuner, count, cost=bowl, **options):
    option = made_up(cost)
    tuner.tune(count, option, **options)
    return option["runner"].indices


@pytest.mark.parametrize("name", TUNERS)
def test_each_finds_the_best_without_a_repeat(name):
    tuner = TUNERS[name](task := matmul_task())
    tried = tune(tuner, 100, lambda task, config: config.index % 7 and bowl(task, config))
    assert len(set(tried)) == len(tried) and not tuner.has_next()
    assert tried[0] == (0 if name == "grid" else task.default_index)
    assert len(tried) == 36 or name == "droplet"
    assert tuner.best_config.index == tried[tuner.best_iter] == 4 + 6 * 3
    assert tuner.best_flops == task.flop and tuner.best_measure_pair[1].costs == (1,)


@pytest.mark.parametrize("name", ["genetic", "xgboost"])
def test_those_that_learn_try_better_configs_than_chance(name):
    task = matmul_task(size=2**30)

    def typical(indices):
        return statistics.median(bowl(task, task.config_space.get(index)) for index in indices)

    assert typical(tune(TUNERS[name](task), 60)[20:]) < typical(range(31**2)) / 2


def test_descent_needs_few_trials():
    tuner = DropletTuner(matmul_task(size=2**30))
    tune(tuner, 20)
    assert tuner.best_config.index == 4 + 31 * 3


def test_one_slow_trial_does_not_undo_a_step_of_the_descent():
    tuner = DropletTuner(task := matmul_task(), start_position=[0, 0], pvalue=0.5)
    trials = [(0, 10.0), (1, 7.0), (1, 7.0), (1, 11.0), (0, 10.0)]
    tuner.load_history([record(task, index, cost) for index, cost in trials])
    assert tuner.position == 1


def test_descent_finds_knobs_of_ours_that_pay_only_together():
    task, start = matmul_task(), 3 + 6 * 3
    task.program = None
    tuner = DropletTuner(task, start_position=[3, 3])
    tune(tuner, 4, lambda _, config: {start: 2, 0: 1}.get(config.index, 3))
    assert tuner.position == 0


@pytest.mark.parametrize("name", TUNERS)
def test_history_is_not_measured_again(name):
    tuner = TUNERS[name](task := matmul_task())
    tuner.load_history(
        [record(task, 0, 9.0), record(task, 2, 8.0), record(matmul_task(size=16), 1, 1.0)]
    )
    tuner.load_history([record(task, 1, 1.0, target="cuda")])
    tried = tune(tuner, 100)
    assert 1 in tried and not {0, 2} & set(tried)


def test_ranges_and_filters():
    task = matmul_task()
    assert tune(GridSearchTuner(task, range_idx=(8, 11)), 100) == [8, 9, 10, 11]
    assert sorted(tune(RandomTuner(task, range_idx=(8, 11)), 100)) == [8, 9, 10, 11]
    task.config_space.multi_filter(lambda entities: entities["rows"].size[1] == 2)
    assert sorted(tune(GATuner(task, pop_size=3), 100)) == list(range(1, 36, 6))
    with pytest.raises(OptionError):
        GridSearchTuner(task, range_idx=(8, 36))


def test_when_it_stops():
    assert tune(GridSearchTuner(matmul_task()), 5) == [0, 1, 2, 3, 4]
    assert tune(GridSearchTuner(matmul_task()), 99, early_stopping=3) == list(range(8))
    assert tune(DropletTuner(matmul_task(), start_position=[1, 2]), 1) == [13]


def test_failures_score_nothing():
    tuner = RandomTuner(matmul_task())
    with pytest.warns(
        UserWarning, match="all 4 trial.* of test/matmul failed; the last: it failed"
    ):
        assert len(tune(tuner, 4, lambda *_: None)) == 4
    assert (tuner.best_config, tuner.best_flops) == (None, 0)


def test_callbacks(tmp_path, capsys):
    tuner, calls, opened = GridSearchTuner(matmul_task()), [], io.StringIO()
    callbacks = [
        lambda *given: calls.append((given[0], len(given[1]), len(given[2]))),
        autotvm.callback.log_to_file(str(tmp_path / "log")),
        autotvm.callback.log_to_file(opened),
        autotvm.callback.progress_bar(3, prefix="[first]"),
    ]
    tune(tuner, 3, callbacks=callbacks)
    assert calls == [(tuner, 2, 2), (tuner, 1, 1)]
    assert (tmp_path / "log").read_text() == opened.getvalue()
    assert opened.getvalue().count("\n") == 3
    assert "[first]" in (printed := capsys.readouterr().out) and "3/3" in printed


def test_the_progress_line_ends_when_the_search_does(capsys):
    tune(
        GridSearchTuner(matmul_task()),
        99,
        early_stopping=3,
        callbacks=[autotvm.callback.progress_bar(99)],
    )
    assert (printed := capsys.readouterr().out).count("\n") == 1 and printed.endswith(" s\n")
