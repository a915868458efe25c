// RUN: %opt --pass-pipeline='builtin.module(relay-backward-fold-scale-axis)' %s | %match

func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<2x2xf32>) -> tensor<4x2xf32> {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  %1 = relay.constant dense<[2.000000e+00, 3.000000e+00]> : tensor<2xf32>
  %2 = relay.multiply %0, %1 : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  return %2 : tensor<4x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<2x2xf32>) -> tensor<4x2xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<[2.000000e+00, 3.000000e+00]> : tensor<2xf32>
// CHECK-NEXT:     %1 = relay.expand_dims %0 {axis = 1 : i64} : (tensor<2xf32>) -> tensor<2x1xf32>
// CHECK-NEXT:     %2 = relay.multiply %arg1, %1 : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
// CHECK-NEXT:     %3 = relay.nn.dense %arg0, %2 : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:     return %3 : tensor<4x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
