// RUN: %opt --pass-pipeline='builtin.module(relay-merge-composite{tables=dnnl})' %s | %match

func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  %1 = relay.nn.relu %0 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32> {relay.name = "input0"}, %arg1: tensor<4x4xf32> {relay.name = "input1"}) -> tensor<2x4xf32> {
// CHECK-NEXT:     %0 = relay.function {parameter_names = ["FunctionVar_0_0", "FunctionVar_0_1"], relay.Composite = "dnnl.dense_relu", relay.PartitionedFromPattern = "nn.dense_nn.relu_"} : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32> {
// CHECK-NEXT:     ^bb0(%arg2: tensor<2x4xf32>, %arg3: tensor<4x4xf32>):
// CHECK-NEXT:       %2 = relay.nn.dense %arg2, %arg3 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:       %3 = relay.nn.relu %2 : (tensor<2x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:       relay.yield %3 : tensor<2x4xf32>
// CHECK-NEXT:     }
// CHECK-NEXT:     %1 = relay.call %0, %arg0, %arg1 : ((tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:     return %1 : tensor<2x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
