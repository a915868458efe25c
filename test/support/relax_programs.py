"""Relax programs as their users write them, and a way to run them."""

import itertools
from dataclasses import dataclass

import numpy as np

import baton
from baton import relax
from baton.script import relax as R
from baton.script.ir_builder import IRBuilder
from baton.script.ir_builder import relax as relax_builder

ACTIVATIONS = {"none": None, "relu": R.nn.relu, "gelu": R.nn.gelu, "silu": R.nn.silu}


def machine(mod, target="llvm"):
    mod = mod if isinstance(mod, baton.IRModule) else baton.IRModule({"main": mod})
    return relax.VirtualMachine(relax.build(mod, target), baton.device(target, 0))


def run(mod, *arrays, target="llvm"):
    """The results of `main`, as arrays or a list of them."""
    return to_numpy(machine(mod, target)["main"](*map(baton.nd.array, arrays)))


def to_numpy(result):
    return result.numpy() if hasattr(result, "numpy") else [to_numpy(each) for each in result]


def function_of(body, *infos):
    """`main` of one dataflow block, which gives `body(*params)`."""
    builder = relax.BlockBuilder()
    params = [relax.Var(f"x{position}", info) for position, info in enumerate(infos)]
    with builder.function("main", params):
        with builder.dataflow():
            result = builder.emit_output(body(*params))
        builder.emit_func_output(result)
    return builder.get()


def info_of(array):
    return R.Tensor(array.shape, array.dtype.name)


def operators_in(function):
    names = []
    relax.analysis.post_order_visit(
        function, lambda x: names.append(x.name) if isinstance(x, baton.ir.Op) else None
    )
    return names


def conv2d_shapes(layout, with_bias, sizes=(2, 6, 5, 4)):
    """Those of the data, the weights and any bias. The result has the data's shape."""
    n, h, w, c = sizes
    shapes = [(n, h, w, c), (c, 3, 3, c), (1, 1, 1, c)]
    turned = [(a, d, b, c) for a, b, c, d in shapes]
    return (shapes if layout == "NHWC" else turned)[: 2 + with_bias]


def conv2d_module(shapes, dtype, layout, activation=None, residual=None):
    """The program with which TVM's users try cuDNN."""
    with IRBuilder() as builder, relax_builder.function():
        R.func_name("main")
        names = ("data", "weight", "bias")
        data, weight, *bias = (
            R.arg(x, R.Tensor(shape, dtype)) for x, shape in zip(names, shapes, strict=False)
        )
        layouts = {"data_layout": layout, "kernel_layout": "OHWI" if layout == "NHWC" else "OIHW"}
        with R.dataflow() as frame:
            output = R.emit(R.nn.conv2d(data, weight, out_dtype=dtype, padding=(1, 1), **layouts))
            if bias:
                output = R.emit(output + bias[0])
            if activation:
                output = R.emit(activation(output))
            if residual:
                output = R.emit(residual(output, data))
            R.output(output)
        R.func_ret_value(frame.output_vars[0])
    return baton.IRModule({"main": builder.get()})


def small_integers(shapes, dtype):
    """Sums of their products are exact, even in float16."""
    generator = np.random.default_rng(0)
    return [generator.integers(-1, 2, shape).astype(dtype) for shape in shapes]


@dataclass(frozen=True)
class CudnnProgram:
    layout: str
    dtype: str
    with_bias: bool
    activation: str
    has_residual: bool

    def __str__(self):
        words = self.with_bias and "bias", self.activation, self.has_residual and "residual"
        return "-".join(filter(None, (self.layout, self.dtype, *words)))

    def module_and_inputs(self, **sizes):
        shapes = conv2d_shapes(self.layout, self.with_bias, **sizes)
        steps = ACTIVATIONS[self.activation], R.add if self.has_residual else None
        mod = conv2d_module(shapes, self.dtype, self.layout, *steps)
        return mod, small_integers(shapes, self.dtype)

    @property
    def fuses_relu(self):
        return self.with_bias and self.activation == "relu"

    def remainder(self):
        """What cuDNN leaves to generated kernels, as a program of its own."""
        activation = None if self.fuses_relu else ACTIVATIONS[self.activation]

        def body(y, data):
            y = activation(y) if activation else y
            return y + data if self.has_residual else y

        return function_of(body, *[R.Tensor(conv2d_shapes(self.layout, False)[0], self.dtype)] * 2)


CUDNN_PROGRAMS = [
    CudnnProgram(*options)
    for options in itertools.product(
        ("NHWC", "NCHW"), ("float32", "float16"), (False, True), ACTIVATIONS, (False, True)
    )
]
