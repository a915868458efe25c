// RUN: %opt --pass-pipeline='builtin.module(relay-outline-runs)' %s | %match

func.func @main(%arg0: (tensor<2xf32>) -> tensor<2xf32>, %arg1: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %arg1 : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.negative %0 : (tensor<2xf32>) -> tensor<2xf32>
  %2 = relay.call %arg0, %1 : ((tensor<2xf32>) -> tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = relay.exp %2 : (tensor<2xf32>) -> tensor<2xf32>
  %4 = relay.negative %3 : (tensor<2xf32>) -> tensor<2xf32>
  return %4 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: (tensor<2xf32>) -> tensor<2xf32>, %arg1: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = call @run0(%arg1) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %1 = relay.call %arg0, %0 : ((tensor<2xf32>) -> tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %2 = call @run0(%1) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %2 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func private @run0(%arg0: tensor<2xf32>) -> tensor<2xf32> attributes {relay.run} {
// CHECK-NEXT:     %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %1 = relay.negative %0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %1 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
