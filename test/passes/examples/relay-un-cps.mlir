// RUN: %opt --pass-pipeline='builtin.module(relay-un-cps)' %s | %match

func.func @main(%arg0: tensor<f32> {relay.name = "input0"}, %arg1: (tensor<f32>) -> !relay_ty.var<"answer"> {relay.name = "k"}) -> !relay_ty.var<"answer"> attributes {type_params = [!relay_ty.var<"answer">]} {
  %0 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
  %1 = relay.var %0 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
  %2 = relay.call %arg1, %1 : ((tensor<f32>) -> !relay_ty.var<"answer">, tensor<f32>) -> !relay_ty.var<"answer">
  %3 = relay.let %1, %2 : (tensor<f32>, !relay_ty.var<"answer">) -> !relay_ty.var<"answer">
  return %3 : !relay_ty.var<"answer">
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<f32> {relay.name = "input0"}) -> tensor<f32> {
// CHECK-NEXT:     %0 = relay.function {parameter_names = ["input0", "k"], type_params = [!relay_ty.var<"answer">]} : !relay_ty.forall<(tensor<f32>, (tensor<f32>) -> !relay_ty.var<"'0">) -> !relay_ty.var<"'0">, !relay_ty.var<"'0">> {
// CHECK-NEXT:     ^bb0(%arg1: tensor<f32>, %arg2: (tensor<f32>) -> !relay_ty.var<"answer">):
// CHECK-NEXT:       %4 = relay.exp %arg1 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:       %5 = relay.var %4 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:       %6 = relay.call %arg2, %5 : ((tensor<f32>) -> !relay_ty.var<"answer">, tensor<f32>) -> !relay_ty.var<"answer">
// CHECK-NEXT:       %7 = relay.let %5, %6 : (tensor<f32>, !relay_ty.var<"answer">) -> !relay_ty.var<"answer">
// CHECK-NEXT:       relay.yield %7 : !relay_ty.var<"answer">
// CHECK-NEXT:     }
// CHECK-NEXT:     %1 = relay.function {parameter_names = ["x"]} : (tensor<f32>) -> tensor<f32> {
// CHECK-NEXT:     ^bb0(%arg1: tensor<f32>):
// CHECK-NEXT:       relay.yield %arg1 : tensor<f32>
// CHECK-NEXT:     }
// CHECK-NEXT:     %2 = relay.instantiate %0 {type_args = [tensor<f32>]} : (!relay_ty.forall<(tensor<f32>, (tensor<f32>) -> !relay_ty.var<"'0">) -> !relay_ty.var<"'0">, !relay_ty.var<"'0">>) -> ((tensor<f32>, (tensor<f32>) -> tensor<f32>) -> tensor<f32>)
// CHECK-NEXT:     %3 = relay.call %2, %arg0, %1 : ((tensor<f32>, (tensor<f32>) -> tensor<f32>) -> tensor<f32>, tensor<f32>, (tensor<f32>) -> tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     return %3 : tensor<f32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
