"""The arguments that several commands share."""

import argparse
import re
import sys
from pathlib import Path

from baton.errors import OptionError
from baton.runtime.machine import thread_count

Shapes = dict[str, tuple[int, ...]]


def add_model(parser: argparse.ArgumentParser, *, takes_artifact: bool) -> None:
    kinds = ".onnx, .mlir, .relay or .baton" if takes_artifact else ".onnx, .mlir or .relay"
    parser.add_argument("model", type=Path, metavar="MODEL", help=f"a file: {kinds}")
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        type=_named_shape,
        metavar="NAME=1x128",
        help="fix an input's open axes; name an input again to add a plan for another shape",
    )
    parser.add_argument(
        "--hint",
        action="append",
        default=[],
        type=_named_shape,
        metavar="NAME=1x128",
        help="an input's typical shape, for which to choose the code; its axes stay open",
    )


def add_compiling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", default="llvm", help='such as "llvm -mcpu=haswell" (default: this CPU)'
    )
    parser.add_argument(
        "-O",
        dest="opt_level",
        type=int,
        choices=range(4),
        default=3,
        help="how much to optimise the graph (default: 3)",
    )
    parser.add_argument(
        "--strict-math", action="store_true", help="use no Winograd method, and keep subnormals"
    )
    parser.add_argument(
        "--offload", metavar="NAME", help="give a back end, such as dnnl, all that it can run"
    )
    parser.add_argument(
        "--mixed-precision", action="store_true", help="store float16, and accumulate in float32"
    )
    parser.add_argument(
        "--tuning-log", type=Path, metavar="LOG", help="use the configs that `baton tune` found"
    )
    gpu = parser.add_argument_group("for a cuda target")
    gpu.add_argument("--tf32", action="store_true", help="multiply float32 on tensor cores")
    gpu.add_argument("--emulate", action="store_true", help="run on the emulator, to debug")
    gpu.add_argument("--no-cuda-graph", action="store_true", help="launch each kernel on each run")
    # Reports on offloading and tuning must not mix with a command's own output.
    parser.set_defaults(report=lambda text: print(text, file=sys.stderr))
    parser.add_argument(
        "--threads", type=_threads, metavar="N", help="default: the CPUs that this process may use"
    )


def add_decoding(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a decoder")
    group.add_argument(
        "--stateful", action="store_true", help="keep the cache in a state, and extend it in place"
    )
    group.add_argument(
        "--last-position", action="store_true", help="give the outputs of the last token only"
    )


def add_inputs(parser: argparse.ArgumentParser, *, are_required: bool) -> None:
    text = "an .npz file with an array for each input, or an .npy file for a single one"
    parser.add_argument(
        "--inputs",
        type=Path,
        metavar="IN.npz",
        help=text + " (default: random)" * (not are_required),
    )


def add_runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=positive, metavar="N", help="default: as many as fit in two seconds"
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _threads(text: str) -> int:
    try:
        return thread_count(positive(text))
    except OptionError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, equals, shape = text.rpartition("=")
    inner = shape.strip().strip("()[]").strip(" ,")
    extents = re.split(r"\s*[xX,\N{MULTIPLICATION SIGN}]\s*", inner) if inner else []
    if not equals or not name or not all(extent.isdecimal() for extent in extents):
        raise argparse.ArgumentTypeError(f"{text!r} is not like NAME=1x128")
    return name, tuple(map(int, extents))


def shape_variants(arguments: argparse.Namespace) -> list[Shapes]:
    """The nth plan takes each input's nth shape. An input with just one has it in every plan."""
    given: dict[str, list[tuple[int, ...]]] = {}
    for name, shape in arguments.shape:
        given.setdefault(name, []).append(shape)
    count = max(map(len, given.values()), default=0)
    if uneven := [name for name, shapes in given.items() if len(shapes) not in (1, count)]:
        raise OptionError(
            f"--shape must name {uneven[0]!r} once, or {count} times as it does another"
        )
    return [{name: shapes[i % len(shapes)] for name, shapes in given.items()} for i in range(count)]


def single_shapes(arguments: argparse.Namespace) -> Shapes:
    first, *others = shape_variants(arguments) or [{}]
    if others:
        raise OptionError("this command takes one --shape for each input")
    return first
