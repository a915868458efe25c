"""Draws well-typed graphs that are rich in what the optimiser and the back ends act on.

A graph is a short chain of motifs. Each is a form that some rewrite looks for, or a near miss.
"""

from dataclasses import dataclass
from random import Random

from hypothesis import strategies
from mlir import ir

from baton.ir.module import building, finish_function, name_inputs, start_function
from support.random_graphs import images, moves, pointwise, sequences
from support.random_graphs.graph import Graph
from support.random_graphs.open_graph import Case, OpenGraph, joined, store_sizes

_ANYWHERE = [
    *(pointwise.affine, pointwise.join, pointwise.join, pointwise.unary, pointwise.gelu),
    *(pointwise.gate, pointwise.choose, pointwise.round_trip, pointwise.maybe),
    *(moves.reshape, moves.transpose, moves.transpose, moves.shuffle, moves.cut, moves.pad),
    *(moves.concatenate, moves.split, moves.spread),
    *(sequences.reduce, sequences.reduce, sequences.softmax, sequences.norm),
    *(sequences.scan, sequences.integer_product),
]
_ON_IMAGES = [
    *[images.scaled_convolution, images.crossing] * 3,
    *(images.convolution, images.separable, images.branches, images.other_convolution),
    *(images.pool, images.pool, images.squeeze_and_excite, images.upsample, moves.block),
]
_ON_SEQUENCES = [
    *[sequences.scaled_dense, sequences.spelt_out_norm, sequences.attention] * 2,
    *(sequences.dense, sequences.batch_product, sequences.parallel_products, sequences.one_token),
]
# Round the widths of vectors and of register tiles.
_EXTENTS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 33)


# Seeds take these in turn, so that any ten graphs reach most of the kernel templates.
_KINDS = (*["image", "sequence"] * 3, "scaled", "deep", "any", "rare")


def _beginning(g, kind):
    """The input's shape, the first motif, and the motifs that suit what follows."""
    # Where extents are equal, the wrong axis is still well typed.
    common = g.pick(*_EXTENTS[1:9])
    a, b, c = (g.pick(common, g.pick(*_EXTENTS)) for _ in range(3))
    batch = g.pick(1, 1, 2, 3)

    def image(channels, height, width):
        extents = {"N": batch, "C": channels, "H": height, "W": width}
        return [extents[letter] for letter in g.layout]

    match kind:
        case "image":
            return image(a, b, c), g.pick(*_ON_IMAGES), _ON_IMAGES
        case "scaled":
            return image(a, b, c), images.crossing, _ON_IMAGES
        case "sequence":
            return g.pick((batch, a, b), (a, b)), g.pick(*_ON_SEQUENCES), _ON_SEQUENCES
        case "deep":
            shape = image(g.pick(32, 35, 64), g.between(10, 15), g.between(10, 15))
            return shape, g.pick(*[images.winograd] * 4, images.convolution), _ON_IMAGES
        case "rare" if g.one_in(6):
            batch = 1
            return image(g.pick(40, 67), 45, g.pick(47, 64)), images.separable, []
        case "rare" if g.one_in(5):
            return (g.pick(601, 1024), 171), sequences.scaled_dense, [sequences.dense] * 9
    return (a, b, c, batch)[: g.between(0, 4)], g.pick(*_ANYWHERE), []


def _draw_outputs(g, kind):
    shape, first, suited = _beginning(g, kind)
    x = g.begin(shape)
    wanted = g.between(1, 4)
    for attempt in range(3 * wanted):
        motif = g.pick(*g.motifs(g.pick(_ANYWHERE, suited or _ANYWHERE))) if attempt else first
        if wanted and x.rank <= 5 and (result := g.attempt(motif, x)):
            x, wanted = result, wanted - 1
    # What is an output as well can be neither rewritten in place nor fused away.
    return [x, g.pick(*g.tensors)] if g.tensors and g.one_in(3) else [x]


@dataclass(frozen=True, repr=False)
class Sample:
    """One module of graphs that share nothing, and what they must give."""

    module: ir.Module
    inputs: dict
    expected: dict
    has_special_values: bool

    def __repr__(self):
        return self.module.operation.get_asm(large_elements_limit=16)


@dataclass(frozen=True, repr=False)
class OpenSample(Sample):
    """`cases` has a list for each graph, which starts with the size that it was drawn at."""

    cases: list[list[Case]]


def draw(sources, has_special_values):
    """`sources` has a `random.Random` and a kind for each graph, by name."""
    inputs, outputs = {}, {}
    with building() as module:
        function = start_function("main", [])
        with ir.InsertionPoint(block := function.entry_block):
            for name, (choices, kind) in sources.items():
                g = Graph(choices, block, name, has_special_values)
                outputs |= {f"{name}_y{i}": y for i, y in enumerate(_draw_outputs(g, kind))}
                inputs |= g.inputs
        name_inputs(function, list(inputs))
        finish_function(function, [(name, y.value) for name, y in outputs.items()])
    expected = {name: y.data for name, y in outputs.items()}
    return Sample(module, inputs, expected, has_special_values)


def draw_open(sources, has_special_values, is_general):
    """As `draw`, with open axes."""
    graphs = {}
    with building() as module:
        function = start_function("main", [])
        with ir.InsertionPoint(block := function.entry_block):
            for name, (choices, kind) in sources.items():
                g = OpenGraph(choices, block, name, has_special_values)
                graphs[g] = {f"{name}_y{i}": y for i, y in enumerate(_draw_outputs(g, kind))}
        name_inputs(function, [name for g in graphs for name in g.inputs])
        finish_function(function, [(n, y.value) for ys in graphs.values() for n, y in ys.items()])
        store_sizes(function, graphs, is_general)
        cases = [g.cases(outputs) for g, outputs in graphs.items()]
    inputs, expected = joined([each[0] for each in cases])
    return OpenSample(module, inputs, expected, has_special_values, cases)


def from_seeds(seeds, is_open=False, is_general=False):
    """A seed always gives the same graph. Every third hundred has NaNs and infinities."""
    (has_special_values,) = {seed // 100 % 3 == 2 for seed in seeds}
    sources = {f"g{seed}": (Random(seed), _KINDS[seed % len(_KINDS)]) for seed in seeds}
    if is_open:
        return draw_open(sources, has_special_values, is_general)
    return draw(sources, has_special_values)


def samples():
    """A strategy for single graphs. Hypothesis makes each choice, so it can shrink them."""
    choices, kinds = strategies.randoms(use_true_random=False), strategies.sampled_from(_KINDS)
    sources = strategies.fixed_dictionaries({"g": strategies.tuples(choices, kinds)})
    return strategies.builds(draw, sources, strategies.booleans())
