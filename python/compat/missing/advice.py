"""What to use in place of each name of TVM that Baton lacks."""

import difflib
import pkgutil
import sys
from fnmatch import fnmatchcase

_TE = "write the computation with `te.compute` and build it with `baton.build` (docs/tuning.md)"
_TUNE = "tune with `baton.autotvm` or `baton tune` (docs/tuning.md)"
_ONNX = "export the model to ONNX, and use"

ADVICE = {
    "*.call_tir* *.emit_te *.call_te *.emit_call_tir *.prim_func *.PrimFunc script.tir": (
        "there is no TIR; compose Relax's or Relay's operators, or hand a part to a code generator "
        "with `relax.transform.RunCodegen` (docs/relax.md)"
    ),
    "relax.transform.*TIR* relax.transform.*PrimFunc*": (
        "there is no TIR, and `relax.build` lowers and fuses by itself; leave the pass out"
    ),
    "dlight": "`relax.build` and `relay.build` schedule every kernel; leave the rules out",
    "auto_scheduler meta_schedule *.MetaSchedule* *.AutoScheduler*": _TUNE,
    "autotvm.graph_tuner": "`relay.build` chooses the layouts at level 3; leave this step out",
    "rpc exec autotvm.*RPC* autotvm.*.request_remote": (
        "there is no RPC; copy the file of `export_library` to the other machine, and use "
        "`runtime.load_module` there. To tune on other machines, see docs/tuning.md"
    ),
    "micro *.export_model_library_format": (
        "there is no microTVM; `baton.compile_library` writes a C library (docs/deploy.md)"
    ),
    "topi.testing": "compute the expected values with NumPy, or with the `debug` executor",
    "topi": f"there is no TOPI but `topi.utils`; use Relay's or Relax's operators, or {_TE}",
    "te.extern* te.hybrid te.scan te.decl_tensor_intrin": (
        "to run code of your own, register a code generator or a back end (docs/offload.md)"
    ),
    "te.thread_axis te.schedule": (
        "schedules are sequences of MLIR's transform dialect (docs/tuning.md)"
    ),
    "tir arith lower te.create_prim_func": f"there is no TIR; {_TE}",
    "placeholder compute reduce_axis create_schedule var size_var": "it is in `baton.te`",
    "relax.frontend.nn relax.testing.nn": (
        f"build the function with `relax.BlockBuilder`, or {_ONNX} `relax.frontend.onnx.from_onnx`"
    ),
    "relay.frontend.from_pytorch relay.frontend.pytorch relax.frontend.torch contrib.torch": (
        "give `baton.compile` the result of `torch.export.export`, or use "
        '`torch.compile(backend="baton")` (docs/pytorch.md)'
    ),
    "relay.frontend": f"{_ONNX} `relay.frontend.from_onnx`",
    "relax.frontend": f"{_ONNX} `relax.frontend.onnx.from_onnx`",
    "relax.distributed runtime.disco": "a program runs on one device",
    "relax.training": "differentiate with Relay's `transform.gradient` (docs/gradients.md)",
    "relay.op.strategy relay.op.*register_strategy *.OpStrategy *.generic_func": (
        "use `autotvm.register_implementation` (docs/tuning.md)"
    ),
    "relay.backend.te_compiler relay.backend.compile_engine": (
        "there is no compile engine to query, and only `get().clear()` is kept; call `relay.build`"
    ),
    "relay.prelude.*[Tt]ensor* relay.prelude.Prelude.get_*": (
        "there are no tensor arrays; use a List, and fetch definitions from `prelude.mod`"
    ),
    "runtime.vm.Executable runtime.vm.VirtualMachine": (
        "docs/language.md says what the virtual machine has"
    ),
    "relay.testing.run_as_python relay.testing.to_python": "use the `debug` executor",
    "contrib.debugger contrib.debug_* runtime.profil*": (
        "use `baton profile` for times, and `baton check` for values (docs/debugging.md)"
    ),
    "contrib.cblas contrib.mkl* contrib.dnnl contrib.nnpack contrib.cublas* contrib.cudnn": (
        "Baton generates its own products and convolutions, and can offload them to oneDNN or "
        "cuDNN (docs/offload.md)"
    ),
    "relay.op.contrib relax.backend.contrib contrib.cutlass": (
        "the back ends are oneDNN and cuDNN; to write another, see docs/offload.md"
    ),
    "contrib.cc contrib.clang contrib.ndk contrib.nvcc contrib.tar contrib.xcode": (
        "`export_library` needs no other compiler; for a library that C can link, use "
        "`baton.compile_library` (docs/deploy.md)"
    ),
    "contrib.download": "fetch the file yourself, as with `urllib.request`",
    "*opencl *metal *vulkan *rocm *hexagon *webgpu cl target.arm_cpu target.mali": (
        'the targets are "llvm", with `-mtriple` and `-mcpu` for another processor, and "cuda"'
    ),
}
"""By patterns for a path under `baton`, or for the start of one. The first match wins."""


def explain(path: str) -> str:
    """The message for a missing name such as "baton.topi.cuda"."""
    sentences = [f"Baton has no `{path}`"]
    if advice := _advice_for(path.removeprefix("baton.")):
        sentences[0] += f": {advice}"
    # Next to advice, only a slip of the pen is worth a mention.
    if similar := _similar_names(path, cutoff=0.9 if advice else 0.75):
        sentences.append(f"Did you mean {' or '.join(f'`{each}`' for each in similar)}?")
    if not advice:
        sentences.append("docs/from-tvm.md lists what it has of TVM, and what to use for the rest")
    return " ".join(each if each.endswith("?") else f"{each}." for each in sentences)


def _advice_for(path: str) -> str | None:
    for patterns, advice in ADVICE.items():
        if any(fnmatchcase(f"{path}.", f"{each}.*") for each in patterns.split()):
            return advice
    return None


def _similar_names(path: str, cutoff: float) -> list[str]:
    parent, _, name = path.rpartition(".")
    module = sys.modules.get(parent)
    submodules = (each.name for each in pkgutil.iter_modules(getattr(module, "__path__", [])))
    names = {*dir(module), *getattr(module, "__all__", ()), *submodules} - {name}
    public = sorted(each for each in names if not each.startswith("_"))
    return difflib.get_close_matches(name, public, 3, cutoff)
