// RUN: %opt --pass-pipeline='builtin.module(relay-combine-parallel-dense{min-num-branches=2 to-batch=false})' %s | %match

func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<3x4xf32>, %arg2: tensor<5x4xf32>) -> (tensor<2x3xf32>, tensor<2x5xf32>) {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<2x4xf32>, tensor<3x4xf32>) -> tensor<2x3xf32>
  %1 = relay.nn.dense %arg0, %arg2 : (tensor<2x4xf32>, tensor<5x4xf32>) -> tensor<2x5xf32>
  return %0, %1 : tensor<2x3xf32>, tensor<2x5xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<3x4xf32>, %arg2: tensor<5x4xf32>) -> (tensor<2x3xf32>, tensor<2x5xf32>) {
// CHECK-NEXT:     %0 = relay.tuple %arg1, %arg2 : (tensor<3x4xf32>, tensor<5x4xf32>) -> tuple<tensor<3x4xf32>, tensor<5x4xf32>>
// CHECK-NEXT:     %1 = relay.concatenate %0 {axis = 0 : i64} : (tuple<tensor<3x4xf32>, tensor<5x4xf32>>) -> tensor<8x4xf32>
// CHECK-NEXT:     %2 = relay.nn.dense %arg0, %1 {units = 8 : i64} : (tensor<2x4xf32>, tensor<8x4xf32>) -> tensor<2x8xf32>
// CHECK-NEXT:     %3 = relay.strided_slice %2 {begin = [0, 0], end = [-1, 3], slice_mode = "size", strides = [1, 1]} : (tensor<2x8xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:     %4 = relay.strided_slice %2 {begin = [0, 3], end = [-1, 5], slice_mode = "size", strides = [1, 1]} : (tensor<2x8xf32>) -> tensor<2x5xf32>
// CHECK-NEXT:     return %3, %4 : tensor<2x3xf32>, tensor<2x5xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
