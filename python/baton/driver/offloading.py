"""Partitions a module for the back end that the user asked for."""

from mlir import ir

from baton.driver.options import Options
from baton.errors import OptionError
from baton.ir.native import native
from baton.offload import find_backend
from baton.passes import format_pass, run_pipeline
from baton.passes.partition.offload import describe_placement

_DEVICES = {"llvm": "cpu", "cuda": "cuda"}


def check_backend(options: Options) -> None:
    if options.offload is None:
        return
    if not isinstance(options.offload, str):
        raise OptionError(f"offload must be the name of a back end, not {options.offload!r}")
    device = find_backend(options.offload).device
    if device != _DEVICES[options.target.kind]:
        raise OptionError(
            f"the back end {options.offload} runs on {device}, but the target is {options.target}"
        )


def offload(module: ir.Module, options: Options) -> None:
    if options.offload is None:
        return
    before = native.find_resources(module.operation)
    chosen = {"backend": options.offload, "opt_level": options.opt_level}
    run_pipeline(
        module, format_pass("relay-offload", **chosen, mixed_precision=options.mixed_precision)
    )
    native.free_resources(before, module.operation)
    if options.report:
        options.report(describe_placement(module, options.offload))
