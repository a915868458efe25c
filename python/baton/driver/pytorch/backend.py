"""What `torch.compile(model, backend="baton")` calls with each graph that it has captured.

AOTAutograd rewrites the graph in ATen's ops, with no mutation, and itself writes the new values
back. `partition` cuts that graph into regions, and each region becomes a Baton model.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._guards import TracingContext

from baton.driver.pytorch.partition import partition
from baton.driver.pytorch.region import Region
from baton.driver.request import Request
from baton.errors import OptionError

_OPTIONS = ("opt_level", "strict_math", "mixed_precision", "offload", "tuning_log")


def compile_graph(
    graph: fx.GraphModule,
    examples: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`options` and `mode` are those of `torch.compile`."""
    if mode:
        raise OptionError(f"the mode {mode!r} is Inductor's, and Baton has none")
    if unknown := ", ".join(repr(name) for name in options or {} if name not in _OPTIONS):
        raise OptionError(f"Baton takes the options {', '.join(_OPTIONS)}, and not {unknown}")
    if _needs_gradients(graph):
        warnings.warn(
            "Baton compiles only inference, so PyTorch runs this call, which needs gradients; "
            "to have it compiled, make it under `torch.no_grad()` or `torch.inference_mode()`",
            stacklevel=1,
        )
        return graph.forward
    compiler = partial(_compile_pure_graph, Request(**options or {}))
    return aot_autograd(fw_compiler=compiler)(graph, examples)


def _needs_gradients(graph: fx.GraphModule) -> bool:
    computed = (x.meta.get("example_value") for x in graph.graph.nodes if x.op != "placeholder")
    values = torch.utils._pytree.tree_leaves(list(computed))
    return any(isinstance(each, torch.Tensor) and each.grad_fn for each in values)


def _compile_pure_graph(
    request: Request, graph: fx.GraphModule, _examples: Sequence[Any]
) -> Callable[..., Any]:
    facts = TracingContext.get().fw_metadata
    inputs = graph.graph.find_nodes(op="placeholder")
    constant = {*facts.static_input_indices} - {*facts.mutated_inp_runtime_indices}
    weights = {inputs[each] for each in constant} | {*graph.graph.find_nodes(op="get_attr")}

    def compile_region(body: fx.GraphModule, operands: Sequence[fx.Node]) -> Region:
        return Region(body, [i for i, each in enumerate(operands) if each in weights], request)

    return make_boxed_func(partition(graph, compile_region).forward)
