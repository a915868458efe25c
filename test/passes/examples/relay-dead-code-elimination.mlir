// RUN: %opt --pass-pipeline='builtin.module(relay-dead-code-elimination)' %s | %match

func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.var %0 {name_hint = "unused"} : (tensor<2xf32>) -> tensor<2xf32>
  %2 = relay.negative %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  %3 = relay.let %1, %2 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xf32> {relay.name = "input0"}) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.negative %arg0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %0 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
