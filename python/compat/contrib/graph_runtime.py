"""The older name of `graph_executor`."""

from baton.contrib.graph_executor import GraphModule, create

__all__ = ["GraphModule", "create"]
