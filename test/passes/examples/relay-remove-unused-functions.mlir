// RUN: %opt --pass-pipeline='builtin.module(relay-remove-unused-functions)' %s | %match

func.func private @unused(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.negative %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xf32> {relay.name = "input0"}) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.negative %arg0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %0 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
