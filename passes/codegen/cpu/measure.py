"""Generates the function that says what a plan with open axes needs for given extents.

`NAME_measure(extents, out)` takes the extent of each open axis of the inputs. It returns the code
of the first guard that fails, or else 0, with the arena's bytes, each thread's bytes and the
outputs' measured extents in `out`. So a runtime needs no algebra.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.ir.index import Idx, Operation, offset_of, terms_of
from baton.ir.sizes import Sizes
from baton.passes.codegen.cpu.session import Fields
from baton.passes.codegen.emit import (
    Condition,
    Number,
    compare,
    greatest,
    less,
    maximum,
    minimum,
    number,
    select,
    when,
)
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.emit.scope import inside, number_type
from baton.passes.codegen.kernels.generated_module import GENERATED, GeneratedModule
from baton.passes.codegen.kernels.pointers import Pointer, pointer_type, stack_slots

# Far more than any memory holds, and far from where a size in bytes overflows.
_MOST_BYTES = 2**48


def bind_sizes(sizes: Sizes, extents: Fields) -> None:
    """Makes each size the value of its first axis in `extents`, for the code that follows."""
    names = [name for shape in sizes.inputs for name in shape if isinstance(name, str)]
    for name, size in sizes.symbols.items():
        size.emit = partial(index_value, extents[names.index(name)].to_index())


def emit_measure(
    generated: GeneratedModule,
    name: str,
    sizes: Sizes,
    results: Sequence[Idx],
    byte_counts: Sequence[Idx],
) -> None:
    """Emits `NAME_measure`, which writes `results` to `out`.

    It fails if the sum of `byte_counts` is more than any memory holds.
    """
    function = generated.declare(f"{name}_measure", [pointer_type()] * 2, [number_type(INT64)])
    function.attributes[GENERATED] = ir.UnitAttr.get()
    del function.attributes["sym_visibility"]
    with inside(block := function.add_entry_block(), isolated=True):
        extents, out = (Fields(Pointer(each)) for each in block.arguments)
        status = Fields(stack_slots(1))
        status[0] = 0

        def check(holds: Callable[[], Condition], message: str) -> None:
            """Skips the test after a failed one, since it may then divide by 0."""
            with when(compare("==", status[0], 0)):
                status[0] = select(holds(), 0, generated.error_code(message))

        # These sizes have no ranges from the guards, or each guard would simplify to true.
        bind_sizes(plain := Sizes(sizes.inputs), extents)
        names = (name for shape in sizes.inputs for name in shape if isinstance(name, str))
        for position, axis in enumerate(names):
            same = partial(_is_valid, extents[position], plain.values[axis])
            check(same, f"the axes that are named {axis} must be equal, and not negative")
        for guard in sizes.guards:
            holds = partial(_holds, *guard.sides(plain.values))
            check(holds, f"{guard.reason} needs {guard.condition}")

        bind_sizes(sizes, extents)
        check(
            lambda: sum(map(_at_most, byte_counts), number(0, np.float64)) < _MOST_BYTES,
            "inputs of these shapes need more memory than any machine has",
        )
        with when(compare("==", status[0], 0)):
            for position, result in enumerate(results):
                out[position] = greatest(result, 0)
        func.ReturnOp([status[0].value])


def _is_valid(extent: Number, first: Idx) -> Number:
    return compare("==", extent, first) & (extent >= 0)


def _holds(left: Idx, relation: str, right: Idx) -> Condition:
    return compare("==", left, right) if relation == "==" else less(left, right + 1)


def _at_most(formula: Idx) -> Number:
    """A bound on the formula's magnitude, in floats, which do not wrap."""
    total = number(abs(offset_of(formula)), np.float64)
    for atom, k in terms_of(formula):
        if not isinstance(atom, Operation):
            size = number(atom.index, np.float64)
        elif atom.kind == "*":
            size = _at_most(atom.left) * _at_most(atom.right)
        elif atom.kind == "//":
            size = _at_most(atom.left) / (atom.right if isinstance(atom.right, int) else 1) + 1
        else:
            extreme = maximum if atom.kind == "max" else minimum
            size = extreme(_at_most(atom.left), _at_most(atom.right))
        total += size * abs(k)
    return total
