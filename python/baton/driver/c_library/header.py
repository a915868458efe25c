"""What a C program sees of a library: its names, its tensors, and the header that declares them."""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from string import Template

from baton.errors import UnsupportedError
from baton.runtime.plan import Plan
from baton.runtime.signature import TensorInfo, show_shape

# Programs hold the numbers of these, so a new one goes last. The numbers start at 1, so that a
# tensor that is all zeros has no dtype.
DTYPES = (
    *("float32", "float64", "float16", "bfloat16", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
)
MOST_AXES = 16

# A `baton_tensor`, after the pointer to its name: the data, the dtype, the rank and the shape.
_TENSOR_TAIL = struct.Struct(f"<qii{MOST_AXES}q")


def prefix_for(stem: str) -> str:
    """`baton_tiny_bert` for `libtiny-bert`. Bare, `libtimer` would define `timer_create`."""
    words = re.findall(r"[A-Za-z0-9]+|[^\x00-\x7f]", stem.removeprefix("lib")) or ["model"]
    return "_".join(["baton", *(each if each.isascii() else f"u{ord(each):x}" for each in words)])


def pack_tensor(info: TensorInfo) -> bytes:
    """A `baton_tensor` with no data, from its second field on."""
    shape = [extent if isinstance(extent, int) else -1 for extent in info.shape or ()]
    if len(shape) > MOST_AXES:
        raise UnsupportedError(
            f"{info.name!r} has {len(shape)} axes, and a C library's tensors may have {MOST_AXES}"
        )
    rank, padding = -1 if info.shape is None else len(shape), [0] * (MOST_AXES - len(shape))
    return _TENSOR_TAIL.pack(0, DTYPES.index(info.dtype.name) + 1, rank, *shape, *padding)


def make_header(prefix: str, plans: Sequence[Plan]) -> str:
    tables = [
        *_table("Inputs", plans, lambda plan: plan.visible_inputs),
        *_table("Outputs", plans, lambda plan: plan.visible_outputs),
    ]
    if held := {each.input for each in plans[0].carried if each.axis is None}:
        tables += _table(
            "Held by the state",
            plans,
            lambda x: x.as_declared([i for i in x.inputs if i.name in held]),
        )
    if len(plans) > 1:
        tables += ["", "Each column of shapes is one plan."]
    if any(plan.is_open for plan in plans):
        tables += ["", "An input's axis that has a name or a ? is open: each run gives its extent."]
    dtypes = (f"  BATON_{name.upper()} = {number}" for number, name in enumerate(DTYPES, start=1))
    return _template("library.h.in").substitute(
        prefix=prefix,
        state=_template("state.h.in").substitute(prefix=prefix) if plans[0].carried else "",
        target=_escaped(plans[0].manifest.target),
        tensors="\n".join(f"// {line}".rstrip() for line in tables),
        most_axes=MOST_AXES,
        dtypes=",\n".join(dtypes),
        input_count=len(plans[0].visible_inputs),
        output_count=len(plans[0].visible_outputs),
    )


def _template(name: str) -> Template:
    return Template(files(__package__).joinpath(name).read_text())


def _table(
    title: str, plans: Sequence[Plan], tensors_of: Callable[[Plan], Sequence[TensorInfo]]
) -> Iterator[str]:
    rows = [
        [str(index), f'"{_escaped(infos[0].name)}"', infos[0].dtype.name]
        + [_show_shape(info) for info in infos]
        for index, infos in enumerate(zip(*map(tensors_of, plans), strict=True))
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield f"{title}:" if rows else f"{title}: none"
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths))


def _show_shape(info: TensorInfo) -> str:
    return show_shape([_escaped(n) if isinstance(n, str) else n for n in info.shape or ()])


def _escaped(text: str) -> str:
    """Text that is safe in a C comment, which a line break or a trigraph could end or extend."""

    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\{byte:03o}" for byte in match[0].encode())

    return re.sub(r"[^\w .,:;/=+*()\[\]-]", escape, text)
