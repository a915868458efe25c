"""A pass that keeps the handle of an op that mlir-opt frees, as a cycle of garbage may."""

import pytest

from baton.passes import register_pass

roots = []


@register_pass("keep-root")
def keep_root(rewriter):
    for root in roots:
        with pytest.raises(RuntimeError, match="invalidated"):
            _ = root.name
    roots.append(rewriter.root)
