// RUN: %opt --pass-pipeline='builtin.module(relay-fold-scale-axis)' %s | %match

func.func @main(%arg0: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %0 = relay.constant dense<[[1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00]]> : tensor<2x2xf32>
  %1 = relay.nn.dense %arg0, %0 : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  %2 = relay.constant dense<[2.000000e+00, 1.000000e+01]> : tensor<2xf32>
  %3 = relay.multiply %1, %2 : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  return %3 : tensor<4x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<4x2xf32>) -> tensor<4x2xf32> {
// CHECK-NEXT{LITERAL}:     %0 = relay.constant dense<[[2.000000e+00, 4.000000e+00], [3.000000e+01, 4.000000e+01]]> : tensor<2x2xf32>
// CHECK-NEXT:     %1 = relay.nn.dense %arg0, %0 : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:     return %1 : tensor<4x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
