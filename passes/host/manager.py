"""Runs pipeline text from Python, with failures as Baton's errors."""

from mlir import ir
from mlir.passmanager import PassManager

from baton.errors import BatonError, CompileError, OptionError
from baton.ir.module import describe_failure
from baton.ir.native import native
from baton.passes.host.registry import raised


def run_pipeline(root: ir.Module | ir.Operation, pipeline: str) -> None:
    """Run passes such as `"relay-cse,relay-fuse"` on `root`, in place.

    Handles to the ops in `root` do not survive. A pass's own exception is raised again; one of
    Baton's then says where in the program it arose.
    """
    op = root.operation
    try:
        manager = PassManager(op.name, op.context)
        manager.add(pipeline)
    except ValueError as error:
        raise OptionError(str(error).strip()) from None

    errors: list[BaseException] = []
    token = raised.set(errors)
    try:
        manager.run(op)
    except ir.MLIRError as failure:
        if errors and not isinstance(errors[0], BatonError):
            raise errors[0] from None
        kind = type(errors[0]) if errors else CompileError
        raise kind(describe_failure(failure)) from None
    finally:
        raised.reset(token)


def split_pipeline(pipeline: str) -> list[str]:
    """The text of each pass, with each named pipeline replaced by those that it stands for."""
    try:
        return native.split_pipeline(pipeline)
    except ValueError as error:
        raise OptionError(str(error).strip()) from None
