import itertools

import numpy as np
import pytest

from baton.errors import OptionError
from baton.ir.layout import Layout, convert_layout

LAYOUTS = ["NCHW", "NHWC", "NCHW4c", "NCHW2c", "2nCHNW4c", "WHCN3h"]
PLAIN = np.arange(2 * 8 * 3 * 5).reshape(2, 8, 3, 5)


@pytest.mark.parametrize("text", LAYOUTS)
def test_layout_prints_as_it_was_written(text):
    assert str(Layout.parse(text)) == text


@pytest.mark.parametrize("text", ["NCHWc", "NCHW0c", "NCHW4", "NNC", "NHW4c", "NC2c2c", "N C"])
def test_malformed_layout_is_an_error(text):
    with pytest.raises(OptionError, match="is not a layout"):
        Layout.parse(text)


def test_a_block_holds_neighbouring_channels():
    blocked = convert_layout(PLAIN, "NCHW", "NCHW4c")
    assert blocked.shape == (2, 2, 3, 5, 4)
    assert blocked[1, 1, 2, 3].tolist() == PLAIN[1, 4:, 2, 3].tolist()


@pytest.mark.parametrize("text", LAYOUTS)
def test_coordinates_find_each_element(text):
    layout, stored = Layout.parse(text), convert_layout(PLAIN, "NCHW", text)
    assert layout.extents(stored.shape) == {"N": 2, "C": 8, "H": 3, "W": 5}
    for index in np.ndindex(stored.shape):
        place = layout.coordinates(index)
        assert stored[index] == PLAIN[*(place[axis] for axis in "NCHW")]
        assert layout.index(place) == index


def test_any_route_gives_the_same_array():
    for first, second in itertools.product(LAYOUTS, repeat=2):
        found = convert_layout(convert_layout(PLAIN, "NCHW", first), first, second)
        np.testing.assert_array_equal(found, convert_layout(PLAIN, "NCHW", second))
