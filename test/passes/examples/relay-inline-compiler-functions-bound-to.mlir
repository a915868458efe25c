// RUN: %opt --pass-pipeline='builtin.module(relay-inline-compiler-functions-bound-to{global-vars=tvmgen_default_dnnl_main_0})' %s | %match

func.func @main(%arg0: tensor<2x4xf32> {relay.name = "input0"}, %arg1: tensor<4x4xf32> {relay.name = "input1"}) -> tensor<2x4xf32> {
  %0 = call @tvmgen_default_dnnl_main_0(%arg0, %arg1) : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
func.func private @tvmgen_default_dnnl_main_0(%arg0: tensor<2x4xf32> {relay.name = "dnnl_0_i0"}, %arg1: tensor<4x4xf32> {relay.name = "dnnl_0_i1"}) -> tensor<2x4xf32> attributes {relay.Compiler = "dnnl", relay.Inline = 1 : i32, relay.Primitive = 1 : i32, relay.global_symbol = "tvmgen_default_dnnl_main_0"} {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32> {relay.name = "input0"}, %arg1: tensor<4x4xf32> {relay.name = "input1"}) -> tensor<2x4xf32> {
// CHECK-NEXT:     %0 = relay.nn.dense %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:     return %0 : tensor<2x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
