"""The op benchmark refuses to start if it does not cover every supported op."""

import ops


def test_every_op_has_a_case_or_a_reason_to_have_none():
    assert ops.unaccounted_ops() == set()
