"""Templates to tune, and a builder and a runner whose costs are made up."""

import itertools
import os
import signal
import time

import numpy as np

import baton
from baton import autotvm, relay, te
from baton.autotvm import MeasureInput, MeasureResult
from baton.autotvm.measure import Builder, Runner
from support.programs import random

_numbers = itertools.count()


def fresh_name():
    """A task's name can be registered only once."""
    return f"test/task{next(_numbers)}"


@autotvm.template("test/matmul")
def matmul(rows, depth, columns):
    a, b = te.placeholder((rows, depth), name="A"), te.placeholder((depth, columns), name="B")
    k = te.reduce_axis((0, depth), name="k")
    c = te.compute((rows, columns), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="C")
    cfg = autotvm.get_config()
    cfg.define_split("rows", c.op.axis[0], num_outputs=2)
    cfg.define_split("columns", c.op.axis[1], num_outputs=2)
    if cfg.is_fallback:
        cfg.fallback_split("rows", [-1, 4])
    s = te.create_schedule(c.op)
    s[c].tile([cfg["rows"].size[1], cfg["columns"].size[1], 1])
    return s, [a, b, c]


FAULTS = ("none", "refuses", "raises", "crashes", "wrong", "hangs")


@autotvm.template("test/faulty")
def faulty():
    cfg = autotvm.get_config()
    cfg.define_knob("fault", FAULTS)
    match fault := cfg["fault"].val:
        case "refuses":
            cfg.raise_error("not this one")
        case "raises":
            raise ZeroDivisionError("oops")
        case "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hangs":
            time.sleep(600)
    a = te.placeholder((8,))
    return te.create_schedule(), [
        a,
        te.compute((8,), lambda i: a[i] + (2 if fault == "wrong" else 1)),
    ]


def matmul_task(target="llvm", size=32):
    return autotvm.task.create("test/matmul", (size, 8, size), target)


def record(task, index, *costs, error_no=0, target=None):
    given = MeasureInput(
        baton.target.Target(target or task.target), task, task.config_space.get(index)
    )
    return given, MeasureResult(costs, error_no, 0.5, 1000.0)


def write_log(path, records):
    path.write_text("".join(f"{autotvm.record.encode(*each)}\n" for each in records))
    return path


class NoBuilder(Builder):
    def build(self, measure_inputs):
        return [None] * len(measure_inputs)


class MadeUpRunner(Runner):
    """`cost(task, config)` gives seconds, or None for a failure. Each trial takes a second."""

    def __init__(self, cost):
        super().__init__()
        self.cost, self.tried = cost, []

    def clock(self):
        return len(self.tried)

    @property
    def indices(self):
        return [each.config.index for each in self.tried]

    def run(self, measure_inputs, build_results):
        results = []
        for each in measure_inputs:
            cost = self.cost(each.task, each.config)
            self.tried.append(each)
            results.append(MeasureResult((cost or "it failed",), 0 if cost else 4, 1.0, 0.0))
        return results


def made_up(cost, batch=2):
    return autotvm.measure_option(NoBuilder(n_parallel=batch), MadeUpRunner(cost))


def dense_network(rows=12, widths=(16, 24, 40)):
    """A module of dense layers with constant weights, its inputs, and its result."""
    y = relay.var("x", shape=(rows, widths[0]))
    wanted = data = random(rows, widths[0])
    for seed, (before, after) in enumerate(itertools.pairwise(widths), start=1):
        weight = random(after, before, seed=seed)
        y = relay.nn.relu(relay.nn.dense(y, relay.const(weight)))
        wanted = np.maximum(wanted @ weight.T, 0)
    return baton.IRModule.from_expr(y), {"x": data}, wanted
