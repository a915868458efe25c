"""RNN, GRU and LSTM: one matrix product for the inputs of all steps, then a loop."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from baton.errors import ModelError
from baton.frontend.onnx.converters import activation
from baton.frontend.onnx.converters.shapes import cut
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import take, where
from baton.ir.composing.loops import Iteration, loop, row_of
from baton.ir.composing.tensor import Extent, Tensor, apply, constant, emit, to_formulas

type Activation = Callable[[Tensor], Tensor]
type Cell = Callable[[Tensor, Sequence[Tensor]], list[Tensor]]
"""From one step's projected input and the states, the next states. The first is the output."""

# Each with the defaults of the alpha and beta that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], tuple[float, ...]]] = {
    "Affine": (lambda x, alpha, beta: alpha * x + beta, (1, 0)),
    "Elu": (activation.elu, (1,)),
    "HardSigmoid": (activation.hard_sigmoid, (0.2, 0.5)),
    "LeakyRelu": (lambda x, alpha: apply("nn.leaky_relu", x, alpha=alpha), (0.01,)),
    "Relu": (functools.partial(apply, "nn.relu"), ()),
    "ScaledTanh": (lambda x, alpha, beta: alpha * apply("tanh", beta * x), (1, 1)),
    "Sigmoid": (functools.partial(apply, "sigmoid"), ()),
    "Softplus": (activation.softplus, ()),
    "Softsign": (activation.softsign, ()),
    "Tanh": (functools.partial(apply, "tanh"), ()),
    "ThresholdedRelu": (lambda x, alpha: where(x > alpha, x, 0), (1,)),
}
_NAMES = {spelling: name for name in _ACTIVATIONS for spelling in (name, name.lower())}
_DEFAULT_ACTIVATIONS = {
    "RNN": ["Tanh"],
    "GRU": ["Sigmoid", "Tanh"],
    "LSTM": ["Sigmoid", "Tanh", "Tanh"],
}
_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_REVERSED = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


@dataclass(frozen=True)
class _Direction:
    call: Call
    recurrence: Tensor
    recurrence_bias: Tensor | None  # unless it is part of the projected input
    peepholes: Tensor | None
    activations: list[Activation]

    @property
    def hidden(self) -> int:
        return self.recurrence.shape[1]

    def gate(self, which: int, x: Tensor) -> Tensor:
        if bound := self.call.attrs.get("clip"):
            x = apply("clip", x, a_min=-bound, a_max=bound)
        return self.activations[which](x)

    def parts(self, x: Tensor) -> list[Tensor]:
        return cut(x, -1, [self.hidden] * (x.known_extent(-1) // self.hidden))


def _rnn_cell(d: _Direction) -> Cell:
    return lambda x, states: [d.gate(0, apply("nn.dense", states[0], d.recurrence) + x)]


def _gru_cell(d: _Direction) -> Cell:
    gate_weights, candidate_weights = cut(d.recurrence, 0, [2 * d.hidden, d.hidden])

    def cell(x: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        [h], (x_update, x_reset, x_candidate) = states, d.parts(x)
        if resets_last := d.call.attrs.get("linear_before_reset"):
            product = apply("nn.dense", h, d.recurrence)
            parts = d.parts(product if d.recurrence_bias is None else product + d.recurrence_bias)
        else:
            parts = d.parts(apply("nn.dense", h, gate_weights))
        update, reset = d.gate(0, x_update + parts[0]), d.gate(0, x_reset + parts[1])
        recalled = (
            reset * parts[2] if resets_last else apply("nn.dense", reset * h, candidate_weights)
        )
        return [(1 - update) * d.gate(1, x_candidate + recalled) + update * h]

    return cell


def _lstm_cell(d: _Direction) -> Cell:
    def peep(x: Tensor, which: int, c: Tensor) -> Tensor:
        return x if d.peepholes is None else x + d.parts(d.peepholes)[which] * c

    def cell(x: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        h, c = states
        entry, output, forget, candidate = d.parts(apply("nn.dense", h, d.recurrence) + x)
        entry = d.gate(0, peep(entry, 0, c))
        forget = 1 - entry if d.call.attrs["input_forget"] else d.gate(0, peep(forget, 2, c))
        c = forget * c + entry * d.gate(1, candidate)
        return [d.gate(0, peep(output, 1, c)) * d.activations[2](c), c]

    return cell


_CELLS = {"RNN": _rnn_cell, "GRU": _gru_cell, "LSTM": _lstm_cell}


def _read_activations(call: Call, directions: int) -> list[list[Activation]]:
    defaults = _DEFAULT_ACTIVATIONS[call.op]
    names = call.attrs.get("activations") or defaults * directions
    if len(names) < len(defaults) * directions:
        raise ModelError(f"it needs {len(defaults) * directions} activations, but has {len(names)}")
    supplies = [iter(call.attrs.get(f"activation_{name}", ())) for name in ("alpha", "beta")]

    def bind(name: str) -> Activation:
        function, fallbacks = _ACTIVATIONS[_NAMES[name]]
        parameters = list(map(next, supplies, fallbacks))
        return lambda x: function(x, *parameters)

    bound = iter(list(map(bind, names)))
    return [[next(bound) for _ in defaults] for _ in range(directions)]


def _scan(
    cell: Cell, inputs: Tensor, states: list[Tensor], lengths: Tensor | None, backward: bool
) -> list[Tensor]:
    """The last states, then the output of every step."""
    steps = inputs.extent(0)

    def step(number: Tensor, old: Sequence[Tensor]) -> Iteration:
        time = steps - 1 - number if backward else number
        new = cell(row_of(inputs, time), old)
        output = new[0]
        if lengths is not None:
            is_live = arrays.unsqueeze(time < lengths, 1)
            output = where(is_live, output, 0)
            new = [where(is_live, *pair) for pair in zip(new, old, strict=True)]
        return Iteration(constant(True), new, [output])

    results = loop(step, states, steps, unroll=steps == 1)
    shapes = [*(each.extents for each in states), [steps, *states[0].extents]]
    return list(map(_with_formulas, results, shapes))


def _with_formulas(x: Tensor, extents: Sequence[Extent]) -> Tensor:
    """A loop's result has sizes of its own, until it is told the extents that it must have."""
    shape = None if x.spec.is_static else to_formulas(*extents)
    return x if shape is None else emit("sized.reshape", x, shape=shape)[0]


@converter(*_CELLS, widen=True, choices={"direction": _REVERSED, "activations": _NAMES})
def recurrent(
    call: Call,
    x: Tensor,
    weight: Tensor,
    recurrence: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial_h: Tensor | None = None,
    initial_c: Tensor | None = None,
    peepholes: Tensor | None = None,
) -> tuple[Tensor, ...]:
    hidden, gates = recurrence.shape[2], _GATES[call.op]
    for name, tensor, parts in ("W", weight, gates), ("R", recurrence, gates), ("P", peepholes, 3):
        if tensor is not None and tensor.shape[1] != parts * hidden:
            raise ModelError(f"{name} is {tensor.spec}, but its axis 1 must be {parts} * {hidden}")
    batch_axis = 0 if call.attrs.get("layout") else 1
    x = arrays.move_axis(x, batch_axis, 1)
    lengths = None if lengths is None else arrays.as_tensor(lengths)
    directions = _REVERSED[call.attrs["direction"]]
    zeros = arrays.full([x.extent(1), hidden], 0, x.dtype)
    initials = [initial_h, initial_c] if call.op == "LSTM" else [initial_h]

    runs = []
    for i, activations in enumerate(_read_activations(call, len(directions))):
        projected, late_bias = apply("nn.dense", x, take(weight, i, 0)), None
        if bias is not None:
            early_bias, late_bias = arrays.unstack(arrays.reshape(take(bias, i, 0), [2, -1]), 0)
            if not call.attrs.get("linear_before_reset"):
                early_bias, late_bias = early_bias + late_bias, None
            projected += early_bias
        peeps = None if peepholes is None else take(peepholes, i, 0)
        cell = _CELLS[call.op](
            _Direction(call, take(recurrence, i, 0), late_bias, peeps, activations)
        )
        states = [zeros if each is None else take(each, i, 1 - batch_axis) for each in initials]
        *states, outputs = _scan(cell, projected, states, lengths, directions[i])
        runs.append([arrays.flip(outputs, 0) if directions[i] else outputs, *states])

    all_outputs, *all_states = zip(*runs, strict=True)
    sequence = arrays.move_axis(arrays.stack(all_outputs, 1), 2, 2 * batch_axis)
    return sequence, *(arrays.stack(each, 1 - batch_axis) for each in all_states)
