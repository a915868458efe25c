"""What the tests of partitioning share."""

from contextlib import ExitStack, contextmanager

import baton
from baton import relay
from baton.relay.op.annotation import compiler_begin, compiler_end
from baton.relay.testing.temp_op_attr import TempOpAttr


@contextmanager
def supporting(**targets):
    """`supporting(a=["add"])` lets the target `a` take every add. A dict gives the predicates."""
    with ExitStack() as stack:
        for target, names in targets.items():
            for name in names:
                predicate = names[name] if isinstance(names, dict) else lambda call: True
                stack.enter_context(TempOpAttr(name, f"target.{target}", predicate))
        yield


def region(target, build, *operands):
    """`build` on the operands, annotated as one region."""
    return compiler_end(build(*(compiler_begin(each, target) for each in operands)), target)


def module(body):
    return baton.IRModule.from_expr(body)


def regions_of(mod):
    """The `Compiler` functions by name."""
    return {key.name_hint: f for key, f in mod.functions_items() if "Compiler" in f.attrs}


def operators_in(expr):
    return dict(relay.testing.count_ops(expr))


def composites_in(expr):
    """The names of the composites that are called, in post-order."""
    names = []

    def visit(node):
        if isinstance(node, relay.Function) and "Composite" in node.attrs:
            names.append(node.attrs["Composite"])

    relay.analysis.post_order_visit(expr, visit)
    return names
