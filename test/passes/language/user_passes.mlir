// RUN: baton-opt --load-python=%S/Inputs/user_passes.py --pass-pipeline='builtin.module(relay-cse,add-two,relay-fold-constant)' %s | FileCheck %s
// RUN: env BATON_LOAD_PYTHON=%S/Inputs/user_passes.py %opt --pass-pipeline='builtin.module(func.func(add-two),relay-fold-constant)' %s | FileCheck %s
// RUN: not baton-opt --load-python=%S/Inputs/user_passes.py --pass-pipeline='builtin.module(broken)' %s 2>&1 | FileCheck %s --check-prefix=ERROR

// CHECK: @main(%arg0: tensor<2xf32> {relay.name = "image"}) -> (tensor<2xf32> {relay.name = "scores"})
// CHECK-NEXT: %[[E:.*]] = relay.exp %arg0
// CHECK-NEXT: %[[TWO:.*]] = relay.constant dense<2.000000e+00>
// CHECK-NEXT: relay.add %[[E]], %[[TWO]]

// ERROR: error: broken raised KeyError
// ERROR-NEXT: Traceback
// ERROR-NEXT: user_passes.py", line {{[0-9]+}}, in broken
func.func @main(%x: tensor<2xf32> {relay.name = "image"}) -> (tensor<2xf32> {relay.name = "scores"}) {
  %0 = relay.exp %x : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
