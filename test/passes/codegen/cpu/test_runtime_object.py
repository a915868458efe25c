"""The runtime's C, as the object that every plan is linked with."""

import resource
import subprocess
from ctypes import c_int64

import numpy as np
import pytest

from baton.driver.linking import link, prebuilt_object
from baton.ir.native import native
from baton.ir.target import HOST, Target
from baton.passes.codegen.cpu import services
from baton.runtime.library import Library
from baton.runtime.memory import allocate
from baton.support.toolchain import find_plugin

PROGRAM = """
func.func @square(%x: tensor<64xf32>) -> tensor<64xf32> {
  %0 = relay.multiply %x, %x : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
  return %0 : tensor<64xf32>
}
"""


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_the_compiler_knows_each_of_its_symbols(architecture):
    path = prebuilt_object("runtime", Target.parse(f"llvm -mtriple={architecture}-linux-gnu"))
    names = subprocess.check_output(["llvm-nm", "--extern-only", "-j", path], text=True).split()
    assert set(names) == {*services.RESERVED, *services._SIGNATURES}


def test_the_output_of_stock_tools_links_with_it_and_runs():
    data = PROGRAM.encode()
    pipeline = "--pass-pipeline=builtin.module(relay-to-llvm)"
    for command in (
        ["mlir-opt", f"--load-dialect-plugin={find_plugin()}", pipeline],
        ["mlir-translate", "--mlir-to-llvmir"],
        ["llc", "--filetype=obj", "--relocation-model=pic", "--mcpu=native"],
    ):
        data = subprocess.check_output(command, input=data)
    library = Library(link([data, prebuilt_object("runtime", HOST).read_bytes()], ["*"]))

    def call(name, *arguments):
        return library.function(name, c_int64, *[c_int64] * len(arguments))(*arguments)

    x, y = np.arange(64, dtype="f4"), np.empty(64, "f4")
    state, arena, pointers = (
        allocate(8192),
        allocate(4096),
        np.array([x.ctypes.data, y.ctypes.data]),
    )
    call("baton_start", state.ctypes.data, 1, 4096)
    assert call("square", state.ctypes.data, arena.ctypes.data, pointers.ctypes.data) == 0
    np.testing.assert_array_equal(y, x * x)


def test_more_objects_link_than_a_process_may_hold_open():
    text = "define i64 @f0000() { ret i64 7 }"
    code = native.generate_code(text, *HOST.llvm_machine, False)
    objects = [code.replace(b"f0000", b"f%04d" % number) for number in range(3000)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, limits[1]))
    try:
        library = Library(link(objects, ["f*"]))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert all(library.function(f"f{number:04}", c_int64)() == 7 for number in range(3000))
