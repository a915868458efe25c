"""Parses the command line, and turns each of Baton's errors into one message."""

import argparse
import importlib
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence

import baton
from baton.cli import commands
from baton.cli.loading import wipe_progress
from baton.errors import (
    BatonError,
    CompileError,
    InputError,
    ModelError,
    OptionError,
    UnsupportedError,
)
from baton.installation import why_no_compiler

_INTERRUPTED = 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="baton", description="A deep-learning compiler on MLIR.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show versions and the CPU")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        name, text = found.name.strip("_").replace("_", "-"), module.__doc__ or ""
        subparser = subparsers.add_parser(name, help=text.partition("\n")[0], description=text)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from baton.runtime.machine import FEATURE_FLAGS, cpu_flags

        try:
            from baton.ir.native import native

            compiler = f"MLIR {native.llvm_version}, for {native.host_cpu()}"
        except ImportError:
            compiler = "the runtime alone"
        features = [name for name, flag in FEATURE_FLAGS.items() if flag in cpu_flags()]
        print(f"baton {baton.__version__} ({compiler})\nCPU features: {' '.join(sorted(features))}")
        parser.exit()


def _show_notice(message: Warning | str, *_: object, **__: object) -> None:
    print(f"baton: note: {message}", file=sys.stderr)


def _naming_the_model(error: BatonError, arguments: argparse.Namespace) -> str:
    """The compiler's later stages do not know which file they are working on."""
    model, has_inputs = getattr(arguments, "model", None), "inputs" in arguments
    is_about_model = isinstance(error, CompileError | ModelError | UnsupportedError) or (
        isinstance(error, InputError) and not has_inputs
    )
    is_unnamed = model and is_about_model and str(model) not in str(error)
    return f"{model}: {error}" if is_unnamed else str(error)


def _fail(message: object, status: int = 1) -> int:
    wipe_progress()
    print(f"baton: error: {message}", file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_notice
            return arguments.run(arguments) or 0
    except BatonError as error:
        return _fail(
            _naming_the_model(error, arguments), 2 if isinstance(error, OptionError) else 1
        )
    except MemoryError as error:
        return _fail(f"out of memory: {error}" if str(error) else "out of memory")
    except ModuleNotFoundError as error:
        return _fail(why_no_compiler() or f"this needs the Python module {error.name}")
    except KeyboardInterrupt:
        wipe_progress()
        return _INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain again as it flushes the output on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
