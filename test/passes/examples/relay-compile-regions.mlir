// RUN: %opt --pass-pipeline='builtin.module(relay-compile-regions)' %s | %match

func.func @main(%arg0: tensor<2x4xf32> {relay.name = "input0"}, %arg1: tensor<4x4xf32> {relay.name = "input1"}) -> tensor<2x4xf32> {
  %0 = call @tvmgen_default_dnnl_main_0(%arg0, %arg1) : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
func.func private @tvmgen_default_dnnl_main_0(%arg0: tensor<2x4xf32> {relay.name = "dnnl_0_i0"}, %arg1: tensor<4x4xf32> {relay.name = "dnnl_0_i1"}) -> tensor<2x4xf32> attributes {relay.Compiler = "dnnl", relay.Inline = 1 : i32, relay.Primitive = 1 : i32, relay.global_symbol = "tvmgen_default_dnnl_main_0"} {
  %0 = relay.function {parameter_names = ["FunctionVar_0_0", "FunctionVar_0_1"], relay.Composite = "dnnl.dense_relu", relay.PartitionedFromPattern = "nn.dense_nn.relu_"} : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32> {
  ^bb0(%arg2: tensor<2x4xf32>, %arg3: tensor<4x4xf32>):
    %2 = relay.nn.dense %arg2, %arg3 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
    %3 = relay.nn.relu %2 : (tensor<2x4xf32>) -> tensor<2x4xf32>
    relay.yield %3 : tensor<2x4xf32>
  }
  %1 = relay.call %0, %arg0, %arg1 : ((tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32> {relay.name = "input0"}, %arg1: tensor<4x4xf32> {relay.name = "input1"}) -> tensor<2x4xf32> {
// CHECK-NEXT:     %0 = call @tvmgen_default_dnnl_main_0(%arg0, %arg1) : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:     return %0 : tensor<2x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func private @tvmgen_default_dnnl_main_0(%arg0: tensor<2x4xf32> {relay.name = "dnnl_0_i0"}, %arg1: tensor<4x4xf32> {relay.name = "dnnl_0_i1"}) -> tensor<2x4xf32> attributes {relay.Inline = 1 : i32, relay.Primitive = 1 : i32, relay.global_symbol = "tvmgen_default_dnnl_main_0"} {
// CHECK-NEXT:     %0 = call @tvmgen_default_dnnl_main_0.2(%arg0, %arg1) : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:     return %0 : tensor<2x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func private @tvmgen_default_dnnl_main_0.2(tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32> attributes {baton.region_info = {{.*}}
// CHECK-NEXT: }
