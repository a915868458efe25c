"""Links plans, their weights and the functions of the header into one shared library."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from baton.driver.c_library.header import make_header, prefix_for
from baton.driver.c_library.table import ModelTable, entry_name, measure_name
from baton.driver.linking import link_shared, prebuilt_object
from baton.driver.options import Options
from baton.driver.plans import plans_ahead
from baton.driver.scratch_files import ScratchFiles
from baton.driver.sources import Source, open_source
from baton.errors import OptionError, UnsupportedError
from baton.frontend.shapes import Shapes, check_shapes
from baton.ir.target import Target
from baton.passes.settings import RUN_SYMBOL
from baton.runtime.manifest import CpuManifest
from baton.runtime.measuring import MEASURE
from baton.runtime.plan import Plan
from baton.runtime.weights import WeightStore
from baton.support.files import refuse_overwriting, write_atomically

_SUFFIX = re.compile(r"\.so(\.\d+)*\Z")
_FUNCTIONS = ("input", "output", "create", "run", "destroy")
_STATE_FUNCTIONS = (
    "run_with_state",
    *(
        f"state_{verb}"
        for verb in ("create", "copy", "length", "truncate", "reset", "hold", "destroy")
    ),
)

# musl answers to these names too.
_SYSTEM_LIBRARIES = ("libm.so.6", "libpthread.so.0", "libc.so.6")


def is_library(path: Path) -> bool:
    return bool(_SUFFIX.search(path.name))


def export_library(model: Any, path: Path, options: Options, variants: Sequence[Shapes]) -> Path:
    """Writes the library and its header, and gives the header's path."""
    if not is_library(path):
        raise OptionError(f"a library's name must end in .so, which {path} does not")
    _check_options(options)
    source = open_source(model)
    stem = _SUFFIX.sub("", path.name)
    prefix, header = prefix_for(stem), path.with_name(f"{stem}.h")
    for output in (path, header):
        refuse_overwriting(output, source.paths)
    plans = _compile_plans(source, options, variants)
    with ScratchFiles() as scratch:
        library = _link(scratch, path.name, prefix, plans, options.target)
        # Both are written before either takes its place. The library goes last, so that after a
        # kill between the two, `make` still finds it out of date.
        with library.open("rb") as linked, write_atomically(path) as file:
            shutil.copyfileobj(linked, file)
            file.flush()
            with write_atomically(header) as header_file:
                header_file.write(make_header(prefix, plans).encode())
    return header


def _check_options(options: Options) -> None:
    if options.target.kind != "llvm":
        raise UnsupportedError(f"a C library runs on a CPU, not {options.target}; use an artifact")
    if options.offload:
        raise _offloaded(options.offload)


def _compile_plans(source: Source, options: Options, variants: Sequence[Shapes]) -> list[Plan]:
    if names := ", ".join(map(repr, source.shape_inputs)):
        raise UnsupportedError(
            f"the value of {names} decides a shape, so a C library needs it to be a constant"
        )
    check_shapes(source.inputs, options.hints)
    plans = plans_ahead(source, variants, replace(options, is_relocatable=True), WeightStore())
    for manifest in (plan.manifest for plan in plans):
        if isinstance(manifest, CpuManifest) and manifest.regions:
            raise _offloaded(manifest.regions[0].backend)
    if unranked := [x.name for plan in plans for x in plan.visible_outputs if x.shape is None]:
        raise UnsupportedError(
            f"the rank of {unranked[0]!r} depends on the run, which a C library cannot express"
        )
    return plans


def _offloaded(backend: str) -> UnsupportedError:
    return UnsupportedError(
        f"a C library cannot offload to {backend}, since back ends need Python; use an artifact"
    )


def _link(
    scratch: ScratchFiles, name: str, prefix: str, plans: Sequence[Plan], target: Target
) -> Path:
    table = ModelTable(plans)
    weights = scratch.write(table.weight_file_parts())
    exported = (*_FUNCTIONS, *(_STATE_FUNCTIONS if plans[0].carried else ()))
    renamings = (f"--redefine-sym=library_{each}={prefix}_{each}" for each in exported)
    return link_shared(
        scratch,
        [f"{prefix}_{function}" for function in exported],
        f"--soname={name}",
        # First, so that gigabytes of weights do not come between the code and its own constants.
        _assemble(scratch, table.assembly(weights), target),
        scratch.run("llvm-objcopy", *renamings, prebuilt_object("library", target), "-"),
        prebuilt_object("runtime", target),
        *(_set_apart(scratch, plan, position) for position, plan in enumerate(plans)),
        *_stand_ins(scratch, target),
    )


def _assemble(scratch: ScratchFiles, text: str, target: Target) -> Path:
    source = scratch.write([text.encode()])
    return scratch.run("llvm-mc", f"--triple={target.triple}", "--filetype=obj", source)


def _set_apart(scratch: ScratchFiles, plan: Plan, position: int) -> Path:
    """Plans may define the same names, so each keeps only its entries global, under new names."""
    names = {RUN_SYMBOL: entry_name(position), MEASURE: measure_name(position)}
    flags = [f"--keep-global-symbol={old}" for old in names]
    flags += [f"--redefine-sym={old}={new}" for old, new in names.items()]
    return scratch.run("llvm-objcopy", *flags, scratch.write([plan.code]), "-")


def _stand_ins(scratch: ScratchFiles, target: Target) -> list[Path]:
    """Empty libraries with the system's names, so that ours asks for those, with no sysroot."""
    empty = _assemble(scratch, "", target)
    return [link_shared(scratch, ["*"], f"--soname={name}", empty) for name in _SYSTEM_LIBRARIES]
