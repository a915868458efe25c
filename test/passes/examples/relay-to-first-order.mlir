// RUN: %opt --pass-pipeline='builtin.module(relay-to-first-order)' %s | %match

func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = relay.function {parameter_names = ["y"]} : (tensor<f32>) -> tensor<f32> {
  ^bb0(%arg1: tensor<f32>):
    %5 = relay.add %arg0, %arg1 : (tensor<f32>, tensor<f32>) -> tensor<f32>
    relay.yield %5 : tensor<f32>
  }
  %1 = relay.var %0 {name_hint = "f"} : ((tensor<f32>) -> tensor<f32>) -> ((tensor<f32>) -> tensor<f32>)
  %2 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
  %3 = relay.call %1, %2 : ((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
  %4 = relay.let %1, %3 : ((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
  return %4 : tensor<f32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
// CHECK-NEXT:     %0 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %1 = relay.add %arg0, %0 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     return %1 : tensor<f32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
