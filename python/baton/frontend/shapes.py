"""Fits the shapes that a user gives to those that a model declares for its inputs."""

from collections.abc import Mapping, Sequence

from baton.errors import InputError
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.sizes import Sizes, name_axes
from baton.runtime.random_keys import without_key
from baton.runtime.signature import TensorInfo, show_shape
from baton.support.limits import check_shape

type Shapes = Mapping[str, Sequence[int]]
type _Declared = Sequence[int | str | None]


def check_shapes(inputs: Sequence[TensorInfo], shapes: Shapes) -> None:
    """Raises unless each of `shapes` is for one of `inputs`, and fits it."""
    known = {info.name: info for info in inputs}
    for name, shape in shapes.items():
        if name not in known:
            listed = ", ".join(repr(info.name) for info in without_key(inputs)) or "none"
            raise InputError(f"the model has no input {name!r}; it has {listed}")
        if not known[name].accepts(shape) or min(shape, default=0) < 0:
            declared, given = _show(known[name].shape), show_shape(shape)
            raise InputError(f"the input {name!r} has the shape {declared}, not {given}")
        check_shape(shape, f"the input {name!r}")


def _declared(inputs: Sequence[TensorInfo], shapes: Shapes) -> dict[str, _Declared | None]:
    """Each input's shape. One that is not in `shapes` takes named extents from the others."""
    check_shapes(inputs, shapes)
    named: dict[int | str | None, int] = {}
    for info in inputs:
        named |= zip(info.shape or (), shapes.get(info.name, ()), strict=False)
    named.pop(None, None)
    found = {
        x.name: None if x.shape is None else [named.get(n, n) for n in x.shape] for x in inputs
    }
    return found | {name: [*map(int, shape)] for name, shape in shapes.items()}


def fix_axes(inputs: Sequence[TensorInfo], shapes: Shapes) -> list[TensorInfo]:
    """The inputs, with numbers for the axes that `shapes` fixes."""
    declared = _declared(inputs, shapes).values()
    return [
        TensorInfo(info.name, info.dtype, None if shape is None else tuple(shape))
        for info, shape in zip(inputs, declared, strict=True)
    ]


def resolve_shapes(inputs: Sequence[TensorInfo], shapes: Shapes) -> dict[str, TensorSpec]:
    """Each input's fixed type."""
    declared = _declared(inputs, shapes)
    _refuse([name for name, shape in declared.items() if not is_fixed(shape)], declared)
    return {info.name: _spec(info, declared[info.name] or ()) for info in inputs}


def open_shapes(
    inputs: Sequence[TensorInfo], shapes: Shapes, hints: Shapes
) -> tuple[dict[str, TensorSpec], Sizes]:
    """Each input's type, with the axes that `shapes` does not fix left open, and their sizes."""
    declared, usual = _declared(inputs, shapes), _declared(inputs, hints)
    _refuse([name for name, shape in declared.items() if shape is None], declared)
    sizes = name_axes([shape or () for shape in declared.values()], declared)
    for names, shape in zip(sizes.inputs, usual.values(), strict=True):
        for name, extent in zip(names, shape or (), strict=False):
            if isinstance(name, str) and isinstance(extent, int):
                sizes.symbols[name].hint = extent
    return {info.name: _spec(info, declared[info.name] or ()) for info in inputs}, sizes


def is_fixed(shape: _Declared | None) -> bool:
    return shape is not None and all(isinstance(extent, int) for extent in shape)


def typed_shape(shape: _Declared) -> tuple[int, ...]:
    """The shape as a tensor type has it, with `DYNAMIC` for each open extent."""
    return tuple(extent if isinstance(extent, int) else DYNAMIC for extent in shape)


def _spec(info: TensorInfo, shape: _Declared) -> TensorSpec:
    extents = typed_shape(shape)
    check_shape(extents, f"the input {info.name!r}")
    return TensorSpec(extents, info.dtype)


def _refuse(names: Sequence[str], declared: Mapping[str, _Declared | None]) -> None:
    if flags := " ".join(f"--shape {name}={_show(declared[name])}" for name in names):
        raise InputError(f"the model has open axes; give numbers for them in {flags}")


def _show(shape: Sequence[int | str | None] | None) -> str:
    """A named extent is shown as a placeholder to fill in."""
    if shape is None:
        return "..."
    return show_shape([f"<{x}>" if isinstance(x, str) else x for x in shape])
