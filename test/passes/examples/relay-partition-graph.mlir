// RUN: %opt --pass-pipeline='builtin.module(relay-partition-graph)' %s | %match

func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> tensor<8xf32> {
  %0 = relay.annotation.compiler_begin %arg0 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
  %1 = relay.tanh %0 : (tensor<8xf32>) -> tensor<8xf32>
  %2 = relay.annotation.compiler_end %1 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> tensor<8xf32> {
// CHECK-NEXT:     %0 = call @tvmgen_default_dnnl_main_0(%arg0) : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     return %0 : tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT:   func.func private @tvmgen_default_dnnl_main_0(%arg0: tensor<8xf32> {relay.name = "dnnl_0_i0"}) -> tensor<8xf32> attributes {relay.Compiler = "dnnl", relay.Inline = 1 : i32, relay.Primitive = 1 : i32, relay.global_symbol = "tvmgen_default_dnnl_main_0"} {
// CHECK-NEXT:     %0 = relay.tanh %arg0 : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     return %0 : tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
