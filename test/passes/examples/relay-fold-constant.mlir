// RUN: %opt --pass-pipeline='builtin.module(relay-fold-constant)' %s | %match

func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
  %1 = relay.constant dense<[3.000000e+00, 4.000000e+00]> : tensor<2xf32>
  %2 = relay.add %0, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = relay.multiply %arg0, %2 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<[4.000000e+00, 6.000000e+00]> : tensor<2xf32>
// CHECK-NEXT:     %1 = relay.multiply %arg0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %1 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
