"""A fixture for the tests that register operators, which other tests must not find."""

import pytest

from baton.expr.nodes import OPERATORS


@pytest.fixture(autouse=True)
def forget_operators():
    before = set(OPERATORS)
    yield
    for name in set(OPERATORS) - before:
        del OPERATORS[name]
