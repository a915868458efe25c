"""Converts between nested, signed relay values and the flat, signless ones of linalg."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect import DYNAMIC, Spec, TensorSpec, spec_of
from baton.ir.dialect.types import flatten, from_type, map_leaves, port_spec, to_type
from baton.ir.index import Index
from baton.ir.module import AXES_ATTRIBUTE, NAME_ATTRIBUTE, input_names, output_names, set_signature
from baton.ir.sizes import SIZES, Sizes
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.scope import create, signless
from baton.passes.linalg.checks import require_equal
from baton.passes.linalg.registry import Lowered
from baton.passes.linalg.tensor import IRTensor, tensor_type

DTYPE_ATTRIBUTE = "relay.dtype"
"""On an argument or a result whose type has lost its sign: the dtype that users see."""


def lowered_types(spec: Spec) -> list[ir.Type]:
    return [to_type(TensorSpec(leaf.shape, signless(leaf.dtype))) for leaf in flatten(spec)]


def relay_spec(type_: ir.Type) -> Spec | None:
    """The spec of a type that relay ops can take, or None for any other."""
    with suppress(UnsupportedError):
        if to_type(spec := from_type(type_)) == type_:
            return spec
    return None


def flat_types(types: Iterable[ir.Type]) -> list[ir.Type]:
    """What these types are lowered to. Those that are not the relay dialect's stay."""
    pairs = ((type_, relay_spec(type_)) for type_ in types)
    return [x for own, spec in pairs for x in ([own] if spec is None else lowered_types(spec))]


def regroup(specs: tuple[Spec, ...], values: Iterable[ir.Value]) -> tuple[Lowered, ...]:
    """Wraps flat IR values as tensors, in tuples that are nested like `specs`."""
    remaining = iter(values)
    return map_leaves(lambda spec: IRTensor.of(next(remaining), spec.dtype), specs)


def with_sizes(arguments: tuple[Lowered, ...], sizes: Sizes) -> tuple[Lowered, ...]:
    """A function's arguments, with their extents as formulas of the sizes that it names."""
    if not sizes.inputs:
        return arguments
    tensors: list[IRTensor] = flatten(arguments)
    if [x.rank for x in tensors] != list(map(len, sizes.inputs)):
        raise ModelError(f"{SIZES} does not fit the function's arguments")
    for tensor, declared in zip(tensors, sizes.inputs, strict=True):
        for extent, name in zip(tensor.shape, declared, strict=True):
            if isinstance(name, str) != isinstance(extent, Index):
                raise ModelError(f"{SIZES} must have a name for each `?`, and only for those")
            if isinstance(name, str) and not sizes.symbols[name].emit:
                sizes.symbols[name].emit = partial(index_value, extent)
    shapes = map(sizes.read, sizes.inputs)

    def describe(part: IRTensor) -> IRTensor:
        # A guard may have fixed an axis.
        type_ = tensor_type(shape := next(shapes), part.dtype)
        value = part.value if part.value.type == type_ else create("tensor.cast", type_, part.value)
        return IRTensor(value, shape, part.dtype)

    return map_leaves(describe, arguments)


def to_values(lowered: tuple[Lowered, ...], specs: tuple[Spec, ...]) -> list[ir.Value]:
    """Flattens nested tensors to IR values, cast to exactly the shapes of `specs`."""
    values = []
    for tensor, spec in zip(flatten(lowered), flatten(specs), strict=True):
        for found, wanted in zip(tensor.shape, spec.shape, strict=True):
            if wanted != DYNAMIC:
                require_equal(found, wanted, f"a tensor is not the {spec} that its type says")
        (type_,) = lowered_types(spec)
        value = tensor.value
        values.append(value if value.type == type_ else create("tensor.cast", type_, value))
    return values


def is_flat(function: func.FuncOp) -> bool:
    types = [*function.type.inputs, *function.type.results]
    return types == flat_types(types)


def flatten_signature(function: func.FuncOp) -> None:
    sides = (
        ("arg_attrs", input_names(function), function.type.inputs),
        ("res_attrs", output_names(function), function.type.results),
    )
    for key, names, types in sides:
        stored = list(function.attributes[key]) if key in function.attributes else [[]] * len(types)
        if described := [
            x for each in zip(names, types, stored, strict=True) for x in _describe(*each)
        ]:
            function.attributes[key] = ir.ArrayAttr.get(described)
        elif key in function.attributes:
            del function.attributes[key]
    set_signature(function, *(flat_types(types) for _, _, types in sides))


def named_leaves(names: Sequence[str], types: Sequence[ir.Type]) -> list[tuple[str, TensorSpec]]:
    """The name of each tensor after flattening: a tuple "t" gives "t.0", "t.1" and so on."""
    pairs = zip(names, map(port_spec, types), strict=True)
    return [leaf for name, spec in pairs for leaf in _leaves(name, spec)]


def _leaves(name: str, spec: Spec) -> Iterator[tuple[str, TensorSpec]]:
    if isinstance(spec, TensorSpec):
        yield name, spec
    else:
        for position, field in enumerate(spec):
            yield from _leaves(f"{name}.{position}", field)


def _describe(
    name: str, type_: ir.Type, stored: Iterable[ir.NamedAttribute]
) -> Iterator[ir.Attribute]:
    """The attributes of each part of an argument or a result. Other dialects' are kept."""
    kept = {each.name: each.attr for each in stored if each.name != AXES_ATTRIBUTE}
    if (spec := relay_spec(type_)) is None:
        yield ir.DictAttr.get(kept)
        return
    for leaf_name, leaf in _leaves(name, spec):
        entries = {NAME_ATTRIBUTE: leaf_name}
        if leaf.dtype.kind == "u":
            entries[DTYPE_ATTRIBUTE] = leaf.dtype.name
        yield ir.DictAttr.get(kept | {key: ir.StringAttr.get(x) for key, x in entries.items()})


def declared_specs(function: func.FuncOp, key: str, values: Sequence[ir.Value]) -> list[TensorSpec]:
    """What users see of a lowered function's arguments ("arg_attrs") or results ("res_attrs")."""
    stored = list(function.attributes[key]) if key in function.attributes else [{}] * len(values)
    return [
        _unsigned(spec, attrs[DTYPE_ATTRIBUTE]) if DTYPE_ATTRIBUTE in attrs else spec
        for attrs, spec in zip(stored, map(spec_of, values), strict=True)
    ]


def _unsigned(spec: TensorSpec, declared: ir.Attribute) -> TensorSpec:
    name = f"u{spec.dtype.name}"
    if spec.dtype.kind != "i" or declared != ir.StringAttr.get(name, declared.context):
        raise ModelError(f"{DTYPE_ATTRIBUTE} = {declared} does not fit {spec}")
    return TensorSpec(spec.shape, np.dtype(name))
