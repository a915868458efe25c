"""Picks a template for each loop nest of a kernel."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from baton.ir.index import Idx, clamp, is_open, proves, typical
from baton.passes.codegen.cpu.attention import TiledAttention
from baton.passes.codegen.cpu.attention_operands import AttentionShape
from baton.passes.codegen.cpu.block_matmul import block_matmul
from baton.passes.codegen.cpu.decoding_attention import DecodingAttention
from baton.passes.codegen.cpu.elementwise import elementwise
from baton.passes.codegen.cpu.integer_matmul import IntegerMatmul, match_grouping
from baton.passes.codegen.cpu.integer_winograd import IntegerWinograd, match_integer_winograd
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuWorkspace
from baton.passes.codegen.cpu.matmul import Matmul
from baton.passes.codegen.cpu.matmul_tiles import tests_padding
from baton.passes.codegen.cpu.methods import Methods
from baton.passes.codegen.cpu.plain import plain, procedure
from baton.passes.codegen.cpu.reductions import along_rows, suits_rows
from baton.passes.codegen.cpu.strips import Strips, find_strips, strip_launch, tuned_strips
from baton.passes.codegen.cpu.tiling import opaque
from baton.passes.codegen.cpu.transposes import find_transpose, transposing
from baton.passes.codegen.cpu.windows import sliding
from baton.passes.codegen.cpu.winograd import Winograd
from baton.passes.codegen.cpu.winograd_matmul import WinogradMatmul
from baton.passes.codegen.kernels.attention import Attention, match_attention
from baton.passes.codegen.kernels.block_product import BlockProduct, match_block_product
from baton.passes.codegen.kernels.nests import is_empty
from baton.passes.codegen.kernels.placement import Nest, place, through_moves, without_reshapes
from baton.passes.codegen.kernels.product import Product, match_product
from baton.passes.codegen.kernels.stages import Array, Generic, Procedure, Stage, WholeOp

_MOST_STRIP_NESTS = 16

# Up to this many rows of attention, packing the keys costs more than it saves.
_FEW_ROWS = 4


def choose_launches(workspace: CpuWorkspace) -> tuple[list[Nest], list[CpuLaunch]]:
    """The kernel's nests, and the launches that run them, in order."""
    workspace.kernel.gather_ops(_match_whole_op)
    methods = Methods(workspace)
    nests = place(workspace.kernel, partial(_needs_in_memory, methods))
    strips = _best_strips(methods, nests)
    if not strips or not (strips := tuned_strips(workspace, strips)):
        return nests, _whole_launches(methods, nests)
    fused = strip_launch(workspace, strips, partial(_launches_for, methods, is_private=True))
    return nests, [*_whole_launches(methods, nests[: -len(strips.nests)]), fused]


def _match_whole_op(stage: Stage) -> WholeOp | None:
    if attention := match_attention(stage, may_transpose=True):
        sizes = attention.products.extents[0], attention.mixed.shape[-1]
        return attention if all(isinstance(size, int) for size in sizes) else None
    return match_block_product(stage)


def _best_strips(methods: Methods, nests: Sequence[Nest]) -> Strips | None:
    """Strips for the longest suffix of `nests` that can run that way, or None.

    A shorter suffix wins if it shares more axes and the nests that it leaves out are small.
    """
    best = None
    for first in range(max(len(nests) - _MOST_STRIP_NESTS, 0), len(nests) - 1):
        tail = nests[first:]
        largest = max(nest.root.outputs[0].typical_bytes for nest in tail)
        if best and 2 * nests[first - 1].root.outputs[0].typical_bytes > largest:
            break
        if all(_fits_strips(methods, nest) for nest in tail):
            strips = find_strips(methods.workspace, tail)
            if strips and (not best or len(strips.axes) > len(best.axes)):
                best = strips
    return best


def _product(stage: Generic | None) -> Product | None:
    product = match_product(stage) if stage and not is_empty(stage) else None
    return product if product and not product.has_overlapping_columns else None


def _is_winograd(methods: Methods, product: Product) -> bool:
    return bool(methods.convolution(product) or match_integer_winograd(methods.workspace, product))


def _fits_strips(methods: Methods, nest: Nest) -> bool:
    stage = nest.anchor or nest.root
    if isinstance(stage, Procedure | WholeOp) or is_empty(stage):
        return False
    product = _product(nest.anchor)
    return not product or not (_is_winograd(methods, product) or tests_padding(product))


def _needs_in_memory(methods: Methods, stage: Generic) -> set[Array]:
    """The arrays that the reduction's template must find in memory."""
    if not (product := _product(stage)):
        # With its padding stored, a convolution to one channel can load whole vectors anywhere.
        windowed = match_product(stage) if not is_empty(stage) else None
        return {through_moves(windowed.right).array} if windowed else set()
    if product.padding and (_is_winograd(methods, product) or tests_padding(product)):
        return {without_reshapes(product.padding[0].source)}
    if _is_winograd(methods, product):
        return {without_reshapes(product.left.array)}
    if grouping := match_grouping(methods.workspace, product):
        return {grouping.left.array}
    return {through_moves(product.left).array}


def _whole_launches(methods: Methods, nests: Sequence[Nest]) -> list[CpuLaunch]:
    """The launches that run these nests one after another, without strips."""
    workspace, launches = methods.workspace, []
    for nest in nests:
        for output in nest.root.outputs:
            if output not in workspace.kernel.results:
                workspace.reserve(output, is_private=False)
        if isinstance(nest.root, Procedure):
            own = [procedure(nest.root)]
        elif not is_empty(nest.anchor or nest.root):
            own = _launches_for(methods, nest, nest.shape, is_private=False)
        else:
            own = [] if 0 in nest.shape else [plain(nest)]
        launches += [replace(launch, nests=[nest]) for launch in own]
    return launches


def _launches_for(
    methods: Methods, nest: Nest, extents: Sequence[Idx], is_private: bool
) -> list[CpuLaunch]:
    """Chooses a nest's template, for the part of its result that has these `extents`.

    If `is_private`, that part is a strip, and one thread runs all the launches.
    """
    workspace = methods.workspace
    if not nest.anchor:
        if transpose := find_transpose(nest, extents):
            return [transposing(workspace, nest, extents, *transpose)]
        return [elementwise(workspace, nest, extents)]
    if isinstance(nest.anchor, Attention):
        return _attention_launches(workspace, nest, AttentionShape(nest.anchor))
    if isinstance(nest.anchor, BlockProduct):
        return block_matmul(workspace, nest, nest.anchor)
    product = _product(nest.anchor)
    if product and (convolution := methods.convolution(product)):
        return Winograd(workspace, nest, convolution).launches()
    if product and (convolution := match_integer_winograd(workspace, product)):
        return IntegerWinograd(workspace, nest, convolution).launches()
    if suits_rows(workspace, nest, extents) and not (product and _reuses_panels(product, extents)):
        return [along_rows(workspace, nest, extents)]
    if product and (grouping := match_grouping(workspace, product)):
        return IntegerMatmul(workspace, nest, product, extents, is_private, grouping).launches()
    if product and not is_private and (layer := methods.layer(product)):
        return WinogradMatmul(workspace, nest, layer).launches()
    if product:
        return Matmul(workspace, nest, product, extents, is_private).launches()
    return [sliding(workspace, nest, extents)]


def _attention_launches(
    workspace: CpuWorkspace, nest: Nest, shape: AttentionShape
) -> list[CpuLaunch]:
    """The launches for few queries and those for many. Sizes decide which of them have jobs."""
    few = max(_FEW_ROWS // shape.group, 1)
    has_many = clamp(shape.queries - few, 0, 1)
    # Where few queries mean few keys, it is not worth compiling a second template.
    if is_open(has_many) and (
        shape.keys == shape.queries or typical(shape.keys) < typical(shape.queries)
    ):
        has_many = 1
    launches = []
    if has_many != 1:
        decoding = DecodingAttention(workspace, nest, shape, few * shape.group)
        has_few = opaque(1 - has_many)
        launches += [each.only_if(has_few) for each in decoding.launches()]
    if has_many != 0:
        tiled, flag = TiledAttention(workspace, nest, shape), opaque(has_many)
        launches.append(tiled.launch().only_if(flag))
    return launches


def _reuses_panels(product: Product, extents: Sequence[Idx]) -> bool:
    """Whether packing the right operand as panels is free, or is repaid by reuse."""
    rows = typical(math.prod(extents[axis] for axis in product.rows), at_least=3)
    is_wide = not proves(extents[product.column], 3)
    return is_wide and (rows > 2 or through_moves(product.right).array.is_constant)
