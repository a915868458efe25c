"""Makes the entry function the only public one, so that those it never calls can be dropped.

The entry is `@main`, or else the one public function.
"""

from mlir import ir

from baton.ir.module import entry_function, functions, rename_function
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


@register_pass("relay-keep-entry")
def keep_entry(rewriter: Rewriter, *, name: str | None = None) -> None:
    """Make every function private but the entry, and give that `name` if there is one."""
    entry = entry_function(rewriter.root)
    for function in functions(rewriter.root):
        function.attributes["sym_visibility"] = ir.StringAttr.get("private")
    del entry.attributes["sym_visibility"]
    if name:
        rename_function(rewriter.root, entry, name)
