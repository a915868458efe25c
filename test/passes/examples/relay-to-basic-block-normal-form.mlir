// RUN: %opt --pass-pipeline='builtin.module(relay-to-basic-block-normal-form)' %s | %match

func.func @main(%arg0: tensor<i1>, %arg1: tensor<f32>) -> tensor<f32> {
  %0 = relay.exp %arg1 : (tensor<f32>) -> tensor<f32>
  %1 = relay.if %arg0 : (tensor<i1>) -> tensor<f32> {
    relay.yield %0 : tensor<f32>
  } else {
    %2 = relay.negative %0 : (tensor<f32>) -> tensor<f32>
    relay.yield %2 : tensor<f32>
  }
  return %1 : tensor<f32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<i1> {relay.name = "input0"}, %arg1: tensor<f32> {relay.name = "input1"}) -> tensor<f32> {
// CHECK-NEXT:     %0 = relay.exp %arg1 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %1 = relay.var %0 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %2 = relay.if %arg0 : (tensor<i1>) -> tensor<f32> {
// CHECK-NEXT:       relay.yield %1 : tensor<f32>
// CHECK-NEXT:     } else {
// CHECK-NEXT:       %4 = relay.negative %1 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:       relay.yield %4 : tensor<f32>
// CHECK-NEXT:     }
// CHECK-NEXT:     %3 = relay.let %1, %2 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     return %3 : tensor<f32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
