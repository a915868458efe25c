"""Offloads a convolution from Relax to cuDNN, and compares it with Baton's own code for the CPU.

Without a GPU, the same steps give the convolution to oneDNN.
"""

import numpy as np

import baton
from baton import relax
from baton.relax.backend.contrib.cudnn import partition_for_cudnn
from baton.relax.backend.contrib.dnnl import partition_for_dnnl
from baton.script import relax as R
from baton.script.ir_builder import IRBuilder
from baton.script.ir_builder import relax as relax_builder

SHAPES = {"data": (8, 16, 16, 16), "weight": (16, 3, 3, 16), "bias": (1, 1, 1, 16)}


def residual_block(dtype: str) -> baton.IRModule:
    with IRBuilder() as builder, relax_builder.function():
        R.func_name("main")
        data, weight, bias = (R.arg(name, R.Tensor(SHAPES[name], dtype)) for name in SHAPES)
        with R.dataflow() as frame:
            y = R.nn.conv2d(data, weight, padding=1, data_layout="NHWC", kernel_layout="OHWI")
            y = R.emit(R.nn.relu(y + bias) + data)
            R.output(y)
        R.func_ret_value(frame.output_vars[0])
    return baton.IRModule({"main": builder.get()})


def run(mod: baton.IRModule, target: str, inputs: list[np.ndarray]) -> np.ndarray:
    with baton.transform.PassContext(config={"relax.backend.use_cuda_graph": True}):
        executable = relax.build(mod, target)
    device = baton.device(target, 0)
    main = relax.VirtualMachine(executable, device)["main"]
    return main(*(baton.nd.array(each, device) for each in inputs)).numpy()


mod = residual_block("float32")
print(partition_for_cudnn(mod).script())

name, partition, target = "cuDNN", partition_for_cudnn, "cuda"
if not baton.cuda(0).exist:
    name, partition, target = "oneDNN", partition_for_dnnl, "llvm"

generator = np.random.default_rng(0)
inputs = [generator.standard_normal(shape, np.float32) for shape in SHAPES.values()]
offloaded = run(relax.transform.RunCodegen()(partition(mod)), target, inputs)
expected = run(relax.transform.LegalizeOps()(mod), "llvm", inputs)
baton.testing.assert_allclose(offloaded, expected, rtol=1e-4, atol=1e-3)
print(f"{name} agrees with Baton's own code")
