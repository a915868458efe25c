// RUN: %opt --pass-pipeline='builtin.module(relay-partial-evaluate)' %s | %match

func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = relay.constant dense<2.000000e+00> : tensor<f32>
  %1 = relay.ref_create %0 : (tensor<f32>) -> !relay_ty.ref<tensor<f32>>
  %2 = relay.var %1 {name_hint = "r"} : (!relay_ty.ref<tensor<f32>>) -> !relay_ty.ref<tensor<f32>>
  %3 = relay.ref_read %2 : (!relay_ty.ref<tensor<f32>>) -> tensor<f32>
  %4 = relay.multiply %arg0, %3 : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %5 = relay.let %2, %4 : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tensor<f32>
  return %5 : tensor<f32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<f32> {relay.name = "input0"}) -> tensor<f32> {
// CHECK-NEXT:     %0 = relay.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT:     %1 = relay.var %0 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %2 = relay.ref_create %1 : (tensor<f32>) -> !relay_ty.ref<tensor<f32>>
// CHECK-NEXT:     %3 = relay.var %2 {name_hint = "r"} : (!relay_ty.ref<tensor<f32>>) -> !relay_ty.ref<tensor<f32>>
// CHECK-NEXT:     %4 = relay.multiply %arg0, %1 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %5 = relay.var %4 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %6 = relay.let %5, %5 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %7 = relay.let %3, %6 : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %8 = relay.let %1, %7 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     return %8 : tensor<f32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
