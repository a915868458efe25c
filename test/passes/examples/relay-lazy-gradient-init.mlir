// RUN: %opt --pass-pipeline='builtin.module(relay-lazy-gradient-init)' %s | %match
// SHOW: @main|relay.(add|zeros_like)|constant @|^    %\d+ = relay.tuple .*tensor<2

func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.zeros_like %arg0 : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.add %arg0, %0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK:        func.func @main(%arg0: tensor<2xf32> {relay.name = "input0"}) -> tensor<2xf32> {
// CHECK:          %3 = relay.tuple %1, %2 : (tensor<i32>, () -> tensor<2xf32>) -> tuple<tensor<i32>, () -> tensor<2xf32>>
// CHECK:          %f = constant @FromGradCell : (tuple<tensor<i32>, () -> !relay_ty.var<"T">>) -> !relay_ty.var<"T">
// CHECK:            %25 = relay.zeros_like %24 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK:          %9 = relay.tuple %6, %8 : (tensor<i32>, () -> tensor<2xf32>) -> tuple<tensor<i32>, () -> tensor<2xf32>>
// CHECK:          %f_0 = constant @AddGradCell : (tuple<tensor<i32>, () -> !relay_ty.var<"T#1">>, tuple<tensor<i32>, () -> !relay_ty.var<"T#1">>, (!relay_ty.var<"T#1">, !relay_ty.var<"T#1">) -> !relay_ty.var<"T#1">) -> tuple<tensor<i32>, () -> !relay_ty.var<"T#1">>
// CHECK:            %23 = relay.add %arg1, %arg2 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
