// RUN: %opt --pass-pipeline='builtin.module(relay-canonicalize-ops)' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32>, %arg1: tensor<2xf32>) -> tensor<1x2x4x4xf32> {
  %0 = relay.nn.bias_add %arg0, %arg1 : (tensor<1x2x4x4xf32>, tensor<2xf32>) -> tensor<1x2x4x4xf32>
  return %0 : tensor<1x2x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32>, %arg1: tensor<2xf32>) -> tensor<1x2x4x4xf32> {
// CHECK-NEXT:     %0 = relay.expand_dims %arg1 {axis = 1 : i64, num_newaxis = 2 : i64} : (tensor<2xf32>) -> tensor<2x1x1xf32>
// CHECK-NEXT:     %1 = relay.add %arg0, %0 : (tensor<1x2x4x4xf32>, tensor<2x1x1xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     return %1 : tensor<1x2x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
