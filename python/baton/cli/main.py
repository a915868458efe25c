"""Parses the command line, and turns each of Baton's errors into one message."""

import argparse
import errno
import gc
import importlib
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import baton
from baton.cli import commands
from baton.cli.paths import check_paths
from baton.errors import (
    BatonError,
    CompileError,
    InputError,
    ModelError,
    OptionError,
    UnsupportedError,
)
from baton.support.installation import why_no_compiler
from baton.support.progress import wipe_progress

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_ABOUT_A_FILE = (CompileError, InputError, ModelError, UnsupportedError)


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
        from baton.runtime.features import host_features

        try:
            from baton.ir.native import native

            compiler = f"MLIR {native.llvm_version}, for {native.host_cpu()}"
        except ImportError:
            compiler = "the runtime alone"
        features = " ".join(sorted(host_features()))
        print(f"baton {baton.__version__} ({compiler})\nCPU features: {features}")
        parser.exit()


def _show_notice(message: Warning | str, *_: object, **__: object) -> None:
    print(f"baton: note: {message}", file=sys.stderr)


def _naming_a_file(message: str, arguments: argparse.Namespace) -> str:
    """The message with the model's path in front, unless it starts with a file's name already."""
    paths = [str(each) for each in vars(arguments).values() if isinstance(each, Path)]
    # An undecodable name has been through MLIR with its bytes replaced.
    names = {*paths, *(os.fsencode(path).decode(errors="replace") for path in paths)}
    is_named = any(re.match(f"(cannot read )?{re.escape(name)}[: ]", message) for name in names)
    return message if is_named or "model" not in arguments else f"{arguments.model}: {message}"


def _fail(message: object, status: int = 1) -> int:
    wipe_progress()
    print(f"baton: error: {message}", file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_notice
            check_paths(arguments)
            status = arguments.run(arguments) or 0
            sys.stdout.flush()
            return status
    except _ABOUT_A_FILE as error:
        return _fail(_naming_a_file(str(error), arguments))
    except BatonError as error:
        return _fail(error, 2 if isinstance(error, OptionError) else 1)
    except MemoryError as error:
        return _fail(_naming_a_file(f"out of memory: {error}".removesuffix(": "), arguments))
    except RecursionError:
        return _fail(_naming_a_file("the program nests too deeply", arguments))
    except ModuleNotFoundError as error:
        return _fail(why_no_compiler() or f"this needs the Python module {error.name}")
    except KeyboardInterrupt:
        wipe_progress()
        return _INTERRUPTED
    except OSError as error:
        _drop_output()
        if isinstance(error, BrokenPipeError):
            return 1
        # Baton's own files are named where they are written, so this is standard output.
        place = error.filename or "cannot write the output" * (error.errno == errno.ENOSPC)
        return _fail(f"{place}: {error.strerror}" if place else error)


def main_of_process() -> int:
    """`main` for the `baton` program, which owns its process and so may tune garbage collection."""
    # By default, a compile would search all the compiler's modules for cycles many times over.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    # Python's shutdown would search them once more.
    gc.freeze()
    return status


def _drop_output() -> None:
    """Discards output that cannot be written, or Python would report the error again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
