// RUN: %opt --pass-pipeline='builtin.module(relay-recognize-functions)' %s | %match

func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = relay.constant dense<1.41421354> : tensor<f32>
  %1 = relay.divide %arg0, %0 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %2 = relay.erf %1 : (tensor<4xf32>) -> tensor<4xf32>
  %3 = relay.constant dense<1.000000e+00> : tensor<f32>
  %4 = relay.add %2, %3 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %5 = relay.constant dense<5.000000e-01> : tensor<f32>
  %6 = relay.multiply %4, %5 : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %7 = relay.multiply %6, %arg0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %7 : tensor<4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
// CHECK-NEXT:     %0 = relay.nn.gelu %arg0 : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:     return %0 : tensor<4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
