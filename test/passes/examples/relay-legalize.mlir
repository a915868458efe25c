// RUN: env BATON_LOAD_PYTHON=%S/../graph/Inputs/legalize_hook.py %opt --pass-pipeline='builtin.module(relay-legalize{hook=without-subtract})' %s | %match

func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.subtract %arg0, %arg1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.negative %arg1 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %1 = relay.add %arg0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %1 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
