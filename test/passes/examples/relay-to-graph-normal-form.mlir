// RUN: %opt --pass-pipeline='builtin.module(relay-to-graph-normal-form)' %s | %match

func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.var %0 {name_hint = "a"} : (tensor<2xf32>) -> tensor<2xf32>
  %2 = relay.add %1, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %3 = relay.let %1, %2 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xf32> {relay.name = "input0"}) -> tensor<2xf32> {
// CHECK-NEXT:     %0 = relay.exp %arg0 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %1 = relay.add %0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %1 : tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
