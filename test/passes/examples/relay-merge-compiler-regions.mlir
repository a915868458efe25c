// RUN: %opt --pass-pipeline='builtin.module(relay-merge-compiler-regions)' %s | %match

func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> tensor<8xf32> {
  %0 = relay.annotation.compiler_begin %arg0 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
  %1 = relay.nn.relu %0 : (tensor<8xf32>) -> tensor<8xf32>
  %2 = relay.annotation.compiler_end %1 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
  %3 = relay.annotation.compiler_begin %2 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
  %4 = relay.tanh %3 : (tensor<8xf32>) -> tensor<8xf32>
  %5 = relay.annotation.compiler_end %4 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
  return %5 : tensor<8xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> tensor<8xf32> {
// CHECK-NEXT:     %0 = relay.annotation.compiler_begin %arg0 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %1 = relay.nn.relu %0 : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %2 = relay.tanh %1 : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %3 = relay.annotation.compiler_end %2 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     return %3 : tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
