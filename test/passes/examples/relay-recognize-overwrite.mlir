// RUN: %opt --pass-pipeline='builtin.module(relay-recognize-overwrite)' %s | %match

func.func @main(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) -> tensor<3xf32> {
  %0 = relay.constant dense<[[0, 1, 2]]> : tensor<1x3xi64>
  %1 = relay.scatter_nd %arg0, %0, %arg1 : (tensor<3xf32>, tensor<1x3xi64>, tensor<3xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) -> tensor<3xf32> {
// CHECK-NEXT:     return %arg1 : tensor<3xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
