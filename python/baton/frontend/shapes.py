"""Fits the shapes that a user gives to those that a model declares for its inputs."""

from collections.abc import Mapping, Sequence

from baton.errors import InputError
from baton.ir.dialect import TensorSpec
from baton.runtime.signature import TensorInfo, show_shape
from baton.support.limits import check_shape

type Shapes = Mapping[str, Sequence[int]]


def check_shapes(inputs: Sequence[TensorInfo], shapes: Shapes) -> None:
    """Raises unless each of `shapes` is for one of `inputs`, and fits it."""
    known = {info.name: info for info in inputs}
    for name, shape in shapes.items():
        if name not in known:
            listed = ", ".join(map(repr, known))
            raise InputError(f"the model has no input {name!r}; it has {listed}")
        if not known[name].accepts(shape) or min(shape, default=0) < 0:
            declared, given = _show(known[name].shape), show_shape(shape)
            raise InputError(f"the input {name!r} has the shape {declared}, not {given}")
        check_shape(shape, f"the input {name!r}")


def resolve_shapes(inputs: Sequence[TensorInfo], shapes: Shapes) -> dict[str, TensorSpec]:
    """Each input's fixed type. One that is not in `shapes` takes named extents from the others."""
    check_shapes(inputs, shapes)
    named: dict[int | str | None, int] = {}
    for info in inputs:
        named |= zip(info.shape or (), shapes.get(info.name, ()), strict=False)
    named.pop(None, None)

    specs, flags = {}, []
    for info in inputs:
        declared = None if info.shape is None else [named.get(x, x) for x in info.shape]
        extents = shapes.get(info.name, declared)
        shape = tuple(int(x) for x in extents or () if x is not None and not isinstance(x, str))
        if extents is None or len(shape) != len(extents):
            flags.append(f"--shape {info.name}={_show(declared)}")
        check_shape(shape, f"the input {info.name!r}")
        specs[info.name] = TensorSpec(shape, info.dtype)
    if flags:
        raise InputError(f"the model has open axes; give numbers for them in {' '.join(flags)}")
    return specs


def _show(shape: Sequence[int | str | None] | None) -> str:
    """A named extent is shown as a placeholder to fill in."""
    if shape is None:
        return "..."
    return show_shape([f"<{x}>" if isinstance(x, str) else x for x in shape])
