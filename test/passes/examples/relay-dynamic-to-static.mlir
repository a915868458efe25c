// RUN: %opt --pass-pipeline='builtin.module(relay-dynamic-to-static)' %s | %match

func.func @main(%arg0: tensor<2x3xf32>) -> tensor<?x?xf32> {
  %0 = relay.constant dense<[2, 1]> : tensor<2xi64>
  %1 = relay.dyn.tile %arg0, %0 : (tensor<2x3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x3xf32> {relay.name = "input0"}) -> tensor<4x3xf32> {
// CHECK-NEXT:     %0 = relay.tile %arg0 {reps = [2, 1]} : (tensor<2x3xf32>) -> tensor<4x3xf32>
// CHECK-NEXT:     return %0 : tensor<4x3xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
