"""Describes a kernel's arrays, stages, loop nests and templates in text, for `--dump`."""

from collections.abc import Iterable, Sequence

from baton.ir.index import Idx, Operation, Symbol, offset_of, terms_of
from baton.passes.codegen.kernels.placement import Launch, Nest
from baton.passes.codegen.kernels.stages import Array, Generic, Kernel, Stage
from baton.passes.codegen.kernels.statements import Apply

_FUNCTIONS = {"*": "mul", "//": "div", "%": "mod"}


def _index(index: Idx, names: dict[Symbol, str]) -> str:
    """An index as text. A symbol without a name, such as a dynamic extent, is `?`."""
    terms = []
    for atom, factor in terms_of(index):
        if isinstance(atom, Operation):
            left, right = _index(atom.left, names), _index(atom.right, names)
            text = f"{_FUNCTIONS.get(atom.kind, atom.kind)}({left}, {right})"
        else:
            text = names.get(atom, repr(atom)) if isinstance(atom, Symbol) else "?"
        terms.append(text if factor == 1 else f"{factor} * {text}")
    if offset_of(index) or not terms:
        terms.append(str(offset_of(index)))
    return " + ".join(terms).replace("+ -", "- ")


def _indices(indices: Iterable[Idx], names: dict[Symbol, str]) -> str:
    return f"[{', '.join(_index(index, names) for index in indices)}]"


def _stage(stage: Stage, arrays: dict[Array, str]) -> str:
    loops: dict[Symbol, str] = {symbol: f"i{axis}" for axis, symbol in enumerate(stage.symbols)}
    kind = type(stage).__name__.lower()
    if isinstance(stage, Generic):
        loops |= {symbol: f"k{axis}" for axis, symbol in enumerate(stage.inner)}
        ops = dict.fromkeys(each.name for each in stage.body.walk() if isinstance(each, Apply))
        kind += f" over k < {_indices(stage.extents, {})}" if stage.extents else ""
        kind += f" ({', '.join(ops)})" if ops else ""
    reads = ", ".join(arrays[read.array] + _indices(read.index, loops) for read in stage.reads)
    return f"{_outputs(stage, arrays)} = {kind}" + (f" of {reads}" if reads else "")


def _outputs(stage: Stage, arrays: dict[Array, str]) -> str:
    return ", ".join(arrays[output] for output in stage.outputs)


def list_kernel(kernel: Kernel, nests: Sequence[Nest], launches: Sequence[Launch]) -> list[str]:
    """The lines of the listing. docs/debugging.md explains an example."""
    arguments = [each for each in kernel.parameters if isinstance(each, Array)]
    computed = [output for stage in kernel.stages for output in stage.outputs]
    arrays = {array: f"arg{number}" for number, array in enumerate(arguments)}
    arrays |= {array: f"t{number}" for number, array in enumerate(computed)}

    lines = ["arrays"]
    for array, name in arrays.items():
        kind = ", constant" * array.is_constant + ", result" * (array in kernel.results)
        lines.append(f"  {name}: {array.dtype.name}{_indices(array.shape, {})}{kind}")
    lines += ["stages", *(f"  {_stage(stage, arrays)}" for stage in kernel.stages), "nests"]
    for number, nest in enumerate(nests):
        loops = f"over {_indices(nest.shape, {})}"
        reduces = f"reduces {_outputs(nest.anchor, arrays)}, " if nest.anchor else ""
        lines.append(f"  nest{number}: {loops}, {reduces}stores {_outputs(nest.root, arrays)}")
    lines.append("launches")
    for launch in launches:
        covered = ", ".join(f"nest{nests.index(nest)}" for nest in launch.nests)
        lines.append(f"  {covered or 'all'}: {launch.name}")
        lines += [f"    {config}" for config in launch.configs]
    return lines
