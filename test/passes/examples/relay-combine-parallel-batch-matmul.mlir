// RUN: %opt --pass-pipeline='builtin.module(relay-combine-parallel-batch-matmul{min-num-branches=2})' %s | %match

func.func @main(%arg0: tensor<1x2x4xf32>, %arg1: tensor<1x3x4xf32>, %arg2: tensor<1x5x4xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x5xf32>) {
  %0 = relay.nn.batch_matmul %arg0, %arg1 : (tensor<1x2x4xf32>, tensor<1x3x4xf32>) -> tensor<1x2x3xf32>
  %1 = relay.nn.batch_matmul %arg0, %arg2 : (tensor<1x2x4xf32>, tensor<1x5x4xf32>) -> tensor<1x2x5xf32>
  return %0, %1 : tensor<1x2x3xf32>, tensor<1x2x5xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4xf32>, %arg1: tensor<1x3x4xf32>, %arg2: tensor<1x5x4xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x5xf32>) {
// CHECK-NEXT:     %0 = relay.tuple %arg1, %arg2 : (tensor<1x3x4xf32>, tensor<1x5x4xf32>) -> tuple<tensor<1x3x4xf32>, tensor<1x5x4xf32>>
// CHECK-NEXT:     %1 = relay.concatenate %0 {axis = 1 : i64} : (tuple<tensor<1x3x4xf32>, tensor<1x5x4xf32>>) -> tensor<1x8x4xf32>
// CHECK-NEXT:     %2 = relay.nn.batch_matmul %arg0, %1 : (tensor<1x2x4xf32>, tensor<1x8x4xf32>) -> tensor<1x2x8xf32>
// CHECK-NEXT:     %3 = relay.strided_slice %2 {begin = [0, 0, 0], end = [-1, -1, 3], slice_mode = "size", strides = [1, 1, 1]} : (tensor<1x2x8xf32>) -> tensor<1x2x3xf32>
// CHECK-NEXT:     %4 = relay.strided_slice %2 {begin = [0, 0, 3], end = [-1, -1, 5], slice_mode = "size", strides = [1, 1, 1]} : (tensor<1x2x8xf32>) -> tensor<1x2x5xf32>
// CHECK-NEXT:     return %3, %4 : tensor<1x2x3xf32>, tensor<1x2x5xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
