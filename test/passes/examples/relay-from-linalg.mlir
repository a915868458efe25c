// RUN: %opt --pass-pipeline='builtin.module(relay-from-linalg)' %s | %match

func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %zero = arith.constant dense<0.0> : tensor<2x3xf32>
  %0 = linalg.matmul ins(%arg0, %arg1 : tensor<2x4xf32>, tensor<4x3xf32>) outs(%zero : tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = math.exp %0 : tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x3xf32>) -> tensor<2x3xf32> {
// CHECK-NEXT:     %0 = relay.nn.matmul %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:     %1 = relay.exp %0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:     return %1 : tensor<2x3xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
