// RUN: %opt --pass-pipeline='builtin.module(relay-narrow-to-slices)' %s | %match

func.func @main(%arg0: tensor<8x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<1x4xf32> {
  %0 = relay.nn.matmul %arg0, %arg1 : (tensor<8x4xf32>, tensor<4x4xf32>) -> tensor<8x4xf32>
  %1 = relay.nn.relu %0 : (tensor<8x4xf32>) -> tensor<8x4xf32>
  %2 = relay.strided_slice %1 {begin = [7], end = [8]} : (tensor<8x4xf32>) -> tensor<1x4xf32>
  return %2 : tensor<1x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<8x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<1x4xf32> {
// CHECK-NEXT:     %0 = relay.strided_slice %arg0 {axes = [0], begin = [7], end = [8]} : (tensor<8x4xf32>) -> tensor<1x4xf32>
// CHECK-NEXT:     %1 = relay.nn.matmul %0, %arg1 : (tensor<1x4xf32>, tensor<4x4xf32>) -> tensor<1x4xf32>
// CHECK-NEXT:     %2 = relay.nn.relu %1 : (tensor<1x4xf32>) -> tensor<1x4xf32>
// CHECK-NEXT:     %3 = relay.reshape %2 {newshape = [1, 4]} : (tensor<1x4xf32>) -> tensor<1x4xf32>
// CHECK-NEXT:     return %3 : tensor<1x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
