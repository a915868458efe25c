"""ONNX models with open axes: opening them, and looking at what the importer makes of them."""

import copy
from collections import Counter

import onnx

from baton.frontend.onnx import OnnxModel
from baton.ir.dialect.node import PREFIX
from baton.ir.native import native


def with_open_axes(model, feeds, name_axis):
    """A copy whose axes are named by `name_axis(input's position, axis, extent)`.

    An axis stays fixed where that gives None. The inputs that decide a shape become constants.
    """
    model, constants = copy.deepcopy(model), OnnxModel.load(model).shape_inputs
    inputs = [each for each in model.graph.input if each.name not in constants]
    model.graph.initializer.extend(onnx.numpy_helper.from_array(feeds[x], x) for x in constants)
    del model.graph.input[:]
    for position, info in enumerate(inputs):
        if info.name in feeds:
            shape = enumerate(feeds[info.name].shape)
            names = [name_axis(position, axis, extent) or extent for axis, extent in shape]
            dtype = info.type.tensor_type.elem_type
            model.graph.input.append(onnx.helper.make_tensor_value_info(info.name, dtype, names))
    return model


def import_open(model):
    return OnnxModel.load(model).to_open_module({}, {})


def sized_by_values(module):
    """The ops that work out extents as the program runs, with their counts."""
    names = (op.name.removeprefix(PREFIX) for op in native.find_ops(module.operation, PREFIX, []))
    return Counter(x for x in names if x in ("shape_of", "arange") or x.startswith("dyn."))
