// RUN: %opt --pass-pipeline='builtin.module(relay-to-cps)' %s | %match

func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<f32> {relay.name = "input0"}, %arg1: (tensor<f32>) -> !relay_ty.var<"answer"> {relay.name = "k"}) -> !relay_ty.var<"answer"> attributes {type_params = [!relay_ty.var<"answer">]} {
// CHECK-NEXT:     %0 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %1 = relay.var %0 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %2 = relay.call %arg1, %1 : ((tensor<f32>) -> !relay_ty.var<"answer">, tensor<f32>) -> !relay_ty.var<"answer">
// CHECK-NEXT:     %3 = relay.let %1, %2 : (tensor<f32>, !relay_ty.var<"answer">) -> !relay_ty.var<"answer">
// CHECK-NEXT:     return %3 : !relay_ty.var<"answer">
// CHECK-NEXT:   }
// CHECK-NEXT: }
