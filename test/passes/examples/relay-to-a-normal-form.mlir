// RUN: %opt --pass-pipeline='builtin.module(relay-to-a-normal-form)' %s | %match

func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.negative %0 : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xf32> {relay.name = "input0"}) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %1 = relay.var %0 {name_hint = "x"} : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %2 = relay.negative %1 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %3 = relay.var %2 {name_hint = "x"} : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %4 = relay.let %3, %3 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %5 = relay.let %1, %4 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %5 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
