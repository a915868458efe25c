// RUN: %opt --pass-pipeline='builtin.module(relay-combine-parallel-matmul{min-num-branches=2})' %s | %match

func.func @main(%arg0: tensor<2x4xf32>) -> (tensor<2x3xf32>, tensor<2x5xf32>) {
  %0 = relay.constant dense<1.000000e+00> : tensor<4x3xf32>
  %1 = relay.nn.matmul %arg0, %0 : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %2 = relay.constant dense<2.000000e+00> : tensor<4x5xf32>
  %3 = relay.nn.matmul %arg0, %2 : (tensor<2x4xf32>, tensor<4x5xf32>) -> tensor<2x5xf32>
  return %1, %3 : tensor<2x3xf32>, tensor<2x5xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32>) -> (tensor<2x3xf32>, tensor<2x5xf32>) {
// CHECK-NEXT:     %0 = relay.constant dense<1.000000e+00> : tensor<4x3xf32>
// CHECK-NEXT:     %1 = relay.constant dense<2.000000e+00> : tensor<4x5xf32>
// CHECK-NEXT:     %2 = relay.tuple %0, %1 : (tensor<4x3xf32>, tensor<4x5xf32>) -> tuple<tensor<4x3xf32>, tensor<4x5xf32>>
// CHECK-NEXT:     %3 = relay.concatenate %2 {axis = 1 : i64} : (tuple<tensor<4x3xf32>, tensor<4x5xf32>>) -> tensor<4x8xf32>
// CHECK-NEXT:     %4 = relay.nn.matmul %arg0, %3 : (tensor<2x4xf32>, tensor<4x8xf32>) -> tensor<2x8xf32>
// CHECK-NEXT:     %5 = relay.strided_slice %4 {begin = [0, 0], end = [-1, 3], slice_mode = "size", strides = [1, 1]} : (tensor<2x8xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:     %6 = relay.strided_slice %4 {begin = [0, 3], end = [-1, 5], slice_mode = "size", strides = [1, 1]} : (tensor<2x8xf32>) -> tensor<2x5xf32>
// CHECK-NEXT:     return %5, %6 : tensor<2x3xf32>, tensor<2x5xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
