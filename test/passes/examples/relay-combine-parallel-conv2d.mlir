// RUN: %opt --pass-pipeline='builtin.module(relay-combine-parallel-conv2d{min-num-branches=2})' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32>, %arg1: tensor<3x2x1x1xf32>, %arg2: tensor<5x2x1x1xf32>) -> (tensor<1x3x4x4xf32>, tensor<1x5x4x4xf32>) {
  %0 = relay.nn.conv2d %arg0, %arg1 : (tensor<1x2x4x4xf32>, tensor<3x2x1x1xf32>) -> tensor<1x3x4x4xf32>
  %1 = relay.nn.conv2d %arg0, %arg2 : (tensor<1x2x4x4xf32>, tensor<5x2x1x1xf32>) -> tensor<1x5x4x4xf32>
  return %0, %1 : tensor<1x3x4x4xf32>, tensor<1x5x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32>, %arg1: tensor<3x2x1x1xf32>, %arg2: tensor<5x2x1x1xf32>) -> (tensor<1x3x4x4xf32>, tensor<1x5x4x4xf32>) {
// CHECK-NEXT:     %0 = relay.tuple %arg1, %arg2 : (tensor<3x2x1x1xf32>, tensor<5x2x1x1xf32>) -> tuple<tensor<3x2x1x1xf32>, tensor<5x2x1x1xf32>>
// CHECK-NEXT:     %1 = relay.concatenate %0 {axis = 0 : i64} : (tuple<tensor<3x2x1x1xf32>, tensor<5x2x1x1xf32>>) -> tensor<8x2x1x1xf32>
// CHECK-NEXT:     %2 = relay.nn.conv2d %arg0, %1 {channels = 8 : i64} : (tensor<1x2x4x4xf32>, tensor<8x2x1x1xf32>) -> tensor<1x8x4x4xf32>
// CHECK-NEXT:     %3 = relay.strided_slice %2 {begin = [0, 0], end = [-1, 3], slice_mode = "size", strides = [1, 1]} : (tensor<1x8x4x4xf32>) -> tensor<1x3x4x4xf32>
// CHECK-NEXT:     %4 = relay.strided_slice %2 {begin = [0, 3], end = [-1, 5], slice_mode = "size", strides = [1, 1]} : (tensor<1x8x4x4xf32>) -> tensor<1x5x4x4xf32>
// CHECK-NEXT:     return %3, %4 : tensor<1x3x4x4xf32>, tensor<1x5x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
