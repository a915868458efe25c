// RUN: %opt --pass-pipeline='builtin.module(relay-div-to-mul)' %s | %match

func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.constant dense<[2.0, 8.0]> : tensor<2xf32>
  %1 = relay.divide %arg0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<[5.000000e-01, 1.250000e-01]> : tensor<2xf32>
// CHECK-NEXT:     %1 = relay.multiply %arg0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %1 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
