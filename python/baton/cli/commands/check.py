"""Check a model's results after every pass, and shrink it to where they first go wrong.

Each stage is compared with the NumPy meaning of the imported graph, and with ONNX Runtime if that
is installed. An error is relative to the output's largest magnitude.
"""

import argparse
import itertools
import math
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from baton.cli import flags
from baton.cli.loading import import_model, naming, options_from
from baton.cli.paths import guard_inputs
from baton.errors import CompileError
from baton.runtime.machine import thread_count
from baton.support.toolchain import USER_PASSES_VARIABLE

if TYPE_CHECKING:
    from baton.tools.check.checking import Row
    from baton.tools.check.faults import Fault


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    flags.add_inputs(parser, are_required=False)
    parser.add_argument(
        "--passes", metavar="PIPELINE", help="check these passes in place of the optimiser's"
    )
    parser.add_argument(
        "--tolerance", type=_tolerance, help="for float outputs (default: 1e-4 for float32)"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT.mlir",
        help="where to write a failing case, and beside it OUT.npz (default: a new fault-N.mlir)",
    )
    flags.add_compiling(parser)


def _tolerance(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 up")


def run(arguments: argparse.Namespace) -> None:
    from baton.ir.module import entry_function
    from baton.ir.sizes import SIZES
    from baton.passes.host.loading import run_user_files
    from baton.passes.host.manager import run_pipeline, split_pipeline
    from baton.runtime.random_keys import KEY
    from baton.tools.check.cases import Case
    from baton.tools.check.checking import check, default_tolerance
    from baton.tools.check.nans import explain_special_values
    from baton.tools.check.peer import find_first_difference, onnx_runtime_outputs
    from baton.tools.stages import graph_passes

    run_user_files()
    options, stem = options_from(arguments), _output_stem(arguments)
    passes = graph_passes(options) if arguments.passes is None else split_pipeline(arguments.passes)
    module, inputs = import_model(arguments, options, needs_inputs=True)
    # Only relay ops have a NumPy meaning.
    run_pipeline(module, "relay-from-linalg")
    # ONNX Runtime would draw other random numbers.
    has_peer = arguments.model.suffix.lower() == ".onnx" and KEY.name not in inputs
    peer = onnx_runtime_outputs(arguments.model, inputs) if has_peer else None
    if arguments.tolerance is None:
        arguments.tolerance = default_tolerance(options)
    case, rows = Case(module, inputs), list["Row"]()

    def show(row: "Row") -> None:
        if not rows:
            print(f"{'stage':34} {'from NumPy':>10}" + "  from ONNX Runtime" * bool(peer))
        rows.append(row)
        print(_line(row), flush=True)

    settings = {"threads": thread_count(arguments.threads), "tolerance": arguments.tolerance}
    with naming(arguments.inputs):
        fault = check(case, passes, options, peer=peer, show=show, **settings)
    if note := explain_special_values(case):
        print(f"\n{note}")
    if fault:
        print(f"\n{fault}\nReproduce it with:\n  {_reproducer(fault, stem, arguments)}")
        raise CompileError(f"the results first go wrong at the stage {rows[-1].stage}")
    for row in (rows[0], rows[-1]):
        if row.from_peer and row.from_peer.is_wrong:
            is_open = SIZES in entry_function(module).attributes
            model, tolerance = arguments.model, arguments.tolerance
            if node := find_first_difference(model, inputs, tolerance, is_open=is_open):
                print(f"\nThe imported graph first leaves ONNX Runtime at {node}.")
            raise CompileError(
                f"every stage agrees with the imported graph, but beside ONNX Runtime's, "
                f"{row.from_peer}; the importer or ONNX Runtime is at fault, or else the model "
                "is too sensitive to rounding"
            )
    doubt = ", as far as rounding lets one tell" if any(map(_rounds, rows)) else ""
    print(f"\nEvery stage agrees{doubt}.")


def _rounds(row: "Row") -> bool:
    return any(each and each.is_within_leeway for each in (row.from_meaning, row.from_peer))


def _line(row: "Row") -> str:
    if not row.is_changed:
        return f"{row.stage:34} {'unchanged':>10}"
    peer = f"  {row.from_peer.error:17.1e}" if row.from_peer else ""
    verdict = "  WRONG" if row.from_meaning.is_wrong else "  magnified rounding" * _rounds(row)
    return f"{row.stage:34} {row.from_meaning.error:10.1e}{peer}{verdict}"


def _output_stem(arguments: argparse.Namespace) -> Path:
    suffixes = ".mlir", ".npz"
    if not (output := arguments.output):
        stems = (Path(f"fault-{number}") for number in itertools.count(1))
        return next(x for x in stems if not any(x.with_suffix(s).exists() for s in suffixes))
    stem = Path(str(output).removesuffix(".mlir"))
    for suffix in suffixes:
        guard_inputs(arguments, Path(f"{stem}{suffix}"))
    return stem


def _reproducer(fault: "Fault", stem: Path, arguments: argparse.Namespace) -> str:
    """Saves the failing case, and gives the command that checks it again."""
    program, inputs = (f"{stem}{suffix}" for suffix in (".mlir", ".npz"))
    words = ["baton", "check", program, "--inputs", inputs, "--passes", fault.passes]
    for name in ("target", "tolerance", "threads", "tuning_log", "strict_math", "tf32", "emulate"):
        flag, value = f"--{name.replace('_', '-')}", getattr(arguments, name)
        if value is True:
            words.append(flag)
        elif value is not False and value not in (None, "llvm"):
            words += [flag, str(value)]
    command = shlex.join(words)
    if files := os.environ.get(USER_PASSES_VARIABLE):
        command = f"{USER_PASSES_VARIABLE}={shlex.quote(files)} {command}"
    fault.case.save(stem, f"{fault}\n{command}")
    return command
