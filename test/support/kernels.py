"""Runs many small programs as one model, in dirty memory, and reads which template each got."""

import ctypes
import mmap
import re
from itertools import islice

import numpy as np
import pytest
from mlir import ir

import baton
from baton.errors import ArtifactError
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.target import Target
from baton.passes.codegen.cpu.session import HEADER_BYTES, RECORD_BYTES
from baton.runtime import Model
from baton.runtime.machine import check_machine
from support.programs import assert_close, random, trace

# Templates are chosen by registers and caches, so tests name them for this fixed target.
HASWELL = "llvm -mcpu=haswell"
BASELINE = "llvm -mcpu=x86-64"
NEOVERSE = "llvm -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1"


class Program:
    """`body` takes a value for each input, which is an array or the shape of a random one.

    `schedule` is a regular expression, to be found in the schedules of the program's kernels.
    """

    def __init__(self, schedule, body, *inputs):
        self.schedule, self.body = schedule, body
        self.inputs = [
            random(*each, seed=seed) if isinstance(each, tuple) else each
            for seed, each in enumerate(inputs)
        ]


def weight(*shape, dtype="float32", seed=9):
    return ops.constant(random(*shape, dtype=dtype, seed=seed))


def combined_body(programs):
    """A body with a result for each program, whose name is in the locations of its ops."""

    def body(*values):
        remaining, results = iter(values), []
        for name, program in programs.items():
            with ir.Location.name(name):
                results.append(program.body(*islice(remaining, len(program.inputs))))
        return results

    return body


def combine(programs):
    """One module of all the programs, and its inputs."""
    return trace(combined_body(programs), *(x for each in programs.values() for x in each.inputs))


def require_machine_for(target):
    parsed = Target.parse(target.replace("llvm -mcpu", "llvm -mtriple=x86_64-linux-gnu -mcpu"))
    try:
        check_machine(parsed.architecture, parsed.features)
    except ArtifactError:
        pytest.skip(f"this machine cannot run code for {target}")


def schedules(model, name=None):
    """Those of the kernels that come from the program `name`, or of all."""
    steps = model._plans[0].manifest.steps
    return "; ".join(step.schedule for step in steps if name is None or name in step.nodes)


def run_in_dirty_memory(model, inputs, threads):
    """The arena and the scratch memory start as NaN, so that reading an unwritten part shows."""
    (plan,) = model._plans
    model = Model([plan], threads)
    runner = model._runner(plan)
    session = runner._take_session(runner.measure([inputs[info.name] for info in plan.inputs]))
    session.arena[:] = 0xFF
    session._state[HEADER_BYTES:].reshape(threads, -1)[:, RECORD_BYTES:] = 0xFF
    runner._idle.append(session)
    return model.run({name: fenced(x, is_at_end=threads > 1) for name, x in inputs.items()})


def fenced(array, is_at_end):
    """A copy that touches a forbidden page, so that a read past that end of it is a fault."""
    array, page = np.asarray(array), mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for fence in (memory, memory[page + room :]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), page, 0) == 0
    start = page + (room - array.nbytes if is_at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def differences(programs, found, expected):
    for name, actual, wanted in zip(programs, found, expected, strict=True):
        try:
            assert_close(actual, wanted)
        except AssertionError as error:
            yield f"{name}: {error}"


def assert_programs_compile_right(programs, target=HASWELL, checks_schedules=False, **options):
    """On one thread and on three, which must agree to the bit."""
    checks_schedules |= target == HASWELL
    require_machine_for(target)
    module, inputs = combine(programs)
    model = baton.compile(module, target=target, **options)
    alone, shared = (run_in_dirty_memory(model, inputs, n).values() for n in (1, 3))
    failures = list(differences(programs, alone, interpret(module, inputs).values()))
    for (name, program), first, second in zip(programs.items(), alone, shared, strict=True):
        if first.tobytes() != second.tobytes():
            failures.append(f"{name}: three threads give other bits than one")
        if checks_schedules and not re.search(program.schedule, schedules(model, name)):
            failures.append(f"{name}: {schedules(model, name)!r} is not {program.schedule!r}")
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)


def with_values(array, changes):
    """A copy with other values at some indices."""
    array = np.array(array)
    for index, value in changes.items():
        array[index] = value
    return array
