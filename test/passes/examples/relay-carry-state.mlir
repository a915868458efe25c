// RUN: %opt --pass-pipeline='builtin.module(relay-carry-state)' %s | %match

func.func @main(%arg0: tensor<2x?xf32>, %arg1: tensor<2x1xf32>) -> (tensor<2x?xf32>, tensor<2xf32>) attributes {relay.guards = [], relay.hints = [["input0_1", 128]], relay.sizes = [[2, "input0_1"], [2, 1]]} {
  %0 = relay.tuple %arg0, %arg1 : (tensor<2x?xf32>, tensor<2x1xf32>) -> tuple<tensor<2x?xf32>, tensor<2x1xf32>>
  %1 = relay.concatenate %0 {axis = 1 : i64} : (tuple<tensor<2x?xf32>, tensor<2x1xf32>>) -> tensor<2x?xf32>
  %2 = relay.sum %1 {axis = [1]} : (tensor<2x?xf32>) -> tensor<2xf32>
  return %1, %2 : tensor<2x?xf32>, tensor<2xf32>
}

// CHECK:      module {
// CHECK-NEXT{LITERAL}:   func.func @main(%arg0: tensor<?x2xf32>, %arg1: tensor<2x1xf32>) -> (tensor<?x2xf32>, tensor<2xf32>) attributes {relay.guards = [], relay.hints = [["input0_1", 128]], relay.sizes = [["input0_1", 2], [2, 1]], relay.state = [{axis = 1 : i64, empty = [0, 2], input = "input0", output = "output0", update = "append"}]} {
// CHECK-NEXT:     %0 = relay.transpose %arg1 {axes = [1, 0]} : (tensor<2x1xf32>) -> tensor<1x2xf32>
// CHECK-NEXT:     %1 = relay.append %arg0, %0 : (tensor<?x2xf32>, tensor<1x2xf32>) -> tensor<?x2xf32>
// CHECK-NEXT:     %2 = relay.transpose %1 {axes = [1, 0]} : (tensor<?x2xf32>) -> tensor<2x?xf32>
// CHECK-NEXT:     %3 = relay.sum %2 {axis = [1]} : (tensor<2x?xf32>) -> tensor<2xf32>
// CHECK-NEXT:     return %1, %3 : tensor<?x2xf32>, tensor<2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
