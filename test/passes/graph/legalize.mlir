// RUN: env BATON_LOAD_PYTHON=%S/Inputs/legalize_hook.py \
// RUN:   %opt --pass-pipeline='builtin.module(relay-legalize{hook=without-subtract})' %s | FileCheck %s

// CHECK-LABEL: @hook
// CHECK-NEXT: %[[E:.*]] = relay.exp %arg0
// CHECK-NEXT: %[[N:.*]] = relay.negative %[[E]]
// CHECK-NEXT: relay.add %arg0, %[[N]]
func.func @hook(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %x : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.subtract %x, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
