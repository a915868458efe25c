"""Where a plan lets go of a tensor on the heap. A kernel can update one in place only there."""

from baton.ir.module import entry_function, parse_module
from baton.passes.codegen.kernels.shapes import is_tensor
from baton.passes.codegen.plan.heap import Holders

PROGRAM = """
func.func private @update(tensor<?xf32>) -> tensor<?xf32>
func.func @main(%x: tensor<?xf32>, %flag: i1) -> (tensor<?xf32>, index) {
  %first = arith.constant 0 : index
  %y = func.call @update(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %0:2 = scf.if %flag -> (tensor<?xf32>, index) {
    %length = tensor.dim %x, %first : tensor<?xf32>
    %z = func.call @update(%y) : (tensor<?xf32>) -> tensor<?xf32>
    scf.yield %z, %length : tensor<?xf32>, index
  } else {
    scf.yield %y, %first : tensor<?xf32>, index
  }
  return %0#0, %0#1 : tensor<?xf32>, index
}"""


def test_a_tensor_ends_at_the_last_use_of_its_elements_even_in_a_branch():
    module = parse_module(PROGRAM)
    body, holders = entry_function(module).entry_block, Holders(is_tensor)
    _, call, branch, _ = (op.operation for op in body)
    ending = holders.last_uses(body)
    assert ending[call] == [body.arguments[0]]
    assert ending[branch] == [call.result]

    taken = branch.regions[0].blocks[0]
    _, inner_call, _ = (op.operation for op in taken)
    assert holders.last_uses(taken, ending[branch])[inner_call] == [call.result]
