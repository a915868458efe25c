"""The whole compiler on one page: its phases in order, and the pipelines that are cut from them."""

from collections.abc import Callable, Iterator

from baton.errors import OptionError
from baton.ir.target import HOST, Target
from baton.offload import find_backend
from baton.passes.codegen.gpu.machine import CUDA, capability_of
from baton.passes.graph.fold_scale_axis import fold_scale_axis
from baton.passes.host.registry import format_pass, register_pipeline
from baton.passes.settings import Settings

# Folding a broadcast that grows by more than this would make the artifact large and slow to read.
_FOLD_CONSTANT = format_pass("relay-fold-constant", max_growth=16 << 20)

# With no pipeline of its own, the inliner folds nothing.
_INLINE = "inline{default-pipeline=}"


def _configured(name: str, settings: Settings, *options: str, **more: object) -> str:
    """A pass with the target, and with those of these settings that are not None."""
    values = {option: getattr(settings, option) for option in ("target", *options)} | more
    return format_pass(name, **{key: value for key, value in values.items() if value is not None})


def dataflow(settings: Settings) -> Iterator[str]:
    """Reduces the program to dataflow, branches and loops, with no calls."""
    if settings.entry:
        yield from ("relay-keep-entry", "symbol-dce")
    yield from ("relay-to-first-order", _INLINE)


def _name_sizes(settings: Settings) -> str:
    # Offloading goes through expressions, and a GPU gains nothing from formulas.
    is_for_templates = settings.target.kind == "llvm" and not settings.offload
    return format_pass("relay-name-sizes", data=is_for_templates)


def _input(settings: Settings, from_linalg: str = "relay-from-linalg") -> Iterator[str]:
    """Leaves one function of dataflow, whose open extents are formulas."""
    yield from dataflow(settings)
    if not settings.is_lowered:
        yield from_linalg
    # Before sizes are named, which makes formulas of the shapes that decompositions compute.
    # Level 0 has no later fusion, which would mend the groups that this takes apart.
    yield "relay-decompose" if settings.opt_level else format_pass("relay-decompose", regroup=True)
    yield _name_sizes(settings)
    if settings.last_position:
        yield "relay-keep-last-position"
    if settings.stateful:
        # Before any optimisation, which might take the cache's pattern apart.
        yield "relay-carry-state"


def _offload(settings: Settings) -> Iterator[str]:
    """Moves all that another back end can run into functions for it."""
    if settings.offload:
        yield from simplify(settings)
        yield format_pass("relay-partition-for", backend=settings.offload)
        # Partitioning works on expressions, where a loop is a recursive function again.
        yield "relay-to-first-order"


def simplify(settings: Settings) -> Iterator[str]:
    """The optimisations that suit any back end."""
    if settings.opt_level >= 1:
        # Before constants fold, which would turn quantized weights back into floats.
        yield "relay-fold-dequantize"
        if settings.target.kind == "llvm" and not settings.offload:
            yield "relay-keep-weights-narrow"
        # Norms stay whole, since each makes a better kernel than its parts would.
        yield format_pass("relay-simplify-inference", keep_norms=True)
        yield _FOLD_CONSTANT
    if settings.opt_level >= 2:
        yield "relay-cse"
        yield "relay-simplify-expr"
    if settings.opt_level >= 3:
        # Before scales fold, which would take the formulas apart.
        yield "relay-recognize-functions"
        yield "relay-recognize-overwrite"
        yield "relay-recognize-attention"
        yield "relay-narrow-to-slices"
        yield "relay-combine-parallel-matmul"
        yield _FOLD_CONSTANT
        # A scale that is not constant would be multiplied into the weights on every run.
        yield from fold_scale_axis(
            all_convolutions=True,
            constants_only=True,
            # The scale on a layer's data may be what brings that within a half's range.
            forward=not settings.mixed_precision,
        )
    if settings.mixed_precision:
        # Last, so that scales are folded, and formulas recognised, in float32.
        yield "relay-to-mixed-precision"
        yield _FOLD_CONSTANT


def _optimize(settings: Settings) -> Iterator[str]:
    """Rewrites the graph, and fits it to the target."""
    yield from simplify(settings)
    if settings.opt_level >= 2:
        yield "relay-fold-requantize"
        yield format_pass("relay-store-integers", target=settings.target)
        yield "relay-cse"
    if settings.opt_level == 2:
        # The sums of integer weights. Level 3 folds them below.
        yield _FOLD_CONSTANT
    if settings.opt_level >= 3:
        yield "relay-project-before-resize"
        yield _configured("relay-alter-layout", settings, "implementations")
        # These two cancel the transforms that meet a transpose, and fold those of weights.
        yield "relay-simplify-expr"
        yield _FOLD_CONSTANT
        if settings.target.kind == "llvm":
            # After the last folding, which would undo it.
            yield format_pass("relay-tie-weights", target=settings.target)


def _fuse(settings: Settings) -> Iterator[str]:
    """Groups the ops that are to share a kernel."""
    if settings.stateful:
        yield "relay-unshare-state-views"
    if settings.opt_level >= 1:
        yield "relay-fuse"
    if settings.opt_level >= 3:
        yield format_pass("relay-merge-groups", target=settings.target)


def _linalg(settings: Settings) -> Iterator[str]:
    """Leaves the relay dialect. An offloaded region becomes a call, and all else linalg."""
    if settings.entry:
        # Not sooner, so that errors name the function as its author did.
        yield format_pass("relay-keep-entry", name=settings.entry)
    yield from ("relay-compile-regions", _INLINE)
    yield _configured(
        "relay-to-linalg", settings, "implementations", upstream=not settings.is_lowered
    )


def _kernels(settings: Settings) -> Iterator[str]:
    """Outlines each kernel, and merges the equal ones."""
    yield "relay-outline-kernels"


def _loops(settings: Settings) -> Iterator[str]:
    """Gives each kernel the loops of a template."""
    tuning = "tuning_log", "configs", "on_kernel"
    if settings.target.kind == "llvm":
        yield _configured("relay-generate-cpu", settings, "strict_math", *tuning, "take_kernel")
    else:
        yield _configured("relay-generate-gpu", settings, "tf32", *tuning)


def _plan(settings: Settings) -> Iterator[str]:
    """Places the tensors in memory, and calls the kernels on those places."""
    yield "relay-plan-cpu" if settings.target.kind == "llvm" else "relay-plan-gpu"


def _llvm(settings: Settings) -> Iterator[str]:
    """Converts to the LLVM dialect. A GPU's kernels get NVVM too, and its plan stays as it is."""
    if settings.target.kind == "llvm":
        # It also merges equal blocks, which MLIR 19 gets wrong, so it runs before there are any.
        yield "convert-vector-to-llvm"
        yield "convert-scf-to-cf"
        yield from (f"convert-{dialect}-to-llvm" for dialect in ("math", "arith", "func", "cf"))
        yield "reconcile-unrealized-casts"
        return
    yield _on_kernels(
        "convert-nvgpu-to-nvvm",
        "convert-gpu-to-nvvm",
        # Second, since the pass before rejects most of LLVM's math intrinsics.
        "convert-math-to-llvm",
        "convert-vector-to-llvm",
    )
    yield "relay-finish-nvvm"
    # Branches become blocks last, since two of the passes above would merge the equal ones.
    yield _on_kernels("convert-scf-to-cf", "convert-arith-to-llvm")
    yield "convert-cf-to-llvm"
    yield _on_kernels("canonicalize{region-simplify=normal}", "reconcile-unrealized-casts")
    if settings.emulate:
        yield "relay-emulate-gpu"


def _on_kernels(*passes: str) -> str:
    return f"gpu.module({','.join(passes)})"


PHASES: dict[str, Callable[[Settings], Iterator[str]]] = {
    "input": _input,
    "offload": _offload,
    "optimize": _optimize,
    "fuse": _fuse,
    "linalg": _linalg,
    "kernels": _kernels,
    "loops": _loops,
    "plan": _plan,
    "llvm": _llvm,
}

OPTIONAL_PHASES = ("optimize", "fuse")
"""The program means the same without any of their passes."""

LAST_PHASE_WITH_WEIGHTS = "plan"
"""No later pass replaces a weight."""

LAST_GRAPH_PHASE = "fuse"
"""Up to here the program is in the relay dialect, and can be run by its ops' NumPy meanings."""


def phases(first: str = "input", last: str = "llvm") -> list[str]:
    """The names of the phases from `first` to `last`, inclusive."""
    names = list(PHASES)
    if last not in names:
        raise OptionError(f"there is no phase {last!r}; the phases are {', '.join(names)}")
    return names[names.index(first) : names.index(last) + 1]


def passes(settings: Settings, first: str = "input", last: str = "llvm") -> list[str]:
    """The text of each pass in the phases from `first` to `last`, inclusive."""
    return [text for name in phases(first, last) for text in PHASES[name](settings)]


@register_pipeline("relay-compile")
def compile_(
    *,
    target: Target = HOST,
    opt_level: int = 3,
    strict_math: bool = False,
    offload: str | None = None,
    mixed_precision: bool = False,
    tf32: bool = False,
    stateful: bool = False,
    last_position: bool = False,
    stop_after: str = "llvm",
    tuning_log: str | None = None,
) -> list[str]:
    """Run all that `baton compile` does, or its phases up to `stop-after`."""
    settings = Settings(
        target,
        opt_level,
        strict_math,
        offload,
        mixed_precision,
        tf32,
        stateful=stateful,
        last_position=last_position,
        tuning_log=tuning_log,
    )
    return passes(settings, last=stop_after)


@register_pipeline("relay-offload")
def offload(
    *, backend: str = "dnnl", opt_level: int = 3, mixed_precision: bool = False
) -> list[str]:
    """Simplify the graph, and move all that a back end can run into functions for it."""
    target = CUDA if find_backend(backend).device == "cuda" else HOST
    settings = Settings(target, opt_level, False, backend, mixed_precision, entry=None)
    return passes(settings, last="offload")


@register_pipeline("relay-optimize")
def optimize(
    *, opt_level: int = 3, target: Target = HOST, mixed_precision: bool = False
) -> list[str]:
    """Optimise the graph, and group its ops into kernels. Level 0 changes nothing."""
    return passes(Settings(target, opt_level, mixed_precision=mixed_precision), "optimize", "fuse")


def _lower(settings: Settings, last: str) -> list[str]:
    """The passes that lower a program up to the phase `last`, without optimising its relay ops.

    A function that is given as linalg is optimised, since it has no groups and may have any layout.
    """
    optimizing = _name_sizes(settings), _configured("relay-optimize", settings)
    from_linalg = format_pass("relay-from-linalg", then=",".join(optimizing))
    return [*_input(settings, from_linalg), *passes(settings, "linalg", last)]


@register_pipeline("relay-to-llvm")
def to_llvm(
    *, target: Target = HOST, strict_math: bool = False, tuning_log: str | None = None
) -> list[str]:
    """Lower relay or linalg to the LLVM dialect: kernels, and a plan that runs them on threads."""
    if target.kind != "llvm":
        raise OptionError(f"the CPU back end needs an llvm target, not {target}")
    return _lower(
        Settings(target, strict_math=strict_math, entry=None, tuning_log=tuning_log), "llvm"
    )


def _lower_for_gpu(target: Target, tf32: bool, tuning_log: str | None, last: str) -> list[str]:
    capability_of(target)
    return _lower(Settings(target, tf32=tf32, entry=None, tuning_log=tuning_log), last)


@register_pipeline("relay-to-gpu")
def to_gpu(
    *, target: Target = CUDA, tf32: bool = False, tuning_log: str | None = None
) -> list[str]:
    """Lower relay or linalg to the gpu dialect: kernels, and a plan that launches them."""
    return _lower_for_gpu(target, tf32, tuning_log, "plan")


@register_pipeline("relay-to-nvvm")
def to_nvvm(
    *, target: Target = CUDA, tf32: bool = False, tuning_log: str | None = None
) -> list[str]:
    """Lower relay or linalg to kernels in the NVVM dialect. The plan stays as it is."""
    return _lower_for_gpu(target, tf32, tuning_log, "llvm")


def before_quantizing() -> list[str]:
    """Leaves the layers as they will run: with norms folded in, and Q, K and V as one."""
    settings = Settings(HOST, entry=None)
    named = [*dataflow(settings), "relay-from-linalg", "relay-decompose", "relay-name-sizes"]
    return [*named, "symbol-dce", "relay-defuse-ops", *simplify(settings)]


@register_pipeline("relay-quantize")
def quantize(
    *,
    global_scale: float = 8.0,
    weight_scale: str = "power2",
    skip_conv_layers: tuple[str, ...] = ("0",),
    skip_dense_layer: bool = True,
) -> Iterator[str]:
    """Relay's quantization flow, with one global scale for all that is not a weight."""
    yield from ("relay-simplify-inference", "relay-fold-constant", "relay-fold-scale-axis")
    yield from ("relay-canonicalize-ops", "relay-fold-constant", "relay-quantize-partition")
    skipped = {"skip_conv_layers": skip_conv_layers, "skip_dense_layer": skip_dense_layer}
    yield format_pass("relay-quantize-annotate", **skipped)
    scales = {"global_scale": global_scale, "weight_scale": weight_scale}
    yield format_pass("relay-quantize-calibrate", **scales)
    yield from ("relay-quantize-realize", "relay-fold-constant")
