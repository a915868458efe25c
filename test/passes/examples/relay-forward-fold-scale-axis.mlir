// RUN: %opt --pass-pipeline='builtin.module(relay-forward-fold-scale-axis)' %s | %match

func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<2x2xf32>) -> tensor<4x2xf32> {
  %0 = relay.constant dense<[2.000000e+00, 3.000000e+00]> : tensor<2xf32>
  %1 = relay.multiply %arg0, %0 : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  %2 = relay.nn.dense %1, %arg1 : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  return %2 : tensor<4x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<2x2xf32>) -> tensor<4x2xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<[2.000000e+00, 3.000000e+00]> : tensor<2xf32>
// CHECK-NEXT:     %1 = relay.multiply %arg1, %0 : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
// CHECK-NEXT:     %2 = relay.nn.dense %arg0, %1 : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:     return %2 : tensor<4x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
