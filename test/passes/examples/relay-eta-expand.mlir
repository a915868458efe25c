// RUN: %opt --pass-pipeline='builtin.module(relay-eta-expand{expand-global-var=true})' %s | %match

func.func private @f(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
func.func @main() -> ((tensor<2xf32>) -> tensor<2xf32>) {
  %f = constant @f : (tensor<2xf32>) -> tensor<2xf32>
  return %f : (tensor<2xf32>) -> tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func private @f(%arg0: tensor<2xf32> {relay.name = "input0"}) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %0 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func @main() -> ((tensor<2xf32>) -> tensor<2xf32>) {
// CHECK-NEXT:     %0 = relay.function : (tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:     ^bb0(%arg0: tensor<2xf32>):
// CHECK-NEXT:       %1 = func.call @f(%arg0) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:       relay.yield %1 : tensor<2xf32>
// CHECK-NEXT:     }
// CHECK-NEXT:     return %0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
