// RUN: %opt --pass-pipeline='builtin.module(relay-lambda-lift)' %s | %match

func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = relay.function {parameter_names = ["y"]} : (tensor<f32>) -> tensor<f32> {
  ^bb0(%arg1: tensor<f32>):
    %4 = relay.exp %arg1 : (tensor<f32>) -> tensor<f32>
    relay.yield %4 : tensor<f32>
  }
  %1 = relay.var %0 {name_hint = "f"} : ((tensor<f32>) -> tensor<f32>) -> ((tensor<f32>) -> tensor<f32>)
  %2 = relay.call %1, %arg0 : ((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
  %3 = relay.let %1, %2 : ((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
  return %3 : tensor<f32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<f32> {relay.name = "input0"}) -> tensor<f32> {
// CHECK-NEXT:     %f = constant @lifted_name : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %0 = relay.var %f {name_hint = "f"} : ((tensor<f32>) -> tensor<f32>) -> ((tensor<f32>) -> tensor<f32>)
// CHECK-NEXT:     %1 = relay.call %0, %arg0 : ((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %2 = relay.let %0, %1 : ((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     return %2 : tensor<f32>
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func private @lifted_name(%arg0: tensor<f32> {relay.name = "y"}) -> tensor<f32> {
// CHECK-NEXT:     %0 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     return %0 : tensor<f32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
