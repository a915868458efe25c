"""The samples in libraries-v1/, which every later release must open. Never make them again."""

import platform
import zipfile
from pathlib import Path

import numpy as np
import pytest

import baton
from baton import relax
from baton.runtime.container import ADT
from baton.runtime.vm import VirtualMachine

SAMPLES = Path(__file__).with_name("libraries-v1")
ROWS = np.float32([[1, 2], [3, 4], [5, 6]])
MORE, END = 1610612736, 1610612737  # the constructors' tags

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the samples are for x86-64")


def test_the_library_from_relax():
    vm = relax.VirtualMachine(baton.runtime.load_module(SAMPLES / "relax.zip"), baton.cpu())
    scaled, shape = vm["main"](ROWS, (np.float32([2, -1]), np.float32(10)))
    assert scaled.numpy().tolist() == [[12, 8], [16, 6], [20, 4]]
    assert list(shape) == [3, 2]
    assert vm["total"](ROWS[:2]).numpy().tolist() == [4, 6]


def test_the_library_from_relay():
    """`main` folds `a + k * b` over a list of rows, from ones, and branches on the sign of k."""
    vm = VirtualMachine(baton.runtime.load_module(SAMPLES / "relay.zip"), baton.cpu())
    rows = ADT(MORE, [ROWS[0], ADT(MORE, [ROWS[1], ADT(END, [])])])
    total, longer = vm.run(rows, np.float32(2))
    assert total.numpy().tolist() == longer[0].numpy().tolist() == [11, 14]
    assert [longer.tag, longer[1].tag] == [MORE, MORE]
    negated, empty = vm.run(rows, np.float32(-2))
    assert (negated.numpy().tolist(), empty.tag) == ([1, 2], END)


@pytest.mark.parametrize("name", ["relax.zip", "relay.zip"])
def test_the_samples_hold_no_path(name):
    with zipfile.ZipFile(SAMPLES / name) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for folder in Path.home(), Path(__file__).parents[2], Path("/tmp"):
        assert bytes(folder) + b"/" not in content
