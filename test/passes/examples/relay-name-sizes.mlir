// RUN: %opt --pass-pipeline='builtin.module(relay-name-sizes)' %s | %match

func.func @main(%arg0: tensor<2x?xf32>, %arg1: tensor<?x?xf32>) -> tensor<2x?xf32> {
  %0 = relay.nn.matmul %arg0, %arg1 : (tensor<2x?xf32>, tensor<?x?xf32>) -> tensor<2x?xf32> loc("product")
  return %0 : tensor<2x?xf32>
}

// CHECK:      module {
// CHECK-NEXT{LITERAL}:   func.func @main(%arg0: tensor<2x?xf32>, %arg1: tensor<?x?xf32>) -> tensor<2x?xf32> attributes {relay.guards = [["input0_1 == input1_0", "node 'product'"]], relay.hints = [["input0_1", 128], ["input1_0", 1], ["input1_1", 128]], relay.sizes = [[2, "input0_1"], ["input1_0", "input1_1"]]} {
// CHECK-NEXT:     %0 = relay.nn.matmul %arg0, %arg1 : (tensor<2x?xf32>, tensor<?x?xf32>) -> tensor<2x?xf32>
// CHECK-NEXT:     return %0 : tensor<2x?xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
