import numpy as np

from baton.runtime.memory import Recycler


def test_memory_is_reused_only_once_no_view_of_it_is_left():
    recycler = Recycler(np.dtype(np.float32))
    first = recycler.take((2048, 1024))
    first[...] = 1
    address, view = first.ctypes.data, first[5:].T[3]
    del first
    second = recycler.take((2048, 1024))
    second[...] = 2
    assert (view == 1).all()
    del view
    assert recycler.take((2048, 1024)).ctypes.data == address
