"""The older name of `graph_executor`."""

from typing import Any

from baton.contrib import graph_executor
from baton.contrib.graph_executor import GraphModule

__all__ = ["GraphModule", "create"]


def create(graph_json_str: str, libmod: Any, ctx: Any = None, device: Any = None) -> GraphModule:
    return graph_executor.create(graph_json_str, libmod, ctx or device)
