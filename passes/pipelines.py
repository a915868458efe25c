"""The named pipelines: the whole compiler on one page."""

from collections.abc import Iterator

from baton.errors import OptionError
from baton.ir.target import HOST, Target
from baton.passes.codegen.gpu.machine import CUDA
from baton.passes.host.registry import format_pass, register_pipeline

# Folding a broadcast that grows by more than this would make the artifact large and slow to read.
_FOLD_CONSTANT = format_pass("relay-fold-constant", max_growth=16 << 20)


def as_one_function() -> Iterator[str]:
    yield "relay-to-first-order"
    # After this, what belongs to another compiler has no body that could be inlined.
    yield "relay-compile-regions"
    # With no pipeline of its own, the inliner folds nothing.
    yield "inline{default-pipeline=}"


def simplify(opt_level: int, mixed_precision: bool = False) -> Iterator[str]:
    """The optimisations that suit any back end."""
    yield from _simplify(opt_level, mixed_precision)
    if mixed_precision:
        # Last, so that scales are folded, and formulas recognised, in float32.
        yield "relay-to-mixed-precision"
        yield _FOLD_CONSTANT


def _simplify(opt_level: int, mixed_precision: bool) -> Iterator[str]:
    if opt_level not in range(4):
        raise OptionError(f"the optimisation level must be from 0 to 3, not {opt_level!r}")
    if opt_level == 0:
        return
    # Before constants fold, which would turn quantized weights back into floats.
    yield "relay-fold-dequantize"
    # Norms stay whole, since each makes a better kernel than its parts would.
    yield format_pass("relay-simplify-inference", keep_norms=True)
    yield _FOLD_CONSTANT
    if opt_level >= 2:
        yield "relay-cse"
        yield "relay-simplify-expr"
    if opt_level >= 3:
        # Before scales fold, which would take the formulas apart.
        yield "relay-recognize-functions"
        yield "relay-recognize-attention"
        yield "relay-narrow-to-slices"
        yield "relay-combine-parallel-matmul"
        yield _FOLD_CONSTANT
        # A scale that is not constant would be multiplied into the weights on every run.
        yield format_pass(
            "relay-fold-scale-axis",
            all_convolutions=True,
            constants_only=True,
            # The scale on a layer's data may be what brings that within a half's range.
            forward=not mixed_precision,
        )


def before_quantizing() -> Iterator[str]:
    """Leaves the layers as they will run: with norms folded in, and Q, K and V as one."""
    yield from as_one_function()
    yield "symbol-dce"
    yield "relay-defuse-ops"
    yield from simplify(3)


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


@register_pipeline("relay-offload")
def offload(
    *, backend: str = "dnnl", opt_level: int = 3, mixed_precision: bool = False
) -> Iterator[str]:
    """Simplify the graph, and move all that a back end can run into functions for it."""
    yield "relay-to-first-order"
    yield from simplify(opt_level, mixed_precision)
    yield format_pass("relay-partition-for", backend=backend)


@register_pipeline("relay-optimize")
def optimize(
    *, opt_level: int = 3, target: Target = HOST, mixed_precision: bool = False
) -> Iterator[str]:
    """Optimise the graph, and group its ops into kernels. Level 0 changes nothing."""
    yield from simplify(opt_level, mixed_precision)
    if opt_level >= 2:
        yield "relay-fold-requantize"
        yield format_pass("relay-store-integers", target=target)
        yield "relay-cse"
    if opt_level >= 3:
        yield format_pass("relay-alter-layout", target=target)
        # These two cancel the transforms that meet a transpose, and fold those of weights.
        yield "relay-simplify-expr"
        yield _FOLD_CONSTANT
    if opt_level >= 1:
        yield "relay-fuse"
    if opt_level >= 3:
        yield format_pass("relay-merge-groups", target=target)


def to_kernels(target: Target = HOST) -> Iterator[str]:
    yield from as_one_function()
    yield format_pass("relay-to-linalg", target=target)
    yield "relay-outline-kernels"


@register_pipeline("relay-to-llvm")
def to_llvm(*, target: Target = HOST, strict_math: bool = False) -> Iterator[str]:
    """Lower any relay IR to the LLVM dialect: kernels, a thread pool, and a plan that runs them."""
    yield from to_kernels(target)
    yield format_pass("relay-generate-cpu", target=target, strict_math=strict_math)
    yield "relay-plan-cpu"
    yield from loops_to_llvm()


def loops_to_llvm() -> Iterator[str]:
    # It also merges equal blocks, which MLIR 19 gets wrong, so it runs before there are any.
    yield "convert-vector-to-llvm"
    yield "convert-scf-to-cf"
    for dialect in ("math", "arith", "func", "cf"):
        yield f"convert-{dialect}-to-llvm"
    yield "reconcile-unrealized-casts"


@register_pipeline("relay-to-gpu")
def to_gpu(*, target: Target = CUDA, tf32: bool = False) -> Iterator[str]:
    """Lower any relay IR to the gpu dialect: kernels, and a plan that launches them."""
    yield from to_kernels(target)
    yield format_pass("relay-generate-gpu", target=target, tf32=tf32)
    yield "relay-plan-gpu"


@register_pipeline("relay-to-nvvm")
def to_nvvm(*, target: Target = CUDA, tf32: bool = False) -> Iterator[str]:
    """Lower any relay IR to kernels in the NVVM dialect. The plan stays as it is."""
    yield from to_gpu(target=target, tf32=tf32)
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


def _on_kernels(*passes: str) -> str:
    return f"gpu.module({','.join(passes)})"
