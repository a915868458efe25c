// RUN: %opt --pass-pipeline='builtin.module(relay-keep-last-position)' %s | %match

func.func @main(%arg0: tensor<2x?xf32>, %arg1: tensor<2x?xf32>) -> (tensor<2x?xf32>, tensor<2x?xf32>) attributes {relay.guards = [], relay.hints = [["input0_1", 128], ["input1_1", 128]], relay.sizes = [[2, "input0_1"], [2, "input1_1"]]} {
  %0 = relay.tuple %arg0, %arg1 : (tensor<2x?xf32>, tensor<2x?xf32>) -> tuple<tensor<2x?xf32>, tensor<2x?xf32>>
  %1 = relay.concatenate %0 {axis = 1 : i64} : (tuple<tensor<2x?xf32>, tensor<2x?xf32>>) -> tensor<2x?xf32>
  %2 = relay.exp %arg1 : (tensor<2x?xf32>) -> tensor<2x?xf32>
  return %1, %2 : tensor<2x?xf32>, tensor<2x?xf32>
}

// CHECK:      module {
// CHECK-NEXT{LITERAL}:   func.func @main(%arg0: tensor<2x?xf32>, %arg1: tensor<2x?xf32>) -> (tensor<2x?xf32>, tensor<2x?xf32>) attributes {relay.guards = [], relay.hints = [["input0_1", 128], ["input1_1", 128]], relay.sizes = [[2, "input0_1"], [2, "input1_1"]]} {
// CHECK-NEXT:     %0 = relay.tuple %arg0, %arg1 : (tensor<2x?xf32>, tensor<2x?xf32>) -> tuple<tensor<2x?xf32>, tensor<2x?xf32>>
// CHECK-NEXT:     %1 = relay.concatenate %0 {axis = 1 : i64} : (tuple<tensor<2x?xf32>, tensor<2x?xf32>>) -> tensor<2x?xf32>
// CHECK-NEXT:     %2 = relay.exp %arg1 : (tensor<2x?xf32>) -> tensor<2x?xf32>
// CHECK-NEXT:     %3 = relay.sized.slice %2 {begin = [0, "max(input1_1 - 1, 0)"], shape = [2, "min(input1_1, 1)"], strides = [1, 1]} : (tensor<2x?xf32>) -> tensor<2x?xf32>
// CHECK-NEXT:     return %1, %3 : tensor<2x?xf32>, tensor<2x?xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
