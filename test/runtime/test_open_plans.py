"""Artifacts with open axes: their names, their guards, and the memory that they keep."""

import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import baton
from baton.errors import InputError
from baton.runtime import InferenceSession, load, memory
from baton.runtime.room import SMALL_RUNS, Budget, Room
from support.open_programs import copying, gram, gram_result, mixed, pair
from support.programs import assert_close, random


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("open")
    for make in (copying, gram, mixed, pair):
        baton.compile(make()).save(folder / f"{make.__name__}.baton")
    return folder


def assert_runs(model, rows):
    x = random(rows, 8)
    assert_close(model.run({"x": x})["y"], gram_result(x))


def test_only_an_artifact_with_an_open_plan_is_of_version_2(folder, artifact):
    files = artifact, folder / "gram.baton"
    assert [struct.unpack_from("<I", each.read_bytes(), 8)[0] for each in files] == [1, 2]


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_each_kind_of_output(folder, rows):
    x = random(rows, 3).clip(0)
    found = load(folder / "mixed.baton").run({"x": x})
    assert_close(found["twice"], np.concatenate([x, x]))
    np.testing.assert_array_equal(found["found"], np.nonzero(x))
    assert_close(found["total"], x.sum())


def test_axes_have_the_names_that_the_model_declares(folder):
    model = load(folder / "mixed.baton")
    assert model.inputs["x"].shape == ("row count", 3)
    assert [x.shape for x in model.outputs.values()] == [("2 * (row count)", 3), (2, None), ()]
    session = InferenceSession(folder / "pair.baton")
    assert [x.shape for x in (*session.get_inputs(), *session.get_outputs())] == [["n"]] * 3


def test_a_failed_guard_names_the_node_the_condition_the_values_and_the_remedy(folder):
    model, x = load(folder / "copying.baton"), random(5)
    with pytest.raises(InputError) as caught:
        model.run({"x": x, "y": x[:2]})
    for words in ("'fit'", "n == m", "'x') is 5", "'y') is 2", "--shape x=5 --shape y=2"):
        assert words in str(caught.value)
    assert_close(model.run({"x": x, "y": x})["z"], x)


@pytest.mark.parametrize("shape", [(3,), (3, 9), (1, 3, 8)], ids=str)
def test_a_wrong_rank_or_fixed_extent(folder, shape):
    with pytest.raises(InputError, match=r"must have the shape \[n, 8\]"):
        load(folder / "gram.baton").run({"x": random(*shape)})


def test_memory_grows_and_is_given_back(folder):
    model = load(folder / "gram.baton", threads=2)
    (runner,) = model._runners.values()
    for rows in (3, 1200, *[5] * (SMALL_RUNS - 1)):
        assert_runs(model, rows)
    assert [session.arena.size >= 4 * 1200**2 for session in runner._idle] == [True]
    assert_runs(model, 5)
    assert [session.arena.size < 1 << 20 for session in runner._idle] == [True]


def test_a_request_for_which_there_is_no_memory_does_not_harm_later_ones(folder, monkeypatch):
    def allocate(size, real=memory.allocate):
        if size > 1 << 20:
            raise MemoryError
        return real(size)

    monkeypatch.setattr(sys.modules["baton.runtime.cpu"], "allocate", allocate)
    model = load(folder / "gram.baton", threads=1)
    with pytest.raises(MemoryError):
        assert_runs(model, 1200)
    assert_runs(model, 5)


def test_growing_requests_seldom_change_the_room():
    budget = Budget()
    rooms = {size: budget.room_for(Room(size << 12, size * 64)) for size in range(1, 1000)}
    assert all(room.arena >= n << 12 and room.thread >= n * 64 for n, room in rooms.items())
    assert len(set(rooms.values())) < 20


def test_threads_with_different_shapes(folder):
    model = load(folder / "gram.baton", threads=2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda rows: assert_runs(model, rows), [1, 90, 7, 0, 200, 33] * 8))
