"""Makes primitives of a region's steps, for this machine.

A tensor stays in the layout that its primitive chose. It is reordered only for a primitive that
wants another, or to leave the region. A constant is reordered once for all runs.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from ctypes import c_float
from dataclasses import dataclass
from typing import Any

from baton.errors import BackendError
from baton.offload.dnnl import api, special_values
from baton.offload.dnnl.api import ALGORITHMS, INFERENCE, Handle, Layout, Role
from baton.offload.dnnl.special_values import Repair

Step = dict[str, Any]
Activation = Sequence[Any]
"""An algorithm's name, and its two parameters."""

_CALLER_OWNS_SCRATCHPAD = 1
_GIVEN_STATISTICS, _SCALES, _SHIFTS = 1, 2, 4

# oneDNN's own ReLU turns NaN into 0. An ELU of scale 0 does not, but gives -0 for negative values.
_FUSED_RELU = (("elu", 0, 0), ("abs", 0, 0))

# A repair needs the activation's source, so these never run as post-ops.
_REPAIRS: dict[str, Repair] = {"clip": special_values.clip, "gelu_erf": special_values.gelu}


@dataclass(eq=False)
class Buffer:
    """Memory of the caller's if it has a `port`, and otherwise the back end's own."""

    size: int
    port: int | None = None
    is_constant: bool = False


@dataclass(frozen=True)
class Place:
    buffer: Buffer
    layout: Layout


@dataclass(frozen=True)
class PrimitiveCall:
    primitive: Handle
    places: dict[Role, Place]
    repair: Repair | None = None


class Program:
    """`preparations` fill the constant buffers, and `calls` make one run."""

    def __init__(self, description: Step, threads: int) -> None:
        self.threads = threads
        self.preparations: list[PrimitiveCall] = []
        self.calls: list[PrimitiveCall] = []
        self._shapes = description["shapes"]
        # Each tensor's copies, with the axes of the tensor itself and not of a view.
        self._places: dict[int, list[Place]] = {}
        self._outputs: dict[int, Place] = {}
        ports = [(key, n) for key in ("inputs", "constants", "outputs") for n in description[key]]
        for port, (key, number) in enumerate(ports):
            layout = Layout.plain(self._shapes[number])
            place = Place(Buffer(layout.bytes, port, key == "constants"), layout)
            if key == "outputs":
                self._outputs[number] = place
            else:
                self._places[number] = [place]
        steps = description["steps"]
        views = ((view, step) for step in steps for view in step.values() if isinstance(view, dict))
        self._last_use = {view["tensor"]: step for view, step in views}
        with api.using_threads(threads):
            for step in steps:
                getattr(self, f"_{step['kind']}")(step)

    def _convolution(self, step: Step) -> None:
        source, weights, result = (step[key]["shape"] for key in ("source", "weights", "result"))
        bias = self._plain(step["bias"]) if "bias" in step else None
        geometry = [api.extents(step[key]) for key in ("strides", "gaps", "before", "after")]

        def plan_with(layout: Callable[[Sequence[int]], Layout]) -> Handle:
            layouts = layout(source), Layout.open(weights), bias and bias.layout, layout(result)
            arguments = INFERENCE, ALGORITHMS["convolution"], *layouts, *geometry
            return _plan("convolution_forward", step, *arguments)

        plan = plan_with(Layout.open)
        if api.prefers_blocks():
            with suppress(BackendError):
                plan = blocked if api.is_generated(blocked := plan_with(Layout.blocked)) else plan
        if Layout.chosen(plan, Role.DESTINATION, result).is_padded:
            # An infinity would make NaN of the padding, which the next layer would add to its sums.
            plan = plan_with(Layout.channels_last)
        places = {
            Role.SOURCE: self._as(step["source"], Layout.chosen(plan, Role.SOURCE, source)),
            Role.WEIGHTS: self._as(step["weights"], Layout.chosen(plan, Role.WEIGHTS, weights)),
        }
        self._emit(plan, step, places | ({Role.BIAS: bias} if bias else {}))

    def _matmul(self, step: Step) -> None:
        source, weights = self._strided(step["source"]), self._strided(step["weights"])
        bias = self._plain(step["bias"]) if "bias" in step else None
        shape, result = weights.layout.shape, Layout.plain(step["result"]["shape"])
        offered = Layout.open(shape) if weights.buffer.is_constant else weights.layout
        plan = _plan("matmul", step, source.layout, offered, bias and bias.layout, result)
        weights = self._as(step["weights"], Layout.chosen(plan, Role.WEIGHTS, shape))
        places = {Role.SOURCE: source, Role.WEIGHTS: weights}
        self._emit(plan, step, places | ({Role.BIAS: bias} if bias else {}))

    def _pool(self, step: Step) -> None:
        source, result = self._any(step["source"]), Layout.open(step["result"]["shape"])
        geometry = (api.extents(step[x]) for x in ("strides", "sizes", "gaps", "before", "after"))
        arguments = INFERENCE, ALGORITHMS[step["algorithm"]], source.layout, result, *geometry
        repair = special_values.max_pool if step["algorithm"] == "max" else None
        self._emit(_plan("pooling_forward", step, *arguments), step, {Role.SOURCE: source}, repair)

    def _batch_norm(self, step: Step) -> None:
        source = self._any(step["source"])
        flags = _GIVEN_STATISTICS | _SCALES * ("scale" in step) | _SHIFTS * ("shift" in step)
        arguments = INFERENCE, source.layout, source.layout, c_float(step["epsilon"]), flags
        roles = (Role.MEAN, Role.VARIANCE, Role.SCALE, Role.SHIFT)
        places = {x: self._plain(step[x.name.lower()]) for x in roles if x.name.lower() in step}
        plan = _plan("batch_normalization_forward", step, *arguments)
        self._emit(plan, step, places | {Role.SOURCE: source})

    def _activation(self, step: Step) -> None:
        source = self._any(step["source"])
        result = self._destination(step["result"], source.layout)
        self._activate(step["activation"], source, result)
        self._give(step["result"], result)

    def _activate(self, activation: Activation, source: Place, result: Place) -> None:
        activation = ("clip", 0, math.inf) if _is_relu(activation) else activation
        algorithm, *parameters = _as_arguments(activation)
        arguments = INFERENCE, algorithm, source.layout, result.layout, *parameters
        places = {Role.SOURCE: source, Role.DESTINATION: result}
        repair = _REPAIRS.get(activation[0])
        self.calls.append(_call(_plan("eltwise_forward", {}, *arguments), places, repair))

    def _arithmetic(self, step: Step) -> None:
        source = self._any(step["source"])
        is_alike = step["other"]["shape"] == step["source"]["shape"]
        other = self._as(step["other"], source.layout) if is_alike else self._plain(step["other"])
        arguments = ALGORITHMS[step["algorithm"]], source.layout, other.layout, source.layout
        places = {Role.SOURCE: source, Role.SECOND_SOURCE: other}
        self._emit(_plan("binary", step, *arguments), step, places)

    def _softmax(self, step: Step) -> None:
        source = self._plain(step["source"])
        arguments = INFERENCE, ALGORITHMS["softmax"], source.layout, source.layout, step["axis"]
        repair = special_values.softmax(source.layout.shape, step["axis"])
        self._emit(_plan("softmax_forward", step, *arguments), step, {Role.SOURCE: source}, repair)

    def _copy(self, step: Step) -> None:
        source = self._plain(step["source"])
        result = self._destination(step["result"], source.layout)
        self._reorder(source, result)
        self._give(step["result"], result)

    def _emit(
        self, plan: Handle, step: Step, places: dict[Role, Place], repair: Repair | None = None
    ) -> None:
        view = step["result"]
        result = self._destination(view, Layout.chosen(plan, Role.DESTINATION, view["shape"]))
        if "summand" in step:
            result = self._holding_summand(step, result, places)
        self.calls.append(_call(plan, places | {Role.DESTINATION: result}, repair))
        if "activation" in step and not _fused_activations(step):
            self._activate(step["activation"], result, result)
        self._give(view, result)

    def _holding_summand(self, step: Step, result: Place, others: dict[Role, Place]) -> Place:
        """A primitive adds to what its destination holds. A dying summand can be that place."""
        view = step["summand"]
        is_dying = self._last_use[view["tensor"]] is step and result.buffer.port is None
        summand = self._as(view, result.layout) if is_dying else self._any(view)
        buffer = summand.buffer
        is_read = any(place.buffer is buffer for place in others.values())
        if is_dying and buffer.port is None and not buffer.is_constant and not is_read:
            return summand
        self._reorder(summand, result)
        return result

    def _destination(self, view: Step, layout: Layout) -> Place:
        """An output is written where it belongs, if it has the right layout."""
        output = self._outputs.get(view["tensor"])
        if output and (seen := _seen(output, view)) and seen.layout.equals(layout):
            return seen
        return Place(Buffer(layout.bytes), layout)

    def _give(self, view: Step, result: Place) -> None:
        place = self._unseen(result, view)
        assert place, "only a product's result is reshaped, and that is plain"
        self._places[view["tensor"]] = [place]
        if (output := self._outputs.get(view["tensor"])) and output.buffer is not place.buffer:
            self._reorder(place, output)
            self._places[view["tensor"]].append(output)

    def _unseen(self, place: Place, view: Step) -> Place | None:
        """The opposite of `_seen`."""
        shape = self._shapes[view["tensor"]]
        layout = place.layout.reshaped([shape[axis] for axis in view["order"]])
        order = api.inverse(view["order"])
        return Place(place.buffer, layout.transposed(order)) if layout else None

    def _copies(self, view: Step) -> list[Place]:
        found = (_seen(place, view) for place in self._places[view["tensor"]])
        return [each for each in found if each]

    def _any(self, view: Step) -> Place:
        """A view in whatever layout its tensor has."""
        return next(iter(self._copies(view)), None) or self._plain(view)

    def _plain(self, view: Step) -> Place:
        return self._as(view, Layout.plain(view["shape"]))

    def _strided(self, view: Step) -> Place:
        """A view of the tensor's plain form, so a transposition costs nothing."""
        shape = self._shapes[view["tensor"]]
        whole = {"tensor": view["tensor"], "order": range(len(shape)), "shape": shape}
        return _seen(self._plain(whole), view) or self._plain(view)

    def _as(self, view: Step, layout: Layout) -> Place:
        """A view in exactly this layout."""
        copies = self._copies(view)
        if found := next((each for each in copies if each.layout.equals(layout)), None):
            return found
        if not copies:
            # No copy can be reshaped, but a plain one in the view's order can.
            shape = [self._shapes[view["tensor"]][axis] for axis in view["order"]]
            self._plain(view | {"shape": shape})
            return self._as(view, layout)
        place = Place(Buffer(layout.bytes, is_constant=copies[0].buffer.is_constant), layout)
        self._reorder(copies[0], place)
        if kept := self._unseen(place, view):
            self._places[view["tensor"]].append(kept)
        return place

    def _reorder(self, source: Place, result: Place) -> None:
        arguments = source.layout, api.engine(), result.layout, api.engine(), _attributes({})
        plan = Handle("primitive_desc", "reorder_primitive_desc_create", *arguments)
        calls = self.preparations if result.buffer.is_constant else self.calls
        calls.append(_call(plan, {Role.SOURCE: source, Role.DESTINATION: result}))


def _seen(place: Place, view: Step) -> Place | None:
    layout = place.layout.transposed(view["order"]).reshaped(view["shape"])
    return Place(place.buffer, layout) if layout else None


def _is_relu(activation: Activation) -> bool:
    return activation[0] == "relu" and activation[1] == 0


def _fused_activations(step: Step) -> Sequence[Activation]:
    """The post-ops that give the step's activation and keep special values, if there are such."""
    activation = step.get("activation")
    # A batch norm takes no post-op but oneDNN's own ReLU.
    if not activation or activation[0] in _REPAIRS or step["kind"] == "batch_norm":
        return ()
    return _FUSED_RELU if _is_relu(activation) else (activation,)


def _as_arguments(activation: Activation) -> Sequence[Any]:
    name, *parameters = activation
    return ALGORITHMS[name], *map(c_float, parameters)


def _attributes(step: Step) -> Handle:
    following = Handle("post_ops", "post_ops_create")
    if "summand" in step:
        api.call("post_ops_append_sum", following, c_float(1), 0, api.FLOAT32)
    for activation in _fused_activations(step):
        api.call("post_ops_append_eltwise", following, *_as_arguments(activation))
    attributes = Handle("primitive_attr", "primitive_attr_create")
    api.call("primitive_attr_set_post_ops", attributes, following)
    # Only so can several runs use one primitive at the same time.
    api.call("primitive_attr_set_scratchpad_mode", attributes, _CALLER_OWNS_SCRATCHPAD)
    return attributes


def _plan(kind: str, step: Step, *arguments: Any) -> Handle:
    """A primitive descriptor, with the step's sum and activation as its post-ops."""
    creator = f"{kind}_primitive_desc_create"
    return Handle("primitive_desc", creator, api.engine(), *arguments, _attributes(step))


def _call(plan: Handle, places: dict[Role, Place], repair: Repair | None = None) -> PrimitiveCall:
    if (scratch := Layout.chosen(plan, Role.SCRATCHPAD, ())).bytes:
        places = places | {Role.SCRATCHPAD: Place(Buffer(scratch.bytes), scratch)}
    return PrimitiveCall(Handle("primitive", "primitive_create", plan), places, repair)
