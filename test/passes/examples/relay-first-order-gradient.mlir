// RUN: %opt --pass-pipeline='builtin.module(relay-first-order-gradient)' %s | %match

func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<f32> {relay.name = "input0"}) -> tuple<tensor<f32>, tuple<tensor<f32>>> {
// CHECK-NEXT:     %0 = relay.zeros_like %arg0 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %1 = relay.var %0 {name_hint = "g"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %2 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %3 = relay.var %2 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %4 = relay.zeros_like %3 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %5 = relay.var %4 {name_hint = "g"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %6 = relay.ones_like %3 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %7 = relay.var %6 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %8 = relay.var %7 {name_hint = "g"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %9 = relay.exp %arg0 : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %10 = relay.var %9 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %11 = relay.multiply %8, %10 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %12 = relay.var %11 {name_hint = "x"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %13 = relay.add %1, %12 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %14 = relay.var %13 {name_hint = "g"} : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %15 = relay.tuple %14 : (tensor<f32>) -> tuple<tensor<f32>>
// CHECK-NEXT:     %16 = relay.tuple %3, %15 : (tensor<f32>, tuple<tensor<f32>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %17 = relay.let %14, %16 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %18 = relay.let %12, %17 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %19 = relay.let %10, %18 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %20 = relay.let %8, %19 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %21 = relay.let %7, %20 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %22 = relay.let %5, %21 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %23 = relay.let %3, %22 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     %24 = relay.let %1, %23 : (tensor<f32>, tuple<tensor<f32>, tuple<tensor<f32>>>) -> tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:     return %24 : tuple<tensor<f32>, tuple<tensor<f32>>>
// CHECK-NEXT:   }
// CHECK-NEXT: }
