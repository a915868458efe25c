// RUN: %opt --pass-pipeline='builtin.module(relay-gradient)' %s | %match
// SHOW: @main|relay.(exp|multiply|add|ones_like|ref_create|ref_write|function)

func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK:        func.func @main(%arg0: tensor<f32> {relay.name = "input0"}) -> tuple<tensor<f32>, tuple<tensor<f32>>> {
// CHECK-NEXT:     %0 = relay.function : () -> tuple<> {
// CHECK:          %1 = relay.ref_create %0 : (() -> tuple<>) -> !relay_ty.ref<() -> tuple<>>
// CHECK:          %4 = relay.ref_create %3 : (tensor<f32>) -> !relay_ty.ref<tensor<f32>>
// CHECK:          %9 = relay.exp %8 : (tensor<f32>) -> tensor<f32>
// CHECK:          %12 = relay.ref_create %11 : (tensor<f32>) -> !relay_ty.ref<tensor<f32>>
// CHECK:          %17 = relay.function : () -> tuple<> {
// CHECK:            %47 = relay.exp %8 : (tensor<f32>) -> tensor<f32>
// CHECK:            %49 = relay.multiply %46, %48 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK:            %54 = relay.add %53, %50 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:       %55 = relay.ref_write %51, %54 : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tuple<>
// CHECK:          %18 = relay.ref_write %2, %17 : (!relay_ty.ref<() -> tuple<>>, () -> tuple<>) -> tuple<>
// CHECK:          %23 = relay.ones_like %22 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %24 = relay.ref_write %21, %23 : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tuple<>
