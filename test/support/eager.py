"""Compares what `torch.compile` gives on Baton with PyTorch's eager mode."""

import torch
from torch.utils._pytree import tree_leaves

# As fractions of a result's largest magnitude. Half floats get a few roundings, and ONNX keeps
# an attribute such as a norm's epsilon as a float32.
_TOLERANCES = {torch.float16: 2**-8, torch.bfloat16: 2**-5, torch.float64: 1e-9}


def compiled(function, **options):
    return torch.compile(function, backend="baton", **options)


def assert_same(found, wanted):
    for ours, theirs in zip(tree_leaves(found), tree_leaves(wanted), strict=True):
        assert type(ours) is type(theirs)
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs
            continue
        error = 0
        if theirs.numel() and (theirs.is_floating_point() or theirs.is_complex()):
            largest = theirs.abs().nan_to_num(0, 0).max().item()
            error = _TOLERANCES.get(theirs.dtype, 1e-4) * largest
        torch.testing.assert_close(ours, theirs, rtol=0, atol=error, equal_nan=True)


def check(function, *calls, **options):
    """Each call is a tuple of arguments."""
    fast = compiled(function, **options)
    for arguments in calls:
        assert_same(fast(*arguments), function(*arguments))
